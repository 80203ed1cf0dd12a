"""Turn the usage on a Claude Code reply into requests."""

from typing import Any

from ctxkit.harnesses.claude_code.records import Usage
from ctxkit.harnesses.rows import Request


def request_from(usage: Usage, key: int, time: int, model: str, kind: str = "step") -> Request:
    writes = usage.cache_creation
    short, long = (writes.ephemeral_5m_input_tokens or 0, writes.ephemeral_1h_input_tokens or 0) if writes else (0, 0)
    written = usage.cache_creation_input_tokens or short + long
    return Request(
        key,
        time,
        usage.model or model,
        usage.input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        written,
        usage.output_tokens or 0,
        kind,
        # The client logs 0 when it wasn't told, so 0 is unknown.
        (usage.output_tokens_details.thinking_tokens or None) if usage.output_tokens_details else None,
        min(long, written),
        speed_of(usage),
    )


def speed_of(usage: Usage) -> str:
    return (usage.speed or "standard") + ("+us" if usage.inference_geo == "us" else "")


def context_of(usage: Usage) -> int:
    return (usage.input_tokens or 0) + (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)


def miss_reason(diagnostics: Any) -> str | None:
    reason = diagnostics.get("cache_miss_reason") if isinstance(diagnostics, dict) else None
    return str(reason.get("type")) if isinstance(reason, dict) else None

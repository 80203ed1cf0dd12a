"""How a client is started, and the variables that it must not inherit."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

PROMPT = "hi"
# A system-wide proxy applies even when no variable names it. Clients differ in which of these forms they read.
NO_PROXY = dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost")

_VENDOR = re.compile(r"_?(ANTHROPIC|CLAUDE|OPENAI|CODEX)_")
# Matched as whole words, so that variables added by later releases are caught and MAX_OUTPUT_TOKENS is not.
_CREDENTIAL_WORDS = {"KEY", "TOKEN", "SECRET", "AUTH", "OAUTH", "CREDS", "HEADERS", "PROFILE", "FEDERATION"}
_ROUTE_WORDS = {"URL", "SOCKET", "HOST", "GATEWAY", "PROXY"}


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    environment: dict[str, str]
    prompt_input_arguments: Sequence[str] = ()


@dataclass(frozen=True)
class Client:
    program: str
    endpoint: str
    refusal_status: int  # the answer after which this client gives up without a second request
    prepare: Callable[[str, int], Launch]  # from the recorder's URL and the wait for MCP servers; may refuse


def is_proxy(name: str) -> bool:
    return name.upper() in {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "WS_PROXY", "WSS_PROXY"}


def is_unsafe(name: str) -> bool:
    """Whether a variable could carry a model provider's credential, or send the request somewhere else."""
    words = set(name.split("_"))
    return is_proxy(name) or bool(_VENDOR.match(name) and words & (_CREDENTIAL_WORDS | _ROUTE_WORDS))


def safe_environment() -> dict[str, str]:
    """The rest is kept, because MCP servers need their own variables to start."""
    return {name: value for name, value in os.environ.items() if not is_unsafe(name)} | NO_PROXY

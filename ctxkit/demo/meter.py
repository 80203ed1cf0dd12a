"""A provider's view of one thread: how large its context is, what is cached, and what is billed."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from ctxkit import tokens

_BREAK_TOKENS = 1024
_CACHE_BLOCK = 128
_TOKENS_AFTER_BREAKPOINT = 3
_TOTALS = ("requests", "input_uncached", "cache_read", "cache_write", "output")

_count = functools.lru_cache(maxsize=16_384)(tokens.count)


@dataclass
class HarnessTruth:
    """What was written. Causes of breaks: idle, model-switch, tool-change, group-opened, compaction."""

    totals: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_TOTALS, 0))
    tool_calls: Counter[str] = field(default_factory=Counter)
    breaks: Counter[str] = field(default_factory=Counter)


Truth = dict[str, HarnessTruth]


@dataclass(frozen=True)
class Provider:
    window: int
    cache_seconds: int
    bills_writes: bool = False
    scale: float = 1.0
    noise: float = 0.002
    item_overhead: int = 4


class Usage(NamedTuple):
    input_uncached: int
    cache_read: int
    cache_write: int
    output: int
    reasoning: int

    @property
    def context(self) -> int:
        return self.input_uncached + self.cache_read + self.cache_write


class Meter:
    def __init__(self, provider: Provider, truth: HarnessTruth, rng: Random) -> None:
        self._provider, self._truth, self._rng = provider, truth, rng
        self._prefix = self._history = self._previous_context = self._cached = 0
        self._previous_time = 0.0
        self._cause = ""

    @property
    def context(self) -> int:
        return self._prefix + self._history

    @property
    def nearly_full(self) -> bool:
        return self.context > 0.9 * self._provider.window

    def set_prefix(self, *texts: str) -> None:
        """The instructions and declarations ahead of the history. Free of noise, as they recur in every session."""
        self._prefix = round(sum(map(_count, texts)) * self._provider.scale)

    def add(self, *texts: str) -> int:
        """Append one item to the history, and return its size."""
        provider = self._provider
        scale = provider.scale * self._rng.gauss(1, provider.noise)
        size = round(sum(map(_count, texts)) * scale) + provider.item_overhead
        self._history += size
        return size

    def lose_cache(self, cause: str) -> None:
        self._cached, self._cause = 0, cause

    def drop_history(self) -> None:
        self._history = 0
        self._cached, self._cause = min(self._cached, self._prefix), "compaction"

    def request(self, time: float, thought: str, *visible: str) -> Usage:
        """Bill one request. All of its output joins the history."""
        if self._cached and time - self._previous_time > self._provider.cache_seconds:
            self.lose_cache("idle")
        context, read = self.context, self._cached
        if self._provider.bills_writes:
            self._cached = context - _TOKENS_AFTER_BREAKPOINT
            written = self._cached - read
        else:
            read -= read % _CACHE_BLOCK
            self._cached, written = context, 0
        if min(self._previous_context, context) - read >= _BREAK_TOKENS:
            self._truth.breaks[self._cause] += 1
        self._previous_context, self._previous_time = context, time
        reasoning = self.add(thought) if thought else 0
        output = reasoning + sum(self.add(text) for text in visible if text)
        usage = Usage(context - read - written, read, written, output, reasoning)
        for name, amount in zip(_TOTALS, (1, *usage[:4]), strict=True):
            self._truth.totals[name] += amount
        return usage

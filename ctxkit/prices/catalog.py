"""The prices bundled with genai-prices, as rules. Its updater is never started."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices, TimeOfDateConstraint

from ctxkit import clock
from ctxkit.prices.deepseek import HISTORIES, deepseek_rules
from ctxkit.prices.rules import Hours, Rule

_US_ONLY_INFERENCE = 1.1


def catalog_rules(model: str, speed: str) -> list[Rule]:
    info = _find(model)
    if info is None:
        return []
    if info.id in HISTORIES:
        return list(deepseek_rules(info.id, model, speed))
    tier, _, region = speed.partition("+")
    variants = [variant for variant in info.price_variants or () if list(variant.when.values()) == [tier]]
    if tier != "standard" and not variants:
        return []
    rules: list[Rule] = []
    listed = (
        [(None, info.prices)]
        if isinstance(info.prices, ModelPrice)
        else [(p.constraint, p.prices) for p in info.prices]
    )
    dated = [(_start(constraint), prices) for constraint, prices in listed if not _hours(constraint)]
    for start in sorted({date.min, *(day for day, _ in dated), *(_start(variant.constraint) for variant in variants)}):
        layers = [next((prices for day, prices in reversed(dated) if day <= start), listed[0][1])]
        if variants:
            # A variant's date is when it was checked, so the earliest also stands for the time before.
            layers.insert(0, next((v for v in variants if _start(v.constraint) <= start), variants[-1]).prices)
        rules += _tiers(model, speed, layers, clock.instant(start, "UTC") if start != date.min else None, None)
    for constraint, prices in listed:
        if _hours(constraint) and not variants:
            rules += _tiers(model, speed, [prices], None, _hours(constraint))
    return [rule.times(_US_ONLY_INFERENCE) for rule in rules] if region == "us" else rules


def window_of(model: str) -> int | None:
    info = _find(model)
    return info.context_window if info else None


def _find(model: str) -> ModelInfo | None:
    bare = re.sub(r"\[\w+\]$", "", model)
    for name, provider in ((bare, None), (bare, "aws" if "anthropic." in bare else None), (bare.split("/")[-1], None)):
        try:
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
        except LookupError:
            continue
    return None


def _tiers(model: str, speed: str, layers: list[ModelPrice], since: int | None, hours: Hours | None) -> Iterator[Rule]:
    def listed(name: str, otherwise: Any = None) -> Any:
        return next((rate for layer in layers if (rate := getattr(layer, name, None)) is not None), otherwise)

    uncached, output = listed("input_mtok"), listed("output_mtok")
    if uncached is None or output is None:
        return
    write = listed("cache_write_mtok", uncached)
    rates = (uncached, listed("cache_read_mtok", uncached), write, listed("cache_write_1h_mtok", write), output)
    starts = {tier.start for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers}
    for above in sorted({-1, *starts}):
        a, b, c, d, e = (_above(rate, above) for rate in rates)
        yield Rule(
            model, speed, f"genai-prices {genai_prices.__version__}", "USD", a, b, c, d, e, since, None, above, hours
        )


def _above(rate: Any, context: int) -> float:
    if not isinstance(rate, TieredPrices):
        return float(rate)
    return float(next((tier.price for tier in reversed(rate.tiers) if tier.start <= context), rate.base))


def _start(constraint: object) -> date:
    return constraint.start_date if isinstance(constraint, StartDateConstraint) else date.min


def _hours(constraint: object) -> Hours | None:
    if not isinstance(constraint, TimeOfDateConstraint):
        return None
    ends = (constraint.start_time, constraint.end_time)
    start, end = (datetime.combine(date(2000, 1, 2), time, time.tzinfo or UTC).astimezone(UTC) for time in ends)
    return Hours("UTC", ((start.hour * 60 + start.minute, end.hour * 60 + end.minute),))

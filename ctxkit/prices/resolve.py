"""Collect the rules for the models that a ledger holds."""

import contextlib
import importlib.util
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from ctxkit.folders import cache_folder, write_atomically
from ctxkit.params import Params
from ctxkit.prices.rules import Rule, rules_of


class Prices(msgspec.Struct):
    rules: list[Rule] = []
    windows: dict[str, int | None] = {}


class _Remembered(msgspec.Struct):
    stamp: str
    rules: dict[str, list[Rule]] = {}
    windows: dict[str, int | None] = {}


def resolve(cases: Iterable[tuple[str, str]], params: Params, borrowed: Iterable[Prices] = ()) -> Prices:
    """The rules for each (model, speed), converted where the user gave an exchange rate.

    A model that has no bundled price takes the one that a snapshot brought along.
    """
    wanted = sorted({*cases, *([(params.bill.fixed_model, "standard")] if params.bill.fixed_model else [])})
    bundled = _bundled(wanted)
    rules: list[Rule] = []
    for model, speed in wanted:
        theirs = (rule for prices in borrowed for rule in prices.rules if (rule.model, rule.speed) == (model, speed))
        rules += bundled.rules[f"{model} {speed}"] or dict.fromkeys(theirs)
        for prices in params.prices:
            if any(fnmatchcase(model.lower(), pattern.lower()) for pattern in prices.models):
                rules += rules_of(prices, model, speed, "your price list", params.timezone)
    exchange = {currency: rate for currency, rate in params.exchange_rates.items() if currency != params.currency}
    return Prices(
        [
            rule.times(exchange[rule.currency], currency=params.currency) if rule.currency in exchange else rule
            for rule in rules
        ],
        {model: bundled.windows[model] for model, _ in wanted},
    )


def _bundled(cases: list[tuple[str, str]]) -> _Remembered:
    """Importing genai-prices takes longer than the rest of `usage`, so its answers are remembered."""
    path, stamp = cache_folder() / "prices.json", _stamp()
    remembered = _Remembered(stamp)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        saved = msgspec.json.decode(path.read_bytes(), type=_Remembered)
        remembered = saved if saved.stamp == stamp else remembered
    if missing := [(model, speed) for model, speed in cases if f"{model} {speed}" not in remembered.rules]:
        from ctxkit.prices.catalog import catalog_rules, window_of

        for model, speed in missing:
            remembered.rules[f"{model} {speed}"] = catalog_rules(model, speed)
            remembered.windows[model] = window_of(model)
        write_atomically(path, msgspec.json.encode(remembered))
    return remembered


def _stamp() -> str:
    library = importlib.util.find_spec("genai_prices")
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(str(library and library.origin))]
    return " ".join(str(file.stat().st_ctime_ns) for file in files)

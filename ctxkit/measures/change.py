"""Why the bill changed between two periods."""

import itertools
import math
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from ctxkit.measures import published
from ctxkit.measures.account import Account

FACTORS = ("number of requests", "model and price", "context size", "cache hit rate", "output")
MIN_REQUESTS, MIN_SESSIONS = 50, 3
_USUAL_DAYS = 30


class Period(NamedTuple):
    """One value for each of FACTORS. Prices are the means paid per cached, fresh and output token."""

    requests: float
    prices: tuple[float, float, float]
    context: float
    hit_rate: float
    output: float

    @property
    def cost(self) -> float:
        cached, fresh, output = self.prices
        per_input_token = self.hit_rate * cached + (1 - self.hit_rate) * fresh
        return self.requests * (self.context * per_input_token + self.output * output)


class Comparison(NamedTuple):
    before: Period
    after: Period
    days: tuple[date, date, date]  # the first, the first of the second period, and the last
    thin: bool


def split(before: Period, after: Period) -> pd.DataFrame:
    """Each factor's effect, averaged over every order in which the five could have changed. They sum to the change."""
    effects = np.zeros(len(FACTORS))
    for order in itertools.permutations(range(len(FACTORS))):
        period = before
        for factor in order:
            changed = period._replace(**{Period._fields[factor]: after[factor]})  # type: ignore[arg-type]
            effects[factor] += changed.cost - period.cost
            period = changed
    effects /= math.factorial(len(FACTORS))
    ends = before.cost + np.cumsum(effects)
    return pd.DataFrame({"factor": FACTORS, "effect": effects, "start": ends - effects, "end": ends})


def factors(comparison: Comparison | None) -> pd.DataFrame:
    return split(comparison.before, comparison.after) if comparison else pd.DataFrame(columns=["factor", "effect"])


def largest(effects: pd.DataFrame) -> str:
    return str(effects["factor"].iloc[int(effects["effect"].abs().to_numpy().argmax())])


def study_period(day: pd.Series) -> Period:
    prices = (published.HIT_PRICE / 1e6, published.MISS_PRICE / 1e6, published.OUTPUT_PRICE / 1e6)
    return Period(day["requests"], prices, day["mean_context"], day["hit_rate"], day["output_per_request"])


def compare(account: Account, split_date: date | None = None) -> Comparison | None:
    """Either side of a date, or else the last two periods of equal length. None if one has no priced request."""
    rates = {f"{name}_rate": account.rates[name] for name in ("cache_read", "fresh", "output")}
    requests = account.priced[["day", "session", "context", "cache_read", "output", "cost"]].assign(**rates)
    requests = requests.dropna(subset="cost")
    if requests.empty:
        return None
    first, last, one_day = requests["day"].min(), requests["day"].max(), pd.Timedelta(days=1)
    days = (last - first).days + 1
    lengths = (min(days // 2, _USUAL_DAYS), days // 2, (days + 1) // 2)
    cuts = [(last - (2 * length - 1) * one_day, last - (length - 1) * one_day) for length in lengths]
    found = []
    for start, middle in [(first, pd.Timestamp(split_date))] if split_date else cuts:
        sides = requests[(requests["day"] >= start) & (requests["day"] < middle)], requests[requests["day"] >= middle]
        if all(map(len, sides)):
            thin = any(len(side) < MIN_REQUESTS or side["session"].nunique() < MIN_SESSIONS for side in sides)
            found.append(
                Comparison(_period(sides[0]), _period(sides[1]), (start.date(), middle.date(), last.date()), thin)
            )
    return min(found, key=lambda comparison: comparison.thin, default=None)


def side_by_side(comparison: Comparison | None) -> pd.DataFrame:
    periods = {"before": comparison.before, "after": comparison.after} if comparison else {}
    rows = [(name, p.requests, p.context, p.hit_rate, p.output, p.cost) for name, p in periods.items()]
    return pd.DataFrame(rows, columns=["period", "requests", "mean_context", "hit_rate", "output_per_request", "cost"])


def _period(requests: pd.DataFrame) -> Period:
    def mean_rate(rate: str, tokens: pd.Series) -> float:
        return float(np.average(requests[f"{rate}_rate"], weights=tokens if tokens.any() else None))

    context, read, output = requests["context"], requests["cache_read"], requests["output"]
    prices = (mean_rate("cache_read", read), mean_rate("fresh", context - read), mean_rate("output", output))
    return Period(len(requests), prices, context.mean(), read.sum() / max(context.sum(), 1), output.mean())

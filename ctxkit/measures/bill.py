"""The bill by day, model, project or machine, and the rates behind it."""

import msgspec
import numpy as np
import pandas as pd

from ctxkit import clock
from ctxkit.ledger.tables import COUNTS
from ctxkit.measures.account import Account
from ctxkit.measures.grid import Numbers
from ctxkit.params.model import Bill
from ctxkit.prices import Tariff
from ctxkit.prices.lookup import NO_RULE
from ctxkit.prices.rules import RATES

COSTS = [f"{name}_cost" for name in ("cache_read", "cache_write", "input_uncached", "output")]


def fixed_costs(account: Account, choice: Bill) -> Numbers:
    """By request: its cost at the off-peak, standard-speed rates of one date, and of one model if one is chosen."""
    when = (
        clock.end_of(choice.fixed_prices_on, account.zone) - 1
        if choice.fixed_prices_on
        else account.time.max(initial=0)
    )
    rules = [rule for rule in account.prices.rules if rule.hours is None]
    wanted = [(choice.fixed_model or model, "standard") for model, _ in account.cases]
    cases = sorted(set(wanted))
    case = np.array([cases.index(one) for one in wanted], np.int32)[account.case]
    tariff = Tariff(rules, cases, case, np.full(len(case), when))
    rule = tariff.rule(account.context)
    comparable = np.array([*(one.currency == account.currency for one in rules), False])[rule]
    tokens = {name: account.priced[name].to_numpy() for name in [*COUNTS, "cache_write_1h"]}
    costs: Numbers = np.sum(list(tariff.costs(np.where(comparable, rule, NO_RULE), tokens).values()), axis=0)
    return costs


def by(account: Account, key: str, fixed: Numbers | None = None) -> pd.DataFrame:
    """`key` is any column of the requests. Costs per request are over the requests that have a price."""
    groups = account.priced.assign(fixed=np.nan if fixed is None else fixed).groupby(key)
    sums = groups[["context", "cache_read", "cost", *COSTS]].sum(min_count=1)
    table = pd.DataFrame(
        {
            "cost": sums["cost"],
            "requests": groups.size(),
            "mean_context": groups["context"].mean(),
            "output_per_request": groups["output"].mean(),
            "hit_rate": sums["cache_read"] / sums["context"].replace(0, np.nan),
            "cost_per_request": groups["cost"].mean(),
            **({} if fixed is None else {"fixed_cost_per_request": groups["fixed"].mean()}),
            **{name: sums[name] for name in COSTS},
        }
    )
    if (unpriced := groups.size() - groups["cost"].count()).any():
        table["unpriced_requests"] = unpriced
    table = table.reset_index()
    return table if key == "day" else table.sort_values(["cost", "requests"], ascending=False, ignore_index=True)


def left_out(account: Account) -> pd.DataFrame:
    """The requests that the account's money leaves out: those with no price, and those in another currency."""
    others = account.priced[account.priced["cost"].isna()]
    groups = others.groupby(["model", "speed", "currency"], dropna=False)
    return groups[["own_cost"]].sum(min_count=1).assign(requests=groups.size()).reset_index()


def rates_used(account: Account) -> pd.DataFrame:
    """Per million tokens."""
    uses = np.bincount(account.rule[account.rule != NO_RULE], minlength=len(account.prices.rules))
    rows = [
        msgspec.structs.asdict(rule) | {"requests": count, "timed": rule.hours is not None}
        for rule, count in zip(account.prices.rules, uses, strict=True)
        if count
    ]
    columns = ["model", "speed", "since", "above", "timed", "currency", *RATES, "requests", "source"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(
        above=table["above"].astype(float).replace(-1, np.nan),
        since=pd.to_datetime(table["since"].astype(float), unit="ms", utc=True),
    )

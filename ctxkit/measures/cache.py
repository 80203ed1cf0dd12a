"""Cache breaks: found from the usage, explained from the events."""

import numpy as np
import pandas as pd

from ctxkit.clock import MINUTE
from ctxkit.measures.account import Account, once_per_account
from ctxkit.measures.grid import Numbers

BREAK_TOKENS = 1024
IDLE, OPENED, PRUNED, UNKNOWN = "idle", "group opened", "history pruned", "unknown"
_LIFETIMES = (5, 10, 30, 60, 120, 360, 720, 1440)
_EVENT_CAUSES = {
    "model_switch": "model switch",
    "compaction": "compaction",
    "group_opened": OPENED,
    "tools_changed": "tools changed",
    "instructions_changed": "instructions changed",
    "pruning": PRUNED,
    "revert": PRUNED,
}
# The API's labels that name a change, and the causes that agree with each; the first stands in for it.
_LABELS = {
    "tools_changed": ("tools changed", OPENED),
    "system_changed": ("instructions changed",),
    "model_changed": ("model switch",),
    "messages_changed": (PRUNED, "compaction"),
}


def lost_tokens(account: Account) -> Numbers:
    """By request. NaN for a thread's first, and for a compaction request."""
    requests = account.priced
    lost = np.minimum(requests["previous_context"].astype(float), requests["context"]) - requests["cache_read"]
    tokens: Numbers = lost.clip(lower=0).where(requests["kind"] != "compaction").to_numpy()
    return tokens


def follows(account: Account, *kinds: str) -> Numbers:
    """By request: whether such an event came since the last ordinary request."""
    requests, events = account.priced, account.events[account.events["kind"].isin(kinds)]
    ordinary = np.flatnonzero(requests["kind"] != "compaction")
    at = np.searchsorted(account.grid.requests[ordinary], account.grid.place(events["thread"], events["step"]))
    rows, threads = ordinary[at[at < len(ordinary)]], events["thread"].to_numpy()[at < len(ordinary)]
    return np.bincount(rows[requests["thread"].to_numpy()[rows] == threads], minlength=len(requests)) > 0


def has_timed_cache(account: Account) -> Numbers:
    """By request: whether its writes say how long the cache lives, as Claude's do."""
    return np.array(["claude" in model.lower() for model, _ in account.cases], bool)[account.case]


@once_per_account
def lifetimes(account: Account) -> pd.DataFrame:
    """By request: the minutes that its cache had to live, and what that rests on."""
    requests = account.priced
    wrote = pd.Series(np.where(requests["cache_write_1h"] > 0, 60.0, np.where(requests["cache_write"] > 0, 5, np.nan)))
    wrote = wrote.groupby(requests["thread"]).ffill()
    reported = wrote.groupby(requests["thread"]).shift().fillna(wrote).where(has_timed_cache(account))
    listed = np.array([*(rule.cache_minutes or np.nan for rule in account.prices.rules), np.nan])[account.rule]
    lost = lost_tokens(account)
    # An expiry loses most of the history; another session may keep the resident layer warm.
    history = requests["cache_read"] + lost - account.requests["resident"]
    gaps = requests.assign(expired=(lost >= BREAK_TOKENS) & (lost > history / 2))
    gaps = gaps[(gaps["idle_ms"] > _LIFETIMES[0] * MINUTE) & ~np.isnan(lost) & ~follows(account, *_EVENT_CAUSES)]
    estimates = {model: _estimated_lifetime(idle) for model, idle in gaps.groupby("model")}
    estimated = requests["model"].map(estimates).astype(float)
    basis = np.select(
        [reported.notna(), ~np.isnan(listed), estimated.notna()], ["reported", "price list", "estimated"], ""
    )
    return pd.DataFrame({"minutes": reported.fillna(pd.Series(listed)).fillna(estimated), "basis": basis})


def lifetimes_by_model(account: Account) -> pd.DataFrame:
    known = lifetimes(account).assign(model=account.priced["model"], gaps=account.priced["idle_ms"] > 5 * MINUTE)
    groups = known.groupby(["model", "minutes", "basis"], as_index=False)
    return groups.agg(requests=("gaps", "size"), gaps_over_5_minutes=("gaps", "sum"))


@once_per_account
def breaks(account: Account) -> pd.DataFrame:
    """Every break, dearest first, indexed like the requests."""
    requests, lost, rates = account.priced, lost_tokens(account), account.rates
    overpaid = lost * (rates["fresh"] - rates["cache_read"])
    broke = lost >= BREAK_TOKENS
    table = requests.loc[broke, ["time", "harness", "project", "session", "model", "step", "miss_reason"]].assign(
        idle_minutes=requests.loc[broke, "idle_ms"] / MINUTE,
        lost=lost[broke],
        overpaid=overpaid[broke],
        token_equivalents=(overpaid / np.where(rates["input"] > 0, rates["input"], np.nan))[broke],
        inferred=pd.array(_inferred_causes(account)[broke], "str"),
    )
    agreeing = [
        _LABELS.get(label, (inferred,)) for label, inferred in zip(table["miss_reason"], table["inferred"], strict=True)
    ]
    causes = [
        inferred if inferred in fits else fits[0] for inferred, fits in zip(table["inferred"], agreeing, strict=True)
    ]
    return table.assign(cause=pd.array(causes, "str")).sort_values(["overpaid", "lost"], ascending=False, kind="stable")


def broken_by(account: Account, cause: str) -> Numbers:
    """Row numbers of requests."""
    found = breaks(account)
    return found.index[found["cause"] == cause].to_numpy()


def by_cause(breaks: pd.DataFrame) -> pd.DataFrame:
    groups = breaks.groupby("cause")
    table = groups[["lost", "overpaid", "token_equivalents"]].sum(min_count=1)
    table.insert(0, "breaks", groups.size())
    return table.reset_index().sort_values(["overpaid", "lost"], ascending=False, ignore_index=True)


def agreement(breaks: pd.DataFrame) -> tuple[int, int]:
    """Of the breaks for which the API named a change: how many the inference got right, and how many there are."""
    labelled = breaks[breaks["miss_reason"].isin(_LABELS)]
    return int((labelled["cause"] == labelled["inferred"]).sum()), len(labelled)


def cold_starts(account: Account) -> pd.DataFrame:
    """First requests of threads. They had no cache to lose, so they are not breaks."""
    first = account.priced[account.priced["previous_context"].isna()]
    fresh = first.assign(
        tokens=first["context"] - first["cache_read"], cost=first["input_uncached_cost"] + first["cache_write_cost"]
    )
    groups = fresh.groupby("harness")
    return (
        groups[["tokens", "cost"]]
        .sum(min_count=1)
        .assign(starts=groups.size())
        .reset_index()[["harness", "starts", "tokens", "cost"]]
    )


def _estimated_lifetime(gaps: pd.DataFrame) -> float:
    """The shortest idle time past which most gaps lost the cache."""
    minutes = gaps["idle_ms"] / MINUTE
    for low, high in zip(_LIFETIMES, (*_LIFETIMES[1:], np.inf), strict=True):
        if (
            gaps.loc[(minutes > low) & (minutes <= high), "expired"].mean() >= 0.5
            and gaps.loc[minutes > low, "expired"].mean() >= 0.5
        ):
            return low
    return np.nan


def _inferred_causes(account: Account) -> Numbers:
    requests, lifetime, grid = account.priced, lifetimes(account), account.grid
    idle = (requests["idle_ms"] / MINUTE > lifetime["minutes"]).to_numpy()
    (switch, compaction, *changes) = [(follows(account, kind), cause) for kind, cause in _EVENT_CAUSES.items()]
    # Reasoning that is dropped at the end of a turn leaves no event, and neither does some clients' pruning.
    spans = account.contexts.item_spans
    left = (
        np.bincount(spans.stop, account.contexts.item_size * (spans.stop > spans.start), grid.size)[grid.requests] > 0
    )
    shrank = (requests["previous_context"] - requests["context"] >= BREAK_TOKENS).to_numpy()
    pruned = (left | shrank) & (account.cached_share.head > 0.5)
    certain = idle & (lifetime["basis"] != "estimated").to_numpy()
    ranked = [switch, compaction, (certain, IDLE), *changes, (idle, IDLE), (pruned, PRUNED)]
    return np.select([applies for applies, _ in ranked], [cause for _, cause in ranked], UNKNOWN)

"""B, C and N for the user's own tool groups, and what folding or unfolding each would have saved."""

from typing import Any

import numpy as np
import pandas as pd

from ctxkit.clock import MINUTE
from ctxkit.measures import cache, whatif, worked
from ctxkit.measures.account import Account, once_per_account
from ctxkit.measures.groups import Group, all_groups

# Case study B's rule of thumb.
RULE_TOKENS, RULE_STEPS = 1500, 27
_COLUMNS = [
    "harness", "group", "state", "tools", "tokens", "catalog_tokens", "threads", "needed_in", "first_needed_at",
    "closed_steps", "context", "lost_share", "article_verdict", "priced_verdict", "saving", "change",
]  # fmt: skip


@once_per_account
def opening_losses(account: Account) -> pd.DataFrame:
    """By agent and model: the mean share of the prefix lost by a request that came straight after an opening."""
    requests, lost = account.priced, cache.lost_tokens(account)
    other_cause = cache.follows(account, "model_switch", "compaction") | (requests["idle_ms"] > 5 * MINUTE).to_numpy()
    after = cache.follows(account, "group_opened") & ~np.isnan(lost) & ~other_cause
    prefix = np.minimum(requests["previous_context"], requests["context"])
    share = (np.where(lost >= cache.BREAK_TOKENS, lost, 0) / prefix)[after]
    groups = requests[after].assign(share=share, broke=share > 0).groupby(["harness", "model"], as_index=False)
    return groups.agg(openings=("share", "size"), breaks=("broke", "sum"), lost_share=("share", "mean"))


def lost_share(account: Account, harness: str | None) -> float:
    """Over the agent's openings. NaN if it has made none."""
    losses = opening_losses(account).query("harness == @harness")
    return float(np.average(losses["lost_share"], weights=losses["openings"])) if len(losses) else np.nan


def by_agent(account: Account, saving: float) -> pd.DataFrame:
    """C and N in each agent's own sessions, and the break-even that they give a group of `saving` tokens."""
    requests = account.priced.assign(
        ratio=account.rates["fresh"] / np.where(account.rates["cache_read"] > 0, account.rates["cache_read"], np.nan)
    )
    steps = requests.groupby(["harness", "thread"]).size().groupby("harness").median()
    table = requests.groupby("harness").agg(context=("context", "mean"), miss_over_hit=("ratio", "median"))
    table = table.assign(median_steps=steps, lost_share=[lost_share(account, harness) for harness in table.index])
    for name, share in (("kept", 0), ("measured", table["lost_share"]), ("voided", 1)):
        table[f"break_even_{name}"] = (
            worked.opening_cost(table["context"], share, table["miss_over_hit"].fillna(1 if name == "kept" else np.nan))
            / saving
        )
    return table.reset_index()


def groups(account: Account, named: dict[str, list[str]], probes: pd.DataFrame) -> pd.DataFrame:
    """A row per group. `saving` is that of turning it over: folding a resident group, or unfolding a deferred one."""
    rows = [_judged(account, group, probes) for group in all_groups(account, named)]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"saving": float, "tokens": float})
    return table.sort_values(["saving", "tokens"], ascending=False, ignore_index=True)


def _judged(account: Account, group: Group, probes: pd.DataFrame) -> dict[str, Any]:
    blocks = account.blocks.iloc[group.blocks(account)].query("steps > 0")
    tools = blocks[blocks["kind"] == "tool"]
    # A group that the logs show both ways is judged as its latest thread had it.
    declared = blocks[blocks["kind"].isin(("tool", "catalog"))]
    latest = declared[declared["thread"] == declared["thread"].max()]
    resident = tools[~tools["deferred"]]
    loaded = tools[tools["deferred"] & tools["tokens"].notna()].drop_duplicates("name", keep="last")
    deferred = bool(latest["deferred"].any()) or loaded["size"].sum() > resident.drop_duplicates("name")["size"].sum()
    if not deferred:
        sized = resident
    elif (blocks["kind"] == "catalog").any():
        sized = tools[tools["tokens"].notna()]
    else:
        sized = loaded
    sized = sized.drop_duplicates("name", keep="last")
    captured = probes.query("kind == 'tool' and owner == @group.name").drop_duplicates("name")
    tokens = max(sized["size"].sum(), captured["tokens"].sum() if deferred else 0) or np.nan

    threads = (blocks if deferred else resident)["thread"].unique()
    steps = account.thread_steps[threads]
    needed = group.first_calls(account).reindex(threads)
    closed = (needed - account.threads["step"].reindex(threads)).clip(lower=0).fillna(pd.Series(steps, threads))
    at = account.grid.request(account.grid.place(needed.dropna().index.to_numpy(int), needed.dropna().to_numpy(int)))
    rows = at[at >= 0] if (at >= 0).any() else np.flatnonzero(np.isin(account.priced["thread"], threads))
    loss = lost_share(account, group.harness)
    # With no opening to go by, assume the dear case.
    change = whatif.Unfold(group, tokens) if deferred else whatif.Fold(group, 1 if np.isnan(loss) else loss)
    saving = np.nan if np.isnan(tokens) else whatif.saving(account, change)
    catalog = (
        latest.loc[latest["kind"] == "catalog", "size"].sum()
        if deferred
        else whatif.listed_tokens(sized["name"].tolist()).sum()
    )
    return {
        "harness": group.harness,
        "group": group.name,
        "state": "deferred" if deferred else "resident",
        "tools": max(len(sized), len(captured)) or np.nan,
        "tokens": tokens,
        "catalog_tokens": catalog or np.nan,
        "threads": len(threads),
        "needed_in": needed.count(),
        "first_needed_at": needed.dropna().median(),
        "closed_steps": closed.mean(),
        "context": account.context[rows].mean() if len(rows) else np.nan,
        "lost_share": loss,
        "article_verdict": None if np.isnan(tokens) else _verdict(tokens >= RULE_TOKENS and steps.mean() > RULE_STEPS),
        "priced_verdict": None if np.isnan(saving) else _verdict((saving > 0) != deferred),
        "saving": saving,
        "change": change,
    }


def _verdict(folded: bool) -> str:
    return "fold" if folded else "resident"


def break_even_map(steps: tuple[int, ...] = (1, 10, 100, 1000)) -> pd.DataFrame:
    """Lines of equal break-even over B and context size, if opening keeps the cache."""
    # The middle point of each line is where a figure can name it.
    middles = {count: max(120, 4000 // count) for count in steps}
    rows = [(count, tokens, tokens * count) for count in steps for tokens in (1, middles[count], 10**6)]
    return pd.DataFrame(rows, columns=["steps", "tokens", "context"])

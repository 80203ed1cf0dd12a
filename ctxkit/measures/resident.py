"""The resident layer: what goes out ahead of the conversation on every request."""

import numpy as np
import pandas as pd

from ctxkit.measures.account import Account, once_per_account

_IDENTITY = ["harness", "kind", "name", "owner"]


@once_per_account
def openings(account: Account) -> pd.DataFrame:
    """The first request of each main thread whose resident layer could be measured, oldest first."""
    candidates = account.requests[["thread", "kind", "subagent", "resident"]]
    rows = candidates.query("kind == 'step' and not subagent and resident > 0").drop_duplicates("thread").index
    first = account.requests.loc[rows]
    window = first["window"].astype(float).fillna(first["model"].map(account.prices.windows).astype(float))
    columns = ["time", "harness", "version", "model", "thread", "step", "resident"]
    return (
        first[columns].assign(window=window, window_share=first["resident"] / window).sort_values("time", kind="stable")
    )


def latest(account: Account, requests: int) -> pd.DataFrame:
    """By agent: the layer of its latest session, and the floor that it puts under a session of so many requests."""
    last = openings(account).drop_duplicates("harness", keep="last").sort_values("harness")
    sent = account.requests.groupby("harness")[["resident", "context"]].sum()
    share = last["harness"].map(sent["resident"] / sent["context"])
    return last.assign(floor=last["resident"] * requests, share_of_input=share).reset_index(drop=True)


@once_per_account
def current_blocks(account: Account) -> pd.DataFrame:
    """The blocks in the first request of each agent's latest session, largest first."""
    sent = account.blocks.merge(latest(account, 1)[["thread", "step", "harness", "window"]], on="thread")
    sent = sent[(sent["first"] <= sent["step"]) & (sent["step"] <= sent["last"]) & (sent["size"] >= 0.5)]
    sums = sent.assign(window_share=sent["size"] / sent["window"]).groupby(_IDENTITY)
    table = sums[["tokens", "size", "bytes", "characters", "window_share"]].sum(min_count=1).reset_index()
    return table.sort_values(["harness", "size"], ascending=[True, False], ignore_index=True)


def by_kind(blocks: pd.DataFrame) -> pd.DataFrame:
    return blocks.groupby(["harness", "kind"], as_index=False)[["size"]].sum()


@once_per_account
def every_block(account: Account) -> pd.DataFrame:
    """Each block ever counted, at its latest size in a main thread, with what all its stretches cost."""
    blocks = account.blocks
    blocks = account.of_threads(blocks[blocks["tokens"].notna()], "harness", "subagent")
    when = account.time[
        account.grid.nearest_request(blocks["thread"], account.contexts.block_spans.start[blocks.index])
    ]
    blocks = blocks.assign(recency=when - blocks["subagent"].to_numpy() * 2**50)
    groups = blocks.groupby(_IDENTITY)
    newest = blocks[blocks["recency"] == groups["recency"].transform("max")]
    newest = newest[newest["thread"] == newest.groupby(_IDENTITY)["thread"].transform("max")]
    newest = newest[newest["first"] == newest.groupby(_IDENTITY)["first"].transform("max")]
    table = newest.groupby(_IDENTITY).agg(
        tokens=("tokens", "sum"), bytes=("bytes", "sum"), deferred=("deferred", "any")
    )
    table = table.astype({"tokens": int, "bytes": int}).join(groups[["steps", "cost"]].sum(min_count=1))
    return table.reset_index().sort_values("tokens", ascending=False, kind="stable", ignore_index=True)


def by_version(account: Account) -> pd.DataFrame:
    sessions = openings(account).groupby(["harness", "version"], as_index=False)
    table = sessions.agg(since=("time", "min"), sessions=("thread", "count"), resident=("resident", "median"))
    table = table.sort_values(["harness", "since"], ignore_index=True)
    return table.assign(change=table.groupby("harness")["resident"].diff())


def skills(account: Account, inventory: pd.DataFrame) -> pd.DataFrame:
    """Each skill's line in the list, against its body on disk."""
    blocks = every_block(account).query("kind == 'skill_list' and owner != 'builtin'")
    listed = blocks[["harness", "name", "tokens"]].drop_duplicates(["harness", "name"])
    on_disk = inventory.query("kind == 'skill' and enabled")[["harness", "name", "description_tokens", "body_tokens"]]
    table = listed.merge(on_disk, how="outer")
    table["listed_tokens"] = table.pop("tokens").fillna(table.pop("description_tokens")).astype(float)
    table["listed_share"] = table["listed_tokens"] / (table["listed_tokens"] + table["body_tokens"])
    columns = ["harness", "name", "listed_tokens", "body_tokens", "listed_share"]
    return table[columns].sort_values(["body_tokens", "listed_tokens"], ascending=False, ignore_index=True)


def injections(account: Account) -> pd.DataFrame:
    """Text that the client added during turns, which then stayed in the history."""
    injected = account.of_threads(account.items.query("kind == 'injection' and steps > 0"), "harness")
    groups = injected.rename(columns={"tool": "name"}).groupby(["harness", "name"])
    table = groups[["size", "carried", "cost"]].sum(min_count=1).assign(times=groups.size()).reset_index()
    return table[["harness", "name", "times", "size", "carried", "cost"]].sort_values("carried", ascending=False)


def captured_blocks(probes: pd.DataFrame) -> pd.DataFrame:
    captured = probes.query("probe != 'read'")[
        ["label", "probe", "kind", "name", "owner", "tokens", "bytes", "deferred"]
    ]
    return captured.sort_values(["label", "tokens"], ascending=[True, False], ignore_index=True)


def captures_side_by_side(probes: pd.DataFrame) -> pd.DataFrame:
    """A row per captured file. A deferred tool is declared to the API but not shown to the model, so it is left out."""
    sent = captured_blocks(probes).query("not deferred or kind != 'tool'")
    base = sent["name"].isin(("base instructions", "system prompt"))
    part = np.select(
        [sent["kind"] == "tool", base, sent["kind"] == "conversation"],
        ["tools", "base_instructions", "messages"],
        "other_blocks",
    )
    table = sent.assign(part=part).groupby(["label", "probe", "part"])["tokens"].sum().unstack(fill_value=0)
    table = table.reindex(columns=["base_instructions", "tools", "other_blocks", "messages"], fill_value=0)
    return table.assign(total=table.sum(axis=1)).rename_axis(columns=None).reset_index()

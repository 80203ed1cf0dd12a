"""A group of tools that could be folded: a server's, a plugin's, or one that the parameters name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ctxkit.measures.account import Account
from ctxkit.measures.grid import Numbers
from ctxkit.patterns import tool_matches


@dataclass(frozen=True)
class Group:
    """With no patterns, `name` is an owner. With no harness, it is every agent's."""

    name: str
    harness: str | None = None
    patterns: tuple[str, ...] = ()

    def blocks(self, account: Account) -> Numbers:
        """Row numbers of its blocks of any kind."""
        return self._among(account, account.blocks, "name", account.blocks_of_owner)

    def items(self, account: Account) -> Numbers:
        """Row numbers of its calls, results and injected text."""
        return self._among(account, account.items, "tool", account.items_of_owner)

    def first_calls(self, account: Account) -> pd.Series:
        """By thread: the step that first called one of its tools."""
        calls = account.items[["thread", "kind", "first"]].iloc[self.items(account)].query("kind == 'tool_call'")
        return calls.groupby("thread")["first"].min() - 1

    def _among(self, account: Account, rows: pd.DataFrame, column: str, of_owner: dict[str, Numbers]) -> Numbers:
        if self.patterns:
            names = [name for name in rows[column].dropna().unique() if tool_matches(name, self.patterns)]
            found = np.flatnonzero(rows[column].isin(names))
        else:
            found = of_owner.get(self.name, np.zeros(0, int))
        if self.harness is None:
            return found
        here: Numbers = found[(account.threads["harness"] == self.harness).to_numpy()[rows["thread"].to_numpy()[found]]]
        return here


def all_groups(account: Account, named: dict[str, list[str]]) -> list[Group]:
    """Every owner's tools that the logs declare or list, by agent, and the named groups."""
    blocks = account.blocks.query("kind in ('tool', 'catalog') and owner not in ('builtin', 'unknown') and steps > 0")
    owners = (
        account.of_threads(blocks, "harness")[["owner", "harness"]].drop_duplicates().sort_values(["harness", "owner"])
    )
    groups = [Group(str(owner), str(harness)) for owner, harness in owners.itertuples(index=False)]
    harnesses = sorted(account.threads["harness"].unique())
    chosen = (Group(name, harness, tuple(patterns)) for name, patterns in named.items() for harness in harnesses)
    return groups + [group for group in chosen if len(group.blocks(account))]

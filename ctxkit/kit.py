"""What a notebook starts from."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from ctxkit import params as parameters
from ctxkit.ledger import snapshot
from ctxkit.ledger.assemble import assemble
from ctxkit.ledger.snapshot import Snapshot
from ctxkit.ledger.usage import Usage, usage_of
from ctxkit.measures.account import Account


class Kit:
    """One run's ledger and parameters."""

    def __init__(self, taken: Snapshot) -> None:
        self._snapshot = taken
        self.params, self.about = taken.params, taken.about

    @cached_property
    def ledger(self) -> dict[str, pd.DataFrame]:
        """requests, items, blocks, events, inventory and probes, as docs/ledger.md describes them."""
        return {name: table.to_pandas() for name, table in self._snapshot.tables.items()}

    @cached_property
    def account(self) -> Account:
        return Account(self.ledger, self._snapshot.prices, self.params.timezone)

    @cached_property
    def usage(self) -> Usage:
        return usage_of(self._snapshot.tables, self._snapshot.prices, self.params.timezone)


def load(params: str | Path) -> Kit:
    if snapshot.folder_in(Path(params)):
        return Kit(snapshot.read(Path(params)))
    return Kit(assemble(parameters.load(params)))

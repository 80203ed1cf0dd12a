"""List the model, tool, plugin and skill names in a snapshot, and replace those that the user wants hidden."""

from fnmatch import fnmatchcase

import msgspec
import pyarrow as pa

from ctxkit.errors import BadInput
from ctxkit.ledger.arrange import mapped
from ctxkit.ledger.snapshot import Snapshot
from ctxkit.ledger.tables import codes, with_column
from ctxkit.prices import Prices

_NAME_COLUMNS = {"items": "tool", "blocks": "name", "events": "name", "inventory": "name", "probes": "name"}
_NAMED_KINDS = {"tool", "tool_call", "skill_list", "catalog", "skill_used", "plugin", "server", "skill"}


def names_in(snapshot: Snapshot) -> dict[str, list[str]]:
    rows = _rows(snapshot)
    return {
        "Models": sorted(codes(snapshot.tables["requests"], "model")[1]),
        "Plugins, servers and skills": sorted({owner for _, _, owner in rows if owner and ":" in owner}),
        "Tools and other names": sorted(
            {name for kind, name, _ in rows if name and kind in _NAMED_KINDS} | set(snapshot.params.groups)
        ),
    }


def with_names_hidden(snapshot: Snapshot) -> Snapshot:
    """Hiding a plugin, server or skill hides its tools and skills too."""
    params, patterns = snapshot.params, snapshot.params.publish.hide
    if not patterns:
        return snapshot

    def matches(name: str, among: list[str] = patterns) -> bool:
        return any(
            fnmatchcase(spelt.lower(), pattern.lower())
            for spelt in (name, name.partition(":")[2] or name)
            for pattern in among
        )

    models, owners, others = names_in(snapshot).values()
    for pattern in patterns:
        if not any(matches(name, [pattern]) for name in (*models, *owners, *others)):
            raise BadInput(
                f"publish.hide: nothing is named {pattern!r}, so nothing was published. Correct it or take it out."
            )
    hidden_owners, hidden_models = list(filter(matches, owners)), list(filter(matches, models))
    rows = _rows(snapshot)
    owned = {name for kind, name, owner in rows if name and kind in _NAMED_KINDS and owner in hidden_owners}
    # A tool is declared as a.b and called as a__b; a server's name is inside those of its tools.
    spellings = {name for name in others if matches(name) or matches(name.replace(".", "__"))}
    inside = [f"__{owner.partition(':')[2]}__" for owner in hidden_owners] + [
        f"__{name.rpartition(':')[2]}__" for name in spellings
    ]
    secret = sorted(
        owned | spellings | {name for name in others if any(part in f"{name.replace('.', '__')}__" for part in inside)}
    )
    renamed = (
        {owner: f"{owner.partition(':')[0]}:hidden-{n}" for n, owner in enumerate(hidden_owners, 1)}
        | {name: f"hidden-{n}" for n, name in enumerate(secret, 1)}
        # The family decides how a model's cache and tokenizer are treated, so it stays.
        | {
            model: f"{'claude' if 'claude' in model.lower() else f'model{n}'}-hidden-{n}"
            for n, model in enumerate(hidden_models, 1)
        }
    )

    def new(name: str | None) -> str | None:
        return renamed.get(name or "", name)

    tables = dict(snapshot.tables)
    for table, column in [
        ("requests", "model"),
        *_NAME_COLUMNS.items(),
        *((table, "owner") for table in _NAME_COLUMNS),
    ]:
        tables[table] = with_column(tables[table], column, mapped(tables[table], column, new))
    rules = [msgspec.structs.replace(rule, model=new(rule.model)) for rule in snapshot.prices.rules]
    windows = {renamed.get(model, model): window for model, window in snapshot.prices.windows.items()}
    groups = {
        new(group): [
            new(name)
            for name in others
            if any(fnmatchcase(spelt, pattern) for spelt in (name, name.replace(".", "__")) for pattern in tools)
        ]
        for group, tools in params.groups.items()
    }
    changes = {
        "groups": groups,
        "publish": params.publish.model_copy(update={"hide": []}),
        "bill": params.bill.model_copy(update={"fixed_model": new(params.bill.fixed_model)}),
    }
    return Snapshot(tables, params.model_copy(update=changes), Prices(rules, windows), snapshot.about)


def _rows(snapshot: Snapshot) -> set[tuple[str, str | None, str | None]]:
    """Each distinct kind, name and owner."""
    found: set[tuple[str, str | None, str | None]] = set()
    for table, column in _NAME_COLUMNS.items():
        distinct: pa.Table = snapshot.tables[table].group_by(["kind", column, "owner"]).aggregate([])
        found.update(zip(*(distinct[name].to_pylist() for name in ("kind", column, "owner")), strict=True))
    return found

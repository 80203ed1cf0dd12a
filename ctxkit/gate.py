"""Check the budgets, loading no more of the ledger than they need."""

from typing import TYPE_CHECKING

from ctxkit.ledger import quick
from ctxkit.ledger.assemble import assemble
from ctxkit.params import Params

if TYPE_CHECKING:
    from ctxkit.measures.gates import Check

_FROM_USAGE = ("min_cache_hit_rate", "max_cost_per_request", "max_output_per_request")


def run_gates(params: Params) -> "list[Check]":
    """The checks that have a limit."""
    if any(limit is not None for gate, limit in params.gates if gate not in _FROM_USAGE):
        snapshot = assemble(params, logs_only=True)
        from ctxkit.kit import Kit
        from ctxkit.measures.budgets import all_checks

        kit = Kit(snapshot)
        checks = all_checks(kit.usage, kit.account, params.gates)
    else:
        usage = quick.usage(params)
        from ctxkit.measures import gates

        checks = gates.check(gates.usage_readings(usage), params.gates)
    return [check for check in checks if check.status]

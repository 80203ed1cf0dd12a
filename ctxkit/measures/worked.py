"""The case studies' formulas, small enough to check by hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ctxkit.measures import published


def usable_window(window: int = published.WINDOW, share: float = published.USABLE_SHARE) -> float:
    return window * share


def floor(resident_tokens: float, requests: int) -> float:
    """What a session is billed for before anyone has said a word."""
    return resident_tokens * requests


def replay_table(outputs: Sequence[int]) -> pd.DataFrame:
    """Each turn sends every output so far."""
    sent = np.cumsum(outputs)
    turns = np.arange(1, len(outputs) + 1)
    return pd.DataFrame({"turn": turns, "produced": outputs, "sent": sent, "billed_so_far": np.cumsum(sent)})


def even_multiplier(turns: Any) -> Any:
    """Billed over produced, when every turn adds the same amount."""
    return (turns + 1) / 2


def break_even(saving: float, cost: float) -> float:
    """The N at which N·B equals C."""
    return cost / saving


def opening_cost(context: Any, lost_share: Any, miss_over_hit: Any) -> Any:
    """C in cached tokens: one more request, and the part of the prefix that has to be paid for afresh."""
    return context * (1 + lost_share * (miss_over_hit - 1))


def fold_gains(saving: float, costs: dict[str, float]) -> pd.DataFrame:
    """N·B − C for each named C, from no steps to twice its break-even."""
    steps = {name: np.linspace(0, max(2 * cost / saving, 2), 41) for name, cost in costs.items()}
    return pd.concat(
        pd.DataFrame({"case": name, "steps": n, "gain": n * saving - costs[name]}) for name, n in steps.items()
    )


def study_days() -> pd.DataFrame:
    """Case study B's days, with the mean context that their other figures imply."""
    days = published.DAYS
    input_cost = days["cost_per_request"] * 1e6 - days["output_per_request"] * published.OUTPUT_PRICE
    input_price = days["hit_rate"] * published.HIT_PRICE + (1 - days["hit_rate"]) * published.MISS_PRICE
    return days.assign(mean_context=input_cost / input_price, cost=days["requests"] * days["cost_per_request"])


def study_positions() -> pd.DataFrame:
    positions = published.POSITIONS
    return positions.assign(index=positions["cost_per_step"] / positions["cost_per_step"].iloc[0])


def study_plugins() -> pd.DataFrame:
    """With tokens per request by the article's own rule of four bytes or characters to a token."""
    plugins = published.PLUGINS
    by_rule = plugins["request_bytes"].fillna(plugins["prompt_characters"]) / 4
    tokens = plugins["tokens"].fillna(by_rule)
    daily = tokens * published.DAYS["requests"].mean()
    return plugins[["plugin", "tools", "calls", "period"]].assign(tokens_per_request=tokens, tokens_per_day=daily)

"""How far the rebuilt contexts are from what the providers reported."""

import numpy as np
import pandas as pd

from ctxkit.measures import calibration
from ctxkit.measures.account import Account


def accuracy(account: Account) -> pd.DataFrame:
    """By agent: the median step error, the steps that it is taken over, and the unexplained share."""
    requests, growth = account.requests, account.contexts.growth
    predicted = calibration.held_out_predictions(growth, list(account.contexts.fits)) + growth["from_usage"]
    error = (predicted - growth["reported"]).abs() / growth["reported"].abs().clip(lower=1)
    error = error[growth["added"] >= calibration.BIG_STEP].reindex(requests.index)
    sums = requests.assign(error=error, off=requests["unexplained"].abs()).groupby("harness")
    table = sums.agg(median_step_error=("error", "median"), steps=("error", "count"))
    return table.assign(unexplained_share=sums["off"].sum() / sums["context"].sum().replace(0, np.nan)).reset_index()


def fits(account: Account) -> pd.DataFrame:
    """By model: its tokens per counted token and per item, what those rest on, and what becomes of its reasoning."""
    contexts = account.contexts
    rows = [
        (model, *fit, "dropped each turn" if contexts.drops_reasoning[model] else "kept")
        for model, fit in contexts.fits.items()
    ]
    return pd.DataFrame(rows, columns=["model", "scale", "overhead", "wrapping", "basis", "steps", "reasoning"])

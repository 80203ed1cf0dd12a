"""What the data lacks. Every page says it beside its answer."""

from ctxkit import words
from ctxkit.measures import bill
from ctxkit.measures.account import Account


def nothing_to_measure(account: Account, topic: str) -> str:
    """Empty if the logs show what was inside the requests."""
    if not len(account.context):
        return "There are no requests in this period, so this page has only the worked example."
    if not len(account.items) and not len(account.blocks):
        return f"Your data has the totals of each request but not what was in it, so it says nothing of {topic}."
    return ""


def costing(account: Account, amount: float) -> str:
    """ " and cost $3 (4% of the bill)", or nothing where there is no price."""
    if not account.total > 0:
        return ""
    return f" and cost {words.money(amount, account.currency)} ({words.percent(amount / account.total)} of the bill)"


def money_leaves_out(account: Account) -> str:
    others = bill.left_out(account)
    unpriced, foreign = others[others["currency"].isna()], others.dropna(subset="currency")
    notes = []
    if len(unpriced):
        names = [
            model if speed == "standard" else f"{model} ({speed})"
            for model, speed in unpriced[["model", "speed"]].to_numpy()
        ]
        notes.append(
            f"{words.counted(unpriced['requests'].sum(), 'request')} with no price ({words.listed(names, 8)}); "
            "add them under prices"
        )
    for currency, rows in foreign.groupby("currency"):
        amount = words.money(rows["own_cost"].sum(), str(currency))
        notes.append(
            f"{words.counted(rows['requests'].sum(), 'request')} that cost {amount}; give a rate under exchange_rates"
        )
    return f"Money on this page leaves out {'. It also leaves out '.join(notes)}." if notes else ""

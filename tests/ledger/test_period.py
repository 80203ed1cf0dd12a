import pytest

from ctxkit.measures import cache
from tests.builders import Paper, claude_log, claude_reply, usage

HOUR = 3600


@pytest.mark.parametrize(
    ("period", "days"),
    [
        ({}, {"2026-06-01": 1, "2026-06-02": 1, "2026-06-09": 1}),
        ({"timezone": "America/Los_Angeles"}, {"2026-06-01": 2, "2026-06-09": 1}),
        ({"timezone": "America/Los_Angeles", "until": "2026-06-01"}, {"2026-06-01": 2}),
        ({"since": "2026-06-02"}, {"2026-06-02": 1, "2026-06-09": 1}),
        ({"last_days": 7}, {"2026-06-09": 1}),
        ({"since": "2030-01-01"}, {}),
    ],
)
def test_days_and_calls_keep_to_the_period(period, days, tmp_path):
    claude_log(
        tmp_path,
        [claude_reply(n, n * HOUR, content=[{"type": "tool_use", "id": str(n), "name": "Bash"}]) for n in (0, 14, 192)],
    )
    found = usage("claude-code", tmp_path, **period)
    assert {day["date"]: day["requests"] for day in found["days"]} == days
    assert sum(found["tool_calls"].values()) == sum(days.values())


def test_a_thread_that_the_period_cuts_keeps_its_history_and_its_break(tmp_path):
    account = Paper().prompt().read(5000).step(pause=24 * HOUR).kit(tmp_path, since="2026-06-02").account
    assert account.requests[["resident", "history", "reads", "unexplained"]].to_numpy().tolist() == [
        [1000, 120, 5000, 0]
    ]
    assert cache.breaks(account)["lost"].tolist() == [1100]

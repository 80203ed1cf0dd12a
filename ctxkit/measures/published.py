"""The inputs that the two case studies published. Everything that follows from them is computed elsewhere."""

import pandas as pd

WINDOW, USABLE_SHARE = 272_000, 0.95
RESIDENT_TOKENS, SKILL_LIST_TOKENS = 2447, 555
SKILLS, SKILL_BODY_TOKENS, SKILL_CATALOG_TOKENS = 69, 185_428, 186_695
TURN_OUTPUTS = (300, 600, 975, 1050, 750)
HANDLER = "def handler(request):\n    return jsonify(ok)\n"
HANDLER_REPEATS = 400

FOLD_SAVING, FOLD_COST = 1500, 40_000
BIG_FOLD_BEFORE, BIG_FOLD_AFTER, BIG_FOLD_SAVING = 250_542, 11_476, 60_000
TOOL_BLOCK_BYTES, FIXED_TEXT_CHARACTERS, INJECTED_CHARACTERS = 39_033, 62_379, 42_961
EARLY_CONTEXT = 113_000
# Yuan per million tokens, off-peak.
HIT_PRICE, MISS_PRICE, OUTPUT_PRICE = 0.02, 1.0, 4.0

DAYS = pd.DataFrame(
    [
        ("2026-10-11", 1996, 1125, 0.01695, 0.9924),
        ("2026-10-17", 2963, 695, 0.00742, 0.9924),
        ("2026-10-19", 1059, 434, 0.00805, 0.9770),
    ],
    columns=["day", "requests", "output_per_request", "cost_per_request", "hit_rate"],
)

POSITIONS = pd.DataFrame(
    [
        ("1–25", 3983, 113_000, 0.01004),
        ("26–50", 2219, 195_000, 0.00917),
        ("51–100", 3523, 256_000, 0.01004),
        ("101–200", 4702, 327_000, 0.01252),
        ("201–400", 4055, 431_000, 0.01462),
        ("401+", 3195, 513_000, 0.01699),
    ],
    columns=["band", "steps", "mean_context", "cost_per_step"],
)

# Where the article gives no size for a plugin's tools, there is none here.
PLUGINS = pd.DataFrame(
    [
        ("dsh-taskboard", 11, 2100, 10_000, None, 21, "in 14 days"),
        ("dsh-univer-office", 14, None, None, None, 0, "in 30 days"),
        ("dsh-ui-ux-pro-max", 3, None, None, 640, 1, "ever"),
        ("@michengai/dsh-agency-agents", 6, 703, None, None, 0, "of its main tool, ever"),
        ("dsh-feishu", 1, None, None, None, 0, "in its last 39 days"),
    ],
    columns=["plugin", "tools", "prompt_characters", "request_bytes", "tokens", "calls", "period"],
)

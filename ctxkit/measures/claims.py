"""Every figure that the case studies derive, derived again."""

import pandas as pd

from ctxkit.measures import published as p
from ctxkit.measures import worked
from ctxkit.tokens import count

# id, what it is, the published figure, the decimals printed, the recomputed figure, and a remark.
Claim = tuple[str, str, float, int, float, str]


def claims() -> pd.DataFrame:
    """A claim holds if it agrees to the precision printed. Shares are fractions."""
    rows = [("A", *claim) for claim in _study_a()] + [("B", *claim) for claim in _study_b()]
    table = pd.DataFrame(rows, columns=["study", "id", "claim", "published", "decimals", "computed", "remark"])
    return table.assign(holds=(table["computed"] - table["published"]).abs() <= 0.5 * 10.0 ** -table["decimals"])


def _study_a() -> list[Claim]:
    window, floor = worked.usable_window(), worked.floor(p.RESIDENT_TOKENS, 50)
    five, twenty = worked.replay_table(p.TURN_OUTPUTS).iloc[-1], worked.replay_table([1050] * 20).iloc[-1]
    file = p.HANDLER * p.HANDLER_REPEATS
    whole, bounded, eight_lines = count(file), count(p.HANDLER), count("".join(file.splitlines(keepends=True)[:8]))
    descriptions = (p.SKILL_CATALOG_TOKENS - p.SKILL_BODY_TOKENS) / p.SKILL_CATALOG_TOKENS
    return [
        ("usable_window", "Usable window", 258_400, 0, window, ""),
        ("resident_share", "Resident share of the window", 0.0095, 4, p.RESIDENT_TOKENS / window, ""),
        ("floor_50_turns", "Floor of 50 turns", 122_350, 0, floor, ""),
        ("floor_share", "That floor against the window", 0.473, 3, floor / window, ""),
        ("catalog_share_200k", "Whole skill catalog in a 200k window", 0.933, 3, p.SKILL_CATALOG_TOKENS / 2e5, ""),
        ("description_share", "Descriptions' share of the catalog", 0.0068, 4, descriptions,
         "This is catalog minus bodies, not the skill list named beside it."),
        ("replay_produced", "Tokens produced in five turns", 3675, 0, five["sent"], ""),
        ("replay_billed", "Tokens billed in five turns", 9675, 0, five["billed_so_far"], ""),
        ("replay_multiplier", "Replay multiplier", 2.63, 2, five["billed_so_far"] / five["sent"], ""),
        ("replay_last_input", "Input of the fifth turn", 9675, 0, five["sent"],
         "The article's column of inputs is really the running total."),
        ("replay_20_turns", "Billed in 20 turns of 1,050", 30_000, 0, twenty["billed_so_far"],
         "Given as “over 30,000”, which understates it sevenfold."),
        ("fresh_20_turns", "Produced in those 20 turns", 2000, 0, twenty["sent"], "20 × 1,050."),
        ("read_whole", "Whole read", 3600, 0, whole, ""),
        ("read_bounded", "Bounded read", 9, 0, bounded, ""),
        ("read_ratio", "Whole over bounded", 400, 0, whole / bounded, ""),
        ("read_five_turns", "That read over five turns", 18_000, 0, whole * 5, "One read, carried five times."),
        ("read_file_bytes", "Bytes in the file", 9600, 0, len(file.encode()), "The handler's bytes × 400."),
        ("read_eight_lines", "Whole over the first eight lines", 400, 0, whole / eight_lines,
         "The bounded read is two lines, not eight."),
    ]  # fmt: skip


def _study_b() -> list[Claim]:
    before, after, _ = worked.study_days().to_dict("records")
    folded = p.BIG_FOLD_BEFORE - p.BIG_FOLD_AFTER
    return [
        ("fold_break_even", "Steps until a fold pays", 26.7, 1, worked.break_even(p.FOLD_SAVING, p.FOLD_COST), ""),
        ("big_fold_cut", "Cut by the large fold", 0.95, 2, folded / p.BIG_FOLD_BEFORE, ""),
        ("big_fold_saving", "Tokens saved by the large fold", p.BIG_FOLD_SAVING, -4, folded,
         "The published figure follows only if the two sizes were bytes."),
        ("big_fold_break_even", "Steps until it pays", 0.7, 1, worked.break_even(p.BIG_FOLD_SAVING, p.FOLD_COST),
         "From the published saving."),
        ("tool_block_tokens", "Tool block in tokens", 9758, 0, p.TOOL_BLOCK_BYTES / 4, "Bytes over four, not a count."),
        ("fixed_text_tokens", "Fixed text in tokens", 15_595, 0, p.FIXED_TEXT_CHARACTERS / 4,
         "Characters over four, which undercounts Chinese badly."),
        ("output_price_ratio", "Output price over cache-hit price", 200, 0, p.OUTPUT_PRICE / p.HIT_PRICE, ""),
        ("cost_drop", "Drop in cost per request", 0.562, 3,
         1 - after["cost_per_request"] / before["cost_per_request"], ""),
        ("output_drop", "Drop in output per request", 0.382, 3,
         1 - after["output_per_request"] / before["output_per_request"], ""),
        ("day_cost_10_17", "Yuan spent on 17 October", 21.99, 2, after["cost"], ""),
        ("day_cost_10_11", "Yuan spent on 11 October", 33.83, 2, before["cost"], ""),
        ("tail_index", "Cost index past step 400", 1.69, 2, worked.study_positions()["index"].iloc[-1], ""),
    ]  # fmt: skip

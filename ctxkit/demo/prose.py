"""Filler that tokenizes like English and like Python."""

from random import Random

NOUNS = (
    "route", "depot", "parcel", "driver", "manifest", "tariff", "shift", "sensor", "forecast", "station",
    "reading", "ledger", "account", "batch", "window", "schedule", "region", "permit", "quota", "invoice",
)  # fmt: skip
VERBS = ("check", "merge", "split", "load", "rank", "close", "price", "verify", "archive", "assign", "trim", "export")
_CLAUSES = (
    "before the {} is saved",
    "unless the {} is already closed",
    "and report any {} that was skipped",
    "so that an empty {} is not treated as an error",
    "when more than one {} matches",
    "without changing the order of the {} list",
    "only after the nightly {} import has finished",
    "and keep the previous {} for comparison",
)
_TOKENS_PER_SENTENCE = 15
FUNCTION_LINES = 8


def sentence(rng: Random) -> str:
    subject, other, third = rng.sample(NOUNS, 3)
    return f"{rng.choice(VERBS).title()} each {subject} against its {other} {rng.choice(_CLAUSES).format(third)}."


def paragraph(rng: Random, tokens: int) -> str:
    return " ".join(sentence(rng) for _ in range(max(1, tokens // _TOKENS_PER_SENTENCE)))


def document(title: str, tokens: int) -> str:
    """Markdown of about that many tokens, which depends on its arguments alone."""
    rng = Random(title)
    return "\n\n".join([f"# {title}", *(paragraph(rng, min(tokens, 90)) for _ in range(max(1, tokens // 90)))])


def function(rng: Random) -> list[str]:
    subject, other = rng.sample(NOUNS, 2)
    return [
        f"def {rng.choice(VERBS)}_{subject}_{rng.randrange(1000)}({subject}, {other}, limit={rng.randrange(900)}):",
        f'    """{sentence(rng)}"""',
        f"    pending = [row for row in {subject}.rows if row.{other}_id == {other}.id]",
        "    if len(pending) > limit:",
        f'        raise ValueError("too many rows in the {subject}")',
        f"    return {rng.choice(('sum', 'max', 'min'))}(row.{rng.choice(NOUNS)} for row in pending)",
        "",
        "",
    ]

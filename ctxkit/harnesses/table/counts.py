"""Token counts as spreadsheets write them: 12345, 12,345, 12.345, 12 345, 12345.0."""

import re
import unicodedata
from decimal import Decimal

from ctxkit.harnesses.table.cells import Ambiguous, BadRow

MAX_COUNT = 2**31
_NUMBERS = {
    mark: re.compile(
        rf"\+?(?P<whole>\d{{1,20}}|[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}}){{0,4}}[{group} '’]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d{{0,20}}))?(?P<exponent>[eE]\+?\d\d?)?"
    )
    for mark, group in ((".", ","), (",", "."))
}


def count_readings(cell: str) -> dict[str, Decimal]:
    """What the cell can mean under each decimal mark."""
    text = unicodedata.normalize("NFKC", cell)
    numbers = {}
    for mark, pattern in _NUMBERS.items():
        if match := pattern.fullmatch(text):
            digits = re.sub(r"\D", "", match["whole"])
            numbers[mark] = Decimal(f"{digits}.{match['fraction'] or ''}{match['exponent'] or ''}")
    # A count is whole, so 1,234 is in thousands. But 1.234 is also how programs print a fraction, so it stays in doubt.
    in_doubt = "." in text and len(numbers) == 2
    return {mark: number for mark, number in numbers.items() if in_doubt or _is_exact_count(number)}


def read_count(cell: str, column: str, given: str | None, inferred: str | None) -> int:
    if cell.isdecimal() and len(cell) < 13:
        return int(cell)
    options = count_readings(cell)
    if "." in cell and not (given or inferred) and len(set(options.values())) > 1:
        raise Ambiguous(f'{cell!r} may hold a decimal mark or a thousands separator. Set `decimal` to "." or ","')
    number = options.get(given or (inferred if inferred in options else next(iter(options), "")))
    if number is None or not _is_exact_count(number):
        raise BadRow(f"{column} is not a whole number of tokens")
    return int(number)


def _is_exact_count(number: Decimal) -> bool:
    """1.2E+05 is not: the spreadsheet has dropped its last digits."""
    return number < MAX_COUNT and number == int(number) and int(number.as_tuple().exponent) <= 0

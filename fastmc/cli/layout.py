"""Finds the table in a text file: its separator, its header and its columns of numbers."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from typing import NamedTuple

HEAD = 200  # lines that decide the layout, not counting comments
_HEAD_LINES = re.compile(rf"(?:(?:# .*\n)*+.*\n?){{{HEAD}}}")
SPACES = " "
_ONE_COLUMN = "\x1f"  # a separator that text does not hold
THOUSANDS = "'\u2019 \xa0\u2009\u202f"  # besides the point or the comma


def _number(point: str, group: str) -> re.Pattern[str]:
    # Before an exponent, as in a spreadsheet's 1.446E+03, the mark is never that of thousands.
    whole = rf"\d+|[1-9]\d?\d?([{group}{THOUSANDS}])\d{{3}}(?:\1\d{{3}})*(?![eE])"
    fraction = r"\.\d*" if point == "." else r",\d+"  # "1," is a cell and its separator
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:{fraction})?|[{point}]\d+)(?:[eE][-+−]?\d+)?")


#: What a number looks like, for each decimal mark.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
COMMENT = re.compile(r"\s*#( |$)")
#: No column's name: a missing value, a spreadsheet's error, or a spoilt number.
VALUE = re.compile(
    r"|NA|(?i:[-+]?(nan|inf|infinity)|n/a|null|none)|[-?.]+|#[A-Z/0]+[!?]|#N/A|[-+−<>~(]?\.?\d.*"
)


class Layout(NamedTuple):
    separator: str
    names: list[str]  # empty where the file gives none
    start: int  # lines above the first row
    numeric: list[int]
    decimal: str | None  # None where the head leaves it open
    header_line: int  # 0 where there is none


class _Row(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at the end
    numbers: set[int]  # which of them are numbers
    width: int  # with the empty ones


def records(
    lines: Sequence[str], separator: str, start: int = 0, keep_quoted: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The rows below `start` that are not empty, each with the number of its first line.

    `keep_quoted` keeps the line `""`, which is how a lone column's missing value is written.
    """
    lines = lines[start:]
    if separator == SPACES:
        lines = [line.replace("\t", " ").replace("\xa0", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:  # a stray quote would swallow rows
                spanned = lines[done : reader.line_num]
                list(csv.reader(spanned, reader.dialect, strict=True))
            if "".join(cells).strip() or (keep_quoted and lines[done].strip() == '""'):
                yield start + done + 1, cells
            done = reader.line_num
    except csv.Error:
        line = start + done + 1
        raise ValueError(f"line {line} has an open quote or an overlong cell; mend it") from None


def decimal_marks(cells: Iterable[str]) -> Iterator[str]:
    """The decimal mark of each cell that can have only one: 1.5 does, and 1.234 does not."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, number in NUMBER.items() if number.fullmatch(cell)]
            if len(marks) == 1:
                yield marks[0]


def find(text: str, separator: str | None, decimal: str | None) -> Layout:
    head = next(_HEAD_LINES.finditer(text))[0].split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', head[0], re.IGNORECASE):
        separator, head[0] = separator or declared[1], ""
    lines = _without_comments(head)
    seen = set("".join(lines).replace("\t", "\t ") + _ONE_COLUMN)  # tabs may align, as spaces do
    tried = separator or [s for s in "\t;|, " + _ONE_COLUMN if s in seen]
    splits = {s: _rows(lines, s, decimal) for s in tried}
    separator = separator or _separator(splits, head, decimal)
    rows = splits[separator]
    if not any(row.numbers for row in rows):
        for s in tried:
            list(records(lines, s))  # an open quote is the better explanation
        found = f"line {rows[-1].line} is {head[rows[-1].line - 1][:60]!r}" if rows else "no rows"
        raise ValueError(
            f"no numbers in the first {HEAD} lines ({found}); a table must start there, with "
            "plain numbers and the right --separator"
        )
    if header := _header(rows):
        rows = [row for row in rows if row.line > header.line]
        names, start = header.cells, header.line + "".join(header.cells).count("\n")
        if separator != "," and header.width == len(names) and _has_row_names(names, rows):
            names = ["", *names]
    else:
        start = rows[0].line - 1
        names = _commented_names(head, rows[0], separator) or _no_names(rows)
    numeric = [i for i in _numeric(rows) if i < len(names)]
    decimal = decimal or _decimal(rows, numeric, separator)
    commented_line = start if any(names) else 0
    names = [" ".join(name.split()) for name in names]
    header_line = header.line if header else commented_line
    return Layout(separator, names, start, numeric, decimal, header_line)


def _decimal(rows: list[_Row], numeric: list[int], separator: str) -> str | None:
    """The mark that these rows show for all their columns, if they leave no doubt."""
    columns = [[cell for row in rows for cell in _at(row, [i])] for i in numeric]
    marks = {mark for column in columns for mark in decimal_marks(column)}
    if len(marks) != 1:
        return None
    (mark,) = marks
    if (separator, mark) != (",", ".") and any(_has_thousands(c, mark) for c in columns):
        return None
    return mark


def _has_thousands(cells: list[str], mark: str) -> bool:
    """Whether a column looks like 950 and 1.200, whatever the mark means in the others."""
    marked = [cell for cell in cells if mark in cell]
    if not marked or any(decimal_marks(marked)):
        return False
    whole = [cell for cell in cells if cell.isdigit()]
    return bool(whole) and (max(map(len, whole)) == 3 or any(c.endswith("0") for c in marked))


def _without_comments(head: list[str]) -> list[str]:
    lines = ["" if COMMENT.match(line) else line for line in head]
    for i, line in enumerate(lines):  # at the top, # needs no space after it
        if line.strip() and not re.match(r"#(?!N/A|[A-Z/0]+[!?])", line):
            break
        lines[i] = ""
    return lines


def _rows(lines: list[str], separator: str, decimal: str | None) -> list[_Row]:
    is_number = [NUMBER[mark].fullmatch for mark in decimal or NUMBER]
    rows = []
    with contextlib.suppress(ValueError):  # the head may end inside quotes
        for line, cells in records(lines, separator):
            cells, width = [cell.strip() for cell in cells], len(cells)
            while not cells[-1]:
                cells.pop()
            numbers = {i for test in is_number for i, cell in enumerate(cells) if test(cell)}
            rows.append(_Row(line, cells, numbers, width))
    return rows


def _separator(splits: dict[str, list[_Row]], head: list[str], decimal: str | None) -> str:
    """Of those that bring out numbers, the first that fits the header, or else the rows."""
    whole = {row.line: row.cells for row in splits[_ONE_COLUMN]}
    data = {
        s: [r for r in rows if r.numbers and (s == _ONE_COLUMN or r.cells != whole.get(r.line))]
        for s, rows in splits.items()
    }

    def fit(s: str) -> tuple[bool, bool]:
        header, last = _header(splits[s]), data[s][-1]
        # Any comment would pass for the name of a lone column.
        commented = [] if s == _ONE_COLUMN else _commented_names(head, splits[s][0], s)
        names = header.cells if header else commented
        named = any(len(row.cells) <= len(names) <= row.width for row in data[s])
        if header and s == _ONE_COLUMN:  # "id,2019" is no name for 1,5
            named &= all(row.line != header.line for row in data.get(",", []))
        return named, named or s in "\t;|" or len(last.numbers) == len(last.cells)

    lone = len(data[_ONE_COLUMN])
    most = max((len(rows) for s, rows in data.items() if s != _ONE_COLUMN), default=0)
    fits = {s: fit(s) for s in data if 2 * len(data[s]) > most}
    best = max(fits, key=fits.__getitem__, default=_ONE_COLUMN)
    if best in ", " and not fits[best][0] and lone >= most:
        if best == decimal:
            return _ONE_COLUMN
        line = data[_ONE_COLUMN][0].line
        other_fix = " or --decimal ," if best == "," else ""
        raise ValueError(
            f"line {line}: {head[line - 1][:60]!r} may be one number or several; add a header, "
            f"or give --separator {best!r}{other_fix}"
        )
    return best


def _at(row: _Row, columns: list[int]) -> list[str]:
    return [row.cells[i] for i in columns if i < len(row.cells)]


def _numeric(rows: list[_Row]) -> list[int]:
    data = [row.numbers for row in rows if row.numbers]
    counts = Counter(i for numbers in data for i in numbers)
    enough = min(len(data) / 2, max(counts.values(), default=0))
    return sorted(i for i in counts if counts[i] >= enough)


def _header(rows: list[_Row]) -> _Row | None:
    """The row that has words where those below it have numbers."""
    numeric = _numeric(rows)
    # Lines such as "Year,2020" may stand above a header, but not rows of numbers alone.
    full = (r.numbers.issuperset(numeric) or len(r.numbers) == len(r.cells) > 1 for r in rows)
    first = next(compress(count(), full), None) or next(i for i, r in enumerate(rows) if r.numbers)
    header, below = None, 0
    for row in reversed(rows[:first]):
        has_numbers = not row.numbers.isdisjoint(numeric)
        # Of two such rows that touch, the lower may be data: it must fail, not vanish.
        touches = row.line + 1 == below
        if header and not (touches and (has_numbers or len(row.cells) == len(header.cells))):
            break
        if not has_numbers and not all(map(VALUE.fullmatch, _at(row, numeric))):
            header = row
        below = row.line
    pandas_default = ["", *map(str, range(len(rows[0].cells) - 1))]
    return header or (rows[0] if rows[1:] and rows[0].cells == pandas_default else None)


def _has_row_names(names: list[str], rows: list[_Row]) -> bool:
    """R's write.table and pandas' to_string leave the row numbers out of the header."""
    numbered = enumerate(rows, int(rows[0].cells[0] != "0"))
    return all(len(row.cells) == len(names) + 1 and row.cells[0] == str(i) for i, row in numbered)


def _commented_names(head: list[str], first: _Row, separator: str) -> list[str]:
    """The names in `# a b` over the first row, as np.savetxt writes them."""
    above = head[first.line - 2].strip() if first.line > 1 else ""
    if above.startswith("#"):
        for s in separator, ",", SPACES:
            for row in _rows([above[1:]], s, None):
                if len(row.cells) == len(first.cells):
                    return row.cells
    return []


def _no_names(rows: list[_Row]) -> list[str]:
    """Makes sure that the first row is data, and not a header with numbers for names."""
    first, cells = rows[0], _at(rows[0], _numeric(rows))
    labelled = len(first.numbers) < len(first.cells)
    below = [cell for row in rows[1:] for cell in _at(row, sorted(first.numbers))]
    years = labelled and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    counting = cells == [str(i) for i in range(len(cells))]
    if (
        (years and not all(len(cell) == 4 for cell in below))
        or (counting and not all(cell.lstrip("-").isdigit() for cell in below))
        or any(re.match(r"[^\W\d]", cell) and not VALUE.fullmatch(cell) for cell in cells)
    ):
        raise ValueError(
            f"line {first.line}: {', '.join(first.cells)[:60]!r} may be names or data; start the "
            "line with '# ' if they are names, or else add a header above it"
        )
    return [""] * Counter(len(row.cells) for row in rows).most_common(1)[0][0]

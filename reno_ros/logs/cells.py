"""What a cell of text holds, and the SQL that reads dates and lists."""

import re
from collections.abc import Sequence
from enum import Enum

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|[-+]?inf(inity)?|true|false", re.I)
_EMPTY = re.compile(r"|-?nan|nat|n/?a|#n/a|null|none|-+|\?|\[\]", re.I)
_CLOCK = r"\d{1,2}:\d\d"
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})([-/. ])(\d{1,2}|[a-z]{3,9})(,? |[-/.])(\d{1,4})(,? +|[-T/_])"
    r"\d{1,2}([-:._])\d\d(?:[-:._,]\d+){0,2} ?[a-z]{0,4} ?(?:[-+][\d:]+)?$",
    re.I,
)
_DURATION = re.compile(r"(\d+ days?,? )?\d{1,4}:\d\d(:\d\d)?([.,:]\d+)?( ?[ap]m)?", re.I)
# Lists as Python, numpy, rclpy and MATLAB print them. "(1.5)" is an accountant's negative number.
_LIST = re.compile(r"\[.*\]|\{.*\}|\((?!\d+,\d+\))[^,]*,.*\)|array\(.*\)", re.S)
_WRAPPING = r"^array\((.[a-zA-Z].,)?|np\.\w+\(|, dtype=\w+|[\[\](){}\x27\x22]"


class Cell(Enum):
    """Words such as NA are empty. A date may be a time of day, or a duration."""

    EMPTY, NUMBER, DATE, LIST, TEXT = range(5)


def cell_kind(cell: str) -> Cell:
    """Tell what a stripped cell holds."""
    if _NUMBER.fullmatch(cell[:400]):
        return Cell.NUMBER
    if _EMPTY.fullmatch(cell):
        return Cell.EMPTY
    if _DATE.match(cell) or _DURATION.fullmatch(cell):
        return Cell.DATE
    # A unit, such as [m], is no list.
    is_list = _LIST.fullmatch(cell) and re.search(r"(?<![\w^/*-])-?\d|nan|'|\"|True|False", cell)
    return Cell.LIST if is_list else Cell.TEXT


def decimal_mark(cells: Sequence[str]) -> str:
    """Return the point or the comma, if just one of them is surely a decimal mark here."""
    text = "\n".join(cells)
    sure = r"^[-+−]?(0?{0}\d+|\d{{4,}}{0}\d+|\d+{0}(\d\d?|\d{{4,}}))([eE][-+]?\d+)?$"
    marks = [mark for mark in ".," if re.search(sure.format(re.escape(mark)), text, re.M)]
    return marks[0] if len(marks) == 1 else ""


def list_entries(cells: Sequence[str]) -> tuple[list[list[str]], str]:
    """Split cells that hold lists, and also return the mark between their entries."""
    bare = [re.sub(_WRAPPING, "", cell).strip() for cell in cells]
    mark = next((mark for mark in ";," if any(mark in cell for cell in bare)), " ")
    lists = [cell.removesuffix(mark).split(mark.strip() or None) if cell else [] for cell in bare]
    return [[entry.strip() for entry in entries] for entries in lists], mark


def list_sql(cell: str, mark: str) -> str:
    """Return the SQL of a cell's list of entries."""
    bare = f"regexp_replace(trim({cell}), '{_WRAPPING}', '', 'g')"
    return words_sql(bare) if mark == " " else f"string_split({bare}, '{mark}')"


def words_sql(text: str) -> str:
    """Return the SQL that splits text at white space."""
    return rf"string_split(trim(regexp_replace({text}, '\s+', ' ', 'g')), ' ')"


def date_readings(cell: str, sample: Sequence[str]) -> dict[str, str]:
    """Return the SQL of a date's seconds. If the order is open, under "dmy" and "mdy"."""
    first = next(each for each in sample if cell_kind(each) == Cell.DATE)
    text = f"upper(trim({cell}))"
    if re.search(rf"{_CLOCK}:\d\d[,:]\d", " ".join(sample)):
        text = rf"regexp_replace({text}, '(:\d\d:\d\d)[,:]', '\1.')"
    shape = _DATE.match(first)
    if shape and re.match(rf"\d{{4}}([-/])\d\d?\1\d\d?[ T]{_CLOCK}", first, re.I):
        return {"": f"epoch(try_cast({text} AS TIMESTAMPTZ))"}
    if not shape and not first.upper().endswith("M"):
        # Spreadsheets show a time with fractions as minutes and seconds.
        text = rf"regexp_replace(replace({text}, ',', '.'), '^(\d+:\d\d\.)', '0:\1')"
        return {"": f"epoch(try_cast({text} AS INTERVAL))"}
    text = rf"regexp_replace({text}, '(\.\d{{6}})\d+', '\1')"
    dates, colon = {"": ""}, shape[7] if shape else ":"
    if shape:
        one, two, year = shape[1], shape[3], "%Y" if len(shape[5]) == 4 else "%y"
        month = "%m" if (word := one + two).isdigit() else "%B" if len(word) > 5 else "%b"
        orders = {"dmy": ("%d", month, year), "mdy": (month, "%d", year)}
        if one.isdigit() and len(one) == 4:
            orders = {"": ("%Y", month, "%d")}
        elif month != "%m" or shape[2] == ".":
            orders = {"": orders["dmy" if one.isdigit() else "mdy"]}
        dates = {
            order: f"{a}{shape[2]}{b}{shape[4]}{c}{shape[6].upper()}"
            for order, (a, b, c) in orders.items()
        }
    noon = re.search(r"( ?)[AP]M$", first.upper())
    minutes = f"{'%I' if noon else '%H'}{colon}%M"
    clocks = [minutes + rest for rest in (f"{colon}%S.%f", f"{colon}%S", f"{colon}%S{colon}%f", "")]
    end = f"{noon[1]}%p" if noon else ""
    return {
        order: f"epoch(try_strptime({text}, {[date + clock + end for clock in clocks]}))"
        for order, date in dates.items()
    }

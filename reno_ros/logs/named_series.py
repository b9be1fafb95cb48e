"""Tables whose cells name the series: one row a value, or joints and frames in numbered slots."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.logs.cells import Cell
from reno_ros.logs.sheet import MAX_COLUMNS, Column, Sheet, literal
from reno_ros.signals.channels import words_of

SURVEYED_ROWS = 4000
_KEY_WORDS = "name signal channel topic series variable field key tag sensor joint frame id motor"
_KEY_WORDS += " axis measurement metric parameter quantity body marker link leg servo source device"
_RUN_WORDS = {"episode", "trial", "run", "experiment", "file", "take", "demo", "session", "test"}
_VALUE_NAMES = {"value", "values", "val", "data", "reading"}
# Series take turns at least every so many rows, and rejoin their own last values this often.
_LONGEST_TURN, _OWN_SHARE = 64, 0.75
# Where the name changes, time stands or goes back at least this often.
_SHARED_TIMES = 0.25

_SLOT = r"[_.\[]?(\d+)\]?"
_NAME_SLOT = re.compile(rf"(.*?)((?:joint_)?names?){_SLOT}", re.I)
_FRAME_SLOT = re.compile(rf"(.*?)transforms{_SLOT}[./]child_frame_id", re.I)
_JOINT_FIELDS = ("position", "velocity", "effort")


def text_sql(column: Column) -> str:
    """Return the SQL of a cell as a name. A whole number has no decimals."""
    text = f"trim({column.sql}::VARCHAR)"
    text = rf"regexp_replace({text}, '\.0$', '')" if column.kind == Cell.NUMBER else text
    return f"coalesce({text}, '')"


def distinct(sheet: Sheet, cells: Sequence[str], rows: int = 0) -> list[str]:
    """Return the names in some cells, of all rows or of the first `rows`."""
    names = f"unnest([{', '.join(cells)}]) AS name"
    found = sheet.run(
        lambda scan: (
            (scan.limit(rows) if rows else scan)
            .project(names)
            .distinct()
            .limit(MAX_COLUMNS + 1)
            .fetchall()
        )
    )
    if len(found) > MAX_COLUMNS:
        raise RenoError(f"{sheet.path} names more than {MAX_COLUMNS} series")
    return sorted(name for (name,) in found if name and name.strip("/"))


def is_value_name(name: str) -> bool:
    """Whether a column's name says nothing of what it holds."""
    return bool(words := words_of(name)) and words[0] in _VALUE_NAMES and "[" not in name


def key_candidates(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that may name each row's series, the likeliest first."""
    texts = [column for column in columns if column.kind == Cell.TEXT or _is_numbered_key(column)]
    return sorted(texts, key=lambda column: not _is_key_name(column.name))[:8]


def find_keys(
    sheet: Sheet, candidates: Sequence[Column], clock: str, values: Sequence[Column], rows: int
) -> list[Column]:
    """Return the columns that name each row's series, judged on all rows or the first `rows`."""
    numbers = [clock, *(sheet.number(c) for c in values[:16] if c not in candidates)]
    cells = [f"hash({text_sql(column)})" for column in candidates]
    cells += [f"coalesce({number}::DOUBLE, 'nan')" for number in numbers]
    arrays = sheet.arrays(cells, f"{clock} IS NOT NULL", rows)
    (times, *columns), codes = arrays[len(candidates) :], arrays[: len(candidates)]
    is_lone = any(is_value_name(column.name) for column in values)
    keys, whole = list[Column](), np.zeros(len(times), np.uint64)
    for column, code in zip(candidates, codes, strict=True):
        finer = whole * np.uint64(1_000_003) + code
        is_named = _is_key_name(column.name) or (is_lone and column.kind == Cell.TEXT)
        is_named &= not _RUN_WORDS & set(words_of(column.name))
        is_finer = len(np.unique(finer)) > len(np.unique(whole))
        if is_finer and _names_series(code, times, columns, is_named):
            keys, whole = [*keys, column], finer
    return [column for column in sheet.columns if column in keys]


def _names_series(codes: np.ndarray, times: Floats, columns: list[Floats], is_named: bool) -> bool:
    """Tell the name of a series from a label, such as a phase, of one series' rows."""
    switches = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    count = len(np.unique(codes))
    if 2 * count > len(codes):
        return False
    steps = np.diff(times)
    # Sorted by name, or in blocks: each series covers the same time again.
    if is_named and np.mean(steps[switches - 1] < 0) > _SHARED_TIMES:
        return True
    if len(switches) < count or np.median(np.diff(switches, prepend=0)) > _LONGEST_TURN:
        return False
    # Several series have a value at one time, and no one series has two.
    repeats = np.diff(times[codes == codes[0]], prepend=np.nan) == 0
    if is_named and np.mean(steps[switches - 1] == 0) > _SHARED_TIMES > repeats.mean():
        return True
    order = np.argsort(codes, kind="stable")
    earlier = np.full(len(codes), -1)
    earlier[order[1:]] = np.where(codes[order[1:]] == codes[order[:-1]], order[:-1], -1)
    rows = switches[earlier[switches] >= 0]
    with np.errstate(all="ignore"):
        leads = np.array(
            [abs(c[rows] - c[rows - 1]) - abs(c[rows] - c[earlier[rows]]) for c in columns]
        )
    return bool(np.sum(leads > 0) > _OWN_SHARE * np.sum(abs(leads) > 0))


def _is_key_name(name: str) -> bool:
    words = [word for word in words_of(name) if word not in ("index", "number", "no")]
    return bool(words) and words[-1] in _KEY_WORDS.split()


def _is_numbered_key(column: Column) -> bool:
    cells = [cell for cell in column.sample if cell]
    is_whole = column.kind == Cell.NUMBER and _is_key_name(column.name)
    return is_whole and all(map(str.isdigit, cells)) and 2 * len(set(cells)) <= len(cells)


@dataclass
class Slots:
    """Columns by joint or frame. `mixed` maps each numbered one that holds several to a few."""

    columns: list[Column] = field(default_factory=list)
    mixed: dict[str, list[str]] = field(default_factory=dict)
    naming: set[str] = field(default_factory=set)


def named_slots(sheet: Sheet, columns: Sequence[Column], rows: int) -> Slots:
    """Name numbered columns by the cells that say which joint or frame is in each slot."""
    groups: dict[tuple[str, bool], dict[str, str]] = {}
    slots, by_name = Slots(), {column.name.casefold(): column for column in columns}
    for column in columns:
        if found := _FRAME_SLOT.fullmatch(column.name):
            parent = by_name.get(
                column.name.casefold().replace("child_", f"header{column.name[-15]}")
            )
            frames = (f"trim({text_sql(each)}, '/')" for each in (parent, column) if each)
            key = f"ltrim(concat_ws('/', {', '.join(frames)}), '/')"
            groups.setdefault((found[1], True), {})[found[2]] = key
            slots.naming.update(each.name for each in (parent, column) if each)
        elif (found := _NAME_SLOT.fullmatch(column.name)) and column.kind != Cell.EMPTY:
            groups.setdefault((found[1], False), {})[found[3]] = text_sql(column)
            slots.naming.add(column.name)
    for (stem, is_frames), keys in groups.items():
        pattern = (
            rf"transforms{_SLOT}[./](?:transform[./])?(.+)" if is_frames else rf"(\D+?){_SLOT}"
        )
        fields: dict[str, dict[str, Column]] = {}
        for column in columns:
            found = re.fullmatch(re.escape(stem) + pattern, column.name, re.I)
            if found and column.kind != Cell.TEXT and column.name not in slots.naming:
                slot, name = found.groups() if is_frames else found.groups()[::-1]
                if slot in keys:
                    fields.setdefault(name.replace(".", "/"), {})[slot] = column
        _add_slots(sheet, slots, _topic(stem, is_frames, fields), keys, fields, rows)
    return slots


def _topic(stem: str, is_frames: bool, fields: dict[str, dict[str, Column]]) -> str:
    """An echo does not hold its topic's name, so its channels get the customary one."""
    if stem.casefold() not in ("", "field.", "."):
        return stem[:-1] if stem[-1] in "./_" else stem
    is_joint_state = all(name.casefold() in _JOINT_FIELDS for name in fields)
    return "/tf" if is_frames else "/joint_states" if is_joint_state else ""


def _add_slots(
    sheet: Sheet,
    slots: Slots,
    topic: str,
    keys: dict[str, str],
    fields: dict[str, dict[str, Column]],
    rows: int,
) -> None:
    pairs = [f"'{int(slot)}:' || {key}" for slot, key in keys.items()]
    held: dict[str, list[str]] = {}
    for pair in distinct(sheet, pairs, rows) if fields else ():
        slot, _, name = pair.partition(":")
        if name:
            held.setdefault(slot, []).append(name)
    for name in sorted({name for names in held.values() for name in names}):
        for quantity, own in fields.items():
            places = {slot: own[slot] for slot in own if name in held.get(str(int(slot)), ())}
            if not places:
                continue
            cases = (
                f"WHEN {keys[s]} = {literal(name)} THEN {c.sql}::VARCHAR" for s, c in places.items()
            )
            quantity = quantity.casefold() if quantity.casefold() in _JOINT_FIELDS else quantity
            first, channel = next(iter(places.values())), f"{topic}/{name}/{quantity}"
            slots.columns.append(Column(channel, f"(CASE {' '.join(cases)} END)", first.sample))
            for slot, column in places.items():
                if len(held[str(int(slot))]) > 1:
                    slots.mixed.setdefault(column.name, []).append(channel)

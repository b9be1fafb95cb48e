"""What a column's name, or a line above the header, says about time."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from reno_ros.logs.options import SECONDS_IN
from reno_ros.signals.channels import words_of

_UNITS = {
    spelling: unit
    for unit, spellings in {
        "s": "s sec secs second seconds",
        "ms": "ms msec msecs milli millis millisec millisecs millisecond milliseconds",
        "us": "us μs usec usecs μsec micro micros microsec microsecs microsecond microseconds",
        "ns": "ns nsec nsecs nano nanos nanosec nanosecs nanosecond nanoseconds",
        "min": "min mins minute minutes",
        "h": "h hr hrs hour hours",
        "d": "day days",
    }.items()
    for spelling in spellings.split()
}
# How surely a column is the clock of its row's values, best first: the stamp of the sample itself,
# a plain "time", the recorder's time, any other name with that word, and a mere hint.
OWN, PLAIN, RECEIVED, LOOSE, HINT = range(5)
CLEAR = RECEIVED
# Among equals that agree, the first word wins.
_TIME_WORDS = ["time", "timestamp", "t", "stamp", "datetime", "elapsed", "date", "times"]
_TIME_WORDS += ["timestamps", "stamps", "ts", "tout", "zeit", "temps", "tiempo", "clock", "epoch"]
_FILLERS = (
    "elapsed in of since start boot unix posix utc epoch rel relative abs absolute ros up run"
)
_FILLERS += " date hh mm ss sss fff header field"
_OWN_WORDS = (
    "sim simulation simulated sensor device sample hardware hw mcu robot source stamp header"
)
_RECEIVED_WORDS = (
    "receive received recv rx arrival log logged host pc wall real sys system bag rosbag"
)
_RECEIVED_WORDS += " record recorded local computer publish"
_HINTS = {"tick", "ticks", "T"}
_SQUASHED = re.compile(
    "({})?(timestamp|time|stamp)({})?".format(
        "|".join(f"{_FILLERS} {_OWN_WORDS} {_RECEIVED_WORDS}".split()), "|".join(_UNITS)
    )
)


class TimeName(NamedTuple):
    """`owner` has the name's other words, which may be those of the channels that it times."""

    rank: int
    order: int
    unit: str
    owner: tuple[str, ...]
    is_stamp: bool


@lru_cache(maxsize=4096)
def time_name(name: str) -> TimeName | None:
    """Read a column's name as a clock's, or return None if it does not look like one."""
    if name in _HINTS or name.casefold() in _HINTS:
        return TimeName(HINT, 0, "", (), False)
    if name.casefold() == "utime":  # LCM's
        return TimeName(PLAIN, 0, "us", (), False)
    words = [part for word in words_of(name[:200]) for part in _parts(word)]
    words = re.sub(r"\btime stamp\b", "timestamp", " ".join(words)).split()
    units = [index for index, word in enumerate(words) if word in _UNITS]
    # A step such as "0.1 ms" is no unit that we know.
    is_scaled = bool(re.search(r"[(\[]\s*[x×*]?\s*\d", name))
    unit = _UNITS[words.pop(units[-1])] if units else ""
    timely = [word for word in words if word in _TIME_WORDS]
    if not timely:
        if not unit or set(words) - set(_FILLERS.split()) or SECONDS_IN[unit] > 1:
            return None
        # Alone, the short units are likely to name something else.
        return TimeName(
            PLAIN if len("".join(words_of(name))) > 2 else HINT, len(_TIME_WORDS), unit, (), False
        )
    owner = tuple(word for word in words if word not in timely and word not in _FILLERS.split())
    telling = {word for word in owner if not word.isdigit()}
    is_stamp = "header" in words and "stamp" in words
    rank = LOOSE if telling else PLAIN
    if telling <= set(_RECEIVED_WORDS.split()) and (telling or name[:2] in ("%t", "__")):
        rank = RECEIVED
    elif is_stamp or (telling <= set(_OWN_WORDS.split()) and (telling or timely == ["stamp"])):
        rank = OWN
    if timely == ["t"] and (owner or name.startswith("T")):
        if name.startswith("T") and owner:
            return None
        rank = rank if rank in (OWN, RECEIVED) or unit else HINT
    order = min(map(_TIME_WORDS.index, timely))
    return TimeName(rank, order, "" if is_scaled else unit, owner, is_stamp)


def unit_of(text: str) -> str:
    """Return the unit of time that a cell such as "[ms]" names, or nothing."""
    words = words_of(text[:40])
    return _UNITS.get(words[0], "") if len(words) == 1 and "/" not in text else ""


def stated_unit(remarks: Sequence[str]) -> str:
    """Return the unit that a line such as "time in ms" gives, if they give just one."""
    pattern = (
        r"(?:^|[^\w\s]|\bunits?|\bthe|\ball)\s*(?:time(?:[ _]?stamp)?s?|t)"
        r"(?:[\W_]+(?:units?|column|base|values|is|are|in|given))*[\W_]+(\w+)\b(?![)\]]?[\s:=,;]*\d)"
    )
    found = {unit_of(word) for line in remarks for word in re.findall(pattern, line[:2000], re.I)}
    return found.pop() if len(found := found - {""}) == 1 else ""


def stated_rate(remarks: Sequence[str]) -> float:
    """Return the rate in Hz that a line such as "Sample rate: 500 Hz" gives, or else 0."""
    lead = r"(?:^[\W_]*|[,;]\s*)"
    value = r"[\s:=,;]*(?:[(\[](\w+)[)\]])?[\s:=,;]*(\d+(?:[.,]\d+)?(?:e-?\d+)?) ?([^\W\d]*)"
    rates = (
        rf"(?:(?:sampl\w+|export frame|data|logging)[ _]?|{lead})(?:rate|freq\w*|fs|fps)(?:_hz)?"
    )
    periods = rf"(?:sampl\w+[ _]?(?:time|period|interval)|{lead}(?:dt|ts))"
    found = set()
    for line in (line[:2000] for line in remarks):
        for before, number, after in re.findall(rates + value, line, re.I):
            found.add(
                float(number.replace(",", ".")) * (1e3 if "khz" in (before + after).lower() else 1)
            )
        for before, number, after in re.findall(periods + value, line, re.I):
            period, unit = float(number.replace(",", ".")), unit_of(before) or unit_of(after)
            if period and (unit or period < 1):
                found.add(1 / (period * SECONDS_IN[unit or "s"]))
    is_agreed = found and 0 < max(found) < min(1.01 * min(found), 1e9)
    return max(found) if is_agreed else 0.0


def _parts(word: str) -> Sequence[str]:
    found = _SQUASHED.fullmatch(word)
    return (
        [part for part in found.groups() if part] if found and word not in _TIME_WORDS else [word]
    )

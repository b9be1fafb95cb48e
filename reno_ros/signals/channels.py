"""Choosing channels by name or glob, the same way in files and on live topics."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from reno_ros.errors import RenoError, unknown_name

MAX_CHANNELS = 128
MAX_NAME_LENGTH = 512

Patterns = str | Sequence[str]


class ChannelNames(Collection[str]):
    """The channels on offer. A pattern takes `spare` ones only if it matches no `usual` one.

    Spare names are other spellings, and values that are derived. `refused` says why a spare name
    cannot be used. A glob leaves the `empty` ones out, and `skipped` collects those.
    """

    def __init__(self, usual: Iterable[str] = (), spare: Iterable[str] = ()) -> None:
        self.usual, self.spare = dict.fromkeys(usual), dict.fromkeys(spare)
        self.refused: dict[str, str] = {}
        self.empty: set[str] = set()
        self.skipped: set[str] = set()

    def __iter__(self) -> Iterator[str]:
        return iter(self.usual)

    def __len__(self) -> int:
        return len(self.usual)

    def __contains__(self, name: object) -> bool:
        return name in self.usual or name in self.spare

    def refuse(self, name: str, cause: str) -> None:
        """Take a name off the list, and raise with this cause when it is asked for."""
        self.usual.pop(name, None)
        self.spare[name], self.refused[name] = None, cause

    def matching(self, pattern: str) -> list[str]:
        """Return the names that one pattern chooses."""
        found = matches(pattern, self) or matches(pattern, self.spare)
        for name in found:
            if name in self.refused:
                raise RenoError(f"{name!r} {self.refused[name]}")
        if filled := [name for name in found if name not in self.empty]:
            self.skipped.update(self.empty.intersection(found))
        return filled or found

    def notes(self) -> list[str]:
        """Say which channels the globs left out."""
        names = ", ".join(sorted(self.skipped & self.empty))
        return [f"a glob skips {names}, which never held a value"] if names else []


@dataclass(frozen=True)
class Channels:
    """The names of a robot's state and input channels, in the order of the model's vectors."""

    state: tuple[str, ...]
    input: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.state:
            raise RenoError("no state channel is given")
        if len(self.all) > MAX_CHANNELS:
            raise RenoError(f"{len(self.all)} channels are chosen; the limit is {MAX_CHANNELS}")
        for name in self.all:
            if self.all.count(name) > 1:
                raise RenoError(f"{name!r} is chosen twice among the state and input channels")

    @property
    def all(self) -> tuple[str, ...]:
        """The state channels, then the inputs."""
        return self.state + self.input

    @classmethod
    def choose(cls, state: Patterns, input: Patterns, names: Collection[str]) -> "Channels":
        """Select the state and the input among `names`."""
        return cls(select(state, names), select(input, names))


def split_patterns(patterns: Patterns) -> tuple[str, ...]:
    """Split a comma-separated list. The items of a sequence are taken whole."""
    items = patterns.split(",") if isinstance(patterns, str) else patterns
    for item in items:
        if not isinstance(item, str) or len(item) > MAX_NAME_LENGTH:
            raise RenoError(f"a channel name must be text of at most {MAX_NAME_LENGTH} characters")
    return tuple(item.strip() for item in items if item.strip())


def select(patterns: Patterns, names: Collection[str]) -> tuple[str, ...]:
    """Return the names that the patterns match, and raise if a pattern matches none.

    Each glob's matches are sorted, so the result does not depend on a message's joint order.
    """
    chosen: dict[str, None] = {}
    for pattern in split_patterns(patterns):
        found = (
            names.matching(pattern) if isinstance(names, ChannelNames) else matches(pattern, names)
        )
        if not found:
            raise unknown_name("channel", pattern, names)
        chosen.update(dict.fromkeys(found))
    return tuple(chosen)


def matches(pattern: str, names: Collection[str]) -> list[str]:
    """Return the names that one pattern matches. Letter case counts only where it tells apart."""
    if pattern in names:
        return [pattern]
    for fold in (str, str.casefold):
        text = fold(pattern).lstrip("/")
        glob = text.replace("[*]", "[[]*]")
        found = [
            name
            for name in names
            if any(form == text or fnmatchcase(form, glob) for form in _spellings(fold(name)))
        ]
        if found:
            return sorted(found, key=_natural_order)
    return []


def is_glob(pattern: str) -> bool:
    """Whether the text holds a wildcard."""
    return any(symbol in pattern for symbol in "*?[")


def topics_of(pattern: str, topics: Collection[str]) -> list[str]:
    """Return the topics that may hold a pattern's channels."""
    text = "/" + pattern.lstrip("/")
    for prefix in topic_prefixes(text):
        if prefix in topics:
            return [prefix]
    return [
        topic
        for topic in topics
        if any(fnmatchcase(topic, prefix) for prefix in topic_prefixes(text) if is_glob(prefix))
    ]


def topic_prefixes(pattern: str) -> list[str]:
    """List the leading parts of a pattern that could be a topic's name, longest first."""
    parts = pattern.split("/")
    prefixes = ("/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    return [prefix for prefix in prefixes if prefix]


def words_of(name: str) -> list[str]:
    """Split a name into its words and numbers, in lower case: `simTime_2` has three."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())


def _spellings(name: str) -> Iterable[str]:
    """`data[0]` is also `data.0` and `data/0`, and `data0` so that `data[0-2]` matches it."""
    name = name.lstrip("/")
    yield name
    if "[" in name:
        for separator in ("", ".", "/"):
            yield re.sub(r"\[(\d+)\]", separator + r"\1", name)


def _natural_order(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

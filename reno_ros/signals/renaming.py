"""Renames channels, so that the model of one leg runs on another."""

import re
from collections.abc import Collection

from reno_ros.errors import RenoError
from reno_ros.signals.channels import Patterns, split_patterns


class Renaming:
    """Rules `OLD=NEW`, each of a whole name or of whole words in it, such as `FR=FL`.

    What was called NEW takes the name that fell free, so no two channels ever share a name.
    A rule that has one of the `names` on either side applies to whole names only.
    """

    def __init__(self, rules: Patterns = (), names: Collection[str] = ()) -> None:
        self.rules: dict[str, str] = {}
        for rule in split_patterns(rules):
            old, _, new = (side.strip() for side in rule.replace(":=", "=").partition("="))
            if not old or not new or "=" in new:
                raise RenoError(f"a renaming must be OLD=NEW, not {rule!r:.200}")
            if old in self.rules or new in self.rules.values():
                raise RenoError(f"{rule!r} repeats a name of an earlier renaming")
            self.rules[old] = new
        olds, self._swaps = {new: old for old, new in self.rules.items()}, dict(self.rules)
        for new in olds.keys() - self.rules.keys():
            freed = olds[new]
            while freed in olds:
                freed = olds[freed]
            self._swaps[new] = freed
        parts = [
            rf"\A{re.escape(old)}\Z" if old in names or new in names else _as_words(old)
            for old, new in sorted(self._swaps.items(), key=lambda swap: -len(swap[0]))
        ]
        self._parts = re.compile("|".join(parts) or "(?!)")

    def __call__(self, name: str) -> str:
        """Return a channel's new name."""
        return self._parts.sub(lambda found: self._swaps[found[0]], name)

    def check(self, names: Collection[str]) -> None:
        """Raise if a rule changes none of the names."""
        found = {part for name in names for part in self._parts.findall(name)}
        for old, new in self.rules.items():
            if not found & {old, new}:
                raise RenoError(f"cannot rename {old!r}: no channel has that name, or that word")


def _as_words(text: str) -> str:
    """`q1` is no word of `q10`, nor `left` of `leftover`, but `Left` is one of `armLeft`."""

    def same_kind(letter: str) -> str:
        return r"\d" if letter.isdigit() else "[a-z]" if letter.islower() else "[A-Z]"

    before = f"(?<!{same_kind(text[0])})" if text[0].isalnum() else ""
    after = f"(?!{same_kind(text[-1])})" if text[-1].isalnum() else ""
    return before + re.escape(text) + after

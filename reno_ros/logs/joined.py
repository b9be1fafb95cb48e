"""Several files of one run, joined by time."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.logs.named_series import is_value_name
from reno_ros.logs.series import Series, aligned
from reno_ros.logs.source import EmptyChannelsError, LogSource, Survey
from reno_ros.signals.channels import ChannelNames, Channels
from reno_ros.signals.recording import Recording

# A last value holds for this many of its series' longest intervals.
_HELD_INTERVALS = 3


class Joined:
    """Each part has a label. A name that several parts have is written `LABEL/NAME`."""

    def __init__(self, parts: Sequence[tuple[str, LogSource]]) -> None:
        self._parts = parts
        self._places: dict[str, tuple[int, str]] = {}

    def names(self, patterns: Sequence[str] = ()) -> ChannelNames:
        """Offer the channels of all parts."""
        offers, names = [source.names() for _, source in self._parts], ChannelNames()
        counts, self._places = Counter(name for own in offers for name in own), {}
        for index, ((label, _), own) in enumerate(zip(self._parts, offers, strict=True)):
            for name in (*own.usual, *own.spare):
                long = f"{label}/{name.lstrip('/')}"
                spellings = [long] if counts[name] > 1 else [name, long]
                if len(own) == 1 and name in own.usual:
                    spellings.insert(0 if is_value_name(name) else len(spellings), label)
                for spelling in spellings:
                    is_usual = spelling == spellings[0] and name in own.usual
                    if is_usual or spelling not in self._places:
                        self._places[spelling] = index, name
                        (names.usual if is_usual else names.spare)[spelling] = None
                        if name in own.refused:
                            names.refused[spelling] = own.refused[name]
        for name in (name for name, count in counts.items() if count > 1):
            labels = [
                label for (label, _), own in zip(self._parts, offers, strict=True) if name in own
            ]
            choices = " or ".join(f"{label}/{name.lstrip('/')}" for label in labels[:4])
            names.refuse(
                name,
                f"is in several files. If they are of one run, write {choices}. If they are "
                "separate runs, give each by name, and each must have all the channels",
            )
        return names

    def look_further(self, patterns: Sequence[str]) -> None:
        """Look through every part."""
        for _, source in self._parts:
            with suppress(RenoError):
                source.look_further(patterns)

    def filled_names(self) -> list[str]:
        """List the channels that have a value near the start of their part."""
        filled = [set(source.filled_names()) for _, source in self._parts]
        return [n for n in self.names() if self._places[n][1] in filled[self._places[n][0]]]

    def robot_description(self) -> str:
        """Return the first URDF that a part has."""
        return next(filter(None, (source.robot_description() for _, source in self._parts)), "")

    def read(self, channels: Channels) -> Recording:
        """Read the chosen channels, up to where the first part that is sampled steadily ends."""
        parts = self.series(channels.all)
        ends = {next(iter(part.columns)): _last_known(part) for part in parts}
        name, recording = min(ends, key=ends.__getitem__), aligned(channels, parts)
        used = {self._parts[self._places[each][0]][0] for each in channels.all}
        if idle := [label for label, _ in self._parts if label not in used]:
            recording = recording.noted(f"no state or input comes from {', '.join(idle)}")
        if (known := recording.times <= ends[name]).all():
            return recording
        return recording[known].noted(f"{name} ends at {ends[name]:.15g} s, and so does the log")

    def series(self, names: Sequence[str]) -> list[Series]:
        """Read each part's channels."""
        found = []
        for index in dict.fromkeys(self._places[name][0] for name in names):
            own = {self._places[name][1]: name for name in names if self._places[name][0] == index}
            try:
                parts = self._parts[index][1].series(list(own))
            except EmptyChannelsError as error:
                raise EmptyChannelsError(own[name] for name in error.names) from None
            for part in parts:
                found.append(replace(part, columns={own[n]: c for n, c in part.columns.items()}))
        return found

    def survey(self) -> Survey:
        """Describe the channels of all parts."""
        surveys = [source.survey() for _, source in self._parts]
        places = ((name, *self._places[name]) for name in self.names())
        return Survey(
            {
                name: surveys[i].channels[own]
                for name, i, own in places
                if own in surveys[i].channels
            },
            list(dict.fromkeys(base for survey in surveys for base in survey.time_bases)),
            list(dict.fromkeys(note for survey in surveys for note in survey.notes)),
        )


def _last_known(part: Series) -> float:
    """A value that is alone holds for ever."""
    times = np.sort(part.times[part.present])
    return float(times[-1] + _HELD_INTERVALS * np.diff(times).max()) if len(times) > 1 else np.inf

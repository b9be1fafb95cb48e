"""Identification from logs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.errors import RenoError
from reno_ros.logs.reading import Log, read_logs
from reno_ros.parallel import all_cores
from reno_ros.settings import from_keywords
from reno_ros.signals.channels import Patterns
from reno_ros.signals.cleaning import clean, moving_steps
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.signals.recording import Recording
from reno_ros.signals.timing import Timing
from reno_ros.switched.certifier import TreeCounts, certified
from reno_ros.switched.fitting import Progress, draft, least_pairs
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.rates import missing_rates
from reno_ros.switched.settings import IdentifySettings
from reno_ros.switched.trial import Trial


@dataclass(frozen=True)
class Identification:
    """A model, with what a report shows of how it came about. `dropped` counts rows by cause."""

    model: SwitchedModel
    trial: Trial
    pairs: Pairs
    labels: Ints
    dropped: dict[str, int]
    notes: tuple[str, ...]
    tree: TreeCounts


def identify(
    logs: Log | Sequence[Log], state: Patterns = (), input: Patterns = (), **settings: Any
) -> SwitchedModel:
    """Identify a switched model from one log or several: paths of files, or `Recording`s.

    `state` and `input` choose a file's channels. The settings are `modes`, `tolerance` and
    `outlier_budget`. By default the first half of the steps sets the tolerance, and all are judged.
    """
    chosen = from_keywords(IdentifySettings, settings)
    return run_identification(read_logs(logs, state, input), chosen).model


def run_identification(
    recordings: Sequence[Recording],
    settings: IdentifySettings,
    progress: Progress = lambda stage: None,
) -> Identification:
    """Clean the recordings, fit a model and certify it."""
    with all_cores(sum(map(len, recordings))):
        return _identification(recordings, settings, progress)


def _identification(
    recordings: Sequence[Recording], settings: IdentifySettings, progress: Progress
) -> Identification:
    channels = recordings[0].channels
    settings.check_against(channels)
    steps, dropped = moving_steps(recordings)
    least = least_pairs(channels, settings.modes)
    _require(len(steps), least, dropped)
    timing = Timing.measure(steps)
    steps, removed = clean(steps, timing)
    dropped.update(removed)
    sampling = Sampling(timing, missing_rates(steps, timing))
    pairs = sampling.whole_pairs(steps)
    _require(len(pairs), least, dropped)
    first_half = np.arange(len(pairs)) < len(pairs) // 2
    drafted = draft(channels, sampling, pairs, settings, lambda labels: first_half, progress)

    progress("Certifying")
    counts = TreeCounts()
    model = drafted.rechecked(certified(drafted.model, pairs, drafted.labels, counts))
    notes = tuple(dict.fromkeys(note for recording in recordings for note in recording.notes))
    return Identification(
        model, drafted.trial, pairs, drafted.labels, dict(+dropped), notes, counts
    )


def _require(count: int, least: int, dropped: Counter[str]) -> None:
    if count < least:
        causes = "".join(f"; {number} {cause}" for cause, number in (+dropped).items())
        raise RenoError(
            f"only {count} steps show the state changing, and {least} are needed{causes}"
        )

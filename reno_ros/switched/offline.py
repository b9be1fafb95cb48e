"""Identification from logs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.logs.options import LogOptions
from reno_ros.logs.reading import Log, open_runs, read_logs, urdf_for
from reno_ros.parallel import all_cores
from reno_ros.settings import from_keywords
from reno_ros.signals.channels import Patterns
from reno_ros.signals.cleaning import drop_causes, moving_steps
from reno_ros.signals.recording import Recording
from reno_ros.signals.wraps import wrap_notes
from reno_ros.switched.certification.certifier import certified
from reno_ros.switched.certification.tree import TreeCounts
from reno_ros.switched.detection.contacts import LEAST_LABELS, taught_states
from reno_ros.switched.fitting import Draft, Progress, draft, least_pairs
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.preparation import prepare
from reno_ros.switched.refining import refined
from reno_ros.switched.settings import IdentifySettings

# The tolerance comes from this share of each contact state's steps, the first. It judges them all.
EARLY_SHARE = 0.5


@dataclass(frozen=True)
class Identification:
    """A model, with what a report shows of how it came about. `dropped` counts rows by cause."""

    model: SwitchedModel
    draft: Draft
    dropped: dict[str, int]
    notes: tuple[str, ...]
    tree: TreeCounts


def identify(
    logs: Log | Sequence[Log],
    state: Patterns = (),
    input: Patterns = (),
    labels: str = "",
    urdf: PathLike = "",
    **settings: Any,
) -> SwitchedModel:
    """Identify a switched model from one log or several: paths of files, or `Recording`s.

    `state` and `input` choose a file's channels, and `labels` one that teaches the contact states,
    as "CHANNEL" or "CHANNEL>5". `Recording.labelled` adds labels to arrays. The settings are
    `modes`, `tolerance`, `outlier_budget` and `horizon`, and the options of `open_log`.
    Files that each hold some of the channels are one run, and are joined by time.

    With `urdf`, a path or the text itself, the channels default to its joints, and there are the
    settings `tips`, `effort` and `base`. A bag with no `state` uses its own `robot_description`.
    """
    options = LogOptions.take(settings)
    chosen = from_keywords(IdentifySettings, settings)
    given = open_runs(logs, options, state, input)
    if urdf or not (len(state) or isinstance(given[0], Recording)):
        urdf = urdf_for(given[0], urdf)
        from reno_ros.switched.body_fitting import identify_body

        return identify_body(given, urdf, state, input, labels, chosen).model
    return run_identification(read_logs(given, state, input, labels), chosen).model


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
    is_labelled = any(recording.labels is not None for recording in recordings)
    settings.check_against(channels)
    settings.check_labels(is_labelled)
    steps, dropped = moving_steps(recordings)
    least = least_pairs(channels, settings.modes)
    _require(len(steps), least, dropped)
    prepared, wraps = prepare(steps), wrap_notes(steps, channels.state)
    del steps
    dropped.update(prepared.dropped)
    _require(prepared.whole_steps, least, dropped)
    if is_labelled and len(taught := taught_states(prepared.steps.labels)) < 2:
        raise RenoError(
            f"the labels must show two states or more, each on {LEAST_LABELS} steps in which the "
            f"robot moves, but they show {np.array2string(taught, separator=', ')}"
        )
    counts = TreeCounts()
    drafted = draft(channels, prepared, settings, EARLY_SHARE, counts, progress=progress)
    progress("Fitting for the horizon")
    drafted = refined(drafted, prepared, settings)

    progress("Certifying")
    pairs = drafted.model.sampling.whole_pairs(prepared.steps)
    model = certified(drafted.model, pairs, drafted.examiner, counts)
    notes = tuple(dict.fromkeys(note for recording in recordings for note in recording.notes))
    notes += tuple(wraps)
    return Identification(model, drafted, dict(+dropped), notes, counts)


def _require(count: int, least: int, dropped: Counter[str]) -> None:
    if count < least:
        causes = drop_causes(dropped)
        raise RenoError(
            f"only {count} steps show the state changing, and {least} are needed{causes}"
        )

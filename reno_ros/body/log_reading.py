"""Reads the channels of a URDF's joints from logs."""

from collections.abc import Sequence

import numpy as np

from reno_ros.body.description import RobotDescription
from reno_ros.body.layout import BodyLayout, find_layout
from reno_ros.body.settings import BodySettings
from reno_ros.files import PathLike
from reno_ros.logs.reading import Log, open_log, read_logs
from reno_ros.signals.channels import Patterns, select
from reno_ros.signals.recording import Recording


def read_body_logs(
    logs: Sequence[Log], urdf: PathLike, state: Patterns, input: Patterns, settings: BodySettings
) -> tuple[BodyLayout, list[Recording]]:
    """The first log decides the channels."""
    first = logs[0]
    if isinstance(first, Recording):
        filled = [np.isfinite(column).any() for column in (*first.states.T, *first.inputs.T)]
        names = [name for name, has in zip(first.channels.all, filled, strict=True) if has]
        state = state or [name for name in first.channels.state if name in names]
        input = input or [name for name in first.channels.input if name in names]
    else:
        names = open_log(first).filled_names()
    layout = find_layout(RobotDescription(urdf), names, settings.tips, settings.base, state, input)
    channels, chosen = layout.channels, list[Log]()
    for log in logs:
        if isinstance(log, Recording):
            select(channels.all, log.channels.all)
        chosen.append(log.select(channels) if isinstance(log, Recording) else log)
    return layout, read_logs(chosen, channels.state, channels.input)

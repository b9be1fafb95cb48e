"""`reno identify LOG... (--urdf ROBOT.urdf | --state CHANNELS) --out MODEL.json`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from reno_ros.cli.loading import loading_identifier
from reno_ros.cli.progress import stages
from reno_ros.cli.verb import (
    LABELS_HELP,
    LOG_HELP,
    Outcome,
    add_log_options,
    add_settings,
    log_options,
    read_settings,
    time_report,
)
from reno_ros.files import refuse_overwrite
from reno_ros.switched.settings import IdentifySettings

if TYPE_CHECKING:
    from reno_ros.logs.reading import Log
    from reno_ros.switched.body_fitting import BodyIdentification
    from reno_ros.switched.fitting import Progress
    from reno_ros.switched.offline import Identification


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("logs", metavar="LOG", nargs="+", help=LOG_HELP)
    parser.add_argument(
        "--urdf",
        metavar="ROBOT.urdf",
        default="",
        help="The robot, whose joints are then the channels. A bag's robot_description serves too.",
    )
    channels = "channels: comma-separated names or globs."
    parser.add_argument("--state", metavar="CHANNELS", default="", help=f"The state {channels}")
    parser.add_argument("--input", metavar="CHANNELS", default="", help=f"The input {channels}")
    parser.add_argument(
        "--labels", metavar="CHANNEL", default="", help=f"Teach the detector. {LABELS_HELP}"
    )
    parser.add_argument("--out", metavar="MODEL.json", required=True, help="The model to write.")
    parser.add_argument("--report", metavar="FILE.html", help="Also write a report.")
    add_settings(parser, IdentifySettings)
    add_log_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    """Identify, save and describe the model."""
    from reno_ros.logs.formats import log_file

    settings = read_settings(arguments, IdentifySettings)
    files = [log_file(log) for log in arguments.logs]
    files += [Path(arguments.urdf)] if arguments.urdf else []
    refuse_overwrite(arguments.out, *files)
    if arguments.report:
        refuse_overwrite(arguments.report, arguments.out, *files)
    with stages() as stage:
        stage("Reading")
        route = _with_urdf if arguments.urdf or not arguments.state else _from_stream
        logs, found = route(arguments, settings, stage)
    model, (times, time_lines) = found.model, time_report(logs)
    data = {
        "model": arguments.out,
        "report": arguments.report,
        "state": model.state_names,
        "input": model.input_names,
        "time": times,
        "dt": model.dt,
        "modes": len(model.distinct_modes),
        "contact_states": len(model.contact_states),
        "contacts": model.contacts,
        **{key: value for key, value in asdict(model.certificate).items() if key != "refutation"},
        **asdict(model.quality),
        "delay": model.delay,
        "contact_evidence": asdict(model.evidence),
        "contact_doubt": model.contact_doubt,
        "fit_for_control": model.fit_for_control,
        "unfit_reasons": model.unfit_reasons,
        "dropped": found.dropped,
        "notes": found.notes,
        "tree": asdict(found.tree),
    }
    if model.body:
        from reno_ros.body.summary import joint_changes

        data |= {
            "tips": model.tips,
            "effort": model.body.effort,
            "surfaces": [asdict(surface) for surface in model.surfaces],
            "calibration": [change._asdict() for change in joint_changes(model.body)],
        }
    lines = [
        *time_lines,
        model.summary(),
        *(f"Dropped {count} {cause}." for cause, count in found.dropped.items()),
        *(f"Note: {note}." for note in found.notes),
        *(f"Wrote {path}" for path in (arguments.out, arguments.report) if path),
    ]
    return Outcome(data, "\n".join(lines))


def _from_stream(
    arguments: argparse.Namespace, settings: IdentifySettings, stage: "Progress"
) -> "tuple[list[Log], Identification]":
    from reno_ros.logs.reading import open_runs, read_logs

    with loading_identifier():
        logs = open_runs(arguments.logs, log_options(arguments), arguments.state, arguments.input)
        recordings = read_logs(logs, arguments.state, arguments.input, arguments.labels)
    from reno_ros.switched.offline import run_identification

    found = run_identification(recordings, settings, stage)
    found.model.save(arguments.out)
    if arguments.report:
        from reno_ros.reports.identification import write_report

        stage("Drawing the report")
        write_report(arguments.report, found)
    return logs, found


def _with_urdf(
    arguments: argparse.Namespace, settings: IdentifySettings, stage: "Progress"
) -> "tuple[list[Log], BodyIdentification]":
    from reno_ros.logs.reading import open_runs, urdf_for

    logs = open_runs(arguments.logs, log_options(arguments), arguments.state, arguments.input)
    urdf = urdf_for(logs[0], arguments.urdf)
    from reno_ros.switched.body_fitting import identify_body

    channels = arguments.state, arguments.input, arguments.labels
    found = identify_body(logs, urdf, *channels, settings, stage)
    found.model.save(arguments.out)
    if arguments.report:
        from reno_ros.reports.body import write_body_report

        stage("Drawing the report")
        write_body_report(arguments.report, found)
    return logs, found

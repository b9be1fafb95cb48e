"""`reno identify LOG... --state CHANNELS --out MODEL.json`."""

import argparse
from dataclasses import asdict

from reno_ros.cli.loading import loading_identifier
from reno_ros.cli.progress import stages
from reno_ros.cli.verb import LABELS_HELP, Outcome, add_settings, read_settings
from reno_ros.files import refuse_overwrite
from reno_ros.switched.settings import IdentifySettings


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("logs", metavar="LOG", nargs="+", help="CSV files or bags.")
    channels = "channels: comma-separated names or globs."
    parser.add_argument("--state", metavar="CHANNELS", required=True, help=f"The state {channels}")
    parser.add_argument("--input", metavar="CHANNELS", default="", help=f"The input {channels}")
    parser.add_argument(
        "--labels", metavar="CHANNEL", default="", help=f"Teach the detector. {LABELS_HELP}"
    )
    parser.add_argument("--out", metavar="MODEL.json", required=True, help="The model to write.")
    parser.add_argument("--report", metavar="FILE.html", help="Also write a report.")
    add_settings(parser, IdentifySettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Identify, save and describe the model."""
    from reno_ros.logs.reading import log_file, read_logs

    settings = read_settings(arguments, IdentifySettings)
    files = [log_file(log) for log in arguments.logs]
    refuse_overwrite(arguments.out, *files)
    if arguments.report:
        refuse_overwrite(arguments.report, arguments.out, *files)
    with stages() as stage:
        stage("Reading")
        with loading_identifier():
            recordings = read_logs(
                arguments.logs, arguments.state, arguments.input, arguments.labels
            )
        from reno_ros.switched.offline import run_identification

        found = run_identification(recordings, settings, stage)
        model = found.model
        model.save(arguments.out)
        if arguments.report:
            from reno_ros.reports.identification import write_report

            stage("Drawing the report")
            write_report(arguments.report, found)
    data = {
        "model": arguments.out,
        "report": arguments.report,
        "state": model.state_names,
        "input": model.input_names,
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
    lines = [
        model.summary(),
        *(f"Dropped {count} {cause}." for cause, count in found.dropped.items()),
        *(f"Note: {note}." for note in found.notes),
        *(f"Wrote {path}" for path in (arguments.out, arguments.report) if path),
    ]
    return Outcome(data, "\n".join(lines))

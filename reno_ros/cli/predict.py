"""`reno predict MODEL.json LOG --out OUT.csv`."""

import argparse

from reno_ros.cli.verb import (
    LABELS_HELP,
    LOG_HELP,
    Outcome,
    add_log_options,
    log_options,
    time_report,
)
from reno_ros.files import refuse_overwrite


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("model", metavar="MODEL.json", help="A model from `reno identify`.")
    parser.add_argument("logs", metavar="LOG", nargs="+", help=LOG_HELP)
    parser.add_argument("--out", metavar="OUT.csv", required=True, help="The table to write.")
    parser.add_argument(
        "--horizon",
        metavar="K",
        type=int,
        default=1,
        help="Predict from K rows earlier (default 1).",
    )
    parser.add_argument(
        "--labels", metavar="CHANNEL", default="", help=f"Score the answers. {LABELS_HELP}"
    )
    add_log_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    """Write each row's mode, contact state and predicted state."""
    import numpy as np

    from reno_ros.logs.formats import log_file
    from reno_ros.logs.reading import OpenLog
    from reno_ros.logs.writing import write_table
    from reno_ros.switched.model.prediction import recording_for
    from reno_ros.switched.model.switched_model import SwitchedModel
    from reno_ros.switched.scoring import mean_recall, renamed, timing_faults

    refuse_overwrite(arguments.out, arguments.model, *map(log_file, arguments.logs))
    model = SwitchedModel.load(arguments.model)
    log = OpenLog(arguments.logs, log_options(arguments))
    recording = recording_for(model, log, arguments.labels)
    found = model.predict(recording, arguments.horizon)
    columns: list[tuple[str, np.ndarray]] = [
        ("time", found.times),
        ("mode", np.ma.masked_less(found.modes, 0)),
        ("contact", np.ma.masked_less(found.contacts, 0)),
        ("valid", found.valid.astype(np.int8)),
        *zip(model.predicted_names, found.states.T, strict=True),
        ("probability", np.ma.masked_array(found.probability, found.contacts < 0)),
    ]
    for tip, name in enumerate(model.tips):
        assert found.tips is not None
        chances, is_unknown = found.tips.chances[:, tip], found.contacts < 0
        columns += [
            (f"{name}/contact", np.ma.masked_array((chances > 0.5).astype(np.int8), is_unknown)),
            (
                f"{name}/probability",
                np.ma.masked_array(np.maximum(chances, 1 - chances), is_unknown),
            ),
            *(
                (f"{name}/force/{axis}", found.tips.forces[:, tip, i])
                for i, axis in enumerate("xyz")
            ),
        ]
    band = np.where(np.isfinite(found.band), found.band, np.nan)
    columns += zip((f"{name}/band" for name in model.predicted_names), band.T, strict=True)
    write_table(arguments.out, columns)
    rows, valid = len(found.times), int(found.valid.sum())
    counts = {contact: int((found.contacts == contact).sum()) for contact in model.contact_states}
    times, lines = time_report([log])
    lines += [
        *(f"Note: {note}." for note in recording.notes),
        f"{valid} of {rows} rows have a valid answer.",
        *(
            f"Contact state {model.contact_label(c)}: {n} rows"
            for c, n in counts.items()
            if n or not model.tips
        ),
    ]
    data = {"out": arguments.out, "rows": rows, "valid": valid, "rows_by_contact": counts}
    data |= {"time": times, "notes": recording.notes}
    if recording.labels is not None:
        # Taught states have the labels' own numbers. Any others are matched to them.
        contacts = (
            found.contacts
            if model.evidence.source == "labels"
            else renamed(recording.labels, found.contacts)
        )
        score = mean_recall(recording.labels, contacts)
        delay, false = timing_faults(
            recording.labels, contacts, float(np.median(np.diff(found.times)))
        )
        data |= {"score": score, "delay": delay, "false_switches_a_minute": false}
        late = f"a median of {1e3 * delay:.3g} ms late" if delay == delay else "never found"
        lines += [
            f"Against the labels, the balanced accuracy is {score:.3f}.",
            f"Switches are {late}, and there are {false:.3g} false ones a minute.",
        ]
    return Outcome(data, "\n".join([*lines, f"Wrote {arguments.out}"]))

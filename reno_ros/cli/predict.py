"""`reno predict MODEL.json LOG --out OUT.csv`."""

import argparse

from reno_ros.cli.verb import Outcome
from reno_ros.files import refuse_overwrite


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("model", metavar="MODEL.json", help="A model from `reno identify`.")
    parser.add_argument("log", metavar="LOG", help="A CSV file or a bag.")
    parser.add_argument("--out", metavar="OUT.csv", required=True, help="The table to write.")
    parser.add_argument(
        "--horizon",
        metavar="K",
        type=int,
        default=1,
        help="Predict from K rows earlier (default 1).",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Write each row's mode, contact state and predicted state."""
    import numpy as np

    from reno_ros.logs.reading import log_file
    from reno_ros.logs.writing import write_table
    from reno_ros.switched.model import SwitchedModel

    refuse_overwrite(arguments.out, arguments.model, log_file(arguments.log))
    model = SwitchedModel.load(arguments.model)
    found = model.predict(arguments.log, arguments.horizon)
    columns: list[tuple[str, np.ndarray]] = [
        ("time", found.times),
        ("mode", np.ma.masked_less(found.modes, 0)),
        ("contact", np.ma.masked_less(found.contacts, 0)),
        ("valid", found.valid.astype(np.int8)),
        *zip(model.state_names, found.states.T, strict=True),
    ]
    write_table(arguments.out, columns)
    rows, valid = len(found.times), int(found.valid.sum())
    counts = {contact: int((found.contacts == contact).sum()) for contact in model.contact_states}
    lines = [
        f"{valid} of {rows} rows have a valid answer.",
        *(f"Contact state {model.contact_label(c)}: {count} rows" for c, count in counts.items()),
        f"Wrote {arguments.out}",
    ]
    data = {"out": arguments.out, "rows": rows, "valid": valid, "rows_by_contact": counts}
    return Outcome(data, "\n".join(lines))

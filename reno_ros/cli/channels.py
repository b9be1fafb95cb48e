"""`reno channels LOG...`."""

import argparse
import math

from reno_ros.cli.verb import LOG_HELP, Outcome, add_log_options, log_options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("logs", metavar="LOG", nargs="+", help=LOG_HELP)
    add_log_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    """List the channels, one a line, each with its rate, range and share of missing values."""
    from reno_ros.logs.reading import OpenLog

    channels, bases, notes = OpenLog(arguments.logs, log_options(arguments)).survey()
    rows = [["Channel", "Rate, Hz", "Minimum", "Maximum", "Missing"]]
    for name, (*numbers, missing) in channels.items():
        cells = ("-" if math.isnan(number) else f"{number:.5g}" for number in numbers)
        rows.append([name, *cells, f"{100 * missing:.3g}%"])
    width = max(len(row[0]) for row in rows)
    lines = [row[0].ljust(width) + "".join(cell.rjust(13) for cell in row[1:]) for row in rows]
    data = {
        "channels": list(channels),
        "details": {
            name: {"rate": each.rate, "min": each.low, "max": each.high, "missing": each.missing}
            for name, each in channels.items()
        },
        "time": [base._asdict() for base in bases],
        "notes": notes,
    }
    lines += [*(f"Time is {base}." for base in bases), *(f"Note: {note}." for note in notes)]
    return Outcome(data, "\n".join(lines))

"""`reno pad-data --out DATA.npz`."""

import argparse

from reno_ros.cli.progress import share_done
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.physics.pad.data import DataSettings, Tally, generate


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument(
        "--out",
        required=True,
        metavar="DATA.npz",
        help="The data. After an interrupt, the same command resumes from DATA.npz.parts.",
    )
    parser.add_argument("--workers", type=int, default=0, help="Processes. 0 is one a core.")
    parser.add_argument(
        "--scheduler", default="", metavar="ADDRESS", help="Solve on this Dask cluster instead."
    )
    add_settings(parser, DataSettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Solve the presses, and write them."""
    settings = read_settings(arguments, DataSettings)
    with share_done() as show:

        def progress(tally: Tally) -> None:
            show((tally.solved + tally.failed) / settings.samples, _counts(tally))

        engine = {"workers": arguments.workers, "scheduler": arguments.scheduler}
        tally = generate(arguments.out, settings, progress=progress, **engine)
    return Outcome(
        {"data": arguments.out, **tally._asdict()},
        f"Wrote {arguments.out}: {_counts(tally)}.",
        failure="" if tally.solved else "every solve failed",
    )


def _counts(tally: Tally) -> str:
    resumed = f" ({tally.resumed} from an earlier run)" if tally.resumed else ""
    return f"{tally.solved} solved, {tally.failed} failed{resumed}"

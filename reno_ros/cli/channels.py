"""`reno channels LOG`."""

import argparse

from reno_ros.cli.verb import Outcome
from reno_ros.logs.reading import open_log


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("log", metavar="LOG", help="A CSV file or a bag.")


def run(arguments: argparse.Namespace) -> Outcome:
    """List the channels, one a line."""
    names = open_log(arguments.log).channel_names()
    return Outcome({"channels": names}, "\n".join(names))

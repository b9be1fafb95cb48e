"""`reno pad-data --out DATA.npz`."""

import argparse

from reno_ros.cli.data import add_generation_arguments, generated
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.physics.pad.data import SolvedPresses


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    add_generation_arguments(parser)
    add_settings(parser, SolvedPresses)


def run(arguments: argparse.Namespace) -> Outcome:
    """Solve the presses, and write them."""
    return generated(read_settings(arguments, SolvedPresses), arguments)

"""Scores the real node beside the offline run, on logs replayed in real time over DDS.

PYTHONPATH=tests scripts/with-ros python -m benchmarks.contact.live DATA [NAME...]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import rclpy
from replay import Replay
from ros_graph import Graph

from benchmarks.contact import scores
from benchmarks.contact.datasets import all_datasets
from benchmarks.solver.timing import print_header, print_row
from reno_ros import identify
from reno_ros.nodes.domain import use_private_domain
from reno_ros.signals.channels import Channels
from reno_ros.switched.scoring import balanced_accuracy


def live_contacts(stream):
    state, input = (
        [f"/joint_states/j{i}/{field}" for i in range(len(names))]
        for field, names in (("velocity", stream.channels.state), ("effort", stream.channels.input))
    )
    stream = replace(stream, channels=Channels(tuple(state), tuple(input)))
    with tempfile.TemporaryDirectory() as folder:
        graph = Graph(Path(folder))
        try:
            graph.start("identifier", state=state, input=input or [""])
            answers = Replay(graph).play(stream, 1 / np.median(np.diff(stream.times)))
        finally:
            graph.close()
    return np.array([answer.contact for answer in answers])


def main(data, *names):
    use_private_domain()
    rclpy.init(args=[])
    print_header("Data", "Offline", "Live node")
    for name, load in all_datasets(Path(data)).items():
        if names and not any(wanted in name for wanted in names):
            continue
        dataset = load()
        truth, offline = (
            scores.truth_of(dataset),
            scores.contacts_of(identify(dataset.train), dataset),
        )
        live = live_contacts(scores.as_one_stream(dataset))[-len(truth) :]
        print_row(name, *(f"{balanced_accuracy(truth, found):.3f}" for found in (offline, live)))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])

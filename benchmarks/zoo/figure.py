"""Draws docs/images/detector.png: `python -m benchmarks.zoo.figure`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from reno_ros import identify
from reno_ros.physics.zoo.robots import zoo_run
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.detection.chooser import shipped_chooser
from reno_ros.switched.detection.discovery import proposals_in
from reno_ros.switched.detection.view import fine_view
from reno_ros.switched.preparation import prepare

SHOWN = 9.0, 14.0


def main():
    run = zoo_run(6, Sensors(1000, 1e-4, "filtered", delay=0.01), seconds=15)
    log, prepared = run.recording, prepare(moving_steps([run.recording])[0])
    view = fine_view(prepared.motion)
    found = proposals_in(view, False)
    merits = shipped_chooser().judge([each.traits for each in found])[1]
    answers = identify(log).predict(log)

    figure = Figure(figsize=(9, 6), layout="constrained")
    signals, candidates, detector = figure.subplots(3, sharex=True, height_ratios=[2, 3, 1.3])
    signals.plot(log.times, log.states[:, : log.states.shape[1] // 2], linewidth=1)
    signals.set(title="1. The joints' positions. True contact is grey.", xlim=SHOWN, yticks=[])
    order, times = np.argsort(merits), prepared.steps.times[view.slow.centres]
    for height, index in enumerate(order):
        labels = found[index].candidate.labels
        for state in range(1, labels.max() + 1):
            candidates.fill_between(
                times, height - 0.3, height + 0.3, labels == state, color=f"C{state - 1}"
            )
    names = [f"{found[i].candidate.cue.name.lower()}, merit {merits[i]:.2f}" for i in order]
    candidates.set(
        title="2. Candidates, which see the whole log", yticks=range(len(names)), yticklabels=names
    )
    detector.plot(
        log.times, np.where(answers.contacts > 0, answers.probability, 1 - answers.probability)
    )
    detector.set(
        title="3. The detector's probability of contact, from past samples only", xlabel="s"
    )
    for axes in figure.axes:
        axes.fill_between(
            log.times,
            0,
            1,
            run.contacts > 0,
            color="0.88",
            zorder=0,
            transform=axes.get_xaxis_transform(),
        )
    figure.savefig(Path(__file__).parents[2] / "docs" / "images" / "detector.png", dpi=90)


if __name__ == "__main__":
    main()

"""The baseline: the URDF's torque less the effort, low-passed, which a momentum observer computes.

The labels choose its filter, its delay and its threshold, and zero its force while the tip is free.
It has our own three-pole filter, which leaves less noise than the usual single pole.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.full_size.runs import Case
from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.conditioning import Conditioner
from reno_ros.body.survey import limb_rows
from reno_ros.signals.steps import RowKind, Stepper

SMOOTHINGS = (0.003, 0.008, 0.012, 0.017, 0.024)


def best_observer(case: Case, body: CalibratedBody) -> tuple[list[float], float]:
    """Return each tip's best balanced accuracy, and the least error of force in contact.

    Of `body` it takes the joints, the channels, and the delay as one to try.
    """
    run = case.recording.select(body.layout.channels)
    kinds, steps = Stepper(run.channels, True).push(run.times, run.states, run.applied)
    at, scores, errors = np.maximum(np.cumsum(kinds <= RowKind.REST) - 1, 0), [], []
    for smoothing, lag in product(SMOOTHINGS, {0.0, body.sensing.lag}):
        motion = Conditioner(body.layout, replace(body.sensing, smoothing=smoothing, lag=lag))(
            steps
        )
        scores.append([])
        forces = np.zeros((len(run), len(case.tips), 3))
        for limb, rows in zip(
            body.robot.limbs, limb_rows(body.robot, body.regressors, motion), strict=True
        ):
            tip, jacobian = case.tips.index(limb.tip), rows.jacobian[:, :3]
            torques = rows.urdf - motion.efforts[:, limb.joints]
            gram = jacobian @ jacobian.swapaxes(1, 2) + (0.01 * limb.reach) ** 2 * np.eye(3)
            forces[:, tip] = np.linalg.solve(gram, jacobian @ torques[..., None])[at, :, 0]
            sizes = (
                np.linalg.norm(forces[:, tip], axis=1),
                np.linalg.norm(torques[at], axis=1),
                forces[:, tip, 2],
            )
            scores[-1].append(max(best_threshold(size, case.contacts[:, tip]) for size in sizes))
        if case.forces is not None:
            errors.append(
                np.sqrt(((forces - case.forces)[case.contacts > 0] ** 2).sum(axis=1).mean())
            )
    return np.max(scores, axis=0).tolist(), min(errors, default=np.nan)


def best_threshold(sizes: np.ndarray, labels: np.ndarray) -> float:
    touching = labels[labels >= 0][np.argsort(sizes[labels >= 0])] > 0
    below = np.cumsum(~touching) / (~touching).sum() - np.cumsum(touching) / touching.sum()
    return float(0.5 + below.max() / 2)

"""Finds where a tool that the URDF lacks touches things, from the twist that its forces give."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.calibration import Calibrator

# A tool is about this share of the reach long, and at most twice that. One under the second share
# is taken as none.
_USUAL, _SHORTEST = 0.2, 0.015
# It must leave at most this share of the squared torques that a force on the tip cannot explain.
_BETTER = 0.5
_LEAST_ROWS = 20


def tool_point(fit: Calibrator, rotations: Floats) -> Floats:
    """Return the point in the tip's frame, or zeros. `rotations` are that frame's in each row."""
    limb, rows, point = fit.regressors.limb, fit.causes.chances[:, 0] == 0, np.zeros(3)
    # A force takes three joints to measure, and only the others show a twist.
    if limb.is_leg or len(limb.joints) < 5 or rows.sum() < _LEAST_ROWS:
        return point
    scales = (fit.rows.noise[rows] * fit.calibration.noise).sum(axis=2) ** -0.5
    torques, turns = fit.residuals[rows] * scales, rotations[rows]
    moving, spinning = np.split(
        fit.rows.jacobian[rows].swapaxes(1, 2) * scales[..., None], 2, axis=2
    )
    misfits = []
    for _ in range(8):
        jacobian = moving + np.cross(spinning, (turns @ point)[:, None])
        inverse = np.linalg.solve(
            jacobian.swapaxes(1, 2) @ jacobian + np.eye(3) / limb.force**2, jacobian.swapaxes(1, 2)
        )
        forces, unreached = (
            (inverse @ torques[..., None])[..., 0],
            np.eye(len(limb.joints)) - jacobian @ inverse,
        )
        errors = (unreached @ torques[..., None])[..., 0]
        slopes = unreached @ np.cross(forces[:, None], spinning) @ turns
        squares = (errors**2).sum(axis=1)
        misfits.append(np.percentile(squares, 75))
        weighted = slopes / (1 + squares / (np.median(squares) + 1))[:, None, None]
        prior = (_USUAL * limb.reach) ** -2
        matrix = np.einsum("rji,rjk->ik", weighted, slopes) + prior * np.eye(3)
        point = point + np.linalg.solve(
            matrix, np.einsum("rji,rj->i", weighted, errors) - prior * point
        )
    is_tool = _SHORTEST < np.linalg.norm(point) / limb.reach < 2 * _USUAL
    return point * (is_tool and misfits[-1] < _BETTER * misfits[0])

"""A model's response to its inputs, which shows whether a fit has read the future from them.

Under feedback, later inputs tell what the robot did. A fit to rollouts that uses that changes the
response. A fit to single steps sees no later input, so its response is the reference.
"""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.dynamics.descent import Modes
from reno_ros.switched.dynamics.holdout import Holdout
from reno_ros.switched.regression import RIDGE, Regression, inverse, solve_ridge

# A response may differ from the reference by this share.
SAME_RESPONSE = 0.2
# Two fits to single steps that differ by this share cannot both be trusted.
DOUBTFUL_RESPONSE = 0.5
# Under feedback, the state explains this share of what an input's own past leaves unexplained.
_FED_BACK = 0.5


def step_response(holdout: Holdout, modes: Modes, contacts: Ints, measured: int) -> Floats:
    """Return the median in the commonest contact state, as (inputs, steps, measured channels)."""
    first, responses = contacts[holdout.origins], holdout.responses(modes.dynamics, modes.guard)
    return np.median(responses[first == np.bincount(first).argmax()], axis=0)[..., :measured]


def response_gap(found: Floats, reference: Floats) -> float:
    """Return the worst input's share, over the first quarter of the steps or over all."""
    gaps, sizes = ((a**2).sum(axis=2).cumsum(axis=1) for a in (found - reference, reference))
    return float(np.sqrt((gaps * inverse(sizes))[:, [gaps.shape[1] // 4, -1]].max()))


def has_feedback(pairs: Pairs) -> bool:
    """Whether some input mostly follows the state. The pairs must have memory."""
    table = Regression(pairs).regressors
    is_of_input = np.r_[: pairs.channels, pairs.memory.columns, pairs.states] >= pairs.states
    is_earlier = np.ones(len(is_of_input), bool)
    is_earlier[pairs.states : pairs.channels] = False
    inputs, left = table[:, ~is_earlier], []
    for known in (table[:, is_earlier & is_of_input], table[:, is_earlier]):
        left.append((inputs - known @ solve_ridge(known.T @ known, known.T @ inputs).T).var(axis=0))
    return bool((left[1] + RIDGE < (1 - _FED_BACK) * left[0]).any())

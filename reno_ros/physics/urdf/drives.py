"""The joints' drives: what a real robot has, and its URDF leaves out."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.skeleton import GRAVITY, Skeleton

# Shares of a joint's load: rotor inertia (of load · length / g), viscous friction (at 1 rad/s) and
# dry friction. Arms have high gear ratios, and legs low ones.
_ARM_SHARES = (0.03, 0.012, 0.01)
_LEG_SHARES = (0.008, 0.001, 0.005)
_SPREAD = 0.4
_OFFSET, _RIPPLE = 0.003, 0.0005


class Drives:
    """Each joint's rotor inertia, friction, offset and limit, in SI units at the joint.

    A controller knows only `rated_inertia`. `ripple` is the deviation of the torque's noise.
    """

    def __init__(self, skeleton: Skeleton, random: np.random.Generator) -> None:
        loads = skeleton.loads
        rotor, viscous, dry = _LEG_SHARES if skeleton.is_legged else _ARM_SHARES

        def varied(values: Floats) -> Floats:
            return values * random.uniform(1 - _SPREAD, 1 + _SPREAD, len(loads))

        self.rated_inertia = rotor * loads * skeleton.length / GRAVITY
        self.inertia = varied(self.rated_inertia)
        self.viscous, self.dry = varied(viscous * loads), varied(dry * loads)
        self.offset = _OFFSET * loads * random.standard_normal(len(loads))
        self.ripple = _RIPPLE * loads
        # Many URDFs give a placeholder for the effort, with which the robot could not stand.
        self.limit = np.maximum([joint.effort for joint in skeleton.joints], loads)

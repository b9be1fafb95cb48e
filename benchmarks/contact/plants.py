"""Two robots that no default was tuned on."""

import numpy as np

from reno_ros.physics.simulation import Plant


def _kick(time, positions, velocities):
    crouch = 0.25 * np.sin(2 * np.pi * 2.1 * time) + 0.06 * np.sin(2 * np.pi * 0.37 * time)
    return 40 * (np.array([crouch, -2 * crouch]) - positions[1:]) - 0.6 * velocities[1:]


def _swing(time, positions, velocities):
    return np.array([2.5 * np.sin(2 * np.pi * 0.9 * time) + 0.8 * np.sin(2 * np.pi * 0.29 * time)])


# A two-link leg on a vertical rail, which jumps on a rubber mat.
RAIL_LEG = Plant(
    """
    <geom name="mat" type="plane" size="1 1 1" conaffinity="1" priority="1" solref="0.012 0.8"/>
    <body pos="0 0 0.4">
      <joint name="rail" type="slide" axis="0 0 1" damping="0.5"/>
      <geom type="box" size="0.05 0.05 0.04" mass="2"/>
      <body euler="0 0.6 0">
        <joint name="hip" axis="0 1 0" damping="0.05" armature="0.01"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.015" mass="0.3"/>
        <body pos="0 0 -0.2" euler="0 -1.2 0">
          <joint name="knee" axis="0 1 0" damping="0.05" armature="0.01"/>
          <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.012" mass="0.15"/>
          <geom type="sphere" pos="0 0 -0.2" size="0.02" mass="0.05" contype="1"/>
        </body>
      </body>
    </body>
    """,
    motors=("hip", "knee"),
    obstacles=("mat",),
    policy=_kick,
    dither=(0.5, 0.5),
)

# A sprung lever that a motor swings between a soft bumper and a harder one.
LEVER = Plant(
    """
    <geom name="soft" type="sphere" pos="0.28 0.15 0" size="0.03" conaffinity="1" priority="1"
          solref="0.03 0.3"/>
    <geom name="hard" type="sphere" pos="0.28 -0.13 0" size="0.03" conaffinity="1" priority="1"
          solref="0.012 0.5"/>
    <body>
      <joint name="lever" axis="0 0 1" damping="0.08" stiffness="8"/>
      <geom type="capsule" fromto="0 0 0 0.35 0 0" size="0.012" mass="1.2" contype="1"/>
    </body>
    """,
    motors=("lever",),
    obstacles=("soft", "hard"),
    policy=_swing,
    dither=(0.3,),
)

FRESH_PLANTS = {"rail leg": RAIL_LEG, "lever": LEVER}

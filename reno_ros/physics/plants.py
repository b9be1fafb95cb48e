"""Simulated robots that make and break contact."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.simulation import Plant


def _tap(time: float, positions: Floats, velocities: Floats) -> Floats:
    reach = 0.12 + 0.2 * np.sin(2 * np.pi * 1.3 * time) + 0.04 * np.sin(2 * np.pi * 0.31 * time)
    curl = 0.15 * np.sin(2 * np.pi * 0.47 * time)
    return np.array([1.5, 0.6]) * ([reach, curl] - positions) - velocities * [0.02, 0.006]


def _balance(time: float, positions: Floats, velocities: Floats) -> Floats:
    target = 0.14 * np.sin(2 * np.pi * 0.45 * time)
    effort = 22 * (positions[0] - target) + 70 * positions[1] + [15, 14] @ velocities
    return np.array([effort])


def _pump(time: float, positions: Floats, velocities: Floats) -> Floats:
    target = 0.7 * np.sin(2 * np.pi * 0.7 * time) + 0.15 * np.sin(2 * np.pi * 0.23 * time)
    return np.array([4 * (target - positions[1]) - 0.2 * velocities[1]])


def _walls(distance: float, softness: str) -> str:
    return "".join(
        f'<geom name="{name}" type="plane" size="1 1 1" pos="{side * distance} 0 0"'
        f' zaxis="{-side} 0 0" conaffinity="1" priority="1" {softness}/>'
        for name, side in (("left", -1), ("right", 1))
    )


FINGER = Plant(
    """
    <geom name="table" type="plane" size="1 1 1" conaffinity="1" priority="1"
          solref="-8000 -60" solimp="0.9 0.9 0.001"/>
    <body pos="0 0 0.07" euler="0 0.1 0">
      <joint name="knuckle" axis="0 1 0" damping="0.004" armature="0.0004"/>
      <geom type="capsule" fromto="0 0 0 0.07 0 0" size="0.009" mass="0.05"/>
      <body pos="0.07 0 0" euler="0 0.6 0">
        <joint name="tip" axis="0 1 0" damping="0.002" armature="0.0002"/>
        <geom type="capsule" fromto="0 0 0 0.05 0 0" size="0.008" mass="0.03"/>
        <geom type="sphere" pos="0.05 0 0" size="0.01" mass="0.005" contype="1"/>
      </body>
    </body>
    """,
    motors=("knuckle", "tip"),
    obstacles=("table",),
    policy=_tap,
    dither=(0.02, 0.01),
)

CARTPOLE = Plant(
    _walls(0.1, 'solref="-600 -5" solimp="0.9 0.9 0.001"')
    + """
    <body>
      <joint name="cart" type="slide" axis="1 0 0" damping="0.2"/>
      <geom type="box" size="0.05 0.03 0.02" mass="1"/>
      <body>
        <joint name="pole" axis="0 1 0" damping="0.002"/>
        <geom type="capsule" fromto="0 0 0 0 0 0.5" size="0.008" mass="0.05"/>
        <geom type="sphere" pos="0 0 0.5" size="0.02" mass="0.1" contype="1"/>
      </body>
    </body>
    """,
    motors=("cart",),
    obstacles=("left", "right"),
    policy=_balance,
    dither=(1.0,),
)

ACROBOT = Plant(
    _walls(0.17, 'solref="-1500 -10" solimp="0.9 0.9 0.001"')
    + """
    <body>
      <joint name="shoulder" axis="0 1 0" damping="0.1"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.015" mass="0.6"/>
      <body pos="0 0 -0.4">
        <joint name="elbow" axis="0 1 0" damping="0.02" armature="0.01"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.015" mass="0.4"/>
        <geom type="sphere" pos="0 0 -0.4" size="0.03" mass="0.2" contype="1"/>
      </body>
    </body>
    """,
    motors=("elbow",),
    obstacles=("left", "right"),
    policy=_pump,
    dither=(0.3,),
)

PLANTS = {"finger": FINGER, "cartpole": CARTPOLE, "acrobot": ACROBOT}

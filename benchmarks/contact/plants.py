"""Further robots to score on."""

import numpy as np

from reno_ros.physics.simulation import Plant


def _kick(time, positions, velocities):
    crouch = 0.25 * np.sin(2 * np.pi * 2.1 * time) + 0.06 * np.sin(2 * np.pi * 0.37 * time)
    return 40 * (np.array([crouch, -2 * crouch]) - positions[1:]) - 0.6 * velocities[1:]


def _swing(time, positions, velocities):
    return np.array([2.5 * np.sin(2 * np.pi * 0.9 * time) + 0.8 * np.sin(2 * np.pi * 0.29 * time)])


def _press(time, positions, velocities):
    target = (
        -0.02 + 0.035 * np.sin(2 * np.pi * 0.8 * time) + 0.008 * np.sin(2 * np.pi * 0.21 * time)
    )
    return np.array([16.7 + 700 * (target - positions[0]) - 45 * velocities[0]])


def _shuttle(time, positions, velocities):
    target = 0.13 * np.sin(2 * np.pi * 0.55 * time) + 0.04 * np.sin(2 * np.pi * 0.17 * time)
    return np.array([120 * (target - positions[0]) - 25 * velocities[0]])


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

# A geared axis that presses a sprung tool onto a workpiece.
PRESS = Plant(
    """
    <geom name="work" type="plane" size="1 1 1" conaffinity="1" priority="1" solref="0.015 0.7"/>
    <body pos="0 0 0.13">
      <joint name="ram" type="slide" axis="0 0 1" damping="4" armature="0.5"/>
      <geom type="box" size="0.03 0.03 0.03" mass="1.5"/>
      <body pos="0 0 -0.08">
        <joint name="tool" type="slide" axis="0 0 1" stiffness="900" damping="3"/>
        <geom type="sphere" size="0.02" mass="0.2" contype="1"/>
      </body>
    </body>
    """,
    motors=("ram",),
    obstacles=("work",),
    policy=_press,
    dither=(2.0,),
)

# A crane's trolley, whose hanging load swings into a wall.
CRANE = Plant(
    """
    <geom name="wall" type="plane" size="1 1 1" pos="0.22 0 0" zaxis="-1 0 0" conaffinity="1"
          priority="1" solref="0.025 0.35"/>
    <body>
      <joint name="trolley" type="slide" axis="1 0 0" damping="1"/>
      <geom type="box" size="0.06 0.04 0.02" mass="2"/>
      <body>
        <joint name="rope" axis="0 1 0" damping="0.02"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.6" size="0.004" mass="0.05"/>
        <geom type="sphere" pos="0 0 -0.6" size="0.05" mass="0.8" contype="1"/>
      </body>
    </body>
    """,
    motors=("trolley",),
    obstacles=("wall",),
    policy=_shuttle,
    dither=(2.0,),
)

# No default was tuned on the last two.
MORE_PLANTS = {"rail leg": RAIL_LEG, "lever": LEVER, "press": PRESS, "crane": CRANE}

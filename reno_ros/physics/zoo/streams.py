"""Streams whose shape is drawn directly, since no small rigid robot gives them.

Each function returns its channels by name, and each row's contact state.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import dlsim, lfilter

from reno_ros.arrays import Floats, Ints
from reno_ros.physics.zoo.sensors import log_uniform, wander

Stream = tuple[dict[str, Floats], Ints]


def linear(random: np.random.Generator, times: Floats) -> Stream:
    """A stable linear system with process noise, down to white noise. Some have no input."""
    states, inputs, rows = int(random.integers(1, 9)), int(random.integers(0, 4)), len(times)
    a, b = random.normal(size=(states, states)), random.normal(size=(states, inputs + states))
    if random.random() < 0.5:
        a = np.eye(states) + (a - a.T - np.eye(states) / 4) * times[1] * log_uniform(random, 1, 20)
    a *= (1 - log_uniform(random, times[1], 1)) / np.abs(np.linalg.eigvals(a)).max()
    drive = np.hstack(
        [
            wander(random, rows, log_uniform(random, 0.1, 100), inputs),
            log_uniform(random, 0.01, 1) * random.normal(size=(rows, states)),
        ]
    )
    path = dlsim((a, b, np.eye(states), 0 * b, 1), drive)[1]
    return named("/plant/data[{}]", path) | named("/plant/{}/effort", drive[:, :inputs]), np.zeros(
        rows, np.int64
    )


def rover(random: np.random.Generator, times: Floats) -> Stream:
    """A wheeled base that drives, turns and stops. Its odometry is noisy as it moves."""
    spells = spells_of(random, times, 0.3, log_uniform(random, 1, 6))[0]
    commands = (
        random.integers(-2, 3, (spells[-1] + 1, 2)) * (random.random((spells[-1] + 1, 2)) < 0.7)
    )[spells] * 1.0
    keep = np.exp(-times[1] / log_uniform(random, 0.03, 0.4))
    late = np.roll(commands, int(random.uniform(0, 0.2) / times[1]), axis=0)
    speeds = lfilter([0, 1 - keep], [1, -keep], late, axis=0)
    roughness = log_uniform(random, 0.01, 0.15) * (
        log_uniform(random, 0.02, 1) + np.abs(speeds).sum(axis=1, keepdims=True)
    )
    speeds += roughness * wander(random, len(times), log_uniform(random, 0.002, 0.05) / times[1], 2)
    return named("/odom/speed[{}]", speeds) | named("/command/{}/effort", commands), np.zeros(
        len(times), np.int64
    )


def stride(random: np.random.Generator, times: Floats) -> Stream:
    """A foot that strikes, lies flat, rolls off and swings. It has an IMU, or two markers."""
    turns = (
        np.cumsum(
            random.uniform(0.7, 1.3)
            * (1 + 0.06 * wander(random, len(times), 1 / times[1], 1)[:, 0])
        )
        * times[1]
    )
    phase, duty, rate = turns % 1, random.uniform(0.55, 0.7), 1 / times[1]
    roll, settle = random.uniform(0.1, 0.25), random.uniform(0.04, 0.1)
    sizes = random.uniform(0.8, 1.2, int(turns[-1]) + 1)[turns.astype(int)]

    def shape(values: list[float]) -> Floats:
        knots = [
            0,
            settle,
            duty - roll,
            duty - roll / 2,
            duty,
            *(duty + (1 - duty) * np.array([0.2, 0.6, 0.9])),
            1,
        ]
        return gaussian_filter1d(sizes * np.interp(phase, knots, values), 0.02 * rate)

    pitch = shape([-0.3, 0, 0, 0.12, random.uniform(0.6, 1.1), 1.1, 0.1, -0.4, -0.3])
    toe, swung = (
        shape([0.05, 0, 0, 0, 0.005, 0.04, 0.02, 0.08, 0.05]),
        np.clip((phase - duty) / (1 - duty), 0, 1),
    )
    heights = np.c_[toe, toe + 0.18 * np.sin(pitch)]
    if random.random() < 0.35:
        heights += log_uniform(random, 5e-5, 1e-3) * wander(random, len(times), 0.01 * rate, 2)
        channels = named("/marker/height[{}]", heights) | named(
            "/marker/climb[{}]", np.diff(heights, axis=0, prepend=heights[:1]) * rate
        )
    else:
        travel = gaussian_filter1d(
            1.3 * (np.floor(turns) + swung - np.sin(2 * np.pi * swung) / 2 / np.pi), 0.02 * rate
        )
        felt = _rate(_rate(travel + 1j * heights.mean(axis=1), rate), rate) + 9.81j
        felt, spin = felt * np.exp(1j * pitch), _rate(pitch, rate)
        signals = np.c_[felt.real, felt.imag - 9.81, spin]
        signals /= signals.std(axis=0)
        signals = np.hstack([signals, signals @ random.normal(0, 0.6, (3, 3))])
        shaking = (
            random.uniform(0.5, 4) * np.exp(-phase / random.uniform(0.02, 0.05))
            + random.uniform(0.05, 0.3) * np.abs(signals).mean(axis=1)
            + 0.01
        )
        channels = named(
            "/imu/data[{}]",
            signals
            + shaking[:, None]
            * wander(random, len(times), log_uniform(random, 0.003, 0.02) * rate, 6),
        )
    return channels, (phase < duty).astype(np.int64)


def toss(random: np.random.Generator, times: Floats) -> Stream:
    """An object that is thrown again and again. It flies, lands, tumbles and slides to rest."""
    _, age, left = spells_of(random, times, 0.6, 1.1)
    throws = np.cumsum(np.diff(age, prepend=0) < 0)
    flight, tumble, climb, *firsts = random.uniform(
        [0.08, 0.2, -1, *[-1] * 5], [0.3, 0.6, 0.5, *[1] * 5], (throws[-1] + 1, 8)
    )[throws].T
    is_down, since = age > flight, np.maximum(age - flight, 0)
    fading = np.maximum(1 - since / tumble, 0) * np.where(is_down, 0.6, 1)
    rattle = (
        (is_down * fading)[:, None]
        * wander(random, len(times), 0.03 / times[1], 6)
        * random.uniform(0.2, 0.6)
    )
    height = np.where(
        is_down,
        0.02 * np.abs(rattle[:, 5]),
        climb * (age - flight) + 4.9 * (flight**2 - age**2) + 0.01,
    )
    speeds = np.c_[
        np.transpose(firsts) * fading[:, None] + rattle[:, :5],
        np.where(is_down, rattle[:, 5] / 2, climb - 9.81 * age),
    ]
    signals = np.c_[height, speeds] + log_uniform(random, 0.003, 0.05) * random.normal(
        size=(len(times), 7)
    ) * [0.01, *[1] * 6]
    # It is picked up between throws, which the log leaves out.
    signals[left < 0.05] = np.nan
    return named("/object/data[{}]", signals), is_down.astype(np.int64)


def guided(random: np.random.Generator, times: Floats) -> Stream:
    """A tool that a hand carries about and draws over a surface. Its channels come smoothed."""
    slowness, rate = log_uniform(random, 0.4, 1.5), 1 / times[1]
    spells, age, left = spells_of(random, times / slowness, 0.7, 3)
    pressing = (spells % 2) * np.minimum(np.minimum(age, left) / 0.25, 1)
    path = gaussian_filter1d(
        wander(random, len(times), 2 * slowness * rate, 3), 0.15 * slowness * rate, axis=0
    )
    path += gaussian_filter1d(pressing, 0.3 * slowness * rate)[:, None] * random.normal(0, 1.5, 3)
    unsteady = wander(random, len(times), 0.2 * rate, 6)
    forces = (
        pressing[:, None] * (random.normal(size=3) + 0.3 * unsteady[:, :3])
        + log_uniform(random, 0.01, 0.08) * unsteady[:, 3:]
    )
    forces = gaussian_filter1d(forces, log_uniform(random, 0.01, 0.08) * rate, axis=0)
    return named("/tool/place[{}]", path) | named("/tool/force[{}]", forces), (
        pressing > 0.15
    ).astype(np.int64)


def pressed(random: np.random.Generator, times: Floats) -> Stream:
    """A stiff arm holds its pose while someone presses on it. It rings, and its joints slip."""
    joints, rows, rate = int(random.integers(4, 8)), len(times), 1 / times[1]
    spells, age, left = spells_of(random, times + random.uniform(0, 1), 0.3, 0.7)
    is_pressed = (spells % 2) * (times > random.uniform(0, 2))
    force = is_pressed * np.minimum(np.minimum(age, left) / random.uniform(0.03, 0.15), 1)
    force *= random.uniform(0.5, 1.5, spells[-1] + 1)[spells] * (
        1 + 0.2 * wander(random, rows, 0.05 * rate, 1)[:, 0]
    )
    pole = np.exp(2 * np.pi * random.uniform(4, 12) * (1j - log_uniform(random, 0.04, 0.4)) / rate)
    ringing = lfilter([1], [1, -pole], np.diff(force, prepend=0)).imag
    ringing *= random.uniform(0.1, 0.6) * force.std() / (ringing.std() + 1e-9)
    reach = random.normal(size=joints) * 10 ** random.uniform(-1.5, 0, joints)
    loads = np.outer(force + ringing, reach) + np.outer(ringing, reach * random.normal(size=joints))
    slips = np.cumsum(
        random.normal(size=(rows, joints)) * (random.random((rows, joints)) < 0.15 / rate), axis=0
    )
    bends = loads + gaussian_filter1d(slips, 0.03 * rate, axis=0) * np.abs(reach) / 3
    noises = [
        log_uniform(random, low, high) * random.normal(size=(rows, joints))
        for low, high in ((1e-3, 1e-2), (0.5, 5), (0.01, 0.08))
    ]
    fields = {"position": bends, "velocity": _rate(bends, rate), "effort": loads}
    channels: dict[str, Floats] = {}
    for (field, values), noise in zip(fields.items(), noises, strict=True):
        channels |= named("/joint_states/j{}/" + field, values + noise)
    return channels, is_pressed


def trot(random: np.random.Generator, times: Floats) -> Stream:
    """A leg of a trotting robot, seen by its joints' positions, or by their torques."""
    rate, rows, duty = 1 / times[1], len(times), random.uniform(0.5, 0.65)
    phase = (
        random.uniform(1.5, 3) * times + 0.03 * wander(random, rows, rate, 1)[:, 0].cumsum() / rate
    ) % 1
    swung, landed = np.clip((phase - duty) / (1 - duty), 0, 1), np.clip(phase / duty, 0, 1)
    sizes = gaussian_filter1d(wander(random, rows, 2 * rate, 3), 0.1 * rate, axis=0)
    sweep = (1 + 0.3 * sizes[:, 0]) * ((1 - np.cos(np.pi * swung)) / 2 - landed / 2 - swung / 2)
    lift, load = (
        np.sin(np.pi * swung) ** random.uniform(1, 2),
        np.sin(np.pi * landed) ** random.uniform(0.3, 1),
    )
    shapes = np.c_[lift - random.uniform(0, 0.3) * load, sweep, 0.2 * sizes[:, 1:]]
    mixing = np.array(
        [[0.1, 0.5, -1], [0.3, 1, 0.1], [1, 0.2, 0.1], [0.2, 0.4, 0.2]]
    ) * random.uniform(0.3, 1.5, (4, 3))
    shaking = wander(random, rows, 0.01 * rate, 3) * (0.3 + np.exp(-phase / 0.1))[:, None]
    joints = gaussian_filter1d(
        shapes @ mixing + log_uniform(random, 0.005, 0.05) * shaking, 0.006 * rate, axis=0
    )
    joints += log_uniform(random, 1e-4, 2e-3) * random.normal(size=(rows, 3))
    swinging = _rate(_rate(gaussian_filter1d(joints, 0.015 * rate, axis=0), rate), rate)
    torques = np.outer(load, random.normal(1, 0.5, 3)) + random.uniform(0.05, 0.25) * (
        swinging / swinging.std() + shaking
    )
    channels = named("/joint_states/j{}/position", joints)
    sway = wander(random, rows, 0.02 * rate, 3) * (0.5 + np.exp(-(2 * phase % 1) / 0.2))[:, None]
    views = (
        channels,
        channels | named("/body/{}/effort", sway),
        named("/leg/torque[{}]", torques),
        channels | named("/joint_states/j{}/effort", torques),
    )
    return views[random.integers(len(views))], (phase < duty).astype(np.int64)


def spells_of(
    random: np.random.Generator, times: Floats, shortest: float, longest: float
) -> tuple[Ints, Floats, Floats]:
    """Cut time into spells. Return each row's spell, its age, and the time that it has left."""
    edges = np.r_[0, np.cumsum(random.uniform(shortest, longest, int(times[-1] / shortest) + 1))]
    spells = np.searchsorted(edges, times, side="right") - 1
    return spells, times - edges[spells], edges[spells + 1] - times


def _rate(values: np.ndarray, rate: float) -> np.ndarray:
    return np.gradient(values, axis=0) * rate


def named(name: str, table: np.ndarray) -> dict[str, Floats]:
    return {name.format(i): column for i, column in enumerate(table.T)}

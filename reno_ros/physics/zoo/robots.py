"""Draws a robot and what it does, runs it, and returns its log with the truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.physics.zoo import streams
from reno_ros.physics.zoo.chain import Chain, Drive, Motion, mechanics, simulate
from reno_ros.physics.zoo.sensors import Sensors, log_uniform, wander
from reno_ros.signals.recording import Recording

SECONDS = 25.0
# A third have neither contact nor dry friction.
KINDS = (
    *("wall", "free", "hopper", "walls", "free", "pushed", "wall", "payload", "backlash"),
    *("walker", "free", "wall", "hopper", "linear", "friction", "wall", "free", "wrist"),
    *("stride", "payload", "walls", "walker", "free", "pushed", "wall", "rover", "backlash"),
    *("toss", "free", "wall", "hopper", "linear", "guided", "walls", "free", "stride"),
)
WITHOUT_CONTACT = ("free", "payload", "linear", "rover")
# These have their shapes drawn, at up to this rate, in place of a simulation.
STREAMS = ("linear", "rover", "stride", "toss", "guided")
_STREAM_RATE = 500.0
# A robot is drawn again unless each contact state has this share of each half of its run.
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class ZooRun:
    """`contacts` has each row's true state, and −1 where there is none.

    `gains` (joints, inputs) is the mean acceleration that a unit of effort gives in free motion.
    """

    kind: str
    sensors: Sensors
    recording: Recording
    contacts: Ints
    gains: Floats | None


class _Clock(NamedTuple):
    """The samples' times, and how late the controller's effort answers the motion, in seconds."""

    times: Floats
    lag: float


class _Task(NamedTuple):
    chain: Chain
    drive: Drive
    swings: Floats
    motors: Bools
    pressed: Ints | None = None


def zoo_run(seed: int, sensors: Sensors | None = None, seconds: float = SECONDS) -> ZooRun:
    """Return the robot of this seed, through its own random sensors unless others are given."""
    kind = KINDS[seed % len(KINDS)]
    sensors = sensors or Sensors.draw(np.random.default_rng([seed, 0]))
    if kind in STREAMS:
        random = np.random.default_rng([seed, 1])
        sensors = replace(sensors, rate=min(sensors.rate, _STREAM_RATE) / (5 if kind == "rover" else 1))
        channels, contacts = getattr(streams, kind)(random, np.arange(round(seconds * sensors.rate)) / sensors.rate)
        return ZooRun(kind, sensors, sensors.recording(random, channels), contacts, None)
    times = np.arange(round(seconds * sensors.rate)) / sensors.rate
    for attempt in range(1, 200):
        random = np.random.default_rng([seed, attempt])
        task = _TASKS[kind](random, _Clock(times, sensors.lag))
        encoders = sensors.encoders(random, task.swings, len(times))
        motion = simulate(task.chain, task.drive, encoders)
        if kind in ("wall", "walls", "wrist") and np.isfinite(motion.positions).all():
            task = _walled(random, task, motion, 1 + (kind == "walls"))
            motion = simulate(task.chain, task.drive, encoders)
        contacts = _truth(kind, task, motion)
        states = 1 + (len(task.chain.stops) or kind not in WITHOUT_CONTACT)
        halves = [
            np.bincount(half[half >= 0], minlength=states) for half in np.array_split(contacts, 2)
        ]
        is_tame = (np.ptp(motion.positions.clip(-1e9, 1e9), axis=0) < 6 * task.swings).all()
        if (
            np.isfinite(motion.positions).all()
            and is_tame
            and np.min(halves) > _LEAST_SHARE * len(times) / 2
        ):
            break
    recording = sensors.recording(random, _channels(random, kind, task, motion, sensors))
    gains = motion.mobilities[contacts == 0].mean(axis=0)[:, task.motors]
    return ZooRun(kind, sensors, recording, contacts, gains)


def _truth(kind: str, task: _Task, motion: Motion) -> Ints:
    if task.pressed is not None:
        return task.pressed
    if kind == "friction":
        speeds = motion.true_velocities[:, 0]
        return np.where(np.abs(speeds) < 0.05 * speeds.std(), -1, speeds > 0)
    return motion.contacts


def _channels(
    random: np.random.Generator, kind: str, task: _Task, motion: Motion, sensors: Sensors
) -> dict[str, Floats]:
    """Most robots report their joints and efforts. Some have other sensors in their place."""
    joints, rows, choice = sensors.joints(motion, task.swings), len(motion.tips), random.random()

    def sensed(name: str, values: Floats, most: float) -> dict[str, Floats]:
        noise = log_uniform(random, most / 8, most) * values.std(axis=0).mean()
        noisy = values + noise * wander(random, rows, 0.004 * sensors.rate, values.shape[1])
        return streams.named(name, noisy)

    efforts = {
        f"/joint_states/j{i}/effort": motion.efforts[:, i] for i in np.flatnonzero(task.motors)
    }
    if kind == "wrist":
        forces = _low_pass(
            motion.forces - task.drive.pushes, sensors.rate * log_uniform(random, 0.002, 0.03)
        )
        return joints | sensed("/wrench/data[{}]", forces, 0.1)
    if kind == "pushed":
        return joints | sensed("/joint_states/j{}/effort", motion.efforts, 0.15)
    if kind == "walker" and choice > 0.8:
        return sensed("/leg/torque[{}]", motion.efforts, 0.2)
    if kind == "walker" and choice < 0.3:
        # The body's sway says nothing of this leg, though a user may name it as an input.
        return joints | sensed(
            "/body/{}/effort", wander(random, rows, 0.03 * sensors.rate, 2) ** 3, 0.1
        )
    is_blind = choice < {"walker": 0.6, "free": 0.15, "hopper": 0.15}.get(kind, 0)
    return joints if is_blind else joints | efforts


def _low_pass(rows: Floats, memory: float) -> Floats:
    keep = np.exp(-1 / memory)
    return lfilter([1 - keep], [1, -keep], rows, axis=0)


def _chain(random: np.random.Generator, is_hinge: list[bool], angles: list[float]) -> Chain:
    count, taper = len(is_hinge), 0.7 ** np.arange(len(is_hinge))
    lengths = log_uniform(random, 0.1, 0.5) * random.uniform(0.7, 1.3, count)
    masses = log_uniform(random, 0.2, 5) * taper * random.uniform(0.6, 1.4, count)
    own = masses * np.where(is_hinge, lengths**2 / 3, 1.0)
    armature, dampers = own * random.uniform(0.1, 1, count), own * random.uniform(0.2, 4, count)
    none, stops = np.zeros(count), np.zeros((0, count + 6))
    geometry = np.array(is_hinge), np.array(angles, float), lengths
    return Chain(*geometry, masses, armature, none, dampers, none, 9.81, stops)


def _at_rest(chain: Chain) -> tuple[Floats, Floats, Floats]:
    """Return the inertia, the holding effort and the tip's rows at the zero pose."""
    count, zeros = len(chain.masses), np.zeros(len(chain.masses))
    found = np.zeros((count, count)), np.zeros(count), np.zeros((count + 1, 2))
    mechanics(chain, zeros, zeros, 0.0, *found)
    return found


def _servo(
    random: np.random.Generator,
    chain: Chain,
    clock: _Clock,
    targets: Floats,
    bandwidth: float,
    dither: float,
) -> Drive:
    """Track the targets at `bandwidth` rad/s, with random effort that is a share of the servo's."""
    (inertia, holding, _), times = _at_rest(chain), clock.times
    bandwidth = min(bandwidth, 0.35 / clock.lag)  # As its engineer would, to keep it stable.
    stiffness, damping = bandwidth**2 * inertia, random.uniform(0.8, 1.6) * bandwidth * inertia
    noise = wander(random, len(times), random.uniform(0.005, 0.05) / times[1], len(holding))
    feedforward = holding + (dither * noise * targets.std(axis=0)) @ stiffness
    return Drive(stiffness, damping, targets, feedforward, np.zeros((len(times), 2)), 0 * times)


def _waves(random: np.random.Generator, times: Floats, swings: Floats) -> Floats:
    shape = (3, len(swings))
    rates = 2 * np.pi * random.uniform(0.5, 1.2, len(swings)) * random.uniform(0.9, 1.1, shape)
    rates *= [[1], [0.31], [1.7]]
    # Some stop now and then, as between two moves.
    speeds = np.clip(1.2 + 2 * np.sin(random.uniform(1, 4) * times), random.random() > 0.25, 1)
    waves = np.sin(
        times[1] * np.cumsum(speeds)[:, None, None] * rates + random.uniform(0, 7, shape)
    )
    # Some begin with small moves, and so meet a wall late.
    bold = random.uniform(0, 0.35) * times[-1] * (random.random() < 0.25)
    eased = (np.minimum(times, 0.5) + np.clip(times - bold, 0, 0.5))[:, None]
    return swings * eased * (waves * [[0.36], [0.1], [0.04]]).sum(axis=1)


def _roaming(random: np.random.Generator, clock: _Clock, count: int = 0) -> _Task:
    count = count or int(random.integers(1, 5))
    is_hinge = (random.random(count) < 0.65).tolist()
    chain = _chain(random, is_hinge, [random.uniform(0, 7), *random.uniform(0.3, 1.3, count - 1)])
    chain = chain._replace(gravity=9.81 * (random.random() < 0.6))
    swings = np.where(is_hinge, log_uniform(random, 0.3, 4 / count**0.5), chain.lengths * 0.6)
    dither = random.uniform(0.03, 0.3) * (random.random() < 0.85)
    drive = _servo(
        random, chain, clock, _waves(random, clock.times, swings), random.uniform(7, 14), dither
    )
    if random.random() < 0.2:  # It hangs in springs, and is driven with no feedback.
        springs = np.diag(drive.stiffness) * random.uniform(0.4, 1)
        chain = chain._replace(springs=springs, dampers=chain.dampers + np.diag(drive.damping) * random.uniform(0.05, 0.4))
        white = random.uniform(0, 0.3) * random.normal(size=drive.targets.shape) * drive.targets.std(axis=0)
        drive = drive._replace(feedforward=drive.feedforward + (0.7 * drive.targets + white) * springs)
        drive = drive._replace(stiffness=1e-6 * drive.stiffness, damping=0 * drive.damping)
    return _Task(chain, drive, swings, np.ones(count, bool))


def _with_friction(random: np.random.Generator, task: _Task, low: float, high: float) -> _Task:
    efforts = np.diag(_at_rest(task.chain)[0]) * task.swings * 5
    dry = efforts * random.uniform(low, high, len(efforts))
    return task._replace(chain=task.chain._replace(dry_friction=dry))


def _obstructed(random: np.random.Generator, clock: _Clock) -> _Task:
    return _with_friction(random, _roaming(random, clock), 0, 0.3 * (random.random() < 0.3))


def _wiping(random: np.random.Generator, clock: _Clock) -> _Task:
    """Moves unevenly, as when a hand guides it, and may be slow."""
    task = _roaming(random, clock._replace(times=clock.times * random.uniform(0.3, 1)))
    force = task.chain.masses[-1] * task.chain.lengths[-1] * log_uniform(random, 0.3, 10)
    return task._replace(drive=_shaken(random, task.drive, clock, force))


def _rubbing(random: np.random.Generator, clock: _Clock) -> _Task:
    return _with_friction(random, _roaming(random, clock, 1), 0.2, 0.8)


def _loaded(random: np.random.Generator, clock: _Clock) -> _Task:
    """Picks up a payload, and keeps it."""
    task = _roaming(random, clock)
    mass = task.chain.masses[-1] * random.uniform(0.2, 0.6)
    payloads = mass * (clock.times > clock.times[-1] * random.uniform(0.15, 0.5))
    return task._replace(drive=task.drive._replace(payloads=payloads))


def _stop(
    random: np.random.Generator, weights: Floats, offset: float, mass: float, soft: float
) -> Floats:
    """A stop that rings at `soft` to 300 rad/s against this mass."""
    ringing = log_uniform(random, soft, 300)
    damping = 2 * random.uniform(0.1, 0.8) * ringing * mass
    return np.r_[weights, offset, ringing**2 * mass, damping, 0.3 * (random.random() < 0.3)]


def _walled(random: np.random.Generator, task: _Task, free: Motion, walls: int) -> _Task:
    """Put walls across the way that the tip went without them."""
    along = np.linalg.eigh(np.cov(free.tips.T))[1][:, -1] * random.choice([-1, 1])
    normal = along + random.uniform(-0.4, 0.4) * along[::-1] * [1, -1]
    normal /= np.linalg.norm(normal)
    inertia, _, tip = _at_rest(task.chain)
    lever = tip[:-1] @ normal
    mass = 1 / (lever @ np.linalg.solve(inertia, lever))
    stops = []
    for side in (normal, -normal)[:walls]:
        offset = float(
            np.quantile(free.tips[len(free.tips) // 3 :] @ side, random.uniform(0.7, 0.88))
        )
        stops.append(_stop(random, np.r_[side, 0 * lever], offset, mass, 25))
    return task._replace(chain=task.chain._replace(stops=np.array(stops)))


def _backlash(random: np.random.Generator, clock: _Clock) -> _Task:
    """A motor drags a load through some play. The second joint is that play."""
    chain = _chain(random, [False, False], [0, 0])._replace(gravity=0.0)
    chain = chain._replace(armature=chain.armature * [1, 0], dampers=chain.dampers * [1, 0.3])
    swings = chain.lengths[0] * np.array([0.6, random.uniform(0.01, 0.08)])
    stop = _stop(random, np.array([0, 0, 0, 1.0]), swings[1] / 2, chain.masses[1], 60)
    chain = chain._replace(stops=np.array([stop, stop * [1, 1, 1, -1, 1, 1, 1, 1]]))
    motors = np.array([True, False])
    targets = _waves(random, clock.times, swings * motors)
    drive = _servo(random, chain, clock, targets, random.uniform(7, 14), random.uniform(0.03, 0.2))
    return _Task(chain, _only(drive, motors), swings * [1, 3], motors)


def _only(drive: Drive, motors: Bools) -> Drive:
    both = np.outer(motors, motors)
    return drive._replace(
        stiffness=drive.stiffness * both,
        damping=drive.damping * both,
        feedforward=drive.feedforward * motors,
    )


def _hopper(random: np.random.Generator, clock: _Clock) -> _Task:
    """A body on a vertical rail jumps on a sliding or a jointed leg."""
    bend, is_jointed = random.uniform(0.5, 0.9), random.random() < 0.6
    chain = _chain(
        random,
        *(
            ([False, True, True], [-np.pi / 2, bend, -2 * bend])
            if is_jointed
            else ([False, False], [-np.pi / 2, 0])
        ),
    )
    motors = np.arange(len(chain.masses)) > 0
    chain = chain._replace(
        masses=chain.masses * np.where(motors, 1, 3), armature=chain.armature * motors * 2
    )
    inertia, _, tip = _at_rest(chain)
    stroke = np.array([0, 1, -2.0]) if is_jointed else np.array([0, 1.0])
    rate, lift = 2 * np.pi * random.uniform(1.8, 3), abs(tip[:-1, 1] @ stroke)
    size = random.uniform(0.6, 1.4) * chain.gravity / rate**2 / lift
    wave = np.sin(rate * clock.times) + 0.25 * np.sin(0.19 * rate * clock.times)
    drive = _servo(
        random, chain, clock, size * np.outer(wave, stroke), 12, random.uniform(0.05, 0.3)
    )
    spring = chain.masses.sum() * (random.uniform(1, 1.4) * rate * lift) ** 2 / (stroke @ stroke)
    stiffness = spring * np.eye(len(motors))
    damping = 0.5 * np.diag(np.sqrt(spring * np.diag(inertia)))
    drive = drive._replace(
        stiffness=stiffness, damping=damping, feedforward=drive.feedforward - _at_rest(chain)[1]
    )
    floor = _stop(random, np.r_[0, -1, 0 * stroke], -tip[-1, 1], chain.masses[-1], 100)
    swings = size * 3 * np.where(motors, np.abs(stroke), lift)
    return _Task(chain._replace(stops=floor[None]), _only(drive, motors), swings, motors)


def _walker(random: np.random.Generator, clock: _Clock) -> _Task:
    """A leg on a fixed hip walks on a belt."""
    bend, times = random.uniform(0.6, 0.9), clock.times
    chain = _chain(random, [True, True], [-np.pi / 2 - bend, 2 * bend])
    inertia, _, tip = _at_rest(chain)
    rate, duty, reach = (
        random.uniform(0.8, 2) * min(1, 0.015 / clock.lag),
        random.uniform(0.5, 0.7),
        chain.lengths.sum(),
    )
    phase = (rate * times + 0.1 * np.sin(times)) % 1
    swung = np.clip((phase - duty) / (1 - duty), 0, 1)
    stride, height = reach * random.uniform(0.05, 0.3), reach * random.uniform(0.1, 0.2)
    forward = stride * ((1 - np.cos(np.pi * swung)) / 2 - phase + duty / 2)
    foot = (
        np.c_[forward, height * np.sin(np.pi * swung)] * (1 + 0.15 * np.sin(0.7 * times))[:, None]
    )
    targets = foot @ np.linalg.inv(tip[:-1])
    drive = _servo(random, chain, clock, targets, random.uniform(20, 30), random.uniform(0, 0.1))
    mass = 1 / (tip[:-1, 1] @ np.linalg.solve(inertia, tip[:-1, 1]))
    floor = _stop(random, np.array([0, -1, 0, 0]), -tip[-1, 1] - 0.2 * height, mass, 100)
    chain = chain._replace(stops=floor[None], belt=-stride * rate)
    shaken = _shaken(random, drive, clock, mass * height * rate**2 * log_uniform(random, 0.5, 8))
    return _Task(chain, shaken, np.ptp(targets, axis=0), np.ones(2, bool))


def _shaken(random: np.random.Generator, drive: Drive, clock: _Clock, force: float) -> Drive:
    """Add the vibration of a structure that is not rigid, as a force on the tip."""
    memory = log_uniform(random, 0.003, 0.03) / clock.times[1]
    return drive._replace(pushes=drive.pushes + force * wander(random, len(clock.times), memory, 2))


def _pushed(random: np.random.Generator, clock: _Clock) -> _Task:
    """An arm holds its pose, while an unsteady hand presses on it now and then."""
    task = _roaming(random, clock, int(random.integers(2, 5)))
    drive = _servo(random, task.chain, clock, 0 * task.drive.targets, random.uniform(18, 30), 0)
    tip, times, rows = _at_rest(task.chain)[2], clock.times, len(clock.times)
    spell, age, left = streams.spells_of(random, times, 0.3, 0.9)
    within = np.minimum(age, left)
    sizes = (spell % 2) * np.minimum(within / random.uniform(0.03, 0.1), 1)
    tremor = random.uniform(0.05, 0.4) * np.sin(2 * np.pi * random.uniform(3, 9) * times)
    sizes *= random.uniform(0.5, 1.5, rows)[spell] * (1 + tremor)
    headings = random.uniform(0, 7) + random.normal(0, 0.3, rows)[spell]
    pushes = sizes[:, None] * np.c_[np.cos(headings), np.sin(headings)]
    bent = pushes @ tip[:-1].T @ np.linalg.inv(drive.stiffness)
    pushes *= log_uniform(random, 0.003, 0.05) / np.abs(bent / task.swings).max()
    drive = _shaken(
        random, drive._replace(pushes=pushes), clock, pushes.std() * log_uniform(random, 0.02, 0.3)
    )
    return _with_friction(random, task._replace(drive=drive, pressed=spell % 2), 0, 0.01)


_TASKS: dict[str, Callable[[np.random.Generator, _Clock], _Task]] = {
    "free": _roaming,
    "payload": _loaded,
    "wall": _obstructed,
    "walls": _obstructed,
    "wrist": _wiping,
    "friction": _rubbing,
    "backlash": _backlash,
    "hopper": _hopper,
    "walker": _walker,
    "pushed": _pushed,
}

"""Draws a rigid robot of each kind, and what it is asked to do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.physics.zoo import streams
from reno_ros.physics.zoo.chain import Chain, Drive, Motion, mechanics
from reno_ros.physics.zoo.sensors import log_uniform, wander


class Clock(NamedTuple):
    """The samples' times, and how late the controller's effort answers the motion, in seconds."""

    times: Floats
    lag: float


class Task(NamedTuple):
    """`swings` is how far each joint moves. `pressed` marks the rows on which a hand pushes."""

    chain: Chain
    drive: Drive
    swings: Floats
    motors: Bools
    pressed: Ints | None = None


def _chain(random: np.random.Generator, is_hinge: list[bool], angles: list[float]) -> Chain:
    count, taper = len(is_hinge), 0.7 ** np.arange(len(is_hinge))
    lengths = log_uniform(random, 0.1, 0.5) * random.uniform(0.7, 1.3, count)
    masses = log_uniform(random, 0.2, 5) * taper * random.uniform(0.6, 1.4, count)
    own = masses * np.where(is_hinge, lengths**2 / 3, 1.0)
    armature, dampers = own * random.uniform(0.1, 1, count), own * random.uniform(0.2, 4, count)
    none, stops = np.zeros(count), np.zeros((0, count + 6))
    geometry = np.array(is_hinge), np.array(angles, float), lengths
    return Chain(*geometry, masses, armature, none, dampers, none, 9.81, stops)


def at_rest(chain: Chain) -> tuple[Floats, Floats, Floats]:
    """Return the inertia, the holding effort and the tip's rows at the zero pose."""
    count, zeros = len(chain.masses), np.zeros(len(chain.masses))
    found = np.zeros((count, count)), np.zeros(count), np.zeros((count + 1, 2))
    mechanics(chain, zeros, zeros, 0.0, *found)
    return found


def _servo(
    random: np.random.Generator,
    chain: Chain,
    clock: Clock,
    targets: Floats,
    bandwidth: float,
    dither: float,
) -> Drive:
    """Track the targets at `bandwidth` rad/s, with random effort that is a share of the servo's."""
    (inertia, holding, _), times = at_rest(chain), clock.times
    bandwidth = min(bandwidth, 0.35 / clock.lag)  # As its engineer would, to keep it stable.
    stiffness, damping = bandwidth**2 * inertia, random.uniform(0.8, 1.6) * bandwidth * inertia
    noise = wander(random, len(times), random.uniform(0.005, 0.05) / times[1], len(holding))
    feedforward = holding + (dither * noise * targets.std(axis=0)) @ stiffness
    return Drive(stiffness, damping, targets, feedforward, np.zeros((len(times), 2)), 0 * times)


def _waves(random: np.random.Generator, times: Floats, swings: Floats) -> Floats:
    shape = (3, len(swings))
    rates = 2 * np.pi * random.uniform(0.5, 1.2, len(swings)) * random.uniform(0.9, 1.1, shape)
    rates *= [[1.0], [0.31], [1.7]]
    # Some stop now and then, as between two moves.
    speeds = np.clip(1.2 + 2 * np.sin(random.uniform(1, 4) * times), random.random() > 0.25, 1)
    waves = np.sin(
        times[1] * np.cumsum(speeds)[:, None, None] * rates + random.uniform(0, 7, shape)
    )
    # Some begin with small moves, and so meet a wall late.
    bold = random.uniform(0, 0.35) * times[-1] * (random.random() < 0.25)
    eased = (np.minimum(times, 0.5) + np.clip(times - bold, 0, 0.5))[:, None]
    return swings * eased * (waves * [[0.36], [0.1], [0.04]]).sum(axis=1)


def _roaming(random: np.random.Generator, clock: Clock, count: int = 0) -> Task:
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
        chain = chain._replace(
            springs=springs,
            dampers=chain.dampers + np.diag(drive.damping) * random.uniform(0.05, 0.4),
        )
        white = (
            random.uniform(0, 0.3)
            * random.normal(size=drive.targets.shape)
            * drive.targets.std(axis=0)
        )
        drive = drive._replace(
            feedforward=drive.feedforward + (0.7 * drive.targets + white) * springs
        )
        drive = drive._replace(stiffness=1e-6 * drive.stiffness, damping=0 * drive.damping)
    return Task(chain, drive, swings, np.ones(count, bool))


def _with_friction(random: np.random.Generator, task: Task, low: float, high: float) -> Task:
    efforts = np.diag(at_rest(task.chain)[0]) * task.swings * 5
    dry = efforts * random.uniform(low, high, len(efforts))
    return task._replace(chain=task.chain._replace(dry_friction=dry))


def _obstructed(random: np.random.Generator, clock: Clock) -> Task:
    task = (_loaded if random.random() < 0.1 else _roaming)(random, clock)
    return _with_friction(random, task, 0, 0.3 * (random.random() < 0.3))


def _wiping(random: np.random.Generator, clock: Clock) -> Task:
    """Moves unevenly, as when a hand guides it, and may be slow."""
    task = _roaming(random, clock._replace(times=clock.times * random.uniform(0.3, 1)))
    force = task.chain.masses[-1] * task.chain.lengths[-1] * log_uniform(random, 0.3, 10)
    return task._replace(drive=_shaken(random, task.drive, clock, force))


def _rubbing(random: np.random.Generator, clock: Clock) -> Task:
    return _with_friction(random, _roaming(random, clock, 1), 0.2, 0.8)


def _loaded(random: np.random.Generator, clock: Clock) -> Task:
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


def walled(random: np.random.Generator, task: Task, free: Motion, walls: int) -> Task:
    """Put walls across the way that the tip went without them."""
    along = np.linalg.eigh(np.cov(free.tips.T))[1][:, -1] * random.choice([-1, 1])
    normal = along + random.uniform(-0.4, 0.4) * along[::-1] * [1, -1]
    normal /= np.linalg.norm(normal)
    inertia, _, tip = at_rest(task.chain)
    lever = tip[:-1] @ normal
    mass = 1 / (lever @ np.linalg.solve(inertia, lever))
    stops, is_rare = [], walls == 1 and random.random() < 0.2
    for side in (normal, -normal)[:walls]:
        share = log_uniform(random, 0.015, 0.1) if is_rare else random.uniform(0.12, 0.3)
        offset = float(np.quantile(free.tips[len(free.tips) // 3 :] @ side, 1 - share))
        stops.append(_stop(random, np.r_[side, 0 * lever], offset, mass, 25))
    return task._replace(chain=task.chain._replace(stops=np.array(stops)))


def _backlash(random: np.random.Generator, clock: Clock) -> Task:
    """A motor drags a load through some play. The second joint is that play."""
    chain = _chain(random, [False, False], [0, 0])._replace(gravity=0.0)
    chain = chain._replace(armature=chain.armature * [1, 0], dampers=chain.dampers * [1, 0.3])
    swings = chain.lengths[0] * np.array([0.6, random.uniform(0.01, 0.08)])
    stop = _stop(random, np.array([0, 0, 0, 1.0]), swings[1] / 2, chain.masses[1], 60)
    chain = chain._replace(stops=np.array([stop, stop * [1, 1, 1, -1, 1, 1, 1, 1]]))
    motors = np.array([True, False])
    targets = _waves(random, clock.times, swings * motors)
    drive = _servo(random, chain, clock, targets, random.uniform(7, 14), random.uniform(0.03, 0.2))
    return Task(chain, _only(drive, motors), swings * [1, 3], motors)


def _only(drive: Drive, motors: Bools) -> Drive:
    both = np.outer(motors, motors)
    return drive._replace(
        stiffness=drive.stiffness * both,
        damping=drive.damping * both,
        feedforward=drive.feedforward * motors,
    )


def _hopper(random: np.random.Generator, clock: Clock) -> Task:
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
    inertia, _, tip = at_rest(chain)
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
        stiffness=stiffness, damping=damping, feedforward=drive.feedforward - at_rest(chain)[1]
    )
    floor = _stop(random, np.r_[0, -1, 0 * stroke], -tip[-1, 1], chain.masses[-1], 100)
    swings = size * 3 * np.where(motors, np.abs(stroke), lift)
    return Task(chain._replace(stops=floor[None]), _only(drive, motors), swings, motors)


def _walker(random: np.random.Generator, clock: Clock) -> Task:
    """A leg on a fixed hip walks on a belt."""
    bend, times = random.uniform(0.6, 0.9), clock.times
    chain = _chain(random, [True, True], [-np.pi / 2 - bend, 2 * bend])
    inertia, _, tip = at_rest(chain)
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
    mass = 1 / float(tip[:-1, 1] @ np.linalg.solve(inertia, tip[:-1, 1]))
    floor = _stop(random, np.array([0, -1, 0, 0]), -tip[-1, 1] - 0.2 * height, mass, 100)
    chain = chain._replace(stops=floor[None], belt=-stride * rate)
    shaken = _shaken(random, drive, clock, mass * height * rate**2 * log_uniform(random, 0.5, 8))
    return Task(chain, shaken, np.ptp(targets, axis=0), np.ones(2, bool))


def _shaken(random: np.random.Generator, drive: Drive, clock: Clock, force: float) -> Drive:
    """Add the vibration of a structure that is not rigid, as a force on the tip."""
    memory = log_uniform(random, 0.003, 0.03) / clock.times[1]
    return drive._replace(pushes=drive.pushes + force * wander(random, len(clock.times), memory, 2))


def _pushed(random: np.random.Generator, clock: Clock) -> Task:
    """An arm holds its pose, while an unsteady hand presses on it now and then."""
    task = _roaming(random, clock, int(random.integers(2, 5)))
    drive = _servo(random, task.chain, clock, 0 * task.drive.targets, random.uniform(18, 30), 0)
    tip, times, rows = at_rest(task.chain)[2], clock.times, len(clock.times)
    spell, age, left = streams.spells_of(random, times, 0.3, 0.9)
    within = np.minimum(age, left)
    sizes: Floats = np.where(spell % 2, 1.0, 0.0) * np.minimum(
        within / random.uniform(0.03, 0.1), 1
    )
    tremor = random.uniform(0.05, 0.4) * np.sin(2 * np.pi * random.uniform(3, 9) * times)
    sizes = sizes * random.uniform(0.5, 1.5, rows)[spell] * (1 + tremor)
    headings = random.uniform(0, 7) + random.normal(0, 0.3, rows)[spell]
    pushes = sizes[:, None] * np.c_[np.cos(headings), np.sin(headings)]
    bent = pushes @ tip[:-1].T @ np.linalg.inv(drive.stiffness)
    pushes *= log_uniform(random, 0.003, 0.05) / np.abs(bent / task.swings).max()
    drive = _shaken(
        random, drive._replace(pushes=pushes), clock, pushes.std() * log_uniform(random, 0.02, 0.3)
    )
    return _with_friction(random, task._replace(drive=drive, pressed=spell % 2), 0, 0.01)


TASKS: dict[str, Callable[[np.random.Generator, Clock], Task]] = {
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

"""Compiles the firmware example for this host, and holds it against the Python side."""

import ctypes
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from wire import VECTORS, damaged

from reno_ros.link.frames import NO_COMMAND, FrameParser, Kind, SerialFrame, encode
from reno_ros.link.session import BinarySession, Terms
from reno_ros.link.watchdog import Watchdog

SOURCES = Path(__file__).parents[2] / "examples" / "firmware"
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


def compiled(target, *words):
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-O2"]
    subprocess.run(["cc", *flags, "reno_link.c", *words, "-o", target], cwd=SOURCES, check=True)
    return target


class Device:
    def __init__(self, library, motors):
        self.library = library
        # More than a `reno_link` takes. Its first member is `motors`.
        self.link = (ctypes.c_size_t * 256)(motors)

    def receive(self, data, now):
        for byte in data:
            self.library.reno_receive(self.link, byte, ctypes.c_uint32(now))

    def command(self, now):
        found = self.library.reno_command(self.link, ctypes.c_uint32(now))
        return tuple(found[: self.link[0]]) if found else None

    def state(self, now, values):
        frame, count = ctypes.create_string_buffer(512), ctypes.c_size_t(len(values))
        floats = (ctypes.c_float * len(values))(*values)
        length = self.library.reno_state(self.link, ctypes.c_uint32(now), floats, count, frame)
        return frame.raw[:length]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    target = tmp_path_factory.mktemp("firmware") / "link.so"
    loaded = ctypes.CDLL(compiled(target, "-shared", "-fPIC", "-DRENO_MAX_VALUES=96"))
    loaded.reno_command.restype = ctypes.POINTER(ctypes.c_float)
    return loaded


def test_the_documented_vectors(library):
    (state, state_text), (command, command_text) = VECTORS
    device = Device(library, 1)
    device.state(0, [])
    assert device.state(state.time, state.values).hex(" ") == state_text
    device.receive(bytes.fromhex(command_text), command.time + 5000)
    assert device.command(command.time + command.span) == command.values
    assert device.command(command.time + command.span + 1) is None
    device.receive(bytes.fromhex(command_text), command.time + command.span + 2)
    assert device.command(command.time + command.span + 2) is None


def test_states_of_every_length_are_encoded_alike(library):
    device, third = Device(library, 1), ctypes.c_float(1 / 3).value
    for count in range(97):
        expected = SerialFrame(Kind.STATE, count, 0x01020304, NO_COMMAND, (third,) * count)
        assert device.state(expected.time, expected.values) == encode(expected)


@pytest.mark.parametrize("motors", [2, 90])
def test_both_watchdogs_agree_on_late_damaged_and_bad_commands(library, motors):
    chance, device = random.Random(motors), Device(library, motors)
    watchdog, parser, outcomes = Watchdog(motors), FrameParser(), Counter()
    for tick in range(1000):
        now = (2**32 - 2_000_000 + 5000 * tick) % 2**32
        values = (tick + 1 / 3,) * chance.choice([motors] * 5 + [1])
        answered = now - chance.choice([-5000, 5000, 5000, 10_000, 30_000])
        wire = encode(
            SerialFrame(chance.choice([*Kind, Kind.COMMAND]), tick, answered, 15_000, values)
        )
        wire = damaged(wire, chance) if chance.random() < 0.3 else wire
        device.receive(wire, now)
        for frame in parser.feed(wire):
            watchdog.offer(frame, now)
        expected = watchdog.in_force(now)[0]
        assert device.command(now) == expected
        outcomes[expected is None] += 1
    assert min(outcomes[True], outcomes[False]) > 200


def test_the_example_obeys_the_host_and_then_damps(tmp_path):
    program = compiled(tmp_path / "robot", "main.c", "board_host.c")
    session = BinarySession(Terms(3, 0.5), Counter())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([program], **pipes) as robot:

        def newest():
            while not (states := session.receive(data := robot.stdout.read(4096), time.time())):
                assert data, "the firmware stopped"
            return states[-1]

        while (state := newest()).values[0] < 0.1:
            robot.stdin.write(session.command(state.stamp, [4.0], state.stamp))
        assert state.values[2] == 4.0
        while (state := newest()).values[2] == 4.0:
            pass
        assert state.values[2] == -2 * state.values[1]

"""Frames for the serial link's tests, and what a bad cable does to them."""

import time

from reno_ros.link.frames import NO_COMMAND, Kind, SerialFrame

VECTORS = [
    (
        SerialFrame(Kind.STATE, 1, 1_000_000, NO_COMMAND, (1.0, -2.0, 0.5)),
        "00 03 01 01 04 40 42 0f 05 ff ff ff ff 01 03 80 3f 01 01 02 c0 01 01 06 3f b9 33 7a 5f 00",
    ),
    (
        SerialFrame(Kind.COMMAND, 258, 1_000_000, 100_000, (0.25,)),
        "00 07 02 02 01 40 42 0f 04 a0 86 01 01 01 07 80 3e 0c 8d d4 7c 00",
    ),
]


def random_frame(chance, sequence):
    values = tuple(chance.randrange(-999, 999) / 64 for _ in range(chance.randrange(10)))
    return SerialFrame(Kind.STATE, sequence % 2**16, chance.getrandbits(32), 5000, values)


def damaged(wire, chance):
    """Flip, drop or insert a byte, one to three times."""
    wire = bytearray(wire)
    for _ in range(chance.randint(1, 3)):
        at, harm = chance.randrange(len(wire)), chance.randrange(3)
        if harm == 0:
            wire[at] ^= chance.randrange(1, 256)
        elif harm == 1:
            del wire[at]
        else:
            wire.insert(at, chance.randrange(256))
    return bytes(wire)


def until(condition):
    """Wait for another thread. The limit only bounds a hang."""
    end = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.01)
    return result

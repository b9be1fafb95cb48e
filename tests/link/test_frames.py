import random
import struct
import tracemalloc
import zlib

import pytest
from cobs import cobs
from hypothesis import given
from hypothesis import strategies as st
from wire import VECTORS, damaged, random_frame

from reno_ros import RenoError
from reno_ros.link.frames import MAX_VALUES, FrameParser, Kind, SerialFrame, encode
from reno_ros.link.lines import LineParser, encode_line

frames = st.builds(
    SerialFrame,
    st.sampled_from(Kind),
    st.integers(0, 2**16 - 1),
    st.integers(0, 2**32 - 1),
    st.integers(0, 2**32 - 1),
    st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), max_size=MAX_VALUES).map(
        tuple
    ),
)


@pytest.mark.parametrize(("frame", "text"), VECTORS)
def test_the_documented_vectors(frame, text, pytestconfig):
    assert encode(frame).hex(" ") == text
    assert FrameParser().feed(bytes.fromhex(text)) == [frame]
    assert text in (pytestconfig.rootpath / "docs" / "hardware-in-the-loop.md").read_text()


@given(st.lists(st.tuples(st.binary(max_size=600), frames), max_size=5), st.integers(1, 500))
def test_every_frame_is_found_after_any_noise_in_any_chunks(parts, size):
    stream, parser = b"".join(noise + encode(frame) for noise, frame in parts), FrameParser()
    found = [f for at in range(0, len(stream), size) for f in parser.feed(stream[at : at + size])]
    assert found == [frame for _, frame in parts]


@given(frames, st.data())
def test_no_flipped_bit_or_cut_is_accepted(frame, data):
    wire = bytearray(encode(frame))
    at = data.draw(st.integers(1, len(wire) - 2))
    assert FrameParser().feed(bytes(wire[:at]) + b"\0") == []
    wire[at] ^= 1 << data.draw(st.integers(0, 7))
    parser = FrameParser()
    assert parser.feed(bytes(wire)) == [] and parser.damaged


def test_the_longest_frame_with_no_zero_in_it():
    frame = SerialFrame(
        Kind.STATE, 0x101, 0x1010101, 0x1010101, struct.unpack("<f", b"1234") * MAX_VALUES
    )
    assert FrameParser().feed(encode(frame)) == [frame]


def test_100_000_damaged_frames_each_followed_by_a_whole_one():
    chance, parser = random.Random(7), FrameParser()
    for number in range(100_000):
        victim, whole = random_frame(chance, 2 * number), random_frame(chance, 2 * number + 1)
        wire = damaged(encode(victim), chance)
        # Damage to the delimiters alone leaves the frame itself whole.
        is_unharmed = encode(victim) in b"\0" + wire + b"\0"
        assert parser.feed(wire + encode(whole)) == [victim] * is_unharmed + [whole]
    assert parser.damaged > 90_000


def test_100_000_fuzzed_inputs():
    chance, parser, lines = random.Random(8), FrameParser(), LineParser(3)
    accepted = numbers = 0
    for _ in range(100_000):
        body = bytes([chance.randrange(4)]) + chance.randbytes(chance.choice([3, 10, 22, 23, 410]))
        # Noise, noise with no delimiter, and noise that passes the checksum.
        sealed = b"\0" + cobs.encode(body + struct.pack("<I", zlib.crc32(body))) + b"\0"
        for frame in parser.feed(chance.choice([body, body.replace(b"\0", b"\1"), sealed])):
            assert frame.kind == body[0] and len(body) == 11 + 4 * len(frame.values)
            accepted += 1
        for row in lines.feed(bytes(chance.choices(b"0123456789.,,e-: a\n\xff", k=8))):
            assert len(row) == 3
            numbers += 1
    assert accepted > 1000 and numbers > 10


def test_a_stream_with_no_delimiter_is_one_damaged_frame_in_bounded_memory():
    parser, frame = FrameParser(), VECTORS[0][0]
    tracemalloc.start()
    assert not any(parser.feed(b"x" * 100_000) for _ in range(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
    assert parser.feed(encode(frame)) == [frame] and parser.damaged == 1


@pytest.mark.parametrize(
    ("values", "cause"),
    [((0.0,) * 97, "at most 96"), ((float("nan"),), "NaN"), ((1e39,), "does not fit")],
)
def test_what_cannot_be_sent_is_refused(values, cause):
    with pytest.raises(RenoError, match=cause):
        encode(SerialFrame(Kind.COMMAND, 0, 0, 0, values))


@pytest.mark.parametrize(
    "line",
    [b"1.5,-2,3e2\r\n", b"1.5 -2.00 300\n", b"1.5;\t-2; 300;\r", b"q:1.5,dq: -2,u_1:300\r\n"],
)
def test_lines_as_an_arduino_prints_them(line):
    assert LineParser(3).feed(b"5,6,7\n" + line) == [(1.5, -2.0, 300.0)]


@pytest.mark.parametrize(
    "line",
    [b"Ready", b"1,2", b"1,2,3,4", b"1,,2,3", b"1,nan,3", b"1,ovf,3", b"1,1e999,3", b"1_0,2,3"],
)
def test_a_bad_line_is_counted_and_the_next_is_read(line):
    parser = LineParser(3)
    assert parser.feed(b"\n" + line + b"\n4,5,6\n") == [(4.0, 5.0, 6.0)]
    assert parser.damaged == 1


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20))
def test_a_written_line_reads_back(values):
    (row,) = LineParser(len(values)).feed(b"\n" + encode_line(values))
    assert row == pytest.approx(values, abs=1e-6)

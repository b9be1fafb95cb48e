import socket
import time
from functools import partial

import pytest
from wire import until

from reno_ros import RenoError
from reno_ros.link.frames import NO_COMMAND, FrameParser, Kind, SerialFrame, encode
from reno_ros.link.port import Port
from reno_ros.link.session import BinarySession, CsvSession, Terms
from reno_ros.link.terminal import PseudoTerminal


@pytest.fixture
def connect():
    ports = []

    def open_port(url):
        states = []
        ports.append(Port(str(url), 115200, partial(BinarySession, Terms(1, 60.0)), states.append))
        return ports[-1], states

    yield open_port
    for port in ports:
        port.close()


def state(number):
    return encode(SerialFrame(Kind.STATE, number, 5000 * number, NO_COMMAND, (float(number),)))


def keep_sending(write, states, number):
    """Opening a port discards what waits in it, so one frame might be missed."""
    until(lambda: (write(state(number)), states and states[-1].values == (number,))[1])


def test_a_pulled_cable_and_a_cut_frame(tmp_path, connect):
    port, states = connect(tmp_path / "tty")
    until(lambda: "disconnected" in port.fault)
    device = PseudoTerminal(tmp_path / "tty")
    keep_sending(device.write, states, 1)
    before = port.counts["damaged frames"]
    device.write(state(2)[:9] + state(3))
    until(lambda: states[-1].values == (3.0,))
    assert (port.counts["damaged frames"] - before, port.counts["lost frames"]) == (1, 1)

    old = states[-1].stamp
    device.write(state(4)[:9])
    device.close()
    until(lambda: "disconnected" in port.fault and not port.is_connected)
    with pytest.raises(RenoError, match="not connected"):
        port.send(old, [1.0])

    device = PseudoTerminal(tmp_path / "tty")
    keep_sending(device.write, states, 5)
    with pytest.raises(RenoError, match="answers no state"):
        port.send(old, [2.0])
    port.send(states[-1].stamp, [3.0])
    assert [frame.values for frame in FrameParser().feed(until(device.read))] == [(3.0,)]
    assert port.counts["connections"] == 2 and until(lambda: not port.fault)
    device.close()


def test_a_device_that_stops_reading_does_not_block_the_host(tmp_path, connect):
    device = PseudoTerminal(tmp_path / "tty")
    port, states = connect(tmp_path / "tty")
    keep_sending(device.write, states, 1)
    with pytest.raises(RenoError, match="did not take it"):
        for _ in range(100_000):
            port.send(time.time(), [0.0] * 96)
    device.close()


def test_a_line_that_was_cut_off_does_not_run_on_into_the_next(tmp_path):
    device, states = PseudoTerminal(tmp_path / "tty"), []
    session = partial(CsvSession, Terms(1, 60.0), time_unit="none")
    port = Port(str(tmp_path / "tty"), 115200, session, states.append)
    until(lambda: (device.write(b"1\n"), states)[1])
    with pytest.raises(RenoError, match="did not take it"):
        for _ in range(100_000):
            port.send(None, [1.0] * 96)
    received = b"".join(iter(device.read, b""))
    port.send(None, [2.0])
    assert (received + until(device.read)).splitlines()[-1] == b"2.000000"
    port.close()
    device.close()


def test_a_url_reconnects(connect):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        port, states = connect(f"socket://127.0.0.1:{server.getsockname()[1]}")
        for number in (1, 2):
            with server.accept()[0] as device:
                keep_sending(device.sendall, states, number)
                assert port._serial._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
                port.send(states[-1].stamp, [0.5])
                assert FrameParser().feed(device.recv(100))[0].time == 5000 * number
    assert port.counts["connections"] >= 2


def test_an_unknown_kind_of_url_is_refused(connect):
    with pytest.raises(RenoError, match="cannot use the port"):
        connect("pigeon://loft")


def test_a_terminal_never_replaces_a_file(tmp_path):
    (tmp_path / "notes").write_text("kept")
    with pytest.raises(RenoError, match="File exists"):
        PseudoTerminal(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "kept"

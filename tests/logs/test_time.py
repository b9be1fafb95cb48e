import numpy as np
import pytest
from manual import run_snippets
from systems import DT, cart, write_csv
from tables import EPOCH, MS, NS, RUN, T, U, V, X, assert_is_the_run, dates, saved, text

from reno_ros import RenoError, identify, read_log
from reno_ros.logs.reading import open_log

JITTER = np.random.default_rng(0).uniform(0, 0.8 * DT, len(T))
ROSTOPIC = "%time,field.header.stamp"
# The header before x, v and u, its columns, and the one that is the clock.
CLOCKS = {
    "rostopic, simulated": (ROSTOPIC, [12 * 10**9 + NS] * 2, "field.header.stamp"),
    "rostopic, zero stamps": (ROSTOPIC, [EPOCH * 10**9 + NS, 0], "%time"),
    "a temperature": ("millis,T", [MS, 25 + T / 4], "millis"),
    "a temperature first": ("T,time", [25 + T / 4, T], "time"),
    "a slow simulator": (
        "Time,header.stamp.secs,header.stamp.nsecs",
        [EPOCH + 2 * T, 10 + NS // 10**9, NS % 10**9],
        "header.stamp.secs",
    ),
    "simulated beside wall time": ("time,sim_time", [EPOCH + 2 * T, T], "sim_time"),
    "the steadier": ("timestamp,micros", [EPOCH + T + JITTER, 1000 * MS], "micros"),
    "the unit of another clock": ("host_time,device_time", [T + JITTER, MS], "device_time"),
    "the finer": ("stamp,time", [EPOCH + MS // 1000, T], "time"),
    "a duration beside it": ("cycle_time,t", [JITTER, T], "t"),
    "a unit in the name": ("Elapsed Time [µs]", [1000 * MS], "Elapsed Time [µs]"),
    "minutes": ("time (min)", [T / 60], "time (min)"),
    "seconds and microseconds": ("sec,usec", [MS // 1000, MS % 1000 * 1000], "sec"),
    "a date and its milliseconds": ("Time,ms", [dates("%H:%M:%S"), MS % 1000], "Time"),
    **{
        f"since 1970, by 1e{n}": ("time", [EPOCH * 10**n + MS * 10 ** (n - 3)], "time")
        for n in (3, 6, 9)
    },
    "a spreadsheet's days": ("Date", [46042.4 + T / 86400], "Date"),
    "a date beside a time": ("Date,Time", ["2026-01-20", dates("%H:%M:%S.%f")], "Time"),
    "no name": ("", [dates("%Y-%m-%d %H:%M:%S.%f+01:00")], ""),
    "past midnight": ("time", [dates("%H:%M:%S.%f", T + 49707)], "time"),
    "a duration": ("time", [dates("0 days 00:00:%S.%f")], "time"),
    **{
        form: ("timestamp", [dates(form)], "timestamp")
        for form in (
            "%m/%d/%Y %H:%M:%S.%f",
            "%d/%m/%y %H:%M:%S.%f",
            "%d.%m.%Y %H:%M:%S.%f",
            "%m/%d/%Y %I:%M:%S.%f %p",
            "%d-%b-%Y %H:%M:%S.%f",
            "%Y/%m/%d/%H:%M:%S.%f",
            "%Y-%m-%dT%H:%M:%S.%fZ",
            "%H:%M:%S:%f",
            "%M:%S.%f",
        )
    },
}


@pytest.mark.parametrize("case", CLOCKS)
def test_the_clock_and_its_unit_are_found(tmp_path, case):
    header, columns, clock = CLOCKS[case]
    found = read_log(saved(tmp_path, text(f"{header},x,v,u", *columns, X, V, U)), "x,v", "u")
    assert_is_the_run(found)
    assert found.time_base.column == clock


@pytest.mark.parametrize(
    "header",
    [
        "time,x,v,u\nms,m,m/s,N",
        "time,x,v,u\n[ms],[m],[m/s],[N]",
        "time,x,v,u\nms,,,",
        "time,x,v,u\nmilliseconds,metres,metres a second,newtons",
        "# time in milliseconds\ntime,x,v,u",
        "Time unit,ms\nStart time (s),0\n\ntime,x,v,u",
        "Sample rate: 200 Hz\nBaud rate: 9600\ntime,x,v,u",
    ],
)
def test_a_unit_is_taken_from_wherever_it_is_stated(tmp_path, header):
    assert_is_the_run(read_log(saved(tmp_path, text(header, 5231000 + MS, X, V, U)), "x,v", "u"))


@pytest.mark.parametrize(
    ("header", "columns", "cause", "options"),
    [
        ("time", [5231000 + MS], "--time-unit.*ms .200 Hz", {"time_unit": "ms"}),
        ("time", [EPOCH + 1000 * MS], "--time-unit", {"time_unit": "us"}),
        ("time", [EPOCH * 1000 + NS], "--time-unit", {"time_unit": "ns"}),
        ("time", [MS + 0.5], "--time-unit", {"time_unit": "ms"}),
        ("time_ns", [T], "cannot be in ns", {"time_unit": "s"}),
        ("time,timestamp", [2 * T, T], "two clocks.*--time", {"time": "timestamp"}),
        ("time", [dates("02/03/%Y %H:%M:%S.%f")], "day and the month", {"date_order": "dmy"}),
        ("T", [25 + T / 10], "--rate", {"rate": 200}),
        ("time,w,cmd_time", [2 * T, X, T], "two clocks", {"time": "cmd_time"}),
        ("T", [JITTER], "--rate", {"rate": 200}),
        ("time", [0 * T], "stands still", {"rate": 200}),
        ("frame", [MS // 5 + 7], "--time", {"time": "frame", "rate": 200}),
    ],
)
def test_what_is_ambiguous_is_asked_for(tmp_path, header, columns, cause, options):
    path = saved(tmp_path, text(f"{header},x,v,u", *columns, X, V, U))
    with pytest.raises(RenoError, match=cause):
        read_log(path, "x,v", "u")
    assert {"x", "v", "u"} <= set(open_log(path).channel_names())
    assert_is_the_run(read_log(path, "x,v", "u", **options))


@pytest.mark.parametrize(
    "header",
    [
        "Time,x,Time,v,Time,u",
        "t_x,x,t_v,v,t_u,u",
        "time,x,time.1,v,time.2,u",
        "time,x,again,v,cmd_time,u",
        "state_time,x,again,v,cmd_time,u",
    ],
)
def test_each_series_is_on_its_own_time(tmp_path, header):
    found = read_log(saved(tmp_path, text(header, T, X, T, V, T[::5], U[::5])), "x,v", "u")
    np.testing.assert_array_equal(found.states, RUN.states)
    np.testing.assert_array_equal(found.inputs[:, 0], np.repeat(U[::5], 5))


def test_an_export_takes_each_topics_stamps_and_lines_commands_up_by_receipt(tmp_path):
    lines = ["__time,/js/header/stamp/sec,/js/header/stamp/nanosec,/js/x,/js/v,/cmd/u,/foot/on"]
    for time, stamp, x, v, u in zip(EPOCH + 2 * T, 10**9 + NS, X, V, U, strict=True):
        lines += [f"{time},{stamp // 10**9},{stamp % 10**9},{x},{v},,{x > 0}"]
        lines += [f"{time + 1e-3},,,,,{u},"]
    found = read_log(saved(tmp_path, "\n".join(lines)), "/js/x,/js/v", "/cmd/u", "/foot/on")
    assert_is_the_run(found)
    np.testing.assert_array_equal(found.labels, X > 0)


def test_zero_stamps_before_a_clock_comes_are_dropped(tmp_path):
    path = saved(tmp_path, text("header.stamp,x", np.where(MS < 50, 0, 100 + T), X))
    found = read_log(path, "x")
    assert found.times[0] == 100.05 and found.notes == ("10 rows with no time were dropped",)


def test_the_newest_row_may_be_first(tmp_path):
    path = saved(tmp_path, text("time,x,v,u", T[::-1], X[::-1], V[::-1], U[::-1]))
    assert_is_the_run(read_log(path, "x,v", "u"))


@pytest.mark.parametrize(("origin", "given"), [(40.0, 40.0), (EPOCH, EPOCH), (EPOCH, 0)])
def test_start_and_end(tmp_path, origin, given):
    path = saved(tmp_path, text("time,x", origin + T, X))
    found = read_log(path, "x", start=given + 1, end=given + 2)
    np.testing.assert_array_equal(found.states[:, 0], X[200:401])
    assert open_log(path, end=given + 0.1).survey().channels["x"].high == X[:21].max()
    with pytest.raises(RenoError, match="it runs from"):
        read_log(path, "x", start=given + 5)


def test_logs_on_two_scales_make_no_model(tmp_path):
    logs = [saved(tmp_path, text("t_s,x", k * T, X), f"{k}.csv") for k in (1, 1000)]
    with pytest.raises(RenoError, match=r"log 2 runs at 0\.2 Hz"):
        identify(logs, "x")


def test_the_snippet_of_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv("run.csv", cart(1200).recording)
    assert run_snippets("logs.md")["found"].times[0] == 5

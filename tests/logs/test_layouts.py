import duckdb
import numpy as np
import pytest
from scipy.io import savemat
from tables import EPOCH, MS, NS, RUN, T, U, V, X, assert_is_the_run, dates, saved, text

from reno_ros import RenoError, identify, read_log
from reno_ros.logs.reading import open_log

MOTIVE = """Format Version,1.23,Capture Frame Rate,400,Capture Start Time,2026-01-05 10.00.00.000 AM

,Type,Rigid Body,Rigid Body,Marker
,Name,cart,cart,push
,ID,1,1,2
,,Position,Rotation,Position
Frame,Time (Seconds),X,X,X"""
LONG = np.repeat(T, 3), ["x", "v", "u"] * len(T), np.column_stack([X, V, U]).ravel()
SORTED = np.tile(T, 3), np.repeat(["x", "v", "u"], len(T)), np.r_[X, V, U]
NOTES = ["ok"] * 500 + ['"a, ""b""\nc"'] + ["ok"] * 99


def beside(first, second):
    return np.column_stack(np.broadcast_arrays(first, second)).ravel()


def lists(form, *columns):
    return [form.format(*row) for row in zip(*columns, strict=True)]


# The text, and the names of x, v and u in it.
LAYOUTS = {
    "decimal commas": (text("Time;x;v;u", 4029.5 + T, X, V, U, separator=";").replace(".", ","),),
    "spaces": (text("timestamp x v u", T, X, V, U, separator=" "),),
    "aligned": (text("#  time (s)   x   v   u", "", T, X, V, U, separator="   "),),
    "a late quoted line break": (text("time,note,x,v,u", T, NOTES, X, V, U),),
    "a late word": (text("time,x,v,u", T, X, V, U) + "total,,,\n",),
    "a phase": (text("time,name,x,v,u", T, np.where(X > 0.05, "wall", "free"), X, V, U),),
    "several header rows": (
        text(MOTIVE, MS // 5, T, X, V, U),
        "cart/Position/X,cart/Rotation/X,push/Position/X",
    ),
    "merged cells": (text(",cart,,motor\n,x,v,x\ntime,,,", T, X, V, U), "cart/x,cart/v,motor/x"),
    "lists": (
        text("t,state,action", T, lists('"[{}, {}]"', X, V), lists("[{}]", U)),
        "state[0],state[1],action",
    ),
    "numpy's lists": (text("t,s", T, lists("[ {}  {} {}]", X, V, U)), "s[0],s[1],s[2]"),
    "rclpy's lists": (
        text("t;s", T, lists("array('d', [{}, {}, {}])", X, V, U), separator=";"),
        "s[0],s[1],s[2]",
    ),
    "lists of named joints": (
        text(
            "t,name,position",
            T,
            ["\"['a', 'b', 'c']\"", "\"['c', 'b', 'a']\""] * 300,
            lists('"({}, {}, {})"', np.where(MS % 2, U, X), V, np.where(MS % 2, X, U)),
        ),
        "*a/position,*b/position,*c/position",
    ),
    "one row a value": (text("time,signal,value", *LONG),),
    "decimal commas beside dates": (
        text(
            "time;name;value", np.repeat(dates("%Y-%m-%d %H:%M:%S.%f"), 3), *LONG[1:], separator=";"
        ).replace(".", ","),
    ),
    "sorted by name": (text("time,what,value", *SORTED),),
    "one row a motor": (
        text("time,id,q,dq,tau", beside(T, T), [1, 2] * 600, *(beside(c, 9) for c in (X, V, U))),
        "1/q,1/dq,1/tau",
    ),
    "transforms": (
        text(
            "%time,"
            + ",".join(
                f"field.transforms0.{field}"
                for field in (
                    "header.stamp",
                    "header.frame_id",
                    "child_frame_id",
                    *(f"transform.translation.{axis}" for axis in "xyz"),
                )
            ),
            beside(2 * NS, 2 * NS + 7) + EPOCH * 10**9,
            beside(NS, NS + 10**6) + 10**9,
            "odom",
            ["cart", "camera"] * 600,
            *(beside(column, 9) for column in (X, V, U)),
        ),
        ",".join(f"/tf/odom/cart/translation/{axis}" for axis in "xyz"),
    ),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_each_layout_gives_the_recording(tmp_path, case):
    content, names, *_ = *LAYOUTS[case], "x,v,u"
    path, names = saved(tmp_path, content), names.split(",")
    assert_is_the_run(read_log(path, names[:2], names[2:]))
    assert len(open_log(path).channel_names()) >= 3


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("one row a value", "value"),
        ("one row a motor", "q"),
        ("lists of named joints", "position[0]"),
        ("transforms", "field.transforms0.transform.translation.x"),
    ],
)
def test_a_column_that_mixes_series_is_refused(tmp_path, case, name):
    with pytest.raises(RenoError, match=r"holds (a|several) series"):
        read_log(saved(tmp_path, LAYOUTS[case][0]), [name])


def test_a_series_that_begins_after_the_first_rows_is_kept_apart(tmp_path):
    times = np.tile(np.arange(5000) / 100, 2)
    path = saved(tmp_path, text("time,joint,q", times, np.repeat(["a", "b"], 5000), times**2))
    with pytest.raises(RenoError, match="choose from a/q, b/q"):
        read_log(path, "q")
    assert read_log(path, "*/q").states.shape == (5000, 2)
    assert len(read_log(path, "q", series="none")) == 10_000
    path.write_text(path.read_text().replace("joint", "trial"))
    assert len(read_log(path, "q")) == 10_000


def test_a_first_quote_at_row_40000(tmp_path):
    rows = "".join(f"{i / 100},ok,{i}\n" for i in range(40_000))
    path = saved(tmp_path, f'time,note,x\n{rows}400,"a, b",7\n')
    assert read_log(path, "x").states[-2:, 0].tolist() == [39_999, 7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('time,x\n0.01,999.5\n0.02,"1,002"\n', "'1,002' in the column 'x' is not a number"),
        ("time;x\n0,01;999,5\n0,02;1.002\n", "'1.002' in the column 'x' is not a number"),
        ("time,x\n0,01,2,5\n0,02,2,6\n", "2 names in its header, but rows of 4 cells"),
        ("0.01,2\n0.02,3\n", "--time column0"),
    ],
)
def test_doubtful_cells_are_not_guessed_at(tmp_path, content, cause):
    with pytest.raises(RenoError, match=cause):
        read_log(saved(tmp_path, content), "x")


def test_a_glob_skips_what_never_holds_a_value_and_an_error_blames_only_that(tmp_path):
    late = np.where(T > 2.5, U, np.nan)
    path = saved(tmp_path, text("time,q0,q1,q2,q_frame,u", T, X, "nan", V, "link_0", late))
    found = read_log(path, "q*", "u*")
    assert found.channels.all == ("q0", "q2", "u") and "skips q1, q_frame" in found.notes[-1]
    with pytest.raises(RenoError, match=r"no finite value for q1$"):
        read_log(path, "q0,q1", "u")


def test_parquet(tmp_path):
    columns = {"stamp": np.array(dates("%Y-%m-%d %H:%M:%S.%f"), object), "x": X, "v": V, "u": U}
    with duckdb.connect() as database:
        database.register("run", columns)
        cells = "[x, v] AS state, {'u': u} AS motor, 'a'::BLOB AS image, stamp::TIMESTAMP AS index"
        database.table("run").project(cells).write_parquet(str(tmp_path / "a.parquet"))
    assert_is_the_run(read_log(tmp_path / "a.parquet", "state[*]", "motor.u"))


@pytest.mark.parametrize("suffix", ["mat", "npz"])
@pytest.mark.parametrize(
    "arrays",
    [
        {"t": T, "state": RUN.states.T, "u": U[:-1], "gains": np.ones(3), "mass": 1.0},
        {"state": RUN.states, "u": U, "fs": 200},
        {
            "time": MS,
            "time_unit": "ms",
            "state": RUN.states,
            "t_u": np.r_[MS, 3000, 3005, 3010],
            "u": np.r_[U, U[:3]],
        },
    ],
)
def test_array_files(tmp_path, suffix, arrays):
    path = tmp_path / f"a.{suffix}"
    savemat(path, arrays) if suffix == "mat" else np.savez(path, **arrays)
    assert_is_the_run(read_log(path, "state[*]", "u"))


def test_a_matlab_struct_and_a_bare_matrix(tmp_path):
    savemat(tmp_path / "a.mat", {"out": {"time": T, "cart": {"x": X, "v": V}, "u": U}})
    assert_is_the_run(read_log(tmp_path / "a.mat", "out.cart.x,out.cart.v", "out.u"))
    np.savetxt(tmp_path / "a.txt", np.c_[X, V, U])
    assert_is_the_run(read_log(tmp_path / "a.txt", "column[01]", "column2", rate=200))


def test_a_damaged_matlab_file_is_refused_and_crashes_nothing(tmp_path):
    savemat(path := tmp_path / "a.mat", {"t": T})
    content = bytearray(path.read_bytes())
    content[176] = 99  # The type of the values
    path.write_bytes(content)
    with pytest.raises(RenoError, match="as a MATLAB file"):
        open_log(path)


def test_the_files_of_one_run_are_joined_by_time(tmp_path):
    files = [
        saved(tmp_path, text("time,cart", T, X), "position.csv"),
        saved(tmp_path, text("time_ms;cart", MS, V, separator=";"), "velocity.csv"),
        saved(tmp_path, text("time,u", T + 1e-3, U), "command.csv"),
    ]
    state = "position/cart,velocity/cart"
    assert_is_the_run(read_log(tmp_path, state, "u"))
    np.testing.assert_allclose(
        identify(files, state, "u").matrices, identify(RUN).matrices, 1e-5, 1e-7
    )
    with pytest.raises(RenoError, match="write position/cart or velocity/cart"):
        read_log(files, "cart")
    saved(tmp_path, text("time,u", T[:300], U[:300]), "command.csv")
    assert len(read_log(files, state, "u")) < 305
    saved(tmp_path, text("time,u", EPOCH + T, U), "command.csv")
    with pytest.raises(RenoError, match="no time in common"):
        read_log(files, state, "u")


@pytest.mark.parametrize("rule", ["FR=FL", "FL=FR", "FR_q=FL_q,FR_dq=FL_dq"])
def test_renaming_lets_one_legs_channels_stand_for_anothers(tmp_path, rule):
    path = saved(tmp_path, text("time,FL_q,FL_dq,FR_q,FR_dq,FRAME", T, -X, -V, X, V, U))
    assert_is_the_run(read_log(path, "FL_q,FL_dq", "FRAME", rename=rule))
    with pytest.raises(RenoError, match="cannot rename 'RR'"):
        read_log(path, "FL_q", rename="RR=RL")

import numpy as np
import pytest

from reno_ros import RenoError, read_log

CLEAN = "time,a,b\n0.5,1.5,2\n1.0,2.5,3\n1.5,3.5,4\n"


def read(tmp_path, text):
    path = tmp_path / "log[1].csv"
    path.write_bytes(text.encode())
    return read_log(path, "a", "b")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "Run 7\n\n" + CLEAN.replace("\n1.0", "\n\n1.0") + ",,\n",
        "b, a, Time (ms)\n2, 1.5, 500\n3, 2.5, 1000\n4, 3.5, 1500\n",
        "sec,nanosec,a,b\n0,500000000,1.5,2\n1,0,2.5,3\n1,500000000,3.5,4\n",
        "stamp,a,b\n"
        + "".join(
            f"1970-01-01 00:00:0{t},{t + 1 + i / 2},{2 + i}\n"
            for i, t in enumerate((0.5, 1.0, 1.5))
        ),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    found = read(tmp_path, text)
    rows = np.column_stack([found.times, found.states, found.inputs])
    np.testing.assert_allclose(rows, [[0.5, 1.5, 2], [1, 2.5, 3], [1.5, 3.5, 4]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no header with a time column"),
        ("time,a,a,b\n0,1,2,3\n", "more than one column named 'a'"),
        ("time,a,b\n0,1,\n1,2,\n", "no finite value for b"),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, text, cause):
    with pytest.raises(RenoError, match=cause):
        read(tmp_path, text)

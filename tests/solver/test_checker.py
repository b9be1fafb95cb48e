"""The checker accepts what the solver saves, and rejects it once it is changed."""

import ast
import copy
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.solver.systems import switched_samples
from reno_ros import RenoError, solve
from reno_ros.solver import checker
from reno_ros.solver.checker import verify

X, Y, *_ = switched_samples(0, 120, 2, 3, dwell=6)


@pytest.fixture(scope="module")
def issued():
    options = {"yes": {"modes": 3}, "no": {"modes": 2}, "dwell": {"modes": 2, "dwell": 6}}
    return {name: solve(X, Y, timeout=None, **kind) for name, kind in options.items()}


def changed(certificate, path, change):
    """Return a copy with `change` applied to the value at `path`."""
    holder = certificate = copy.deepcopy(certificate)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = change(holder[path[-1]])
    return certificate


def each_leaf(field, change):
    return lambda tree: [{**n, field: change(n[field])} if field in n else n for n in tree]


@pytest.mark.parametrize("name", ["yes", "no", "dwell"])
def test_a_saved_certificate_verifies(issued, name, tmp_path):
    issued[name].save(tmp_path / "answer.json")
    certificate = json.loads((tmp_path / "answer.json").read_text())
    assert verify(certificate, X, Y) == str(issued[name])


def test_a_no_stands_alone_but_a_yes_needs_data(issued):
    assert "not compared with data" in verify(issued["no"].certificate)
    with pytest.raises(RenoError, match="against data"):
        verify(issued["yes"].certificate)


@pytest.mark.parametrize(("name", "message"), [("yes", "fit no mode"), ("no", "is not sample")])
def test_other_data_is_rejected(issued, name, message):
    with pytest.raises(RenoError, match=message):
        verify(issued[name].certificate, X, Y + 0.1)


@pytest.mark.parametrize(
    ("name", "path", "change", "message"),
    [
        ("yes", ("matrices", 0, 0, 0), lambda a: a + 0.1, "fit no mode"),
        ("yes", ("conditions", "eps"), lambda eps: eps / 10, "fit no mode"),
        ("yes", ("conditions", "modes"), lambda m: 2, "3 matrices for 2 modes"),
        ("yes", ("conditions", "gamma"), lambda gamma: 0.01, "exceeds gamma"),
        ("yes", ("conditions", "dwell"), lambda dwell: 30, "lasts 30 samples"),
        ("yes", ("verdict",), lambda verdict: "no", "witnesses"),
        ("yes", ("version",), lambda version: 2, "version 2"),
        ("no", ("conditions", "modes"), lambda m: 3, "leave out a case"),
        ("no", ("conditions", "outliers"), lambda count: 1, "leave out a case"),
        ("no", ("conditions", "eps"), lambda eps: 5, "Farkas"),
        ("no", ("conditions", "gamma"), lambda gamma: 1e30, "Farkas"),
        ("no", ("witnesses", "y", 0, 0), lambda y: y + 1e-9, "is not sample"),
        ("no", ("tree",), lambda tree: tree[:-1], "ends before"),
        ("no", ("tree",), lambda tree: tree + tree[-1:], "after the tree's last leaf"),
        ("no", ("tree",), lambda tree: [{"breaks": "outliers"}], "do not break"),
        ("no", ("tree",), lambda tree: [{"breaks": "dwell"}], "do not break"),
        ("no", ("tree",), each_leaf("farkas", lambda w: [0 * v for v in w]), "Farkas"),
        ("no", ("tree",), each_leaf("farkas", lambda w: [w[0] * 9, *w[1:]]), "Farkas"),
        ("no", ("tree",), each_leaf("mode", lambda mode: 1 - mode), "puts in mode"),
        ("no", ("tree",), each_leaf("choices", lambda cases: cases[:1]), "leave out a case"),
        ("dwell", ("conditions", "dwell"), lambda dwell: 1, "refutation fails"),
    ],
)
def test_a_tampered_certificate_is_rejected(issued, name, path, change, message):
    with pytest.raises(RenoError, match=message):
        verify(changed(issued[name].certificate, path, change), X, Y)


def paths(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 6)):
            yield from paths(value[key], (*path, key))


@given(st.sampled_from(["yes", "no", "dwell"]), st.data())
def test_a_malformed_certificate_gets_a_clear_error(issued, name, data):
    certificate = issued[name].certificate
    path = data.draw(st.sampled_from(list(paths(certificate))))
    junk = data.draw(st.sampled_from([None, "?", {}, [[], 1], np.nan, 10**400]))
    with pytest.raises(RenoError):
        verify(changed(certificate, path, lambda value: junk), X, Y)


def test_the_checker_imports_no_search_code():
    tree = ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {m for m in modules if "reno_ros" in m} == {"reno_ros.arrays", "reno_ros.errors"}


def test_an_unknown_cannot_be_saved(tmp_path):
    with pytest.raises(RenoError, match="no certificate"):
        solve(X, Y, 2, max_nodes=1).save(tmp_path / "answer.json")
    assert not list(tmp_path.iterdir())

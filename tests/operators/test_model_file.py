from dataclasses import replace

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper

from reno_ros import RenoError, Surrogate
from reno_ros.operators.graph import ending_at, open_session
from reno_ros.operators.model_file import ModelFile, model_path, sealed
from reno_ros.operators.verification import verify_operator

CONTENT = model_path("burgers").read_bytes()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "changed.onnx"


def test_the_shipped_model_is_exact():
    data, text = verify_operator("burgers")
    errors = [data["certificate"][name] for name in ("cross_grid", "refinement", "shift", "export")]
    assert data["exact"] and all(0 < error <= 1e-5 for error in errors)
    assert "Not re-measured: the held-out error" in text


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(RenoError, match=r"neither a file nor a shipped model.*burgers"):
        Surrogate.load("burger")


@given(position=st.integers(0, len(CONTENT) - 1), bit=st.integers(0, 7), cut=st.booleans())
def test_any_changed_bit_or_cut_is_refused(path, position, bit, cut):
    content = bytearray(CONTENT)
    content[position] ^= 1 << bit
    path.write_bytes(CONTENT[:position] if cut else content)
    with pytest.raises(RenoError, match=r"digest does not match|no certificate"):
        Surrogate.load(path)


@given(position=st.integers(0, 4000), junk=st.binary(min_size=1, max_size=8))
def test_junk_under_a_fresh_digest_is_refused_or_changes_no_answer(path, position, junk):
    path.write_bytes(sealed(CONTENT[:position] + junk + CONTENT[position + len(junk) :]))
    inputs = [[[0.1, 0.5, -0.2, -0.4, 0.0]]]
    try:
        changed = Surrogate.load(path)
    except RenoError:
        return
    assert changed(inputs) == pytest.approx(Surrogate.load("burgers")(inputs), abs=1e-5)


def test_changed_weights_are_caught_under_a_fresh_digest(path):
    file = ModelFile.read("burgers")
    own = {each.name for each in ending_at(file.graph).graph.initializer}
    constants = [each for each in file.graph.graph.initializer if each.name in own]
    weights = max(constants, key=lambda each: len(each.raw_data))
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights) * 1.001, weights.name))
    file.write(path)
    with pytest.raises(RenoError, match="altered"):
        Surrogate.load(path)
    with pytest.raises(RenoError, match="export error"):
        verify_operator(path)


def test_a_certificate_that_records_a_failure_is_refused(path):
    file = ModelFile.read("burgers")
    replace(file, certificate=replace(file.certificate, shift=1e-3)).write(path)
    with pytest.raises(RenoError, match="shift error"):
        Surrogate.load(path)


def test_a_graph_cannot_read_other_files_or_use_other_operations(path):
    file = ModelFile.read("burgers")
    constant = file.graph.graph.initializer[0]
    constant.data_location = onnx.TensorProto.EXTERNAL
    constant.external_data.add(key="location", value="weights.bin")
    file.write(path)
    with pytest.raises(RenoError, match="other files"):
        Surrogate.load(path)

    file = ModelFile.read("burgers")
    file.graph.graph.node[0].op_type = "Loop"
    file.write(path)
    with pytest.raises(RenoError, match="'Loop'"):
        Surrogate.load(path)


def test_a_session_starts_no_threads_of_its_own():
    options = open_session(ModelFile.read("burgers").graph).get_session_options()
    assert options.intra_op_num_threads == options.inter_op_num_threads == 1

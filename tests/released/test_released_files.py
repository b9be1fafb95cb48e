"""The files beside this one were written by release 0.1.0, with the answers that it gave."""

from pathlib import Path

import numpy as np
import pytest
from systems import cart

from reno_ros import Recording, Surrogate, SwitchedModel

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["switched_by_dynamics", "switched_by_place"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_switched_model_gives_its_answers(name, saved_again, tmp_path):
    model, then = SwitchedModel.load(HERE / f"{name}.json"), np.load(HERE / f"{name}.npz")
    if saved_again:
        model.save(tmp_path / "again.json")
        model = SwitchedModel.load(tmp_path / "again.json")
    now = model.predict(
        Recording(model.channels, then["times"], then["measured"], then["inputs"]), 5
    )
    np.testing.assert_array_equal(now.modes, then["modes"])
    np.testing.assert_array_equal(now.contacts, then["contacts"])
    np.testing.assert_allclose(now.states, then["states"], rtol=1e-9, atol=1e-12)
    assert (now.valid <= then["valid"]).all() and now.valid.sum() > 0.9 * then["valid"].sum()


def test_a_switched_model_keeps_its_names():
    model, run = SwitchedModel.load(HERE / "switched_with_names.json"), cart(seed=8)
    assert model.contact_names == {1: "wall"}
    assert (model.predict(run.recording).contacts == run.contacts).mean() > 0.98


@pytest.mark.parametrize("verdict", ["yes", "no"])
def test_a_solver_certificate_verifies(reno, verdict):
    result = reno("verify", HERE / f"solver_{verdict}.json", HERE / "solver.npz", "--json")
    assert (result.status, result.data["verdict"]) == (0, verdict)


def test_an_operator_verifies_and_gives_its_answers(reno):
    then = np.load(HERE / "operator.npz")
    now = Surrogate.load(HERE / "operator.onnx")(then["inputs"], resolution=(48,))
    np.testing.assert_allclose(now, then["outputs"], atol=1e-5)
    verified = reno("verify", HERE / "operator.onnx")
    assert verified.status == 0 and "none: nothing shows when an answer is wrong" in verified.out
    assert np.isnan(Surrogate.load(HERE / "operator.onnx").evaluate(then["inputs"]).error).all()

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.control.rig import Rig
from benchmarks.control.tracking import identified, score
from reno_ros import RenoError, identify
from reno_ros.control.supervisor import Phase
from reno_ros.demo import presses


@pytest.fixture(scope="module")
def refit():
    rig = Rig(1000)
    rig.enable(identified(0))
    rig.follow(presses.presses(rig.time + 0.4, 1.2e-3, 10))
    model = identify(rig.run(10).recording())
    gains = [each.core[:, 2:4, 4:6] for each in (model, identified(0))]
    assert np.abs(gains[0] - gains[1][0]).max() > 2
    return model


@pytest.fixture
def closed_loop_model(refit):
    """As if the identifier had missed it."""
    return replace(
        refit, quality=replace(refit.quality, inputs_excited=True, skills=(), bounded=True)
    )


def test_a_model_fitted_in_closed_loop_is_not_fit_for_control(refit):
    assert "its inputs were not excited" in refit.unfit_reasons
    assert identified(0).fit_for_control


def test_a_tracking_controller_keeps_its_model_when_the_newest_lacks_excitation(refit):
    rig = Rig(1)
    rig.enable(identified(0))
    rig.supervisor.offer(refit)
    rig.run(0.5)
    assert rig.supervisor.phase is Phase.TRACKING and rig.supervisor.counts["models declined"] == 1


def test_a_model_fitted_in_closed_loop_is_declined_until_the_robot_is_excited(closed_loop_model):
    rig = Rig(1)
    rig.enable(identified(0))
    rig.supervisor.offer(closed_loop_model)
    found = score(rig, 1, 2)
    assert rig.supervisor.phase is Phase.TRACKING and rig.supervisor.counts["models declined"] == 1
    assert found.peak_force < 1.2 * found.wanted_force
    rig.supervisor.excite()
    rig.supervisor.offer(closed_loop_model)
    assert rig.supervisor.counts["models declined"] == 1


def test_a_passing_unknown_does_not_stop_it():
    model, rig = identified(0), Rig(1)
    rig.enable(model)
    rig.supervisor.offer(replace(model, certificate=replace(model.certificate, verdict="unknown")))
    assert score(rig, 1, 1).error < 1e-3 and rig.supervisor.phase is Phase.TRACKING


def test_a_model_that_is_held_must_still_explain_the_robot(closed_loop_model):
    model, rig = identified(0), Rig(1)
    strict = replace(model.certificate, tolerance=1e-3 * model.certificate.tolerance)
    rig.enable(replace(model, certificate=strict))
    rig.run(0.1)
    rig.supervisor.offer(closed_loop_model)
    rig.run(0.3)
    assert rig.supervisor.phase is Phase.SAFE and "~/excite" in rig.supervisor.reason
    with pytest.raises(RenoError, match="does not explain"):
        rig.supervisor.enable()

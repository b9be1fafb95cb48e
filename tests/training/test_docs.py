import pytest
from manual import DOCS, run_snippets

from reno_ros.training.api import train
from reno_ros.training.settings import DEEP_STAGES, DEFAULT_STAGES, SHARP_STAGES


def test_the_guide_runs():
    names = run_snippets("surrogates.md")
    assert names["fields"].shape == (8, 1, 256) and len(names["answers"].status) == 8


def test_the_methods_lift_and_head_train(smooth_fields, small, tmp_path):
    names, inputs = run_snippets("operators.md"), smooth_fields([False], [32]) / 4
    parts = {name: names[name] for name in ("lift", "head")}
    file, _ = train(inputs, inputs**2, tmp_path / "model.onnx", steps=3, **parts, **small)
    assert len(file.certificate.layers) == 4


@pytest.mark.parametrize("stages", [*DEFAULT_STAGES.values(), SHARP_STAGES[2], DEEP_STAGES[2]])
def test_the_documented_stages_are_the_defaults(stages):
    assert ", ".join(map(str, stages)) in (DOCS / "operators.md").read_text("utf-8")

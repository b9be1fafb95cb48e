"""A model's errors on held-out samples and runs, beside those of two simple models."""

from dataclasses import replace

import numpy as np

from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.fields import Singles
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import LARGEST, Signature
from reno_ros.operators.surrogate import Surrogate
from reno_ros.training.dataset import Samples, filled

# The linear model's cost is cubic in its samples. It is scored on at most the second number.
MAX_LINEAR_SAMPLES, MAX_LINEAR_SCORED = 1000, 200
# As shares of the greatest eigenvalue. The best on the held-out samples counts, which flatters it.
RIDGES = (1e-10, 1e-7, 1e-5, 1e-3, 1e-2, 1e-1)
# A certificate takes 0 for an error that was not measured.
_LEAST_ERROR = 1e-12


def assessed(file: ModelFile, kept: Samples, held_out: Samples) -> OperatorCertificate:
    """Return the file's certificate with every held-out figure filled in."""
    signature, surrogate = file.signature, Surrogate(file, NO_LIMITS)
    answers = surrogate.evaluate(
        held_out.inputs, held_out.parameters, resolution=held_out.outputs.shape[2:]
    )
    errors = _errors(answers.fields, held_out.outputs, signature)
    mean, linear = simple_errors(kept, held_out, signature)
    certificate = replace(
        file.certificate,
        held_out_median=float(np.median(errors)),
        held_out_worst=float(errors.max()),
        held_out_samples=len(held_out),
        mean_error=max(mean, _LEAST_ERROR),
        linear_error=max(linear, _LEAST_ERROR),
        estimate_median=float(np.median(np.nan_to_num(answers.error))),
    )
    if not held_out.is_stepped:
        return certificate
    inputs, truth, parameters = (
        each.reshape(len(each) // held_out.steps, held_out.steps, *each.shape[1:])
        for each in held_out.arrays
    )
    size = len(signature.outputs)
    states, checked = (
        each.rollout(inputs[:, 0, :size], parameters=parameters, controls=inputs[:, :, size:])
        for each in (surrogate, Surrogate(file))
    )
    by_step = np.array(
        [_errors(*each, signature) for each in zip(states.states, truth, strict=True)]
    )
    return replace(
        certificate,
        rollout_median=tuple(np.median(by_step, axis=0)),
        rollout_worst=tuple(by_step.max(axis=0)),
        rollout_runs=len(states),
        rollout_refused=len(checked.refusals),
    )


def simple_errors(kept: Samples, held_out: Samples, signature: Signature) -> tuple[float, float]:
    """Return the median errors of the training data's mean field, and of ridge regression."""
    rng = np.random.default_rng(0)
    fitted, scored = (
        samples[rng.permutation(len(samples))[:most]]
        for samples, most in ((kept, MAX_LINEAR_SAMPLES), (held_out, MAX_LINEAR_SCORED))
    )

    def regressors(samples: Samples) -> np.ndarray:
        band, columns = signature.geometry.input, []
        for channel, values in zip(signature.inputs, samples.inputs.swapaxes(0, 1), strict=True):
            columns.append(band.analyse(values).reshape(len(values), -1) / channel.deviation)
        scalars = samples.parameters / [each.deviation for each in signature.parameters]
        return np.hstack([*columns, scalars])

    def error(answers: np.ndarray) -> float:
        return float(np.median(_errors(answers + mean, scored.outputs, signature)))

    outputs = filled(fitted.outputs)
    mean, known, asked = outputs.mean(axis=0, dtype=float), regressors(fitted), regressors(scored)
    centre, targets = known.mean(axis=0), (outputs - mean).astype(np.float32)
    known, asked = known - centre, asked - centre
    variances, directions = np.linalg.eigh(known @ known.T)
    overlaps, greatest = asked @ known.T @ directions, max(variances[-1], 1 / LARGEST)
    weights = (overlaps / (variances + ridge * greatest) @ directions.T for ridge in RIDGES)
    linear = min(error(np.tensordot(each.astype(np.float32), targets, 1)) for each in weights)
    return error(np.zeros_like(scored.outputs)), linear


def _errors(answers: Singles, truth: Singles, signature: Signature) -> np.ndarray:
    """An answer that is not finite counts as the worst."""
    return np.fmin(relative_errors(answers, truth, signature), LARGEST)

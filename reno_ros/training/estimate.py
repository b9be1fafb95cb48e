"""Adds to a graph an estimate of each answer's error, from the activations that it computes anyway.

A sample's features are the log RMS and the relative mean of each channel of a few layers, and
the log RMS of each input's fine detail, which those layers may not see. Among inputs like the
training data they predict the error, by ridge regression. Their Mahalanobis distance
tells the inputs that are not, on which a network's error has no bound.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx

from reno_ros.arrays import Floats
from reno_ros.operators.axes import analysis_matrix
from reno_ros.operators.fields import Singles
from reno_ros.operators.graph import ERROR, INPUT, OUTPUT, Extension, input_shapes, tensor_shapes
from reno_ros.operators.layers import find_layers
from reno_ros.operators.range_check import SENSOR_NOISE
from reno_ros.operators.resampler import Resampler
from reno_ros.operators.runner import Runner
from reno_ros.operators.sample_statistics import along_axis
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import LARGEST, Signature
from reno_ros.training.dataset import Samples

COVERAGE = 0.9
# More layers tell little more, and each costs a few microseconds.
LAYERS = 4
# The samples to fit on, and the values that they may hold. More would only take longer.
MAX_FITTED, MAX_FITTED_VALUES = 3000, 1 << 25
FOLDS = 5
# A channel's RMS counts from this share of its usual one, so that a faint input is not a novel one.
RMS_FLOOR = 0.3
# Added to the variances of the standardised features, and to the regression's, in samples.
SHRINKAGE, RIDGE = 0.01, 20.0
# The distance starts to count beyond this quantile of the training runs' greatest. At this many
# times that it refuses. Badly wrong answers lay beyond twice, and a field at rest within.
USUAL_SHARE, REFUSED_DISTANCE = 0.99, 1.6
# The limit is the greater of these multiples of the usual estimate, and of the greatest.
LIMIT_OF_MEDIAN, LIMIT_OF_GREATEST = 3.0, 1.5
# This share of the samples is repeated with a sensor's noise, where that moves the answer by less
# than this, or than its own error.
NOISY_SHARE, HARMLESS_CHANGE = 0.25, 0.02
_PART, _LEAST_ERROR = 16, 1e-7


class _Observed(NamedTuple):
    """Each sample's (samples, channels) RMS and mean of the activations, its error, and its run."""

    sizes: Floats
    means: Floats
    errors: Floats
    runs: Floats


class _Regression(NamedTuple):
    """Whitens features, and predicts the log error from the result."""

    centre: Floats
    whitening: Floats
    weights: Floats
    level: float

    @classmethod
    def fitted(cls, features: Floats, logs: Floats) -> "_Regression":
        centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
        standard = (features - centre) / spread
        variances, directions = np.linalg.eigh(standard.T @ standard / len(standard))
        whitening = directions / np.sqrt(variances + SHRINKAGE) / spread[:, None]
        white = (features - centre) @ whitening
        weights = white.T @ (logs - logs.mean()) / (np.square(white).sum(axis=0) + RIDGE)
        return cls(centre, whitening, weights, float(logs.mean()))

    def __call__(self, features: Floats) -> Floats:
        """Return the distances, and the predicted log errors."""
        white = (features - self.centre) @ self.whitening
        return np.array([np.linalg.norm(white, axis=1), white @ self.weights + self.level])


def with_estimate(
    graph: onnx.ModelProto, signature: Signature, kept: Samples, held_out: Samples
) -> tuple[onnx.ModelProto, float]:
    """Return the graph with its second output, and the estimate above which to refuse.

    A graph with no activation has nothing to tell from. It is returned as it is, with a limit of 0.
    """
    layers = list(find_layers(graph, signature.geometry).outputs.values())
    if not layers:
        return graph, 0.0
    layers = [
        layers[i] for i in np.unique(np.linspace(len(layers) - 1, 0, LAYERS).round()).astype(int)
    ]
    shapes, extension = tensor_shapes(graph), Extension(graph)
    detail, add = _detail(extension, signature), extension.add
    shapes[detail] = (1, len(signature.inputs), *signature.geometry.input_modes)
    layers.append(detail)
    channels = sum(shapes[name][1] for name in layers)
    sizes, means = _pooled(extension, layers, [shapes[name] for name in layers])
    ends = {OUTPUT: signature.output_shape, sizes: (channels,), means: (channels,)}
    runner = Runner(extension.model(input_shapes(signature), ends), signature)
    most = min(MAX_FITTED, MAX_FITTED_VALUES // (kept.inputs[0].size + kept.outputs[0].size))
    seen = _observed(runner, kept, min(max(most // kept.steps, 2) * kept.steps, len(kept)), True)
    unseen = _observed(runner, held_out, len(held_out), False)

    floor = RMS_FLOOR * np.median(seen.sizes, axis=0) + 1 / LARGEST
    floor[-len(signature.inputs) :] += [SENSOR_NOISE * each.span for each in signature.inputs]
    features, logs = _features(seen, floor), np.log(seen.errors)
    regression = _Regression.fitted(features, logs)
    distances, predicted = _cross_validated(features, logs, seen.runs)
    greatest = [distances[seen.runs == run].max() for run in np.unique(seen.runs)]
    usual = max(float(np.quantile(greatest, USUAL_SHARE)), 1.0)
    span = np.quantile(predicted, [1 - USUAL_SHARE, USUAL_SHARE])
    shortfalls = np.log(unseen.errors) - regression(_features(unseen, floor))[1].clip(*span)
    margin = _calibrated(shortfalls, logs - predicted.clip(*span))
    median, most = np.exp(np.array([np.median(predicted), span[1]]) + margin)
    limit = max(LIMIT_OF_MEDIAN * median, LIMIT_OF_GREATEST * most)

    raised = add("Add", sizes, floor)
    found = add("Concat", add("Log", raised), add("Div", means, raised), axis=1)
    white = add("MatMul", add("Sub", found, regression.centre), regression.whitening)
    log = add("Add", add("MatMul", white, regression.weights[:, None]), regression.level + margin)
    ordinary = add("Exp", add("Clip", log, *(span + margin)))
    beyond = add("Relu", add("Sub", add("ReduceL2", white, axes=[1]), usual))
    novel = add("Mul", beyond, (limit - median) / ((REFUSED_DISTANCE - 1) * usual))
    total = add("Reshape", add("Add", ordinary, novel), [0])
    model = extension.model(input_shapes(signature), {OUTPUT: signature.output_shape, ERROR: ()})
    next(node for node in model.graph.node if node.output[0] == total).output[0] = ERROR
    return model, float(limit)


def _detail(graph: Extension, signature: Signature) -> str:
    """Add nodes for the inputs' coefficients in the top octave of their band."""
    band, values = signature.geometry.input, INPUT
    sizes = zip(band.dimensions, band, signature.geometry.grid, strict=True)
    for dimension, (axis, modes), points in reversed(list(sizes)):
        values = along_axis(graph, values, dimension, analysis_matrix(axis, points, modes))
    top = np.ones(band.modes)
    top[tuple(map(slice, band.narrowed([(modes + 1) // 2 for modes in band.modes]).modes))] = 0
    return graph.add("Mul", values, top)


def _pooled(
    graph: Extension, layers: Sequence[str], shapes: Sequence[tuple[int, ...]]
) -> tuple[str, str]:
    """Add nodes for the RMS and the mean of every channel, from the layers' coefficients."""
    add, modes = graph.add, list(range(2, len(shapes[0])))
    sizes = [add("ReduceL2", name, axes=modes, keepdims=0) for name in layers]
    means = [add("Slice", name, [0] * len(modes), [1] * len(modes), modes) for name in layers]
    flat = add("Reshape", add("Concat", *means, axis=1), [0, sum(shape[1] for shape in shapes)])
    return add("Concat", *sizes, axis=1), flat


def _observed(runner: Runner, samples: Samples, count: int, noisy: bool) -> _Observed:
    """Run the first samples, and if `noisy`, some of them again with a sensor's noise."""
    signature, rng = runner.signature, np.random.default_rng(0)
    grids = samples.inputs.shape[2:], samples.outputs.shape[2:]
    resampler = Resampler(signature, signature.geometry.axes, *grids)
    spans = np.reshape([each.span for each in signature.inputs], (-1, *[1] * len(grids[0])))
    parts = []

    def observe(inputs: Singles, rows: np.ndarray) -> tuple[Singles, Floats]:
        own, *pooled = runner.run_all(resampler.to_own_grid(inputs)[0], samples.parameters[rows])
        answers = resampler.from_own_grid(own)[0]
        errors = relative_errors(answers, samples.outputs[rows], signature).clip(_LEAST_ERROR)
        parts.append([*pooled, errors, rows // samples.steps])
        return answers, errors

    for rows in np.array_split(np.arange(count), max(count // _PART, 1)):
        answers, errors = observe(samples.inputs[rows], rows)
        again = np.flatnonzero(rng.random(len(rows)) < NOISY_SHARE * noisy)
        if len(again):
            clean = samples.inputs[rows[again]]
            levels = rng.uniform(0, SENSOR_NOISE, (len(again), *[1] * (clean.ndim - 1)))
            noise = levels * spans * rng.standard_normal(clean.shape)
            moved, _ = observe((clean + noise).astype(np.float32), rows[again])
            change = relative_errors(moved, answers[again], signature)
            parts[-1][2] = errors[again]  # What the noise itself does to the truth is not known.
            parts[-1] = [each[change < errors[again].clip(HARMLESS_CHANGE)] for each in parts[-1]]
    columns = [np.concatenate(each, dtype=float) for each in zip(*parts, strict=True)]
    finite = np.isfinite(np.column_stack(columns)).all(axis=1)
    return _Observed(*(each[finite] for each in columns))


def _features(observed: _Observed, floor: Floats) -> Floats:
    raised = observed.sizes + floor
    return np.hstack([np.log(raised), observed.means / raised])


def _cross_validated(features: Floats, logs: Floats, runs: Floats) -> Floats:
    """Return each sample's distance and predicted log error, by a fit that has not seen its run."""
    found = np.empty((2, len(logs)))
    for fold in np.unique(runs % FOLDS):
        left_out = runs % FOLDS == fold
        regression = _Regression.fitted(features[~left_out], logs[~left_out])
        found[:, left_out] = regression(features[left_out])
    return found


def _calibrated(held_out: Floats, trained: Floats) -> float:
    """Return what to add to a predicted log error for `COVERAGE`, from the shortfalls of both sets.

    A quantile of the few held-out samples is noisy. So it is smoothed, and averaged with that of
    the many training samples, moved to the same mean.
    """
    own = np.quantile(held_out, COVERAGE + np.linspace(-0.04, 0.04, 9), method="weibull").mean()
    return float(own + np.quantile(trained - trained.mean() + held_out.mean(), COVERAGE)) / 2

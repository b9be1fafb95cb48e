"""The HTML report of an operator: predictions, errors, spectra and error against resolution."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reno_ros.arrays import Floats
from reno_ros.files import PathLike
from reno_ros.operators.fields import Singles
from reno_ros.operators.frames import Frame, Shape
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import Channel, Signature
from reno_ros.operators.surrogate import Surrogate
from reno_ros.operators.verification import as_rows, is_exact
from reno_ros.reports.page import new_figure, plot_style, write_page

# These bound the time and the page's size, whatever the data's.
MAX_VALUES = 1 << 20
MAX_CHANNELS_DRAWN = 4
# Each resolution, as a multiple of the one that the outputs were given on.
SCALES = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2)


@dataclass(frozen=True)
class _Cases:
    inputs: Singles
    parameters: Singles | None
    truth: Singles
    answers: Singles


def write_report(
    path: PathLike,
    file: ModelFile,
    inputs: Singles,
    outputs: Singles,
    parameters: Singles | None = None,
) -> None:
    """Write the report of a model on samples that it was not trained on, or the first of them."""
    signature, surrogate = file.signature, Surrogate(file, NO_LIMITS)
    rows = slice(max(MAX_VALUES // max(inputs[0].size, outputs[0].size), 1))
    scalars = None if parameters is None else parameters[rows]
    answers = surrogate(inputs[rows], scalars, resolution=outputs.shape[2:])
    errors = relative_errors(answers, outputs[rows], signature)
    # Where the truth is unknown, the plots show no error.
    truth = np.where(np.isnan(outputs[rows]), answers, outputs[rows])
    cases = _Cases(inputs[rows], scalars, truth, answers)
    order = np.argsort(errors)
    shown = {"Median": order[len(order) // 2], "Worst": order[-1]}
    with plot_style():
        write_page(
            path,
            "operator.html",
            outputs=", ".join(channel.name for channel in signature.outputs),
            exact=is_exact(file.certificate, signature),
            rows=as_rows(file.certificate, signature),
            samples=len(errors),
            refused=len(Surrogate(file).evaluate(cases.inputs, scalars).refusals),
            predictions=[
                (name, errors[i], _prediction(cases, i, signature)) for name, i in shown.items()
            ],
            errors=_errors_and_spectra(errors, cases, signature),
            resolutions=_against_resolution(surrogate, cases),
        )


def _prediction(cases: _Cases, index: int, signature: Signature) -> Figure:
    channels = signature.outputs[:MAX_CHANNELS_DRAWN]
    figure = new_figure(2.2 * len(channels))
    for row, plots in enumerate(figure.subplots(len(channels), 4, squeeze=False)):
        given = min(row, len(signature.inputs) - 1)
        truth, answer = cases.truth[index, row], cases.answers[index, row]
        panels = {
            f"input: {_label(signature.inputs[given])}": cases.inputs[index, given],
            f"true: {_label(channels[row])}": truth,
            "predicted": answer,
            "error": answer - truth,
        }
        for plot, (title, values) in zip(plots, panels.items(), strict=True):
            _draw(plot, values, truth if values is answer else values, signature)
            plot.set_title(title)
    return figure


def _draw(plot: Axes, values: Singles, scale: Singles, signature: Signature) -> None:
    """Draw a curve, an image, or a volume's middle slice, with colours that span `scale`."""
    axes, extent = signature.geometry.axes, signature.geometry.extent
    if values.ndim == 1:
        plot.plot(axes[0].points(len(values)) * extent[0], values)
        return
    plane = values if values.ndim == 2 else values[..., values.shape[2] // 2]
    image = plot.imshow(plane.T, origin="lower", extent=(0, extent[0], 0, extent[1]), aspect="auto")
    image.set_clim(scale.min(), scale.max())
    plot.figure.colorbar(image, ax=plot)


def _errors_and_spectra(errors: Floats, cases: _Cases, signature: Signature) -> Figure:
    figure = new_figure(3)
    spread, spectra = figure.subplots(1, 2)
    spread.plot(
        100 * np.sort(errors), np.arange(1, len(errors) + 1) / len(errors), drawstyle="steps-post"
    )
    spread.set(xlabel="relative L2 error (%)", ylabel="share of samples within it")
    frame = Frame.of_grid(signature.geometry.axes, cases.truth.shape[2:])
    shells = np.rint(frame.frequencies(signature.geometry.extent)).astype(int).ravel()
    shells = np.minimum(shells, 2 * max(frame.modes))
    weights = np.array([channel.deviation**-2 for channel in signature.outputs])
    curves = {"true": cases.truth, "predicted": cases.answers, "error": cases.answers - cases.truth}
    for name, fields in curves.items():
        energy = weights @ np.square(frame.analyse(fields)).mean(axis=0).reshape(len(weights), -1)
        spectra.semilogy(np.sqrt(np.bincount(shells, energy)).clip(1e-8), label=name)
    spectra.set(xlabel="cycles over the domain", ylabel="RMS, in standard deviations")
    _finish_log_plot(spectra)
    return figure


def _against_resolution(surrogate: Surrogate, cases: _Cases) -> Figure:
    signature, grid = surrogate.signature, cases.truth.shape[2:]

    def resampled(fields: Singles, shape: Shape) -> Singles:
        whole = Frame.of_grid(signature.geometry.axes, fields.shape[2:])
        return whole.project(fields, shape).astype(np.float32)

    grids = {tuple(max(round(scale * points), 3) for points in grid) for scale in SCALES}
    curves: dict[str, list[float]] = {
        "against the truth": [],
        "against the given grid's answer": [],
    }
    shapes = sorted(shape for shape in grids if np.prod(shape) <= 4 * MAX_VALUES)
    for shape in shapes:
        answers = surrogate(resampled(cases.inputs, shape), cases.parameters)
        for curve, expected in zip(curves.values(), (cases.truth, cases.answers), strict=True):
            errors = relative_errors(answers, resampled(expected, shape), signature)
            curve.append(max(float(np.median(errors)), 1e-8))
    figure = new_figure(3)
    plot, points = figure.subplots(), [shape[0] for shape in shapes]
    for name, curve in curves.items():
        plot.loglog(points, curve, "o-", label=name)
    plot.set_xticks(points, map(str, points))
    plot.set_xticks([], minor=True)
    plot.set(xlabel="points on the first axis", ylabel="median relative L2 difference")
    _finish_log_plot(plot)
    return figure


def _finish_log_plot(plot: Axes) -> None:
    # The usual labels of a log axis are formulas, which the page's style leaves as text.
    plot.yaxis.set_major_formatter("{x:g}")
    plot.yaxis.set_minor_formatter("")
    plot.legend()


def _label(channel: Channel) -> str:
    return f"{channel.name} ({channel.unit})" if channel.unit else channel.name

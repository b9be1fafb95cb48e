"""The report of an identification: what was found, and how far to trust it."""

import numpy as np
from matplotlib.figure import Figure

from reno_ros.arrays import Floats
from reno_ros.files import PathLike
from reno_ros.reports.automaton import automaton_figure
from reno_ros.reports.page import COLOURS, new_figure, plot_style, write_page
from reno_ros.reports.signals import INK, shade, shaded_signals, stacked_axes
from reno_ros.switched.automaton import Automaton
from reno_ros.switched.model.misfits import misfits
from reno_ros.switched.offline import Identification

MOST_CHANNELS = 12
MOST_ROLLOUT_CHANNELS = 4
# The signal plot shows about this many switches, in at most this many steps.
SWITCHES_SHOWN = 40
MOST_STEPS = 6000
ROLLOUTS_SHOWN = 5
RESIDUAL_BINS = 600


def write_report(path: PathLike, found: Identification) -> None:
    """Write one self-contained HTML page."""
    model, labels, pairs = found.model, found.draft.labels, found.draft.pairs
    automaton = Automaton.learn(np.split(labels, np.flatnonzero(pairs.starts)[1:]))
    with plot_style():
        write_page(
            path,
            "identification.html",
            model=model,
            found=found,
            signals=_signals(found),
            rollouts=_rollouts(found) if len(found.draft.examiner.test.origins) else None,
            residuals=_residuals(found),
            automaton=automaton_figure(automaton, model.contacts, model.dt),
        )


def _times(found: Identification) -> Floats:
    """Seconds of kept data, with gaps and the breaks between logs closed up."""
    return np.cumsum(found.draft.pairs.lengths) * found.model.dt


def _signals(found: Identification) -> Figure:
    model, points = found.model, found.draft.pairs.points
    contacts = model.contacts[found.draft.labels]
    switches = np.flatnonzero(np.diff(contacts))
    first = max(switches[0] - MOST_STEPS // 4, 0) if len(switches) else 0
    last = switches[SWITCHES_SHOWN] if len(switches) > SWITCHES_SHOWN else len(points)
    rows = slice(first, min(last, first + MOST_STEPS))
    # With many channels, those that tell the contact states apart best are shown.
    standard = model.scale(points[rows])[:, : found.draft.pairs.channels]
    means = [standard[contacts[rows] == contact].mean(axis=0) for contact in set(contacts[rows])]
    shown = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:MOST_CHANNELS])
    names = [(model.predicted_names + model.input_names)[i] for i in shown]
    return shaded_signals(_times(found)[rows], points[rows, shown], names, contacts[rows])


def _rollouts(found: Identification) -> Figure:
    """Show evenly spread held-out rollouts, among those that cross a switch where there are any."""
    model, holdout = found.model, found.draft.examiner.test
    spans = holdout.origins[:, None] + np.arange(holdout.horizon + 1)
    contacts = model.contacts[found.draft.labels][spans]
    crossing = np.flatnonzero(contacts[:, 0] != contacts[:, holdout.horizon // 3])
    among = crossing if len(crossing) >= ROLLOUTS_SHOWN else np.arange(len(spans))
    chosen = among[np.linspace(0, len(among) - 1, ROLLOUTS_SHOWN).astype(int)]
    truth = holdout.pairs.points[spans, : holdout.pairs.states]
    one = found.draft.examiner.linear
    linear, switched = (
        np.hstack([truth[:, :1], holdout.paths(dynamics, guard, holdout.horizon)])
        for dynamics, guard in ((one, one[:, :1]), (model.dynamics, model.guard))
    )
    hardness = (
        np.abs(linear - truth).mean(axis=(0, 1)) * model.scale.inverse_spread[: truth.shape[2]]
    )
    channels = np.sort(np.argsort(-hardness)[:MOST_ROLLOUT_CHANNELS])
    figure = new_figure(0.8 + 1.4 * len(channels))
    grid = figure.subplots(len(channels), ROLLOUTS_SHOWN, sharex=True, squeeze=False)
    steps = np.arange(holdout.horizon + 1.0)
    band = model.band_at(steps)
    for row, channel in zip(grid, channels, strict=True):
        row[0].set_title(model.predicted_names[channel], loc="left", fontsize=8)
        for axes, origin in zip(row, chosen, strict=True):
            axes.plot(steps, truth[origin, :, channel], color=INK, linewidth=2, label="measured")
            axes.plot(steps, switched[origin, :, channel], color=COLOURS[4], label="switched")
            edges = switched[origin, :, channel] + np.outer([-1, 1], band[:, channel])
            axes.fill_between(steps, *edges, color=COLOURS[4], alpha=0.2, label="90% band")
            axes.plot(
                steps, linear[origin, :, channel], "--", color=COLOURS[5], label="one linear model"
            )
            shade(axes, steps, contacts[origin])
    figure.supxlabel("steps ahead", fontsize=9)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure


def _residuals(found: Identification) -> Figure:
    model, pairs = found.model, found.draft.pairs
    shares = misfits(model.dynamics, pairs.points, pairs.changes, model.certificate.tolerance)
    firsts = np.unique(np.linspace(0, len(pairs) - 1, RESIDUAL_BINS).astype(int))
    figure, (axes,) = stacked_axes(["largest error ÷ tolerance, in the mode that fits best"], 2.0)
    largest = np.maximum(np.maximum.reduceat(shares, firsts), 1e-6)
    axes.semilogy(_times(found)[firsts], largest, color=INK, linewidth=0.7)
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
    axes.axhline(1, color=COLOURS[5], label="tolerance")
    figure.legend(loc="outside upper right")
    return figure

"""What the demo measured, as scores and as a page."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.figure import Figure

from reno_ros.arrays import Floats, Ints
from reno_ros.files import PathLike
from reno_ros.reports.page import new_figure, plot_style, write_page
from reno_ros.reports.signals import INK, shaded_signals
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.scoring import balanced_accuracy

_SECONDS_SHOWN = 5.0


@dataclass
class Query:
    """One flow: the solver's answer, and the surrogate's from each input grid, on one fine grid."""

    initial: Floats
    solved: Floats
    answers: dict[int, Floats] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)

    @property
    def disagreement(self) -> float:
        """The largest difference between the grids' answers, relative to their peak."""
        return float(np.ptp(list(self.answers.values()), axis=0).max() / np.abs(self.solved).max())

    @property
    def error(self) -> float:
        """The worst answer's relative L2 error."""
        errors = [np.linalg.norm(answer - self.solved) for answer in self.answers.values()]
        return float(max(errors) / np.linalg.norm(self.solved))


@dataclass(frozen=True)
class DemoRun:
    """The answered samples in order, with the simulator's own `truths`."""

    times: Floats
    positions: Floats
    joints: list[str]
    truths: Ints
    contacts: Ints
    valid: np.ndarray
    latencies: Floats
    model: SwitchedModel
    queries: list[Query]

    def scores(self) -> dict[str, float]:
        """Contact is scored over the second half, once the model has had time to form."""
        late = slice(len(self.times) // 2, None)
        return {
            "samples": len(self.times),
            "balanced_accuracy": balanced_accuracy(self.truths[late], self.contacts[late]),
            "valid_share": float(self.valid[late].mean()),
            "median_latency_ms": 1e3 * float(np.median(self.latencies[late])),
            "resolution_disagreement": max(query.disagreement for query in self.queries),
            "surrogate_error": float(np.median([query.error for query in self.queries])),
            "median_round_trip_ms": 1e3 * float(np.median([q.seconds for q in self.queries])),
        }

    def score_lines(self) -> list[tuple[str, str]]:
        """Return the scores as (label, value)."""
        scores = self.scores()
        return [(label, form.format(scores[key])) for key, (label, form) in _WORDING.items()]


_WORDING = {
    "samples": ("Samples answered", "{}"),
    "balanced_accuracy": ("Contact, balanced accuracy in the second half", "{:.3f}"),
    "valid_share": ("Valid answers in the second half", "{:.1%}"),
    "median_latency_ms": ("From sample to answer, median", "{:.1f} ms"),
    "resolution_disagreement": ("Surrogate, largest difference between grids", "{:.1e}"),
    "surrogate_error": ("Surrogate, median error against the solver", "{:.2%}"),
    "median_round_trip_ms": ("Surrogate, median round trip", "{:.1f} ms"),
}


def write_report(path: PathLike, run: DemoRun) -> None:
    """Write one self-contained HTML page."""
    shown = run.times > run.times[-1] - _SECONDS_SHOWN
    values = np.column_stack([run.positions, run.truths])[shown]
    names = [*(f"{joint} angle, rad" for joint in run.joints), "the simulator's own contact"]
    with plot_style():
        write_page(
            path,
            "demo.html",
            scores=run.score_lines(),
            model=run.model,
            signals=shaded_signals(run.times[shown], values, names, run.contacts[shown]),
            fields=_fields(run.queries[-1]),
        )


def _fields(query: Query) -> Figure:
    figure = new_figure(3.2)
    axes = figure.add_subplot(xlabel="x", ylabel="u")
    grid = np.arange(len(query.solved)) / len(query.solved)
    axes.plot(grid, query.initial, ":", color=INK, label="initial flow")
    axes.plot(grid, query.solved, color=INK, linewidth=3, alpha=0.3, label="Burgers solver")
    for offset, (points, answer) in enumerate(query.answers.items()):
        every = slice(3 * offset, None, 3 * len(query.answers))
        axes.plot(grid[every], answer[every], ".", label=f"surrogate, from {points} points")
    figure.legend(loc="outside right upper")
    return figure

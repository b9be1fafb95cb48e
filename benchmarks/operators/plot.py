"""Draws error against resolution from the results of accuracy.py and critical.py.

python benchmarks/operators/plot.py FOLDER PICTURE.png
"""

import json
import sys
from pathlib import Path

from reno_ros.reports.page import new_figure, plot_style

TITLES = {
    "critical": "Random pairs, fitted on 61 points",
    "burgers": "Burgers",
    "poisson": "Poisson",
}


def main(folder: Path, picture: Path) -> None:
    """Draw one panel a problem."""
    with plot_style():
        figure = new_figure(3)
        for plot, (name, title) in zip(
            figure.subplots(1, len(TITLES)), TITLES.items(), strict=True
        ):
            for kind in ("cno", "fno"):
                curve = json.loads((folder / f"{name}.{kind}.json").read_text())["by_resolution"]
                plot.loglog(list(map(int, curve)), list(curve.values()), "o-", label=kind.upper())
            ticks = list(curve)[:: 2 if len(curve) > 6 else 1]
            plot.set_xticks(list(map(int, ticks)), ticks)
            plot.set_xticks([], minor=True)
            plot.set_ylim(2e-3, 100)
            plot.yaxis.set_major_formatter("{x:g}")
            plot.set(title=title, xlabel="points an axis", ylabel="error (%)")
        figure.axes[0].legend()
        figure.savefig(picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

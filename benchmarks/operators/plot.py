"""Draws error against resolution from the results of accuracy.py.

python benchmarks/operators/plot.py FOLDER PICTURE.svg
"""

import json
import sys
from pathlib import Path

from reno_ros.reports.page import new_figure, plot_style

TITLES = {"burgers": "Burgers", "contact": "Half-space contact", "poisson": "Poisson"}


def main(folder: Path, picture: Path) -> None:
    """Draw one panel a problem."""
    with plot_style():
        figure = new_figure(3)
        for plot, (name, title) in zip(
            figure.subplots(1, len(TITLES)), TITLES.items(), strict=True
        ):
            results = json.loads((folder / f"{name}.json").read_text())
            for kind in ("cno", "fno"):
                curve = results[kind]["by_resolution"]
                plot.semilogx(list(map(int, curve)), list(curve.values()), "o-", label=kind.upper())
            plot.set_xticks(list(map(int, curve)), list(curve))
            plot.set_xticks([], minor=True)
            plot.set(
                title=title, xlabel="points an axis", ylabel="median error (%)", ylim=(0, None)
            )
        figure.axes[0].legend()
        figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Fit straight lines to unlabelled points, and prove that fewer lines cannot fit them."""

import numpy as np

from reno_ros.solver.checker import verify
from reno_ros.solver.fewest import fewest_modes

LINES = np.array([[2.0, 1.0], [-1.0, 0.5], [0.3, -2.0]])  # slope, intercept
NOISE = 0.05


def main() -> None:
    random = np.random.default_rng(0)
    # The column of ones gives each line its intercept.
    x = np.column_stack([random.uniform(-3, 3, 600), np.ones(600)])
    y = (x * random.choice(LINES, len(x))).sum(axis=1) + random.uniform(-NOISE, NOISE, len(x))

    found = fewest_modes(x, y, eps=(0, 0), tau=NOISE, tau_gap=1.25)
    if found.modes is None:
        raise SystemExit("no fit was found")
    fit = found.results[found.modes]
    for mode, (slope, intercept) in enumerate(fit.matrices[:, 0]):
        print(f"y = {slope:+.2f} x {intercept:+.2f}  ({np.sum(fit.labels == mode)} points)")
    print(verify(fit.certificate, x, y))
    if found.refuted:
        print(verify(found.results[found.refuted].certificate, x, y))


if __name__ == "__main__":
    main()

"""The shipped surrogate's errors against the finer mesh, and its aliasing on the same presses."""

import numpy as np

from reno_ros import Surrogate
from reno_ros.operators.graph import INPUT, open_session
from reno_ros.operators.layers import find_layers, refined
from reno_ros.operators.probes import discrepancy
from reno_ros.physics.pad.problem import relative_errors


def report(surrogate: Surrogate, families: dict[str, dict[str, np.ndarray]]) -> None:
    """Print a row for each family, as median / worst."""
    graph, geometry = surrogate.file.graph, surrogate.signature.geometry
    finer = open_session(refined(graph, geometry, find_layers(graph, geometry).outputs))
    print("| Family | Presses | Normal % | Tangential % | Pressure % | Force % | Refinement |")
    print("|---" * 7 + "|")
    for family, arrays in families.items():
        fields = surrogate(arrays["inputs"])
        errors = relative_errors(fields, arrays["outputs"]).values()
        aliasing = [
            discrepancy(answer[None], finer.run(None, {INPUT: press[None]})[0], surrogate.signature)
            for press, answer in zip(arrays["inputs"], fields, strict=True)
        ]
        failed = f" ({len(arrays['failed'])} more failed)" * bool(len(arrays["failed"]))
        cells = [f"{100 * np.median(each):.2f} / {100 * each.max():.2f}" for each in errors]
        cells.append(f"{np.median(aliasing):.0e} / {max(aliasing):.0e}")
        print(f"| {family} | {len(fields)}{failed} | {' | '.join(cells)} |", flush=True)

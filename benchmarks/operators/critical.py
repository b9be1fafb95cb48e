"""The paper's test: fit random pairs of functions on the least grid that holds them, then refine.

python benchmarks/operators/critical.py FOLDER
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from neuralop.models import FNO
from threadpoolctl import threadpool_limits

from reno_ros import Surrogate
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.training.api import train
from reno_ros.training.dataset import Samples
from reno_ros.training.loop import Trainer
from reno_ros.training.settings import Schedule, TrainSettings

POINTS, PAIRS, SECONDS = 61, 20, 20
RESOLUTIONS = 61, 64, 72, 90, 122, 244, 488


def main(folder: Path) -> None:
    """Write each network's error on the pairs that it was fitted to, within their band."""
    torch.set_num_threads(1)
    threadpool_limits(1)
    pairs = np.random.default_rng(1).standard_normal((2, PAIRS, 1, POINTS))
    budget = {"seconds": SECONDS, "clock": time.process_time}
    file, _ = train(*pairs, folder / "critical.onnx", periodic=True, modes=(POINTS,), **budget)
    kept, _ = Samples.checked(*pairs).split(TrainSettings.held_out, TrainSettings.seed)
    torch.manual_seed(0)
    fno = FNO((POINTS,), 1, 1, hidden_channels=16, positional_embedding=None)
    schedule = Schedule(seconds=SECONDS, rate=1e-2)
    for _ in Trainer(fno, kept, file.signature, schedule, time.process_time).run():
        pass
    band = file.signature.geometry.input
    given, wanted = band.analyse(kept.inputs), band.analyse(kept.outputs)
    models = {
        "cno": Surrogate(file, NO_LIMITS),
        "fno": lambda inputs: fno(torch.tensor(inputs).float()).detach().numpy(),
    }
    for kind, model in models.items():
        found = (band.analyse(model(band.synthesise(given, [n]))) for n in RESOLUTIONS)
        errors = [100 * np.linalg.norm(each - wanted) / np.linalg.norm(wanted) for each in found]
        results = {"by_resolution": dict(zip(RESOLUTIONS, map(float, errors), strict=True))}
        (folder / f"critical.{kind}.json").write_text(json.dumps(results))
        print(kind, results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Imports the authors' CNO and a U-Net, serves them, and compares each with its own file."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from scipy import fft, ndimage

from benchmarks.operators import peers
from reno_ros.cli.main import main
from reno_ros.demo.finger_rig import shipped_config
from reno_ros.nodes.launcher import PATIENCE, NodeLauncher
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.operators.model_file import ModelFile

POINTS, TRAINED, HELD_OUT, STEPS = 64, 256, 64, 150


def _membranes() -> tuple[np.ndarray, np.ndarray]:
    """Return loads on a periodic membrane, and its sags, each of unit size."""
    noise = np.random.default_rng(0).standard_normal((TRAINED + HELD_OUT, 1, POINTS, POINTS))
    loads = ndimage.gaussian_filter(noise, (0, 0, 3, 3), mode="wrap")
    squares = (2 * np.pi * fft.fftfreq(POINTS, 1 / POINTS)) ** 2
    sags = fft.ifft2(fft.fft2(loads) / (1 + 0.002 * (squares[:, None] + squares))).real
    return (loads / loads.std()).astype(np.float32), (sags / sags.std()).astype(np.float32)


def _export(network: torch.nn.Module, inputs: np.ndarray, outputs: np.ndarray, path: Path) -> None:
    """Train briefly, since only the agreement is at stake, and export as torch does by default."""
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for rows in np.random.default_rng(0).integers(TRAINED, size=(STEPS, 4)):
        optimiser.zero_grad()
        (
            network(torch.tensor(inputs[rows])) - torch.tensor(outputs[rows])
        ).square().mean().backward()
        optimiser.step()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = (torch.tensor(inputs[:1]),)
        torch.onnx.export(network.eval(), example, path, external_data=False, verbose=False)


def _worst(found: np.ndarray, expected: np.ndarray) -> float:
    return max(
        np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(found, expected, strict=True)
    )


def report(reference: Path) -> None:
    """`reference` holds the authors' repository. torch's exporter needs `onnxscript`."""
    torch.manual_seed(0)
    networks = {
        "cno": (peers.reference_cno(reference, 2, POINTS), []),
        "unet": (peers.UNet(2, periodic=True, inputs=1), ["--periodic"]),
    }
    inputs, outputs = _membranes()
    held, rows = inputs[TRAINED:], []
    with tempfile.TemporaryDirectory() as name, NodeLauncher(Path(name), shipped_config()) as nodes:
        folder = Path(name)
        np.savez(folder / "data.npz", inputs=held, outputs=outputs[TRAINED:])
        for kind, (network, words) in networks.items():
            _export(network, inputs, outputs, folder / f"own_{kind}.onnx")
            files = folder / f"own_{kind}.onnx", "--data", folder / "data.npz", "--out"
            assert not main(["import", *map(str, files), f"{folder / kind}.onnx", *words])
        nodes.start("surrogate", models=[f"{folder / kind}.onnx" for kind in networks])
        for kind in networks:
            session = onnxruntime.InferenceSession(folder / f"own_{kind}.onnx")
            feeds = ({session.get_inputs()[0].name: each[None]} for each in held)
            own = np.concatenate([session.run(None, feed)[0] for feed in feeds])
            file, client = (
                ModelFile.read(f"{folder / kind}.onnx"),
                SurrogateClient(nodes.node, kind),
            )
            finer = file.signature.geometry.input.project(held, (100, 150))
            served = (client(each, resolution=POINTS, timeout=PATIENCE) for each in (held, finer))
            differences = " | ".join(f"{_worst(each, own):.1e}" for each in served)
            error, shift = file.certificate.held_out_median, file.certificate.shift
            rows.append(f"| {kind} | {differences} | {error:.1%} | {shift:.1%} |")
            client.close()
    print(
        "| Network | On its grid | Asked on 100 × 150 | Held-out error | Aliasing |",
        *rows,
        sep="\n",
    )

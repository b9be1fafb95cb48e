"""Images and occupancy grids, served from the shipped configs with no code."""

import signal
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest
from frames import grid, image, values
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid
from plates import GRID, foreign_network, torch, write_plate
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from reno_interfaces.msg import FrameStatus
from reno_ros import RenoError, Surrogate
from reno_ros.nodes.frame_codec import FrameCodec, FrameSettings
from reno_ros.nodes.rasters import pixels_of
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.operators.answers import Status
from reno_ros.physics.pad.shapes import sphere

CONFIGS = Path(__file__).parents[2] / "config"


def serve(graph, config):
    """Use the launch file where ROS has `launch_ros`, and otherwise start the node as it does."""
    if find_spec("launch_ros"):
        graph.launch("surrogate.launch.py", f"config:={CONFIGS / config}", "namespace:=robot")
    else:
        graph.start("surrogate", "/robot", remap=["--params-file", str(CONFIGS / config)])


class Served:
    def __init__(self, graph, kind, node, output):
        self.graph, self.outputs = graph, graph.collect(kind, f"{node}/output/{output}", LATCHED)
        self.statuses = graph.collect(FrameStatus, f"{node}/frame_status", LATCHED)

    def answer(self, second, *sent):
        self.outputs.clear()
        self.statuses.clear()
        for publisher, message in sent:
            publisher.publish(message)

        def has_come():
            lists = self.outputs, self.statuses
            return all(each and each[-1].header.stamp.sec == second for each in lists)

        self.graph.until(has_come, f"the answer to frame {second}")
        return self.outputs[-1], self.statuses[-1]


def test_a_depth_image_gives_the_pads_pressure(graph):
    serve(graph, "depth_image.yaml")
    served = Served(graph, Image, "/robot/surrogate", "pressure")
    camera = graph.publisher(Image, "/robot/depth/image_raw", qos_profile_sensor_data)
    press = sphere(2.5, 0.3, (0.6, -0.2))
    depth = np.rint(100 - 20 * press.T).astype(np.uint16)
    expected = 1e5 * Surrogate.load("pad")((100.0 - depth.T[None, None]) / 20)[0, 3].T
    depth[[3, 30, 63], [0, 33, 20]] = 0
    output, status = served.answer(1, (camera, frame := image(depth, "16UC1", padding=2)))
    assert (output.header, output.encoding) == (frame.header, "32FC1")
    assert np.linalg.norm(values(output) - expected) < 0.01 * np.linalg.norm(expected)
    assert (status.valid, status.filled, status.scales[3]) == (True, 3, 1e-5)

    output, status = served.answer(2, (camera, image(depth * (depth > 110), "16UC1", 2)))
    assert np.isnan(values(output)).all() and not status.valid
    assert status.status == Status.NOT_FINITE and "max_missing" in status.reason
    _, counts = graph.diagnostics("/robot/surrogate")
    assert (counts["frames"], counts["refused_frames"], counts["filled_pixels"]) == ("2", "1", "3")
    assert counts["input penetration"] == "-0.05 × count + 5 thickness"


def test_a_latched_map_gives_a_map_by_an_imported_network(graph, reno, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(foreign_network(), "blur.onnx")
    maps = (np.random.default_rng(0).random((8, 1, 16, 16)) < 0.3).astype(np.float32)
    np.savez("maps.npz", inputs=maps, outputs=maps)
    words = "--out", "map_model.onnx", "--extent", 4, "--output-names", "cost"
    assert reno("import", "blur.onnx", "--data", "maps.npz", *words).status == 0
    server = graph.node.create_publisher(OccupancyGrid, "/robot/map", LATCHED)
    cells = np.where(maps[0, 0], np.resize([100, -1], (16, 16)), 0)
    server.publish(frame := grid(cells, 0.25))
    serve(graph, "occupancy_grid.yaml")
    served = Served(graph, OccupancyGrid, "/robot/surrogate", "cost")
    output, status = served.answer(1)
    assert (output.header, output.info, status.filled) == (
        frame.header,
        frame.info,
        (cells < 0).sum(),
    )
    costs, expected = status.scales[0] * values(output), Surrogate.load("map_model.onnx")(maps[:1])
    assert abs(costs + status.offsets[0] - expected[0, 0]).max() <= 0.51 * status.scales[0]

    output, status = served.answer(2, (server, grid(cells, 0.5, 2)))
    assert (values(output) == -1).all() and "the model covers 4 × 4 m" in status.reason
    client = SurrogateClient(graph.node, server="/robot/surrogate")
    (info,) = client.describe(60)
    assert info.imported and not info.exact and "not alias-free" in info.summary
    with pytest.raises(RenoError, match="no gradients"):
        client.vjp(maps, maps)
    client.close()


def test_two_cameras_and_a_parameter_make_one_frame_and_the_newest_is_answered(graph, tmp_path):
    path = write_plate(tmp_path / "plate.onnx")
    topics = {"input_topics": ["rise", "heating"], "parameter_topics": ["gain/linear/x"]}
    node = graph.start("surrogate", models=[path], max_age=2.0, output_size=[7, 9], **topics)
    graph.diagnostics("/surrogate", "nothing publishes rise")
    served, gain = Served(graph, Image, "/surrogate", "rise"), Twist()
    rises, heatings = (graph.publisher(Image, f"/{name}") for name in topics["input_topics"])
    gains, gain.linear.x = graph.publisher(Twist, "/gain"), 1.5
    spots = torch(np.random.default_rng(0).uniform(0.2, 0.8, (40, 2))).astype(np.float32)

    def frame(n):
        cameras = zip((rises, heatings), spots[n : n + 2, 0], strict=True)
        return (gains, gain), *((to, image(spot, "32FC1", n)) for to, spot in cameras)

    def assert_answers(n, output, status):
        expected = Surrogate.load(path).evaluate(spots[None, n : n + 2, 0], 1.5, resolution=(9, 7))
        np.testing.assert_allclose(values(output), expected.fields[0, 0], atol=1e-6)
        assert status.error == pytest.approx(expected.error[0])

    assert_answers(1, *served.answer(1, *frame(1)))
    for publisher, message in frame(2)[:2]:
        publisher.publish(message)
    graph.spin(0.2)  # The first camera's frame must wait for the second's.
    assert_answers(2, *served.answer(2, frame(2)[2]))

    node.process.send_signal(signal.SIGSTOP)
    for n in range(3, 9):
        for publisher, message in frame(n):
            publisher.publish(message)
    node.process.send_signal(signal.SIGCONT)
    assert_answers(8, *served.answer(8))

    graph.spin(2.1)
    _, status = served.answer(9, *frame(9)[1:])
    assert status.status == Status.EXPIRED and "gain/linear/x has been silent" in status.reason
    _, counts = graph.diagnostics("/surrogate")
    assert int(counts["frames"]) + int(counts["skipped_frames"]) == 9 > int(counts["frames"])


@pytest.mark.parametrize(
    ("encoding", "kind", "channels"),
    [
        ("mono8", "u1", [0]),
        ("mono16", ">u2", [0]),
        ("bgra8", "u1", [2, 1, 0]),
        ("rgb8", "u1", [0, 1, 2]),
        ("64FC2", "f8", [0, 1]),
        ("16SC1", "i2", [0]),
    ],
)
def test_each_encoding_is_read(encoding, kind, channels):
    pixels = np.arange(6 * (len(channels) + ("a" in encoding))).reshape(2, 3, -1).astype(kind)
    found = pixels_of(image(pixels, encoding, padding=3)).counts
    np.testing.assert_array_equal(found, np.moveaxis(pixels, 2, 0)[channels])


def test_units_crops_and_faults(tmp_path):
    plate = Surrogate.load(write_plate(tmp_path / "plate.onnx")).signature
    signature = replace(plate, inputs=plate.inputs[:1], parameters=())

    def read(message, signature=signature, **settings):
        codec = FrameCodec(FrameSettings(**settings), signature)
        return codec.inputs([message], [codec.pixels(message)])[0]

    depth = image(np.arange(1, 13, dtype=np.uint16).reshape(3, 4), "16UC1")
    assert read(depth, crop=(1, 2, 2, 1)).ravel() == pytest.approx([0.010, 0.011])
    in_mm = replace(signature, inputs=(replace(plate.inputs[0], unit="mm"),))
    assert read(depth, in_mm).max() == 12
    assert read(grid(np.full(GRID, 50), 0.125)).max() == pytest.approx(0.5)
    faults = {
        "not read": lambda: read(image(np.zeros((2, 2), "u2"), "yuv422")),
        "12 bytes": lambda: read(image(np.zeros((3, 4), "u1"), "16UC1")),
        "0 cells": lambda: read(OccupancyGrid()),
        "3 channels": lambda: read(image(np.zeros((2, 2, 3), "u1"), "rgb8")),
        "crop leaves": lambda: read(depth, crop=(3, 0, 2, 2)),
        "covers 2 × 2.5 m": lambda: read(grid(np.zeros(GRID), 0.125), transpose=True),
        "input_scales has 2": lambda: read(depth, input_scales=(1, 2)),
        "parameter_topics has 0": lambda: read(depth, plate),
    }
    for cause, fault in faults.items():
        with pytest.raises(RenoError, match=cause):
            fault()

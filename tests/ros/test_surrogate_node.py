import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from reno_interfaces.msg import Field, SurrogateAnswer, SurrogateRequest
from reno_interfaces.srv import Evaluate, ModelFile
from reno_ros import RenoError, Surrogate
from reno_ros.nodes.fields import field_array, field_message
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.operators.answers import Status
from reno_ros.operators.model_file import model_path
from reno_ros.physics import burgers

PATIENCE = 60.0


@pytest.fixture
def client(graph):
    made = SurrogateClient(graph.node)
    yield made
    made.close()


def request(count=1, **fields):
    inputs = np.repeat(burgers.initial_conditions(1, 33), count, axis=0)
    return SurrogateRequest(**{"model": "burgers", "input": field_message(inputs), **fields})


def evaluate(graph, request):
    return graph.call(Evaluate, "/surrogate/evaluate", Evaluate.Request(request=request)).answer


def relative(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_the_message_and_the_library_number_statuses_alike():
    assert all(getattr(SurrogateAnswer, status.name) == status for status in Status)


def test_one_function_gets_one_answer_on_33_64_and_200_points(graph, client):
    graph.start("surrogate", models=["burgers"])
    first, *others = (
        client(burgers.initial_conditions(5, points, 8), resolution=128, timeout=PATIENCE)
        for points in (33, 64, 200)
    )
    worst = max(relative(b, a) for other in others for a, b in zip(first, other, strict=True))
    print(f"worst difference between grids: {worst:.1e}")
    assert worst <= 1e-5
    assert relative(first, burgers.solve(burgers.initial_conditions(5, 128, 8))) < 0.01

    example = [sys.executable, Path(__file__).parents[2] / "examples" / "query_surrogate.py"]
    lines = subprocess.check_output(example, text=True, timeout=PATIENCE).splitlines()
    assert len(lines) == 3 and len({line.partition(":")[2] for line in lines}) == 1

    (info,) = client.describe()
    assert (info.name, info.exact, list(info.input.periodic)) == ("burgers", True, [True])
    assert "exact" in info.summary and not info.imported
    assert list(info.output_names) == ["velocity"] and info.held_out_error < 0.01


def test_bad_requests_and_samples_get_their_cause_and_the_node_lives_on(graph, client):
    node = graph.start("surrogate", models=["burgers"], max_values=100_000)
    inputs = burgers.initial_conditions(2, 64, 4)
    one = inputs[:1]
    causes = {
        "unknown model": request(model="burger"),
        "extent": request(input=field_message(one, extent=[2])),
        "periodic": request(input=field_message(one, periodic=[False])),
        "centring": request(input=Field(centring=[7])),
        "axes": request(input=Field()),
        "0 values": request(input=Field(samples=2**31, channels=1, shape=[2**31])),
        "inputs must be": request(input=field_message(np.ones((1, 1, 8, 8)))),
        "resolution": request(resolution=[0]),
        "limit": request(resolution=[100_001]),
        "parameters": request(parameters=[1.0]),
    }
    for cause, bad in causes.items():
        answer = evaluate(graph, bad)
        assert (answer.valid, list(answer.status)) == (False, [Status.BAD_REQUEST])
        assert cause in answer.reasons[0] and not answer.output.data
    late = evaluate(graph, request(deadline=Time(sec=1)))
    assert (late.valid, list(late.status)) == (False, [Status.EXPIRED])

    inputs[0, 0, 3] = np.nan
    inputs[1] *= 50
    inputs[2, 0, ::2] += 0.2
    answers = client.evaluate(inputs, timeout=PATIENCE)
    assert answers.status == [Status.NOT_FINITE, Status.OUT_OF_RANGE, Status.OUT_OF_BAND, Status.OK]
    assert np.isnan(answers.fields[:3]).all()
    assert relative(answers.fields[3:], Surrogate.load("burgers")(inputs[3:])) < 1e-5
    _, values = graph.diagnostics("/surrogate")
    assert (values["bad_request"], values["expired"], values["ok"]) == (str(len(causes)), "1", "1")

    deactivate = Transition(id=Transition.TRANSITION_DEACTIVATE)
    assert graph.call(ChangeState, "/surrogate/change_state", transition=deactivate).success
    with pytest.raises(RenoError, match="not active"):
        client(one)
    assert node.stop(signal.SIGTERM) == 0


def test_a_large_batch_lets_small_ones_pass_by_topic_and_by_service(graph):
    graph.start("surrogate", namespace="/robot", models=["burgers"])
    answers = graph.collect(SurrogateAnswer, "/robot/surrogate/answer")
    publisher = graph.publisher(SurrogateRequest, "/robot/surrogate/request")
    publisher.publish(request(20_000, client="planner", id=1))
    publisher.publish(request(client="controller", id=2))
    graph.until(lambda: len(answers) == 2, "both answers")
    assert [(a.client, a.id, a.valid) for a in answers] == [
        ("controller", 2, True),
        ("planner", 1, True),
    ]
    assert relative(field_array(answers[1].output)[-1], field_array(answers[0].output)[0]) < 1e-5

    service = graph.node.create_client(Evaluate, "/robot/surrogate/evaluate")
    graph.until(service.service_is_ready, "the service")
    large, small = (service.call_async(Evaluate.Request(request=request(n))) for n in (20_000, 1))
    graph.until(small.done, "the small answer")
    assert small.result().answer.valid and not large.done()
    graph.until(large.done, "the large answer")
    assert large.result().answer.valid


def test_a_damaged_model_is_never_served(graph, client, tmp_path):
    content = bytearray(model_path("burgers").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "damaged.onnx").write_bytes(content)
    graph.start("surrogate", wait_for="", models=[str(tmp_path / "damaged.onnx")])
    status, _ = graph.diagnostics("/surrogate", containing="digest does not match")
    assert status.level == status.ERROR
    with pytest.raises(RenoError, match=r"not active.*damaged"):
        client(burgers.initial_conditions(0, 64))


def test_a_swap_under_load_loses_no_request_and_stays_in_its_folder(graph, tmp_path):
    folder = tmp_path / "served"
    folder.mkdir()
    shutil.copy(model_path("burgers"), tmp_path / "outside.onnx")
    shutil.copy(model_path("burgers"), folder / "burgers.onnx")
    (folder / "broken.onnx").write_bytes(b"no model")
    (folder / "link.onnx").symlink_to(tmp_path / "outside.onnx")
    graph.start("surrogate", models=["burgers"], model_folder=str(folder))
    refused = {"../outside.onnx": "not inside", "link.onnx": "not inside", "": "not inside"}
    for path, cause in (refused | {"broken.onnx": "no certificate"}).items():
        response = graph.call(ModelFile, "/surrogate/load", path=path)
        assert not response.success and cause in response.message

    answers = graph.collect(SurrogateAnswer, "/surrogate/answer")
    publisher = graph.publisher(SurrogateRequest, "/surrogate/request")
    loads = graph.node.create_client(ModelFile, "/surrogate/load")
    graph.until(loads.service_is_ready, "the service")
    publisher.publish(request(5000))
    swap, sent = loads.call_async(ModelFile.Request(path="burgers.onnx")), 1
    while not swap.done() or sent < 20:
        publisher.publish(request(id=sent))
        sent += 1
        graph.until(lambda sent=sent: len(answers) >= sent - 5, "answers")
    graph.until(lambda: len(answers) == sent, "every answer")
    assert swap.result().success and all(answer.valid for answer in answers)
    assert sorted(answer.id for answer in answers) == list(range(sent))


def test_it_serves_a_cno_trained_on_the_outside_darcy_data(graph, client, reno, tmp_path):
    folder = Path(os.environ.get("RENO_DARCY", ""))
    if not (folder / "darcy_train_16.pt").is_file():
        pytest.skip("set RENO_DARCY to a folder with the neuraloperator 0.3.0 wheel's darcy_*.pt")
    torch = pytest.importorskip("torch")

    def pairs(name):
        data = torch.load(folder / f"darcy_{name}.pt", weights_only=True)
        return data["x"].float().numpy()[:, None], data["y"].numpy()[:, None]

    inputs, outputs = pairs("train_16")
    np.savez(tmp_path / "darcy.npz", inputs=inputs, outputs=outputs)
    model = tmp_path / "darcy.onnx"
    assert reno("train", tmp_path / "darcy.npz", "--out", model, "--steps", 200).status == 0
    graph.start("surrogate", models=[str(model)])
    for points in (16, 32):
        inputs, outputs = pairs(f"test_{points}")
        answers = client(inputs, timeout=PATIENCE)
        error = np.median(list(map(relative, answers, outputs)))
        print(f"Darcy at {points}²: median error {error:.1%}")
        assert answers.shape == outputs.shape and error < 0.2

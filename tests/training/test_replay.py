import pytest
import torch

from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.network import CNO
from reno_ros.training.replay import Replayed
from reno_ros.training.settings import TrainSettings


@pytest.mark.parametrize("periodic", [[True], [False, True], [False, True, False]])
def test_a_replay_gives_torchs_gradients_for_new_inputs_and_weights(smooth_fields, small, periodic):
    inputs = smooth_fields(periodic, [10] * len(periodic), count=4)
    settings = TrainSettings(periodic_axes=[i for i, each in enumerate(periodic) if each], **small)
    network = CNO(signature_of(Samples.checked(inputs, inputs), settings), settings)
    weights, (first, second) = list(network.parameters()), torch.tensor(inputs).float().split(2)

    def gradients(batch):
        return torch.autograd.grad((network(batch) - batch).flatten(1).norm(dim=1).sum(), weights)

    replayed = Replayed(gradients, weights)
    replayed(first)
    for weight in weights:
        weight.data += 0.05
    assert replayed.is_replayed
    torch.testing.assert_close(replayed(second), list(gradients(second)), rtol=1e-3, atol=1e-4)


def test_an_unknown_operation_stays_in_torch():
    replayed = Replayed(lambda values: [values.cumsum(0) * 2])
    assert [replayed(torch.full([2], each))[0].tolist() for each in (1.0, 3.0)] == [[2, 4], [6, 12]]
    assert not replayed.is_replayed

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reno_ros import RenoError
from reno_ros.switched.automaton import Automaton

EPISODES = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=15), min_size=1, max_size=12)


@given(EPISODES)
def test_accepts_its_episodes_and_its_own_samples(episodes):
    automaton = Automaton.learn(episodes, whole=True)
    assert all(automaton.accepts(episode) for episode in episodes)
    sample = automaton.sample(np.random.default_rng(0), 10**5)
    assert automaton.accepts(sample)


def test_generalises_a_loop_but_not_a_new_order():
    automaton = Automaton.learn([[0, 1, 2] * loops + [3] for loops in (1, 2, 3)], whole=True)
    assert automaton.accepts([0, 1, 2] * 7 + [3])
    assert not automaton.accepts([0, 2, 1, 3])
    assert not automaton.accepts([0, 1, 2])


def test_remembers_which_wall_came_last_only_if_that_matters():
    alternating = Automaton.learn([np.repeat([0, 1, 0, 2] * 40, 5)])
    assert sorted(state.mode for state in alternating.states[1:]) == [0, 0, 1, 2]
    assert {state.dwell for state in alternating.states[1:]} == {5}
    walls = np.random.default_rng(0).integers(1, 3, 80)
    at_random = Automaton.learn([np.column_stack([0 * walls, walls]).ravel()])
    assert sorted(state.mode for state in at_random.states[1:]) == [0, 1, 2]


@pytest.mark.parametrize("sequences", [[], [[-1]], [[0.5]], [[[0]]]])
def test_bad_sequences_are_refused(sequences):
    with pytest.raises(RenoError, match="sequence"):
        Automaton.learn(sequences)

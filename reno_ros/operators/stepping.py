"""A batch of rollouts, stepped forwards and then, for gradients, backwards."""

from collections.abc import Iterator

import numpy as np

from reno_ros.operators.answers import Refusal, Rollout, RolloutGradients
from reno_ros.operators.engine import Engine
from reno_ros.operators.fields import Singles
from reno_ros.operators.resampler import Resampler
from reno_ros.operators.sequences import RunInputs

# Long rollouts go in parts this many times smaller, so that some are whole when a deadline comes.
_THINNING = 8


class Stepper:
    """Fills `rollout`. Its methods work on some rows, and yield after each step.

    Every step is checked, and runs on the graph's own grid. With `keeps`, the graph's inputs are
    kept for the way back.
    """

    def __init__(self, engine: Engine, run: RunInputs, resampler: Resampler, keeps: bool) -> None:
        self._engine, self.run, self.resampler = engine, run, resampler
        lengths, signature = run.controls.shape[:2], engine.signature
        states = np.empty((*lengths, *resampler.answer_shape), np.float32)
        self.rollout = Rollout.of(states, {}, np.full(lengths, np.nan), engine.horizon)
        self.part = max(engine.part(resampler) // min(lengths[1], _THINNING), 1)
        own = (*lengths, len(signature.inputs), *signature.geometry.grid)
        self._kept = np.zeros(own, np.float32) if keeps else None

    def forward(self, rows: slice) -> Iterator[None]:
        (first, controls, scalars), resampler = self.run, self.resampler
        states, state, ended = self.rollout.states[rows], None, dict[int, Refusal]()
        for step in range(controls.shape[1]):
            if len(ended) == len(states):
                states[:, step:] = np.nan
                break
            if step:
                yield
            given = np.concatenate([first[rows], controls[rows, step]], axis=1)
            own, statistics = resampler.to_own_grid(given)
            if state is not None:
                own[:, : first.shape[1]] = state
            if self._kept is not None:
                self._kept[rows, step] = own
            fed_back = first.shape[1] * (step > 0)
            answers = self._engine.run(own, scalars[rows, step], statistics, fed_back)
            for index, (status, reason) in answers.refusals.items():
                ended.setdefault(index, Refusal(status, f"at step {step + 1}, {reason}"))
            state, self.rollout.error[rows, step] = answers.fields, answers.error
            states[:, step] = resampler.from_own_grid(state)[0]
        self.rollout.refusals.update({rows.start + index: why for index, why in ended.items()})

    def gradients(self) -> RolloutGradients:
        """Return a result for `backward` to fill."""
        first, controls, scalars = (np.empty(each.shape, np.float32) for each in self.run)
        return RolloutGradients(first, controls, scalars, {}, self.rollout.error)

    def backward(
        self,
        rows: slice,
        cotangent: Singles,
        on_error: Singles,
        found: RolloutGradients,
        rolls: bool,
    ) -> Iterator[None]:
        """Pull the cotangent back. With `rolls`, these rows are first stepped forwards."""
        if rolls:
            yield from self.forward(rows)
        assert self._kept is not None
        size, resampler, weights = self.run.state.shape[1], self.resampler, cotangent[rows]
        onward: Singles | float = 0.0
        for step in reversed(range(weights.shape[1])):
            yield
            with np.errstate(invalid="ignore", over="ignore"):  # A refused sample spoils itself.
                by_answer = resampler.from_own_grid_adjoint(weights[:, step]) + onward
                by_own, found.parameters[rows, step] = self._engine.backward(
                    self._kept[rows, step],
                    self.run.parameters[rows, step],
                    by_answer,
                    on_error[rows, step],
                )
                by_given, onward = resampler.to_own_grid_adjoint(by_own), by_own[:, :size]
                found.controls[rows, step] = by_given[:, size:]
        with np.errstate(over="ignore"):
            found.inputs[rows] = by_given[:, :size]
        refused = self.rollout.refusals
        found.refuse(
            rows, weights, {i: refused[i] for i in range(rows.start, rows.stop) if i in refused}
        )

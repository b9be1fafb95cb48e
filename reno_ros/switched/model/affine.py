"""One mode, in the forms that other control tools take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError


@dataclass(frozen=True, eq=False)
class AffineMode:
    """x⁺ = A x + B u + c over `dt` seconds, or ẋ = A x + B u + c where `dt` is 0.

    `matrix` is [A B c].
    """

    matrix: Floats
    dt: float
    state_names: tuple[str, ...]
    input_names: tuple[str, ...]

    @property
    def A(self) -> Floats:
        """(states, states)."""
        return self.matrix[:, : len(self.matrix)]

    @property
    def B(self) -> Floats:
        """(states, inputs)."""
        return self.matrix[:, len(self.matrix) : -1]

    @property
    def c(self) -> Floats:
        """(states,)."""
        return self.matrix[:, -1]

    def continuous(self) -> "AffineMode":
        """Return the continuous-time system that gives this one when the input is held over dt."""
        from scipy.linalg import logm

        if not self.dt:
            return self
        poles = np.linalg.eigvals(self.A)
        if ((poles.imag == 0) & (poles.real <= 0)).any():
            raise RenoError(
                "this mode has no continuous-time form: A has a real eigenvalue at or below 0, "
                "as an impact that ends within one step gives"
            )
        square = np.eye(self.matrix.shape[1])
        square[: len(self.matrix)] = self.matrix
        generator = logm(square).real[: len(self.matrix)] / self.dt
        return AffineMode(generator, 0.0, self.state_names, self.input_names)

    def to_scipy(self) -> Any:
        """Return a `scipy.signal.StateSpace` whose output is x. Its last input is always 1."""
        from scipy.signal import StateSpace

        return StateSpace(*self._state_space(), **({"dt": self.dt} if self.dt else {}))

    def to_control(self) -> Any:
        """Return a python-control system whose output is x. Its last input, `one`, is 1."""
        try:
            import control
        except ModuleNotFoundError as error:
            raise RenoError("python-control is not installed: run `pip install control`") from error
        # python-control keeps the dot for "system.signal".
        states, inputs = ([n.replace(".", "_") for n in names] for names in self._names)
        names = {"states": states, "outputs": states, "inputs": [*inputs, "one"]}
        return control.ss(*self._state_space(), self.dt, **names)

    def __str__(self) -> str:
        lines = []
        for name, row in zip(self.state_names, self.matrix, strict=True):
            factors = zip(row[:-1], self.state_names + self.input_names, strict=True)
            terms = [f"{weight:+.5g}·{channel}" for weight, channel in factors if weight]
            left = f"{name}⁺" if self.dt else f"d/dt {name}"
            lines.append(f"  {left} = {' '.join([*terms, f'{row[-1]:+.5g}'])}")
        return "\n".join(lines)

    @property
    def _names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.state_names, self.input_names

    def _state_space(self) -> tuple[Floats, Floats, Floats, Floats]:
        driven = self.matrix[:, len(self.matrix) :]
        return self.A, driven, np.eye(len(self.matrix)), np.zeros_like(driven)

"""What is claimed of an operator, and whether the claim holds."""

from dataclasses import dataclass, replace

from reno_ros.operators.signature import Signature
from reno_ros.settings import Settings, setting

# float32 rounding, through a deep graph.
EXACT_TOLERANCE = 1e-5
# A convolution's sums come in another order on each kind of processor.
IMPORTED_TOLERANCE = 1e-4
# A steep network amplifies it. An error is then put down to rounding up to this many times what
# moving every number by its last bit does, and never beyond the second figure.
_ROUNDING_MARGIN, _MOST_ROUNDING = 10.0, 1e-2
# An input whose mean is more deviations than this from zero loses digits in float32.
_HARMLESS_OFFSET = 10.0


@dataclass(frozen=True)
class Consistency(Settings):
    """Relative L2 errors, each the worst over the probes. They do not bound the physical error."""

    cross_grid: float = setting(0.0, "Between grids that resolve the same input.", low=0)
    refinement: float = setting(0.0, "Against the same weights with finer activations.", low=0)
    shift: float = setting(0.0, "Of a shift by a fraction of a cell.", low=0)
    export: float = setting(0.0, "Between onnxruntime and torch.", low=0)
    rounding: float = setting(0.0, "Of moving each constant and input by its last bit.", low=0)
    layers: tuple[float, ...] = setting((), "Each activation's own refinement error.", low=0)
    products_only: bool = setting(True, "Every nonlinearity of a field is a product.")
    not_oversampled: int = setting(0, "Nonlinearities on no grid of 1.5 points a mode.", low=0)


@dataclass(frozen=True)
class OperatorCertificate(Consistency):
    """The consistency that was measured at export, and the error on held-out samples."""

    max_aliasing: float = setting(1e-2, "The limit, unless all are products.", low=0, high=0.1)
    imported: bool = setting(False, "A network from elsewhere, which is not alias-free.")
    centred: bool = setting(False, "Errors are relative to the variation about the mean.")
    held_out_median: float = setting(0.0, "The median relative L2 error.", low=0)
    held_out_worst: float = setting(0.0, "The greatest one.", low=0)
    held_out_samples: int = setting(0, "Samples held out of training.", low=0)
    mean_error: float = setting(0.0, "The median error of the mean field. 0 is unknown.", low=0)
    linear_error: float = setting(0.0, "That of a linear model. 0 is unknown.", low=0)
    estimate_median: float = setting(0.0, "The median estimated error on held-out samples.", low=0)
    error_limit: float = setting(0.0, "A greater estimate is refused. 0 is no estimate.", low=0)
    rollout_median: tuple[float, ...] = setting((), "Held-out runs' error at each step.", low=0)
    rollout_worst: tuple[float, ...] = setting((), "The greatest at each step.", low=0)
    rollout_runs: int = setting(0, "Runs held out of training.", low=0)
    rollout_refused: int = setting(0, "Those of them that are refused before their end.", low=0)
    training_samples: int = setting(0, "Samples trained on.", low=0)
    steps: int = setting(0, "Steps of training.", low=0)
    seconds: float = setting(0.0, "Time spent on them.", low=0)
    weights: int = setting(0, "Learned numbers.", low=0)
    recipe: str = setting("", "The training settings, as JSON.")

    @property
    def aliasing(self) -> float:
        """The greater of the refinement and shift errors."""
        return max(self.refinement, self.shift)

    @property
    def horizon(self) -> int:
        """The steps over which rollouts were tested. 0 for a model trained on single steps."""
        return len(self.rollout_median)

    def reference(self, signature: Signature) -> Signature:
        """Return the signature whose output means this certificate's errors are taken about."""
        about_zero = tuple(replace(channel, mean=0.0) for channel in signature.outputs)
        return signature if self.centred else replace(signature, outputs=about_zero)

    def rounding_tolerance(self, signature: Signature) -> float:
        """Return the error that float32 rounding alone can explain."""
        offset = max(abs(channel.mean) / channel.deviation for channel in signature.inputs)
        least = EXACT_TOLERANCE * min(max(offset / _HARMLESS_OFFSET, 1.0), 100.0)
        least = max(least, IMPORTED_TOLERANCE * self.imported)
        return max(least, min(_ROUNDING_MARGIN * self.rounding, _MOST_ROUNDING))

    def limits(self, signature: Signature) -> dict[str, float]:
        """Return the most that each error may be."""
        rounding = self.rounding_tolerance(signature)
        if self.imported:  # Its aliasing is stated, and nothing is promised of it.
            return {"cross_grid": rounding, "export": rounding}
        aliasing = rounding if self.products_only else max(rounding, self.max_aliasing)
        return {
            "cross_grid": rounding,
            "refinement": aliasing,
            "shift": aliasing,
            "export": rounding,
        }

    def faults(self, signature: Signature) -> list[str]:
        """List what does not hold. The certificate holds if there is nothing."""
        faults = [
            f"the {name.replace('_', '-')} error is {getattr(self, name):.1e}, above {limit:.0e}"
            for name, limit in self.limits(signature).items()
            if getattr(self, name) > limit
        ]
        if self.not_oversampled:
            faults.append(f"{self.not_oversampled} nonlinearities lack oversampling")
        return faults

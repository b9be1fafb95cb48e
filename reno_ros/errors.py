"""The package's one error type, and the wording of its common messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_CHOICES_SHOWN = 8


class RenoError(Exception):
    """Input that cannot be used. The message names the cause."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> RenoError:
    """Return an error for a name that is not among the choices, listing the nearest ones."""
    names = list(choices)
    if not names:
        return RenoError(f"unknown {kind} {name!r}: there are none")
    nearest = difflib.get_close_matches(name[:256], names, n=_CHOICES_SHOWN, cutoff=0)
    lead = "choose from" if len(names) <= _CHOICES_SHOWN else f"the nearest of {len(names)} are"
    return RenoError(f"unknown {kind} {name!r}; {lead}: {', '.join(nearest)}")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RenoError(
            f"{error.name} is not installed: run `pip install '.[{extra}]'` in the reno_ros folder"
        ) from error

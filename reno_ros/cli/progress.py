"""Shows how far a long job has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# In a log, where there is no bar to redraw, a line is written at each tenth.
_LOG_LINES = 10


@contextmanager
def stages() -> Iterator[Callable[[str], None]]:
    """Yield a function that names the current stage. Only a terminal is shown it, on stderr."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=None)
        yield lambda stage: progress.update(task, description=stage)


@contextmanager
def share_done() -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows the share of the job that is done, and some words, on stderr."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task, logged = bar.add_task("preparing", total=1), 0

        def show(share: float, words: str) -> None:
            nonlocal logged
            bar.update(task, completed=share, description=words)
            if bar.disable and int(share * _LOG_LINES) > logged:
                logged = int(share * _LOG_LINES)
                print(f"{share:4.0%} {words}", file=sys.stderr)

        yield show

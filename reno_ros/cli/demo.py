"""`reno demo`."""

import argparse
import signal
from dataclasses import dataclass
from pathlib import Path

from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.errors import needs_extra
from reno_ros.settings import Settings, setting


@dataclass(frozen=True)
class DemoSettings(Settings):
    """The demo's flags."""

    out: str = setting("reno-demo", "The folder for the report, the model and the nodes' logs.")
    seconds: float = setting(8.0, "How long to press, on both models together.", low=2, high=600)
    seed: int = setting(0, "The seed of the robot's noise.", low=0, high=2**31)
    serial: bool = setting(False, "Run the robot behind a pseudo-terminal and the serial bridge.")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    add_settings(parser, DemoSettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Run the demo under a live table, and give its scores."""
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table

    from reno_ros.demo.report import write_report
    from reno_ros.demo.story import run_demo

    with needs_extra("sim"):
        import mujoco  # noqa: F401

    settings = read_settings(arguments, DemoSettings)
    folder = Path(settings.out).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    # The nodes are stopped on the way out, which a plain SIGTERM would skip.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:

        def show(rows: list[tuple[str, str]]) -> None:
            table = Table(
                title="A simulated finger presses a ball", show_header=False, min_width=70
            )
            for row in rows:
                table.add_row(*row)
            live.update(table, refresh=True)

        result = run_demo(folder, settings.seconds, settings.seed, settings.serial, show)
    report, model = folder / "report.html", folder / "model.json"
    write_report(report, folder / "story.png", result)
    result.model.save(model)
    lines = [f"{label:<48}{value:>20}" for label, value in result.score_lines()]
    text = "\n".join([result.model.summary(), "", *lines, "", f"Report: {report}"])
    found = {
        "contact_states": len(result.model.contact_states),
        "verdict": result.model.certificate.verdict,
    }
    return Outcome({**result.scores(), **found, "model": str(model), "report": str(report)}, text)

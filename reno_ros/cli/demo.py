"""`reno demo`."""

import argparse
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.errors import RenoError, needs_extra
from reno_ros.settings import Settings, setting

if TYPE_CHECKING:
    from reno_ros.demo.arm_results import ArmRun
    from reno_ros.demo.results import DemoRun

_TITLES = {
    "finger": "A simulated finger presses a ball",
    "arm": "A simulated arm with no force sensor wipes a table",
}


@dataclass(frozen=True)
class DemoSettings(Settings):
    """The demo's flags."""

    robot: str = setting("finger", "Whose story to tell.", choices=tuple(_TITLES))
    out: str = setting("reno-demo", "The folder for the report, the model and the nodes' logs.")
    seconds: float = setting(8.0, "About how long to press or wipe.", low=2, high=600)
    seed: int = setting(0, "The seed of the noise, and of an arm's table.", low=0, high=2**31)
    serial: bool = setting(False, "Run the finger behind a pseudo-terminal and the serial bridge.")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    add_settings(parser, DemoSettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Run the demo under a live table, and give its scores."""
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table

    with needs_extra("sim"):
        import mujoco  # noqa: F401

    settings = read_settings(arguments, DemoSettings)
    if settings.serial and settings.robot == "arm":
        raise RenoError("the arm has no serial port: leave out --serial, or use --robot finger")
    folder = Path(settings.out).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    report, model, picture = (folder / name for name in ("report.html", "model.json", "story.png"))
    # The nodes are stopped on the way out, which a plain SIGTERM would skip.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:

        def show(rows: list[tuple[str, str]]) -> None:
            table = Table(title=_TITLES[settings.robot], show_header=False, min_width=70)
            for row in rows:
                table.add_row(*row)
            live.update(table, refresh=True)

        result: ArmRun | DemoRun
        if settings.robot == "arm":
            from reno_ros.demo.arm_report import write_arm_report
            from reno_ros.demo.arm_story import run_arm_demo

            result = run_arm_demo(folder, settings.seconds, settings.seed, show)
            write_arm_report(report, picture, result)
        else:
            from reno_ros.demo.report import write_report
            from reno_ros.demo.story import run_demo

            result = run_demo(folder, settings.seconds, settings.seed, settings.serial, show)
            write_report(report, picture, result)
    result.model.save(model)
    lines = [f"{label:<48}{value:>20}" for label, value in result.score_lines()]
    text = "\n".join([result.model.summary(), "", *lines, "", f"Report: {report}"])
    found = {
        "contact_states": len(result.model.contact_states),
        "verdict": result.model.certificate.verdict,
    }
    return Outcome({**result.scores(), **found, "model": str(model), "report": str(report)}, text)

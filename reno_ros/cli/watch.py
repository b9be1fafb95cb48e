"""`reno watch`."""

import argparse
import math
import sys
import time
from contextlib import closing, suppress
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from reno_ros.cli.verb import Outcome
from reno_ros.errors import RenoError, unknown_name

# With no terminal to update, it prints once it has a full picture. It waits this long for one.
_PATIENCE = 10.0
_BAR = 20
# Of more contact states than this, as four feet have, only those that were just seen are listed.
_FEW = 8


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("node", nargs="?", default="", help="An identifier. By default, all.")
    parser.add_argument(
        "--seconds", type=float, help="Stop after this long. In a terminal it runs until Ctrl-C."
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Show the identifiers live, and give their last state."""
    from reno_ros.nodes.watcher import watch

    is_live = sys.stdout.isatty() and not arguments.json
    end = time.monotonic() + (arguments.seconds or (math.inf if is_live else _PATIENCE))
    names: list[str] = []
    views: list[dict[str, Any]] = []
    with (
        suppress(KeyboardInterrupt),
        closing(watch(arguments.node)) as updates,
        Live(console=Console(quiet=not is_live), transient=True, auto_refresh=False) as live,
    ):
        while time.monotonic() < end:
            names, views = next(updates)
            live.update(_text(views) or Text("Looking for an identifier…"), refresh=True)
            if not (is_live or arguments.seconds) and views and all(v["is_whole"] for v in views):
                break
    if names and not views:
        raise unknown_name("identifier", arguments.node, names)
    if not views:
        raise RenoError("no identifier is running: check that ROS_DOMAIN_ID is the robot's")
    return Outcome({"identifiers": views}, _text(views).plain)


def _text(views: list[dict[str, Any]]) -> Text:
    lines = []
    for view in views:
        lines.append(Text(view["node"], "bold"))
        for label, words, style in _rows(view):
            shown = "".join(letter if letter.isprintable() else "?" for letter in words)
            lines.append(Text.assemble(f"  {label:<14}", (shown, style)))
    return Text("\n").join(lines)


def _rows(view: dict[str, Any]) -> list[tuple[str, str, str]]:
    status = view["status"] or "no diagnostics have come"
    rows = [("Status", status, "" if view["is_well"] else "yellow")]
    rows.append(("Answers", f"{view['rate']:.0f} a second", ""))
    for state in view["contact_states"]:
        is_now, share = state["contact"] == view["contact"], state["share"]
        words = f"{'█' * round(_BAR * share):·<{_BAR}} {share:4.0%}  {state['name']}".rstrip()
        words += f"  ← now, with probability {view['probability']:.2f}" if is_now else ""
        if share or len(view["contact_states"]) <= _FEW:
            rows.append((f"Contact {state['contact']}", words, "green" * is_now))
    for tip in view["tips"]:
        force = math.hypot(*tip["force"])
        words = f"{tip['link']} touches" + (f" with {force:.1f} N" if force > 0 else "")
        rows.append(("Tip", f"{tip['tip']}: {words if tip['link'] else 'free'}", ""))
    rows += [
        ("Not valid", f"{share:.0%} of the answers: {words}", "yellow")
        for words, share in view["doubts"].items()
    ]
    rows += [("Doubt", view["contact_doubt"], "yellow")] if view["contact_doubt"] else []
    if view["verdict"]:
        words = f"revision {view['revision']}, verdict {view['verdict']}"
        words += f", {view['surfaces']} surface(s)" if view["surfaces"] else ""
        reasons = "; ".join(view["unfit_reasons"])
        rows += [("Model", words, ""), ("For control", f"no: {reasons}" if reasons else "yes", "")]
    return rows

"""Draws an automaton of modes."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from reno_ros.arrays import Ints
from reno_ros.reports.page import new_figure
from reno_ros.reports.signals import INK, contact_colour
from reno_ros.switched.automaton import Automaton

_BEND = 0.15
_NODE_POINTS = 25


def automaton_figure(automaton: Automaton, contacts: Ints, dt: float) -> Figure:
    """Lay the states on a circle, coloured by contact state. Edges show their shares."""
    states = automaton.states
    figure = new_figure(min(2.2 + 0.35 * len(states), 9))
    axes = figure.add_subplot(aspect="equal", xlim=(-1.5, 1.5), ylim=(-1.3, 1.3))
    axes.axis("off")
    angles = np.pi + 2 * np.pi * (np.arange(len(states)) - 1) / max(len(states) - 1, 1)
    places = np.column_stack([np.cos(angles), -np.sin(angles)])
    for state, place in zip(states[1:], places[1:], strict=True):
        colour = contact_colour(contacts[state.mode])
        axes.plot(*place, "o", markersize=2 * _NODE_POINTS, color=colour, alpha=0.35)
        axes.text(
            place[0],
            place[1],
            f"mode {state.mode}\n{state.dwell * dt:.2g} s",
            ha="center",
            va="center",
        )
        exits = sum(count for _, count in state.edges.values())
        for target, count in state.edges.values():
            arrow = FancyArrowPatch(
                place,
                places[target],
                connectionstyle=f"arc3,rad={_BEND}",
                arrowstyle="-|>",
                mutation_scale=12,
                shrinkA=_NODE_POINTS,
                shrinkB=_NODE_POINTS,
                linewidth=0.3 + 1.5 * count / exits,
                color=INK,
            )
            axes.add_patch(arrow)
            along = places[target] - place
            label = place + 0.4 * along + 0.48 * _BEND * np.array([along[1], -along[0]])
            box = {"facecolor": "white", "linewidth": 0, "pad": 1}
            axes.text(
                label[0],
                label[1],
                f"{count / exits:.0%}",
                ha="center",
                va="center",
                fontsize=8,
                bbox=box,
            )
    return figure

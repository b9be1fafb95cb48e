"""Chooses a bounded part of a long log, for decisions that more data would not change."""

import numpy as np

from reno_ros.arrays import Bools, Floats

BLOCK = 500
# Enough for a step length, a percentile or a rate.
MOST_SURVEYED = 50_000
# Of the blocks, where they have a surprise.
_SURPRISING_SHARE = 0.25


def spread_blocks(
    count: int, most: int = MOST_SURVEYED, surprise: Floats | None = None, block: int = BLOCK
) -> Bools:
    """Mark up to `most` of `count` rows, in evenly spread blocks.

    With each block's `surprise`, some blocks are the most surprising instead, so that a rare
    event is among them.
    """
    firsts, wanted = np.arange(0, count, block), most // block
    chosen = np.full(len(firsts), count <= most)
    if count > most:
        if surprise is not None:
            ranks = np.argsort(-surprise)
            chosen[ranks[: int(_SURPRISING_SHARE * wanted)]] = True
        others = np.flatnonzero(~chosen)
        chosen[others[np.linspace(0, len(others) - 1, wanted - chosen.sum()).astype(int)]] = True
    return np.repeat(chosen, block)[:count]

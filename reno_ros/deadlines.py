"""How much of a time limit is kept for an answer to get out: the process may be descheduled."""

# This share of the limit, and at most this many seconds.
_SPARE_SHARE, _MOST_SPARE = 0.2, 0.02


def spare_seconds(limit: float) -> float:
    """Return how long before the end of this many seconds an answer must be ready."""
    return min(_SPARE_SHARE * max(limit, 0.0), _MOST_SPARE)

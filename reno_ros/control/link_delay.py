"""The samples from a command to its effect: the link's part, and then the model's."""

import numpy as np

from reno_ros.control.history import History
from reno_ros.switched.model.switched_model import SwitchedModel

MOST_DELAY_STEPS = 20
# The link is looked at once in this many samples, and a look counts for this much at the next.
_EVERY, _MEMORY = 16, 0.98


class LinkDelay:
    """Finds which earlier command the robot reports. Until it can tell, it takes `given`."""

    def __init__(self, given: int) -> None:
        self._seen = 0
        self._votes = np.zeros(MOST_DELAY_STEPS + 1)
        self._votes[given] = 3.0

    def observe(self, history: History) -> None:
        """Take a sample."""
        self._seen += 1
        if history.reported is None or self._seen % _EVERY:
            return
        sent = np.array([history.sent[-1 - late] for late in range(len(self._votes))])
        gaps = np.abs(sent - history.reported).sum(axis=1)
        nearest, second = np.partition(gaps, 1)[:2]
        if 10 * nearest < second:
            self._votes *= _MEMORY
            self._votes[gaps.argmin()] += 1

    def total(self, model: SwitchedModel) -> float:
        """Return the whole delay, in samples.

        A model of the commands' own topic has the link in its delay. One of inputs that come with
        the state has only what follows the robot's report.
        """
        topics = {name.rsplit("/", 2)[0] for name in model.channels.state}
        is_reported = any(name.rsplit("/", 2)[0] in topics for name in model.input_names)
        return model.sampling.delay + is_reported * int(self._votes.argmax())

"""Learning from a stream: the window, the schedule of refits, numbering and the worker."""

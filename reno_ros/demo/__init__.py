"""The demo: its stories, rigs and baselines. Only the command line imports it."""

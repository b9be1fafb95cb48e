"""Which contact state a sample is in: candidates, the choice among them, and teaching."""

"""Simulated robots, and the solvers that make training data."""

"""The gap problem: fit m linear maps within a tolerance, or prove that none fit."""

"""The matrices: delay, modes, guard and held-out rollouts."""

"""Controllers and planners that use the learned models."""

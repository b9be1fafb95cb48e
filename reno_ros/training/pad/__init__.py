"""The soft pad's own network and training recipe."""

"""Frames, certificates and the serving of neural operators."""

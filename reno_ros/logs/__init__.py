"""Readers of tables and bags."""

"""Readers of CSV files and bags."""

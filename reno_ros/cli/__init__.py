"""The `reno` command, one file a verb."""

"""Channel names, time alignment and cleaning: one path for logs and live topics."""

"""Plans with any surrogate: the controls or parameters of least cost, within bounds."""

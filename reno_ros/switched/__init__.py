"""Contact-mode switched linear models: the model, its filter and its identification."""

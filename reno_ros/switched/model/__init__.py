"""What a model is: modes, guard, detector, certificate, and its file."""

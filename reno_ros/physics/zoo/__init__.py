"""Random robots, seen through random ordinary sensors, to build and score the identifier on."""

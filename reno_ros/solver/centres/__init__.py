"""A point in one mode's polyhedron, or a Farkas vector which shows that it is empty."""

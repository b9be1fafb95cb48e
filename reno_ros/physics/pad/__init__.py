"""A soft fingertip pad under a rigid indenter. Lengths are in thicknesses, and stresses in μ."""

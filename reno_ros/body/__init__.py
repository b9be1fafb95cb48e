"""A robot's URDF: its limbs and tips, its calibration, and the force on each tip."""

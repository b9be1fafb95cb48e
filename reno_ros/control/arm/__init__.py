"""Force control of an arm that has a URDF and no force sensor."""

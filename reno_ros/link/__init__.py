"""The serial protocol between a host and a robot's microcontroller. It knows nothing of ROS."""

"""Thin ROS 2 nodes and clients. The only place that imports rclpy."""

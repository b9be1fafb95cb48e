"""Ask a running surrogate node about one function, sampled on three grids."""

import rclpy

from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics import burgers

rclpy.init()
client = SurrogateClient(rclpy.create_node("query"), model="burgers")
for points in (33, 64, 200):
    answer = client(burgers.initial_conditions(seed=0, points=points), resolution=4)
    print(f"from {points:3} points:", answer[0, 0].round(4))
client.close()
rclpy.shutdown()

"""The least that a plain rclpy node can do: republish states, and echo a field of a given size."""

import array

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import JointState

from reno_interfaces.srv import Evaluate

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("floor")
    publisher = node.create_publisher(JointState, "floor/states", 1000)
    node.create_subscription(JointState, "floor/joint_states", publisher.publish, 1000)

    def echo(call: Evaluate.Request, response: Evaluate.Response) -> Evaluate.Response:
        field = response.answer.output = call.request.input
        field.data = array.array("f", field.data.tobytes() * call.request.id)
        return response

    node.create_service(Evaluate, "floor/evaluate", echo)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()

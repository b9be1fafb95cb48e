"""ROS parameters made from declared settings."""

from collections.abc import Iterable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from reno_ros.settings import Declaration, S, Settings, declarations

_ARRAY_TYPES = {
    str: Parameter.Type.STRING_ARRAY,
    int: Parameter.Type.INTEGER_ARRAY,
    float: Parameter.Type.DOUBLE_ARRAY,
}


def declare_settings(node: Node, settings: type[Settings]) -> None:
    """Declare a described parameter for each setting."""
    for item in declarations(settings):
        # Types and ranges are left to `Declaration.checked`: rclpy would end the process
        # on a bad value from a launch file, and refuse `1` for a float.
        descriptor = ParameterDescriptor(
            description=item.help, additional_constraints=item.limits, dynamic_typing=True
        )
        default = list(item.default) if item.is_list else item.default
        value = node.declare_parameter(item.name, default, descriptor).value
        if item.is_list and value in (None, []):
            # rclpy takes an empty list for a byte array.
            node.set_parameters([Parameter(item.name, _ARRAY_TYPES[item.kind], [])])


def read_settings(node: Node, settings: type[S]) -> S:
    """Build the settings from the node's parameters, or raise a `RenoError`."""
    values = {
        item.name: _checked(item, node.get_parameter(item.name).value)
        for item in declarations(settings)
    }
    return settings(**values)


def check_parameters(parameters: Iterable[Parameter], settings: type[Settings]) -> list[str]:
    """Return the names of those parameters that are settings. Raise if any value is bad."""
    declared = {item.name: item for item in declarations(settings)}
    ours = [parameter for parameter in parameters if parameter.name in declared]
    for parameter in ours:
        _checked(declared[parameter.name], parameter.value)
    return [parameter.name for parameter in ours]


def _checked(item: Declaration, value: Any) -> Any:
    checked = item.checked(value)
    # ROS's YAML cannot type an empty list, so users write [""].
    return tuple(entry for entry in checked if entry != "") if item.is_list else checked

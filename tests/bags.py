"""Writes small bags of every kind."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore


def joint_state(types, seconds, joints):
    """`joints` maps names to [position, velocity, effort]. A None leaves that array empty."""
    time = types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9))
    header = types["std_msgs/msg/Header"]
    sequence = [0] * ("seq" in header.__dataclass_fields__)
    columns = zip(*joints.values(), strict=True)
    fields = (np.array([] if None in column else column, float) for column in columns)
    return types["sensor_msgs/msg/JointState"](header(*sequence, time, ""), list(joints), *fields)


def write_bag(path, messages, storage="MCAP", compression=None, custom=None):
    """`messages` are (topic, receive time, a function from the message types to a message)."""
    is_ros1 = storage == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    for name, definition in (custom or {}).items():
        store.register(get_types_from_msg(definition, name))
    if is_ros1:
        writer, serialise = rosbag1.Writer(path), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin[storage]
        writer, serialise = (
            rosbag2.Writer(path, version=8, storage_plugin=plugin),
            store.serialize_cdr,
        )
    if compression and is_ros1:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    elif compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, seconds, make in sorted(messages, key=lambda entry: entry[1]):
            message = make(store.types)
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], round(seconds * 1e9), serialise(message, kind))
    return path

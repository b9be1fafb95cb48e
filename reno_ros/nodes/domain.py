"""Keeps simulated robots away from real ones."""

import os

# Domains above 101 collide with Linux's ephemeral ports, and low ones are what robots use.
_PRIVATE_DOMAINS = range(60, 102)


def use_private_domain() -> None:
    """Confine this process's ROS traffic, and its children's, to localhost and a spare domain."""
    spare = [str(n) for n in _PRIVATE_DOMAINS if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = spare[os.getpid() % len(spare)]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    # Humble has no ranges, and later distros warn of its variable.
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    # Zenoh heeds neither, and passes all that it hears to its router's peers.
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        os.environ["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    for wider in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(wider, None)

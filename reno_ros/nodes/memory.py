"""Keeps a node that runs for days from creeping up in memory."""

import ctypes
import ctypes.util
import gc
import os
from pathlib import Path

_OWN_SETTINGS = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    "RMW_FASTRTPS_PUBLICATION_MODE",
)


def free_message_buffers() -> None:
    """Have Fast DDS free each message's buffer, unless the user configures it.

    By default each slot of a queue keeps the size of the largest message that it ever held.
    Call this before `rclpy.init`.
    """
    if any(map(os.environ.get, _OWN_SETTINGS)) or any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return
    # Fast DDS 3 came with Kilted, and renamed the variable.
    name = "FASTDDS" if ctypes.util.find_library("fastdds") else "FASTRTPS"
    os.environ[f"{name}_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_name("fastdds.xml"))
    os.environ["RMW_FASTRTPS_USE_QOS_FROM_XML"] = "1"


def return_free_memory() -> None:
    """Collect cycles, which a quiet node seldom does, and give the heap's holes to the system."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)

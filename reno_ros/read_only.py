"""Finds places for numba's cache and ROS's logs where the install and the home are read-only."""

import os


def redirect_kernel_cache() -> None:
    """With nowhere to cache, numba refuses to load a kernel. Call this before importing numba."""
    usual = os.environ.get("XDG_CACHE_HOME") or "~/.cache", os.path.dirname(__file__)
    if not (os.environ.get("NUMBA_CACHE_DIR") or any(map(_is_writable, usual))):
        os.environ["NUMBA_CACHE_DIR"] = _private_folder()


def redirect_ros_logs() -> None:
    """With nowhere to log, rclpy refuses to start."""
    usual = os.path.join(os.environ.get("ROS_HOME") or "~/.ros", "log")
    if not (os.environ.get("ROS_LOG_DIR") or _is_writable(usual)):
        os.environ["ROS_LOG_DIR"] = os.path.join(_private_folder(), "log")


def _is_writable(folder: str) -> bool:
    """Whether it, or else the nearest folder above it, takes new files."""
    folder = os.path.abspath(os.path.expanduser(folder))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)


def _private_folder() -> str:
    """A cache holds code, so a folder that another user made or may change is never used."""
    import tempfile

    folder = os.path.join(tempfile.gettempdir(), f"reno_ros-{os.getuid()}")
    try:
        os.mkdir(folder, 0o700)
    except FileExistsError:
        found = os.lstat(folder)
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            return tempfile.mkdtemp(prefix="reno_ros-")
    return folder

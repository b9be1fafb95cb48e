import os
from pathlib import Path

import pytest

from reno_ros.nodes.memory import free_message_buffers

PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE"


@pytest.fixture(autouse=True)
def bare(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.chdir(tmp_path)


def test_fast_dds_gets_a_profile_that_frees_buffers():
    free_message_buffers()
    assert "DYNAMIC" in Path(os.environ[PROFILES]).read_text()


def test_a_users_profile_is_kept():
    os.environ[PROFILES] = "mine.xml"
    free_message_buffers()
    assert (os.environ[PROFILES], "RMW_FASTRTPS_USE_QOS_FROM_XML" in os.environ) == (
        "mine.xml",
        False,
    )


def test_a_profile_in_the_working_folder_is_kept():
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    free_message_buffers()
    assert PROFILES not in os.environ

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

try:
    from hypothesis import settings
    from systems import cart

    from reno_ros import identify
    from reno_ros.cli.main import main
except ModuleNotFoundError as error:
    raise pytest.UsageError(
        f"{sys.executable} lacks {error.name}. Run `pip install '.[test]'` in your environment, "
        "and `python -m colcon test`: plain `colcon` uses the system's Python."
    ) from None

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

RECORDINGS = Path(os.environ.get("RENO_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def recordings():
    """The folder of outside recordings, which are not part of this repository."""
    if not RECORDINGS.is_dir():
        pytest.skip("the outside recordings are absent: set RENO_DATA to their folder")
    return RECORDINGS


@pytest.fixture
def reno(capsys):
    """Run the `reno` command. The result has `status`, `out`, `err` and, under --json, `data`."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert "unexpected" not in err, err
        data = json.loads(out) if "--json" in words and out else None
        return SimpleNamespace(status=status, out=out, err=err, data=data)

    return run


@pytest.fixture(scope="session")
def cart_model():
    """A model of the cart with one wall."""
    return identify(cart().recording)

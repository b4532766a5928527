import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PUBLIC_DATA = Path(os.environ.get("MEMORYAPP_TEST_DATA", ROOT.parent / "shared" / "data"))


def shared_data(name):
    """A file or folder of public data, which is not ours to ship. Skips the test where it is absent."""
    path = PUBLIC_DATA / name
    if not path.exists():
        pytest.skip(f"needs the public data at {path}", allow_module_level=True)
    return path


def missing(reason):
    """Skip for want of something that CI must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

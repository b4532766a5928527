"""Native packages that some computers have no build of. pyproject.toml installs without them there."""

import platform
import sys
from importlib.util import find_spec


def lacking(package: str) -> str:
    """Why a feature that needs the package cannot work, to follow its name. Empty where it is installed."""
    if find_spec(package):
        return ""
    system = f"macOS {platform.mac_ver()[0]}" if sys.platform == "darwin" else platform.system()
    here = f"Python {sys.version_info.major}.{sys.version_info.minor} on {system} ({platform.machine()})"
    return f"needs {package}, which is not installed: it has no build for {here}"

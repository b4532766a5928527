"""The real settings, on a scratch home folder and with none of this machine's own configuration."""

import atexit
import gc
import os
import shutil
import tempfile

# At the default of 700, a sixth of the time goes on looking for garbage.
gc.set_threshold(20_000)

for name in list(os.environ):
    if name.startswith(("MEMORYAPP_", "OPENAI_", "ANTHROPIC_")) and not name.startswith("MEMORYAPP_TEST_"):
        del os.environ[name]

os.environ["MEMORYAPP_HOME"] = tempfile.mkdtemp(prefix="memoryapp-tests-")
os.environ["MEMORYAPP_DATABASE_URL"] = os.environ.get("MEMORYAPP_TEST_DATABASE_URL", "")
os.environ["MEMORYAPP_EMBEDDING_MODEL"] = "off"
os.environ["TZ"] = "UTC"
os.environ["MEMORYAPP_WORKER"] = "false"
os.environ["MEMORYAPP_MCP_WAIT"] = "0"
atexit.register(shutil.rmtree, os.environ["MEMORYAPP_HOME"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES, HOME  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, because an in-memory database locks differently and has nothing to erase.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    DATABASES["default"]["TEST"] = {"TEMPLATE": os.environ.get("MEMORYAPP_TEST_TEMPLATE")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Look static files up when asked for, or each test client would index them all.
WHITENOISE_AUTOREFRESH = True

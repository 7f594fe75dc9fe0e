"""The product's settings, on a scratch folder. TEST_DATABASE_URL runs the suite on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="bugstudy-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("BUGSTUDY_")] + ["REDIS_URL", "GITHUB_TOKEN"]:
    os.environ.pop(_name, None)
os.environ["BUGSTUDY_HOME"] = _home
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
# A test that forgets its stand-in meets a name that cannot exist, never GitHub.
os.environ["GITHUB_API_URL"] = "http://github.invalid"
os.environ["BUGSTUDY_PAPER_URL"] = "unset:tests-serve-the-workbook-themselves"

from bugstudy.settings import *  # noqa: E402, F403
from bugstudy.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in use: threads and other processes share it.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    # Nothing here has to outlive a power cut. Installations keep the product's setting.
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF;PRAGMA temp_store=MEMORY"
    # Tests that visit every page send more different queries than the default of 128. A server saves the memory.
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 1000
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

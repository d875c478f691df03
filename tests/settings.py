"""The real settings, on a data folder that lasts for one run of the tests."""

import atexit
import os
import shutil
import tempfile

import platformdirs

_weights = os.environ.get("WALKAROUND_WEIGHTS") or str(platformdirs.user_cache_path("walkaround") / "weights")
# Nothing in the caller's environment may lead the tests to a real installation.
for _name in list(os.environ):
    if _name.startswith(("WALKAROUND_", "DATABASE_URL", "CELERY_", "PG")) and _name != "WALKAROUND_DEVICE":
        del os.environ[_name]

_home = tempfile.mkdtemp(prefix="walkaround-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(
    WALKAROUND_HOME=_home,
    WALKAROUND_WEIGHTS=_weights,
    CELERY_BROKER_URL="memory://",
    # Playwright keeps an event loop running in the thread that the tests query from.
    DJANGO_ALLOW_ASYNC_UNSAFE="true",
)

from reviewapp.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

import gc
import os

import django
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewapp.settings")
django.setup()

from reviewapp.server.handler import Handler  # noqa: E402  It imports models.

application = Handler()

# Import every view before the server forks, so that no worker's first request pays for it.
get_resolver().url_patterns  # noqa: B018
# Otherwise every full collection walks all that was imported, in the middle of someone's request.
gc.freeze()

import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewapp.settings")
application = get_wsgi_application()

# Import every view before the server forks, so that no worker's first request pays for it.
get_resolver().url_patterns  # noqa: B018
# Otherwise every full collection walks all that was imported, in the middle of someone's request.
gc.freeze()

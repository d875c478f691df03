"""The Celery application. A message only wakes a worker; the job's row says what to do."""

import os
import ssl
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from django.conf import settings
from psycopg.conninfo import make_conninfo

from reviewapp.base.postgres import database

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewapp.settings")

WAKE = "walkaround.wake"
# For a broker that does not answer. A request waits meanwhile, and can do without its message.
TIMEOUT_SECONDS = 2


def _redis() -> dict[str, Any]:
    options = {
        # While the broker is down, a request would wait six seconds to send a message that it can do without.
        "max_retries": 0,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "socket_timeout": TIMEOUT_SECONDS,
    }
    # Left alone, kombu checks no certificate. The URL's `ssl_` options take the place of this one, and
    # redis-py then checks the certificate and its host name unless they say otherwise.
    tls = urlsplit(settings.BROKER_URL).scheme == "rediss" and {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return {"broker_url": settings.BROKER_URL, "broker_transport_options": options, "broker_use_ssl": tls}


def _postgresql() -> dict[str, Any]:
    options = {
        # pgmq keeps five keywords and joins them without quoting, which breaks a path with a space and
        # drops sslmode. The password comes last and later keywords win, so the real address rides in it.
        "conn_string": make_conninfo(password=f"'' {make_conninfo(**database.address())}"),
        "init_extension": False,
        "pool_size": 1,
        "pool_timeout": 5,
        # A long poll keeps a transaction open, which stops PostgreSQL from clearing the queue's dead rows.
        "wait_time_seconds": 0,
    }
    return {"broker_url": "pgmq://database", "broker_transport_options": options}


def configuration() -> dict[str, Any]:
    return {
        **(_postgresql() if settings.BROKER_URL.startswith("pgmq:") else _redis()),
        "broker_connection_max_retries": None,
        "broker_heartbeat": 0,  # A worker is silent for as long as its job runs.
        # A process's threads take turns to send, since by default each of these is a database connection.
        "broker_pool_limit": 1,
        "broker_pool_acquire_timeout": TIMEOUT_SECONDS,
        "task_ignore_result": True,
        "task_publish_retry": False,  # Workers also look for jobs whose message was lost.
        "worker_cancel_long_running_tasks_on_connection_loss": True,
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
        "worker_prefetch_multiplier": 1,
    }


app = Celery("walkaround", include=["reviewapp.server.worker"])
app.add_defaults(configuration)

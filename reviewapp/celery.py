"""The Celery application. A message only wakes a worker; the job's row says what to do."""

import os
from typing import Any

from celery import Celery
from django.conf import settings
from psycopg.conninfo import make_conninfo

from reviewapp.server import database

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewapp.settings")

WAKE = "walkaround.wake"


def _broker() -> dict[str, Any]:
    if not settings.BROKER_URL.startswith("pgmq:"):
        # While the broker is down, a request would wait six seconds to send a message that it can do without.
        return {"broker_url": settings.BROKER_URL, "broker_transport_options": {"max_retries": 0}}
    options = {
        # pgmq keeps five keywords and joins them without quoting, which breaks a path with a space and
        # drops sslmode. The password comes last and later keywords win, so the real address rides in it.
        "conn_string": make_conninfo(password=f"'' {make_conninfo(**database.address())}"),
        "init_extension": False,
        "pool_size": 4,
        "pool_timeout": 5,
        # A long poll keeps a transaction open, which stops PostgreSQL from clearing the queue's dead rows.
        "wait_time_seconds": 0,
        "polling_interval": 0.05,
    }
    return {"broker_url": "pgmq://database", "broker_transport_options": options}


app = Celery("walkaround", include=["reviewapp.training.tasks"])
app.add_defaults(
    lambda: {
        **_broker(),
        "broker_connection_max_retries": None,
        "broker_heartbeat": 0,  # A worker is silent for as long as its job runs.
        "task_ignore_result": True,
        "task_publish_retry": False,  # Workers also look for jobs whose message was lost.
        "worker_cancel_long_running_tasks_on_connection_loss": True,
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
        "worker_prefetch_multiplier": 1,
    }
)

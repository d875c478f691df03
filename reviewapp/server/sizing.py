"""How many processes a machine runs, so that their connections fit in the database with room to spare."""

import os

from django.conf import settings

from reviewapp.jobs.registry import Lane

FEWEST_WEB_PROCESSES, MOST_WEB_PROCESSES = 2, 6

# The most database connections that each can hold. In a web process: its threads', and the broker's.
PER_WEB_PROCESS = settings.WEB_THREADS + 1
# In a worker: one each for the job, the heartbeat and the chores, and two for the broker.
PER_WORKER = 5
# In a `quick` worker: the thread that looks for deliveries, and those that send them.
FOR_WEBHOOKS = 9
# Kept free for `backup`, `import` and the other commands, however busy the server is.
FOR_COMMANDS = 10


def lane_workers(lane: Lane) -> int:
    return min(os.cpu_count() or 1, lane.max_workers)


def web_processes(*, connections: int, workers: int) -> int:
    """One for each core, or as many as the database has connections for beside these workers."""
    room = (connections - workers * PER_WORKER - FOR_WEBHOOKS - FOR_COMMANDS) // PER_WEB_PROCESS
    return max(min(os.cpu_count() or 1, room, MOST_WEB_PROCESSES), FEWEST_WEB_PROCESSES)

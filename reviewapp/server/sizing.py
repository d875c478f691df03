"""How many processes a machine runs, so that their connections fit in the database with room to spare."""

import os

FEWEST_WEB_PROCESSES, MOST_WEB_PROCESSES = 2, 6
THREADS = 12
# Each holds the vehicle networks in memory, once there is a vehicles project.
MOST_VERIFIERS = 4

# The most database connections that each can hold. In a web process: its threads', and the broker's.
PER_WEB_PROCESS = THREADS + 1
# Its job's, its heartbeat's, its patrol's, and the broker's for sending and for receiving.
PER_WORKER = 5
# In a `quick` worker: the thread that looks for deliveries, and those that send them.
FOR_WEBHOOKS = 9
# What `backup`, `import` and the other commands find free, however busy the server is.
FOR_COMMANDS = 10


def verifiers() -> int:
    return min(os.cpu_count() or 1, MOST_VERIFIERS)


def web_processes(*, connections: int, workers: int) -> int:
    """One for each core, or as many as the database has connections for beside these workers."""
    room = (connections - workers * PER_WORKER - FOR_WEBHOOKS - FOR_COMMANDS) // PER_WEB_PROCESS
    return max(min(os.cpu_count() or 1, room, MOST_WEB_PROCESSES), FEWEST_WEB_PROCESSES)

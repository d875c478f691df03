import threading
from contextlib import contextmanager

from ml import memory_budget


@contextmanager
def occupied(amount=memory_budget.LARGEST):
    """Another thread holds this much of the memory budget."""
    taken, done = threading.Event(), threading.Event()

    @memory_budget.limited
    def hold():
        memory_budget.take(amount)
        taken.set()
        done.wait()

    holder = threading.Thread(target=hold)
    holder.start()
    taken.wait()
    try:
        yield
    finally:
        done.set()
        holder.join()

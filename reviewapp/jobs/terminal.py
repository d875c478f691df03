"""Long work in a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ml.progress import Progress
from reviewapp.base.refusals import Refused
from reviewapp.jobs import job_queue
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, when that is a terminal."""
    shape = "{desc} {percentage:3.0f}% |{bar:20}| {n:,}/{total_fmt}, {remaining} left"
    with tqdm(disable=None, leave=False, bar_format=shape, delay=0.2) as bar:
        shown = None

        def show(stage: str, done: int, total: int) -> None:
            nonlocal shown
            if shown != (stage, total):
                shown = (stage, total)
                bar.set_description_str(stage, refresh=False)
                bar.reset(total=max(total, 1))
            bar.update(done - bar.n)

        yield show


def run_or_follow(job: Job, progress: Progress) -> Job:
    """Run a job here, or follow it if a worker has it, until it is over."""
    while job.is_open:
        job_queue.recover()
        if claimed := job_queue.claim(job_queue.waiting(job.type.lane.name).filter(pk=job.pk)):
            Attempt(claimed, progress).run()
        else:
            progress(job.stage or "Waiting", job.done, job.total)
            time.sleep(0.1)
        job.refresh_from_db()
    return job


def complete(job: Job, progress: Progress) -> list[str]:
    """What the job did, line by line; a job that did not finish is refused with its reason."""
    if run_or_follow(job, progress).state != Job.State.DONE:
        raise Refused(job.error or f"{job.type.title} was cancelled.")
    return list(job.result["lines"])

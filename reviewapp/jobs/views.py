from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.base.refusals import back
from reviewapp.jobs import job_queue


@require_POST
def cancel(request: HttpRequest, slug: str, job_id: int) -> HttpResponse:
    job_queue.cancel(job=job_queue.cancellable(request.user, slug, job_id), by=people.signed_in(request))
    return back(request)

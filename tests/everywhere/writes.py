"""Every route that changes or exports something: how to make it do so, and what the audit log then says.

A route that is not logged has the reason in the place of its action. `NAME:GET` is for a GET that counts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.accounts.models import Identity, User
from reviewapp.auditlog.models import AuditAction
from reviewapp.claims.services import closings
from reviewapp.erasure import retention
from reviewapp.review import decisions, schedule, second_reviews
from reviewapp.review.models import Prediction
from reviewapp.teams import settling
from reviewapp.training.models import ModelVersion
from reviewapp.webhooks.models import Delivery
from tests import pictures
from tests.claims import painted
from tests.vehicles import staged

DECISION = "The decision is its own record, with its author and time, and is erased with its item."
WORK = "It is a reviewer's or a client's daily work, and an entry would keep its names past an erasure."
LEASE = "It only lends items to a reviewer."
JOB = "It only starts a job, which does what the settings say."
DELIVERY = "It goes to an address that is logged, and the webhook's page lists it."
SESSION = "It changes only the browser's own session. The end of a sign-on is logged."

PASSWORD, NEW_PASSWORD = "password", "eleven green wheels"


@dataclass
class Write:
    logged: AuditAction | str
    # What to send, or a function that prepares the scene and returns that.
    fields: dict | Callable = field(default_factory=dict)
    # Whose project, for a route of the core.
    kind: str = "renderings"
    method: str = "POST"


def _upload(data, name="new.png"):
    return SimpleUploadedFile(name, data)


def _unlabelled(scene):
    item = scene.project.items.filter(label="").latest("pk")
    scene.ids["item_id"] = item.pk
    return item


def _decided(scene):
    decisions.record(item=_unlabelled(scene), reviewer=scene.user, label="ok")


def _undecided(scene):
    _unlabelled(scene)
    return {"label": "ok"}


def _ticked(scene):
    item = _unlabelled(scene)
    return {"items": f"{item.pk}:{item.revision}", "label": "ok", "name": "A new fault"}


def _new_fault(scene):
    return {"name": "A new fault", "items": [{"id": _unlabelled(scene).pk, "revision": 1}]}


def _disputed(scene):
    item, first, second = _unlabelled(scene), scene.people["qa"], scene.people["admin"]
    second_reviews.set_share(project=scene.project, share=100)
    opinion = decisions.record(item=item, reviewer=first, label="ok")
    item.second_reviews.update(shown_to=[second.pk])
    decisions.record(item=item, reviewer=second, label="defective")
    return {"opinion": opinion.pk}


def _settled(scene):
    opinion = _disputed(scene)
    settling.settle(item=scene.project.items.get(pk=scene.ids["item_id"]), admin=scene.user, **opinion)


def _running(scene):
    scene.ids["job_id"] = schedule.retrain(project=scene.project, user=scene.user).pk


def _crashed(scene):
    scene.project.jobs.filter(pk=scene.ids["job_id"]).update(state="failed", crash_count=3)


def _inactive_version(scene):
    version = ModelVersion.objects.get(pk=scene.ids["version_id"])
    version.pk, version.number = None, version.number + 1
    version.save()
    scene.ids["version_id"] = version.pk


def _not_scored(scene):
    Prediction.objects.filter(project=scene.project).delete()


def _set_aside(scene):
    scene.project.images.update(set_aside=True)


def _previewed(scene):
    preview = scene.project.jobs.get(arguments__has_key="days")
    scene.project.jobs.filter(pk=preview.pk).update(state="done")
    scene.ids["job_id"] = preview.pk


def _retaining(scene):
    retention.set_period(project=scene.project, days=30, undecided=False, by=scene.user)


def _failed(scene):
    Delivery.objects.update(state=Delivery.State.FAILED)


def _empty_project(scene):
    """Files that are deleted do not come back with the transaction."""
    scene.ids["slug"] = "other-renderings"
    return {"slug": "other-renderings"}


def _with_identity(scene):
    Identity.objects.create(user=User.objects.get(pk=scene.ids["user_id"]), issuer="x", subject="y")


def _new_password(scene):
    return {"old_password": PASSWORD, "new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}


def _photo(scene):
    return {"photo": _upload(staged.photo(shot=7)), "vehicle": "V1"}


def _closing(scene):
    return {"outcome": "escalated", "round": scene.project.claims.get(pk=scene.ids["claim_id"]).round}


def _closed(scene):
    claim = closings.close(
        project=scene.project, claim_id=scene.ids["claim_id"], reviewer=scene.user, note="", **_closing(scene)
    )
    return {"closing": claim.closings.get().pk}


def _unreadable(scene):
    scene.project.claims.update(unreadable=["c0/invoice.pdf"])
    return {"file": "c0/invoice.pdf"}


_PROJECT = {"name": "Vans", "slug": "vans", "kind": "claims"}

WRITES = {
    "sign_in": Write(AuditAction.SIGN_IN, {"username": "root", "password": PASSWORD}),
    "sign_out": Write(SESSION),
    "sso_connect": Write(SESSION, {"password": PASSWORD}),
    "sso_accept": Write(SESSION),
    "sso:GET": Write(SESSION, method="GET"),
    "sso_callback:GET": Write(AuditAction.SIGN_IN, method="GET"),
    "sso_disconnect": Write(AuditAction.ROLE, _with_identity),
    "welcome": Write(AuditAction.PASSWORD, _new_password),
    "account": Write(AuditAction.PASSWORD, _new_password),
    "people": Write(AuditAction.ROLE, {"name": "newcomer"}),
    "person": Write(AuditAction.ROLE, {"is_active": "on", "is_admin": "on"}),
    "invite": Write(AuditAction.PASSWORD),
    "add_token": Write(AuditAction.TOKEN, {"name": "ci"}),
    "revoke_token": Write(AuditAction.TOKEN),
    "new_project": Write(AuditAction.PROJECT, _PROJECT),
    "api:projects": Write(AuditAction.PROJECT, _PROJECT),
    "delete_project": Write(AuditAction.DELETION, _empty_project),
    "settings": Write(AuditAction.SETTINGS, {"name": "Vans", "retrain_every": 0, "learner": "paper"}),
    "set_member": Write(AuditAction.ROLE, lambda scene: {"user": scene.ids["user_id"], "role": "qa"}),
    "remove_member": Write(AuditAction.ROLE),
    "set_share": Write(AuditAction.SETTINGS, {"share": 10}),
    "api_share": Write(AuditAction.SETTINGS, {"share": 10}),
    "settle": Write(DECISION, _disputed),
    "api_settle": Write(DECISION, _disputed),
    "unsettle": Write(DECISION, _settled),
    "watches": Write(AuditAction.WATCH, {"source": "/srv/photos", "minutes": 10}),
    "remove_watch": Write(AuditAction.WATCH),
    "look_at_watch": Write(JOB),
    "webhooks": Write(AuditAction.WEBHOOK, {"url": "https://second.invalid/", "events": "model.stored"}),
    "remove_webhook": Write(AuditAction.WEBHOOK),
    "test_webhook": Write(DELIVERY),
    "resend": Write(DELIVERY, _failed),
    "resend_failed": Write(DELIVERY, _failed),
    "erase": Write(AuditAction.DELETION, {"confirmation": "erase"}, "claims"),
    "api_erase": Write(
        AuditAction.DELETION, lambda scene: {"id": scene.ids["subject_id"]}, "vehicles", "DELETE"
    ),
    "retention": Write("It only counts what a period would erase.", {"days": 60}, "claims"),
    "retention_preview": Write(AuditAction.RETENTION, _previewed, "claims"),
    "retention_off": Write(AuditAction.RETENTION, _retaining, "claims"),
    "retrain": Write(JOB),
    "api:train": Write(JOB),
    "unchecked": Write(JOB, _not_scored),
    "api:unchecked": Write(JOB, _not_scored),
    "retry_set_aside": Write(JOB, _set_aside),
    "cancel_job": Write(AuditAction.CANCELLATION, _running),
    "api:cancel": Write(AuditAction.CANCELLATION, _running),
    "activate": Write(AuditAction.ACTIVATION, _inactive_version),
    "api:activate": Write(AuditAction.ACTIVATION, _inactive_version),
    "delete_version": Write(AuditAction.VERSION, _inactive_version),
    "api:version": Write(AuditAction.VERSION, _inactive_version, method="DELETE"),
    "pin": Write(AuditAction.VERSION, lambda scene: {"version": scene.ids["version_id"]}),
    "api:imports": Write(WORK, lambda _: {"files": _upload(pictures.tiny(99))}),
    "import_report": Write(JOB, _crashed),
    "undo_import": Write(AuditAction.UNDONE_IMPORT),
    "api_undo_import": Write(AuditAction.UNDONE_IMPORT),
    "api:export:GET": Write(AuditAction.EXPORT, method="GET"),
    "api:next": Write(LEASE),
    "api:queue": Write(LEASE),
    "api:decisions": Write(DECISION, _undecided),
    "api:undo": Write(DECISION, _decided),
    "renderings:relabel": Write(DECISION, _ticked),
    "renderings:confirm": Write(DECISION, _ticked),
    "renderings:api_faults": Write(DECISION, _new_fault),
    "renderings:fault": Write(WORK, {"name": "Renamed", "state": "open"}),
    "renderings:export_fault:GET": Write(AuditAction.EXPORT, method="GET"),
    "claims:api_claims": Write(
        WORK, lambda _: {"reference": "new", "photos": _upload(painted.photo(7, "front"))}
    ),
    "claims:close": Write(DECISION, _closing),
    "claims:api_close": Write(DECISION, _closing),
    "claims:undo": Write(DECISION, _closed),
    "claims:api_undo": Write(DECISION, _closed),
    "claims:dismiss": Write(DECISION, _unreadable),
    "claims:api_dismiss": Write(DECISION, _unreadable),
    "claims:outline": Write(JOB, {"points": [[0.5, 0.5, 1]]}),
    "claims:prepare": Write(JOB),
    "claims:classes": Write(AuditAction.CLASSES, {"layer": "parts", "name": "spoiler"}),
    "claims:edit_class": Write(AuditAction.CLASSES, {"name": "bonnet"}),
    "claims:merge_class": Write(AuditAction.CLASSES, {"into": ""}),
    "claims:onnx": Write(
        AuditAction.SETTINGS, lambda _: {"file": _upload(b"checked by the job", "parts.onnx")}
    ),
    "claims:coco:GET": Write(AuditAction.EXPORT, method="GET"),
    "vehicles:api_verifications": Write(WORK, _photo),
    "vehicles:api_capture": Write(WORK, _photo),
    "vehicles:new_link": Write(WORK),
    "vehicles:api_links": Write(WORK, {"vehicle": "V1"}),
}

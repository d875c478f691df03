import threading
from datetime import timedelta

import time_machine
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from ml import memory_budget
from reviewapp.accounts import throttling
from reviewapp.accounts.models import Rate


def test_metrics_show_the_backlog_and_latency_by_route(stock, site_admin, api):
    stock(5, labelled=2)
    client = api(site_admin)
    client.get("/capture/a-secret/")
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        text = client.get("/metrics").text
    found = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert found["walkaround_review_queue", "cars"] == 3
    assert found["walkaround_jobs", "long", "queued"] == 1
    assert found["walkaround_oldest_job_seconds", "long", "queued"] >= 60
    assert found["walkaround_request_seconds_count", "4xx", "vehicles:capture"] >= 1
    assert "a-secret" not in text


def test_a_machine_without_its_storage_is_alive_but_not_ready(db, client, monkeypatch):
    assert client.get("/readyz").status_code == 200

    def gone(self, path):
        raise ConnectionError

    monkeypatch.setattr("reviewapp.base.storage.FolderStorage.listdir", gone)
    assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


def test_uploads_and_driver_links_are_limited_by_the_minute(reviewer, teammate, api, client, monkeypatch):
    monkeypatch.setattr(throttling.Uploads, "limit", 2)
    monkeypatch.setattr(throttling.UploadLinks, "limit", 2)
    ours, theirs = api(reviewer), api(teammate)

    def upload(sender):
        return sender.post("/api/v1/projects/cars/imports/", {"more": True}, format="multipart")

    with time_machine.travel(timezone.now().replace(second=20), tick=False) as clock:
        assert [upload(sender).status_code for sender in (ours, ours, ours, theirs)] == [204, 204, 429, 204]
        assert upload(ours).headers["Retry-After"] == "40"
        assert [client.get("/api/v1/capture/guess/").status_code for _ in range(3)] == [404, 404, 429]
        clock.shift(41)
        assert upload(ours).status_code == 204


def test_a_request_that_is_run_again_after_waiting_its_turn_counts_once(db, client):
    with memory_budget.request(threading.Semaphore()) as request:
        client.get("/api/v1/capture/guess/")
        request.admit()
        client.get("/api/v1/capture/guess/")
    assert Rate.objects.get().count == 1


def test_a_script_that_gets_into_a_page_does_not_run(live_server, chromium):
    page = chromium.new_page()
    page.goto(f"{live_server.url}/sign-in/")
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = true'}))"
    )
    assert page.evaluate("window.ran") is None
    page.close()

"""Schemathesis sends the API what its schema allows and what it forbids. FUZZ_EXAMPLES makes it send more."""

import os
import re

import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.core.control import SkipTest

from reviewapp.accounts import tokens
from tests import addresses

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))


def test_no_request_gets_a_server_error(site, monkeypatch, caplog):
    monkeypatch.setattr("reviewapp.accounts.throttling.PerMinute.allow_request", lambda *_: True)
    headers = {"Authorization": f"Bearer {tokens.issue(user=site.people['site admin'], name='fuzzing')}"}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", WSGIHandler())
    values = {project.kind: addresses.values(project, secret=site.secret) for project in site.projects}
    statuses, errors = [], {}

    def fuzz(operation, mode, known):
        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode, path_parameters=known))
        def send(case):
            caplog.clear()
            statuses.append(case.call(headers=headers).status_code)
            if statuses[-1] >= 500:
                errors[operation.label] = f"{case.as_curl_command()[:600]}\n{caplog.text[-600:]}"

        try:
            send()
        except (Unsatisfiable, SkipTest):
            assert mode is schemathesis.GenerationMode.NEGATIVE, "It has nothing that could be wrong."

    operations = [found.ok() for found in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda operation: operation.method.upper() == "DELETE"):
        namespace = resolve(operation.path.format_map(values["claims"])).namespace
        for kind in [namespace] if namespace in values else values:
            # Real ids, or nearly every request would stop at 404.
            known = {name: values[kind][name] for name in re.findall(r"{(\w+)}", operation.path)}
            for mode in schemathesis.GenerationMode:
                fuzz(operation, mode, known)
    assert not errors, "\n\n".join(errors.values())
    assert sum(status < 300 for status in statuses) > len(operations)

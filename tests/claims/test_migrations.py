from importlib import import_module

from django.apps import apps

from reviewapp.claims.models import Closing
from tests.claims import painted


def test_an_escalation_that_a_new_photo_had_ended_stands_again(project, bring, reviewer):
    histories = {"lost": ["accepted", "escalated"], "ended": ["escalated", "more_photos"], "untouched": []}
    bring({f"{name}/a.png": painted.photo(n) for n, name in enumerate(histories)})
    project.claims.update(round=2, route="automatic", reason="confident", settled_parts=[])
    for claim in project.claims.all():
        for outcome in histories[str(claim)]:
            Closing.objects.create(claim=claim, round=1, reviewer=reviewer, outcome=outcome, parts=[])

    import_module("reviewapp.claims.migrations.0005_escalations_stand").restore_escalations(apps, None)
    assert {str(c): (c.outcome, c.route, c.settled_parts) for c in project.claims.all()} == {
        "lost": ("escalated", "person", None),
        "ended": ("", "automatic", []),
        "untouched": ("", "automatic", []),
    }

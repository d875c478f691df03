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


def test_a_reason_that_speaks_of_masks_which_a_person_replaced_is_brought_up_to_date(project, bring):
    labels = {"reviewed": "reviewed", "unusable": "unusable", "untouched": ""}
    bring({f"{name}/a.png": painted.photo(n) for n, name in enumerate(labels)})
    project.claims.update(reason="no_damage_found")
    for name, label in labels.items():
        project.items.filter(group__name=name).update(label=label)

    import_module("reviewapp.claims.migrations.0007_reasons_follow_people").follow_people(apps, None)
    assert {str(claim): claim.reason for claim in project.claims.all()} == {
        "reviewed": "in_review",
        "unusable": "unusable_photo",
        "untouched": "no_damage_found",
    }

from django.apps.registry import Apps
from django.db import migrations, models


def restore_escalations(apps: Apps, _: object) -> None:
    """A claim whose last closing is an escalation is escalated, whatever photos came after it."""
    Claim, Closing = apps.get_model("claims", "Claim"), apps.get_model("claims", "Closing")
    later = Closing.objects.filter(claim=models.OuterRef("claim"), pk__gt=models.OuterRef("pk"))
    last = Closing.objects.filter(~models.Exists(later), outcome="escalated")
    lost = Claim.objects.filter(pk__in=last.values("claim"), outcome="")
    lost.filter(route="automatic").update(
        route="person", reason="closed_before", settled_parts=None, routed_by=None
    )
    lost.update(outcome="escalated")


class Migration(migrations.Migration):
    dependencies = [
        ("claims", "0004_counts_and_search"),
    ]

    operations = [
        migrations.AlterField(
            model_name="claim",
            name="reason",
            field=models.CharField(
                choices=[
                    ("no_model", "No model for both parts and damage has been trained yet."),
                    ("unprocessed_photo", "A photo has not been processed."),
                    ("unusable_photo", "A person marked a photo as unusable."),
                    ("unexpected_region", "The car shows something that the model has never seen."),
                    ("no_damage_found", "The model found no damage."),
                    ("damage_on_background", "Some damage lies on no known part."),
                    ("doubtful_damage", "Some damage, or a part under it, may be wrong."),
                    (
                        "unlisted_damage",
                        "The model saw traces of damage that are too small or too doubtful to list.",
                    ),
                    ("automation_off", "Automation is off until held-out claims show that it is safe."),
                    ("audit", "The model is sure, but this claim is in the random audit."),
                    ("in_review", "A person has started to review it."),
                    ("closed_before", "A person has closed it before, so it stays with people."),
                    ("confident", "All damage lies on segments that the model is sure of."),
                ],
                default="unprocessed_photo",
                max_length=30,
            ),
        ),
        migrations.RunPython(restore_escalations, migrations.RunPython.noop),
    ]

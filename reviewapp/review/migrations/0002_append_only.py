from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("review", "0001_initial")]

    # Deleting stays possible, since erasing a project has to remove its decisions.
    operations = [
        migrations.RunSQL(
            [
                """CREATE FUNCTION refuse_changed_decision() RETURNS trigger LANGUAGE plpgsql AS
                   $$ BEGIN RAISE EXCEPTION 'decisions are append-only'; END $$""",
                """CREATE TRIGGER append_only BEFORE UPDATE ON review_decision
                   FOR EACH ROW EXECUTE FUNCTION refuse_changed_decision()""",
            ],
            "DROP FUNCTION refuse_changed_decision CASCADE",
        )
    ]

import django.db.models.deletion
from django.db import migrations, models

# The functions keep their plans, which must not be those that suited the tables while they were small.
TRIGGERS = """
CREATE FUNCTION pair_label() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE said record;
BEGIN
    -- With this lock, whoever replaces the prediction does so afterwards, and sees the new label.
    SELECT label, score, uncertainty, unfamiliar INTO said
    FROM training_prediction WHERE item_id = NEW.id FOR SHARE SKIP LOCKED;
    IF FOUND THEN
        DELETE FROM training_pairing WHERE item_id = NEW.id;
    END IF;
    IF NEW.label <> '' THEN
        INSERT INTO training_pairing (item_id, project_id, label, score, uncertainty, agrees)
        VALUES (NEW.id, NEW.project_id, NEW.label, said.score, said.uncertainty,
                coalesce(said.label = NEW.label AND NOT said.unfamiliar, false));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER pair_label AFTER UPDATE OF label ON projects_item
FOR EACH ROW WHEN (OLD.label <> NEW.label) EXECUTE FUNCTION pair_label();

CREATE FUNCTION pair_predictions() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    -- One statement, so that it removes only the rows of decisions whose labels it sees.
    WITH outdated AS (
        DELETE FROM training_pairing WHERE item_id = ANY(ARRAY(SELECT item_id FROM changed))
    ), seen AS MATERIALIZED (
        SELECT item_id, project_id, label, score, uncertainty, unfamiliar,
               (SELECT label FROM projects_item WHERE id = item_id) AS decided
        FROM changed
    )
    INSERT INTO training_pairing (item_id, project_id, label, score, uncertainty, agrees)
    SELECT item_id, project_id, decided, score, uncertainty, label = decided AND NOT unfamiliar
    FROM seen WHERE decided <> '';
    RETURN NULL;
END $$;
CREATE TRIGGER pair_inserted AFTER INSERT ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION pair_predictions();
CREATE TRIGGER pair_updated AFTER UPDATE ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION pair_predictions();

CREATE FUNCTION count_predictions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH shifts AS (
        SELECT scope_id, label, count(*) * TG_ARGV[0]::int AS count FROM changed GROUP BY 1, 2
    ), merged AS (
        DELETE FROM training_scored WHERE id IN (
            SELECT id FROM training_scored WHERE scope_id IN (SELECT scope_id FROM shifts)
            FOR UPDATE SKIP LOCKED
        ) RETURNING scope_id, label, count
    )
    INSERT INTO training_scored (scope_id, label, count)
    SELECT scope_id, label, sum(count) FROM (TABLE shifts UNION ALL TABLE merged) AS parts
    GROUP BY 1, 2 HAVING sum(count) <> 0;
    RETURN NULL;
END $$;
CREATE TRIGGER count_inserted AFTER INSERT ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('1');
CREATE TRIGGER count_deleted AFTER DELETE ON training_prediction REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('-1');
CREATE TRIGGER count_before_update AFTER UPDATE ON training_prediction REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('-1');
CREATE TRIGGER count_after_update AFTER UPDATE ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('1');
"""

BACKFILL = """
INSERT INTO training_pairing (item_id, project_id, label, score, uncertainty, agrees)
SELECT i.id, i.project_id, i.label, p.score, p.uncertainty, p.label = i.label AND NOT p.unfamiliar
FROM projects_item i JOIN training_prediction p ON p.item_id = i.id WHERE i.label <> '';

INSERT INTO training_scored (scope_id, label, count)
SELECT scope_id, label, count(*) FROM training_prediction GROUP BY 1, 2;

ANALYZE training_pairing;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0003_list_indexes"),
        ("training", "0003_screening"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pairing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=30)),
                ("score", models.FloatField(null=True)),
                ("uncertainty", models.FloatField(null=True)),
                ("agrees", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Scored",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=30)),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["project", "finished_at"], name="job_by_end"),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(fields=["scope", "label", "score", "item"], name="prediction_by_label"),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(
                condition=models.Q(("unfamiliar", True)),
                fields=["scope", "item"],
                name="prediction_unfamiliar",
            ),
        ),
        migrations.AddField(
            model_name="pairing",
            name="item",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="pairings",
                to="projects.item",
            ),
        ),
        migrations.AddField(
            model_name="pairing",
            name="project",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="pairings",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="scored",
            name="scope",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="projects.scope",
            ),
        ),
        migrations.AddIndex(
            model_name="pairing",
            index=models.Index(fields=["project", "label", "score", "item"], name="pairing_by_score"),
        ),
        migrations.AddIndex(
            model_name="pairing",
            index=models.Index(fields=["project", "label", "uncertainty", "item"], name="pairing_by_doubt"),
        ),
        migrations.AddIndex(
            model_name="pairing",
            index=models.Index(
                condition=models.Q(("agrees", False)),
                fields=["project", "label", "item"],
                name="pairing_at_odds",
            ),
        ),
        migrations.RunSQL(
            [TRIGGERS], "DROP FUNCTION pair_label, pair_predictions, count_predictions CASCADE"
        ),
        migrations.RunSQL([BACKFILL], migrations.RunSQL.noop),
    ]

from typing import Any

from django.db import migrations, models


def counting(by: str) -> str:
    return f"""
    CREATE OR REPLACE FUNCTION count_predictions() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        WITH shifts AS (
            SELECT {by}, count(*) * TG_ARGV[0]::int AS count FROM changed GROUP BY {by}
        ), merged AS (
            DELETE FROM training_scored WHERE id IN (
                SELECT id FROM training_scored WHERE scope_id IN (SELECT scope_id FROM shifts)
                FOR UPDATE SKIP LOCKED
            ) RETURNING {by}, count
        )
        INSERT INTO training_scored ({by}, count)
        SELECT {by}, sum(count) FROM (TABLE shifts UNION ALL TABLE merged) AS parts
        GROUP BY {by} HAVING sum(count) <> 0;
        RETURN NULL;
    END $$;
    INSERT INTO training_scored ({by}, count) SELECT {by}, count(*) FROM training_prediction GROUP BY {by};
    """


EMPTY = "LOCK training_prediction IN SHARE MODE; DELETE FROM training_scored"

# The scopes whose last scoring has not ended well.
UNFINISHED = """
INSERT INTO training_pendingscoring (scope_id, job_id)
SELECT s.id, last.id FROM projects_scope s, LATERAL (
    SELECT id, state FROM training_job
    WHERE project_id = s.project_id AND kind = 'score' AND subject = s.id::text ORDER BY id DESC LIMIT 1
) AS last
WHERE s.active_version_id IS NOT NULL AND last.state <> 'done';
-- No index can be built while checks of foreign keys are pending.
SET CONSTRAINTS ALL IMMEDIATE;
"""


UNENFORCED: dict[str, Any] = {"db_constraint": False, "db_index": False, "related_name": "+"}


class Migration(migrations.Migration):
    dependencies = [("training", "0005_job_by_subject")]

    operations = [
        migrations.RunSQL([EMPTY], [counting("scope_id, label")]),
        migrations.AddField(
            "scored", "version", models.ForeignKey("training.modelversion", models.DO_NOTHING, **UNENFORCED)
        ),
        migrations.RunSQL([counting("scope_id, version_id, label")], [EMPTY]),
        migrations.CreateModel(
            "PendingScoring",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey("projects.scope", models.CASCADE, related_name="pending_scorings"),
                ),
                ("job", models.ForeignKey("training.job", models.SET_NULL, null=True, **UNENFORCED)),
            ],
        ),
        migrations.RunSQL([UNFINISHED], migrations.RunSQL.noop),
    ]

import django.db.models.deletion
from django.db import migrations, models

CAPITALS = (
    """CREATE FUNCTION copy_claim_reference() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           NEW.capitals := coalesce((SELECT upper(name) FROM projects_group WHERE id = NEW.group_id), '');
           RETURN NEW;
       END $$""",
    """CREATE TRIGGER capitals BEFORE INSERT OR UPDATE OF capitals ON claims_claim
       FOR EACH ROW EXECUTE FUNCTION copy_claim_reference()""",
)

KIND = "project_id, route, outcome, reason"
# Each event has its own transition tables, and a function may name only those that exist.
CHANGES = {
    "insert": ("NEW TABLE AS added", f"SELECT {KIND}, 1 AS count FROM added"),
    "delete": ("OLD TABLE AS removed", f"SELECT {KIND}, -1 AS count FROM removed"),
    "update": (
        "OLD TABLE AS removed NEW TABLE AS added",
        f"SELECT {KIND}, 1 AS count FROM added UNION ALL SELECT {KIND}, -1 FROM removed",
    ),
}


def counting(event: str, tables: str, changes: str) -> migrations.RunSQL:
    """Replaces the project's counts that nobody else is changing by their sums with this change.

    It skips locked rows, so it never waits and can be no part of a deadlock.
    """
    return migrations.RunSQL(
        [
            f"""CREATE FUNCTION count_claims_on_{event}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    WITH changes AS (
                        SELECT {KIND}, sum(count) AS count FROM ({changes}) each
                        GROUP BY {KIND} HAVING sum(count) <> 0
                    ), merged AS (
                        DELETE FROM claims_claimcount WHERE id = ANY(ARRAY(
                            SELECT id FROM claims_claimcount WHERE ({KIND}) IN (SELECT {KIND} FROM changes)
                            FOR UPDATE SKIP LOCKED
                        )) RETURNING {KIND}, count
                    )
                    INSERT INTO claims_claimcount ({KIND}, count)
                    SELECT {KIND}, sum(count) FROM (TABLE changes UNION ALL TABLE merged) each
                    GROUP BY {KIND} HAVING sum(count) <> 0;
                    RETURN NULL;
                END $$""",
            f"""CREATE TRIGGER count_on_{event} AFTER {event} ON claims_claim REFERENCING {tables}
                FOR EACH STATEMENT EXECUTE FUNCTION count_claims_on_{event}()""",
        ],
        f"DROP FUNCTION count_claims_on_{event} CASCADE",
    )


class Migration(migrations.Migration):
    dependencies = [("claims", "0003_unexpected_region")]

    operations = [
        migrations.RemoveIndex("claim", "claim_by_project"),
        migrations.AddField("claim", "capitals", models.TextField(db_default="")),
        migrations.RunSQL(
            [
                "UPDATE claims_claim SET capitals = upper(name) FROM projects_group g WHERE g.id = group_id",
                # No index can be built while checks of foreign keys are pending.
                "SET CONSTRAINTS ALL IMMEDIATE",
            ],
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL(CAPITALS, "DROP FUNCTION copy_claim_reference CASCADE"),
        migrations.AddIndex(
            "claim", models.Index(fields=["project", "group"], include=["capitals"], name="claim_by_project")
        ),
        migrations.AddIndex(
            "claim",
            models.Index(
                fields=["project", "outcome", "group"], include=["capitals"], name="claim_by_outcome"
            ),
        ),
        migrations.AddIndex(
            "claim",
            models.Index(
                fields=["project", "outcome", "route", "group"], include=["capitals"], name="claim_by_route"
            ),
        ),
        migrations.CreateModel(
            "ClaimCount",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        "projects.Project",
                        django.db.models.deletion.DO_NOTHING,
                        db_constraint=False,
                        related_name="+",
                    ),
                ),
                ("route", models.CharField(max_length=10)),
                ("outcome", models.CharField(blank=True, max_length=20)),
                ("reason", models.CharField(max_length=30)),
                ("count", models.BigIntegerField()),
            ],
        ),
        *(counting(event, *how) for event, how in CHANGES.items()),
        migrations.RunSQL(
            f"""INSERT INTO claims_claimcount ({KIND}, count)
                SELECT {KIND}, count(*) FROM claims_claim GROUP BY {KIND}""",
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL("ANALYZE claims_claim", migrations.RunSQL.noop),
    ]

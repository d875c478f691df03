from typing import Any

from django.db import migrations, models

# The functions keep their plans, which must not be those that suited the tables while they were small.
TRIGGERS = """
CREATE FUNCTION note_held_out_label(item bigint, number int, deed text, given text, origin text)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO renderings_heldoutlabel AS h (item_id, revision, scope_id, label, checked)
    SELECT item, number, i.scope_id, CASE WHEN deed = 'skip' THEN 'skip' ELSE given END,
           origin IN ('audit', 'imported')
    -- Not only 'held_out': an earlier revision may have been held out, where this one is on neither side.
    FROM projects_item i WHERE i.id = item AND i.side <> 'training'
    ON CONFLICT (item_id, revision) DO UPDATE SET checked = h.checked OR excluded.checked,
        label = CASE WHEN deed = 'skip' AND h.label <> '' THEN h.label ELSE excluded.label END;
END $$;

CREATE FUNCTION note_decisions() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM note_held_out_label(item_id, revision, action, label, source) FROM added d
    WHERE (SELECT kind FROM projects_project WHERE id = d.project_id) = 'renderings' ORDER BY d.id;
    -- Longer than two minutes on one image is a break, not work.
    INSERT INTO renderings_timespent AS t (scope_id, reviewer, milliseconds)
    SELECT (SELECT scope_id FROM projects_item WHERE id = d.item_id), coalesce(d.reviewer_id, 0),
           sum(least(d.duration_ms, 120000))
    FROM added d
    WHERE d.duration_ms IS NOT NULL AND (SELECT kind FROM projects_project WHERE id = d.project_id) = 'renderings'
    GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (scope_id, reviewer) DO UPDATE SET milliseconds = t.milliseconds + excluded.milliseconds;
    RETURN NULL;
END $$;
CREATE TRIGGER note_decisions AFTER INSERT ON review_decision REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION note_decisions();

CREATE FUNCTION note_departure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO renderings_departure (item_id, scope_id)
    SELECT NEW.id, NEW.scope_id FROM projects_project WHERE id = NEW.project_id AND kind = 'renderings';
    RETURN NULL;
END $$;
CREATE TRIGGER note_departure AFTER UPDATE OF label, revision ON projects_item FOR EACH ROW
WHEN (OLD.revision <> NEW.revision OR OLD.label <> NEW.label AND NEW.label NOT IN ('', 'defective'))
EXECUTE FUNCTION note_departure();

CREATE FUNCTION size_piles() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE renderings_pile SET size = size + shifts.count * TG_ARGV[0]::int
    FROM (SELECT pile_id, count(*) FROM changed GROUP BY 1) AS shifts WHERE id = shifts.pile_id;
    RETURN NULL;
END $$;
CREATE TRIGGER size_inserted AFTER INSERT ON renderings_forwarded REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION size_piles('1');
CREATE TRIGGER size_deleted AFTER DELETE ON renderings_forwarded REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION size_piles('-1');

CREATE FUNCTION renew_departures() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM renderings_departure d
    WHERE scope_id = ANY(ARRAY(SELECT scope_id FROM renderings_pile WHERE id IN (SELECT pile_id FROM changed)))
      AND (SELECT item_id FROM renderings_forwarded WHERE item_id = d.item_id) IS NULL;
    -- Piles are laid from items that were read a while ago.
    INSERT INTO renderings_departure (item_id, scope_id)
    SELECT c.item_id, (SELECT scope_id FROM renderings_pile WHERE id = c.pile_id) FROM changed c
    WHERE (SELECT revision <> c.revision OR label NOT IN ('', 'defective') FROM projects_item WHERE id = c.item_id)
       OR (SELECT true FROM renderings_finding WHERE item_id = c.item_id AND revision = c.revision LIMIT 1);
    RETURN NULL;
END $$;
CREATE TRIGGER renew_departures AFTER INSERT ON renderings_forwarded REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION renew_departures();
"""

WITHOUT_TRIGGERS = """
DROP FUNCTION note_held_out_label, note_decisions, note_departure, size_piles, renew_departures CASCADE
"""

BACKFILL = """
SELECT count(note_held_out_label(item_id, revision, action, label, source)) FROM (
    SELECT d.* FROM review_decision d JOIN projects_item i ON i.id = d.item_id
    JOIN projects_project p ON p.id = d.project_id
    WHERE p.kind = 'renderings' AND i.side <> 'training' ORDER BY d.id
) AS in_order;

INSERT INTO renderings_timespent (scope_id, reviewer, milliseconds)
SELECT i.scope_id, coalesce(d.reviewer_id, 0), sum(least(d.duration_ms, 120000))
FROM review_decision d JOIN projects_item i ON i.id = d.item_id JOIN projects_project p ON p.id = d.project_id
WHERE p.kind = 'renderings' AND d.duration_ms IS NOT NULL GROUP BY 1, 2;

UPDATE renderings_pile p SET size = (SELECT count(*) FROM renderings_forwarded WHERE pile_id = p.id);

INSERT INTO renderings_departure (item_id, scope_id)
SELECT i.id, i.scope_id FROM renderings_forwarded f JOIN projects_item i ON i.id = f.item_id
WHERE i.revision <> f.revision OR i.label NOT IN ('', 'defective')
   OR EXISTS (SELECT FROM renderings_finding WHERE item_id = f.item_id AND revision = f.revision);

-- So that no check of a foreign key is pending when this migration adds its last indexes.
SET CONSTRAINTS ALL IMMEDIATE;
"""


def pack_frames(apps: Any, schema_editor: Any) -> None:
    for frame in apps.get_model("renderings", "AuditFrame").objects.iterator(50):
        pairs = [pair for stratum in frame.strata for pair in stratum["held_out"]]
        frame.keys = b"".join((item * 2**24 + revision).to_bytes(8) for item, revision in pairs)
        frame.strata = [stratum | {"held_out": len(stratum["held_out"])} for stratum in frame.strata]
        frame.save()


def unpack_frames(apps: Any, schema_editor: Any) -> None:
    for frame in apps.get_model("renderings", "AuditFrame").objects.iterator(50):
        keys = bytes(frame.keys)
        pairs = (divmod(int.from_bytes(keys[at : at + 8]), 2**24) for at in range(0, len(keys), 8))
        frame.strata = [s | {"held_out": [next(pairs) for _ in range(s["held_out"])]} for s in frame.strata]
        frame.save()


def _unchecked(to: str, on_delete: Any, **more: Any) -> Any:
    return models.ForeignKey(to, on_delete, db_constraint=False, related_name="+", **more)


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0003_list_indexes"),
        ("renderings", "0001_initial"),
        ("review", "0002_append_only"),
    ]

    operations = [
        migrations.CreateModel(
            "Departure",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item", _unchecked("projects.item", models.DO_NOTHING)),
                ("scope", _unchecked("projects.scope", models.CASCADE)),
            ],
        ),
        migrations.CreateModel(
            "HeldOutLabel",
            [
                ("pk", models.CompositePrimaryKey("item_id", "revision", serialize=False)),
                ("item", _unchecked("projects.item", models.DO_NOTHING, db_index=False)),
                ("revision", models.PositiveIntegerField()),
                ("scope", _unchecked("projects.scope", models.CASCADE)),
                ("label", models.CharField(blank=True, max_length=30)),
                ("checked", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            "TimeSpent",
            [
                ("pk", models.CompositePrimaryKey("scope_id", "reviewer", serialize=False)),
                ("scope", _unchecked("projects.scope", models.CASCADE, db_index=False)),
                ("reviewer", models.BigIntegerField()),
                ("milliseconds", models.BigIntegerField()),
            ],
        ),
        migrations.AddField("auditframe", "keys", models.BinaryField(default=b"")),
        migrations.AddField("pile", "size", models.BigIntegerField(db_default=0)),
        migrations.AlterField(
            "finding",
            "fault",
            models.ForeignKey("renderings.fault", models.CASCADE, related_name="findings", db_index=False),
        ),
        migrations.AlterField(
            "forwarded",
            "pile",
            models.ForeignKey("renderings.pile", models.CASCADE, related_name="members", db_index=False),
        ),
        migrations.AddIndex("finding", models.Index(fields=["fault", "item"], name="finding_by_fault")),
        migrations.AddIndex(
            "forwarded", models.Index(fields=["pile", "odd", "-likeness", "item"], name="forwarded_in_order")
        ),
        migrations.RunSQL([TRIGGERS], WITHOUT_TRIGGERS),
        migrations.RunPython(pack_frames, unpack_frames),
        migrations.RunSQL([BACKFILL], "SET CONSTRAINTS ALL IMMEDIATE"),
    ]

"""Makes a large project out of a demo project's rows, in SQL.

Every row is a copy of a real one with some columns replaced, so a new column needs nothing here.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

# The rows that belong to one item share its number in all of these.
NUMBERED = [
    *("projects_item", "projects_group", "projects_revision", "images_image", "review_decision"),
    "vehicles_vehicle",
]
LARGE = [
    *NUMBERED,
    *("training_prediction", "training_job", "review_queueentry", "claims_claim", "claims_closing"),
    *("vehicles_verification", "vehicles_registration", "vehicles_inspection", "vehicles_capturelink"),
]
ITEMS_A_VERSION = 1000


def lot(of: str, salt: int) -> str:
    """SQL for a number from 0 to 999 that looks random."""
    return f"((hashint8extended({of}, {salt}) & 2147483647) % 1000)"


@contextmanager
def unindexed(database: psycopg.Connection) -> Iterator[None]:
    """One transaction. Building indexes and checking keys once, at its end, is several times quicker."""
    with database.transaction():
        database.execute("SET LOCAL work_mem = '256MB'; SET LOCAL maintenance_work_mem = '512MB'")
        statements = database.execute(
            """SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
               FROM pg_index WHERE indrelid::regclass::text = ANY(%(tables)s) AND NOT indisunique
               UNION ALL
               SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
                      format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s',
                             conrelid::regclass, conname, pg_get_constraintdef(oid))
               FROM pg_constraint WHERE conrelid::regclass::text = ANY(%(tables)s) AND contype = 'f'""",
            {"tables": LARGE},
        ).fetchall()
        for drop, _ in statements:
            database.execute(drop)
        yield
        database.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for _, create in statements:
            database.execute(create)
    # Autovacuum would do this within a minute, in the middle of some measurement.
    database.execute("VACUUM ANALYZE")


class Clone:
    """A new project with a year of versions, and the means to give it rows."""

    def __init__(self, database: psycopg.Connection, home: Path, *, demo: str, slug: str, size: int) -> None:
        self.database, self.size = database, size
        self.demo = self.value(f"SELECT id FROM projects_project WHERE slug = '{demo}'")
        self.reviewer = self.value("SELECT min(id) FROM accounts_user")
        self.base = max(self.value(f"SELECT coalesce(max(id), 0) + 1 FROM {table}") for table in NUMBERED)
        for table in NUMBERED:
            database.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {self.base + size})")
        named = {"slug": f"'{slug}'", "name": f"'{slug}'", "trained_through": self.base + size}
        self.copy("projects_project", f"projects_project t WHERE id = {self.demo}", **named)
        self.project = self.value("SELECT max(id) FROM projects_project")
        self.copy("projects_scope", self.of_demo("projects_scope"), project_id=self.project, generation=0)
        self.scope = self.value("SELECT max(id) FROM projects_scope")
        self.copy(
            "training_modelversion",
            f"""training_modelversion t, generate_series(1, {size // ITEMS_A_VERSION + 5}) n
                WHERE id = (SELECT active_version_id FROM projects_scope WHERE id = {self.scope})
                ORDER BY n""",
            scope_id=self.scope,
            number="n",
        )
        self.version = self.value("SELECT max(id) FROM training_modelversion")
        database.execute(
            f"UPDATE projects_scope SET active_version_id = {self.version} WHERE id = {self.scope}"
        )
        folders = home / "files" / "projects"
        shutil.copytree(folders / str(self.demo), folders / str(self.project))

    def value(self, query: str) -> Any:
        return self.database.execute(query).fetchall()[0][0]

    def of_demo(self, table: str) -> str:
        return f"{table} t WHERE t.project_id = {self.demo}"

    def one(self, table: str, where: str = "true") -> str:
        """One of the demo's rows, as `t`."""
        return f"(SELECT * FROM {self.of_demo(table)} AND {where} ORDER BY 1 LIMIT 1) t"

    def hashes(self) -> str:
        """One row with the array `hashes`: those of the files that the project has."""
        return f"(SELECT array_agg(sha256 ORDER BY id) AS hashes FROM {self.of_demo('images_image')}) demo"

    def when(self, number: str) -> str:
        """SQL for the time at which an item arrived, over the last year."""
        return f"(now() - interval '365 days' * (1 - ({number})::float / {self.size}))"

    def copy(self, table: str, source: str, /, **changed: object) -> None:
        """Insert a row for each of `source`, which is `t`'s but for the changed columns, given as SQL."""
        columns = self.database.execute(
            """SELECT column_name FROM information_schema.columns WHERE table_name = %s
               AND is_generated = 'NEVER' AND (is_identity = 'NO' OR column_name = ANY(%s))""",
            [table, list(changed)],
        )
        values = {f'"{name}"': str(changed.get(name, f't."{name}"')) for (name,) in columns}
        self.database.execute(
            f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {source}"
        )

    def items(self) -> None:
        """From the temporary table `plan`, with a row for each. Only those with a `sha256` have a file."""
        mine = {"id": "p.id", "project_id": self.project}
        self.copy(
            "projects_group",
            f"plan p, {self.one('projects_group')} WHERE p.id = p.group_id",
            **mine,
            name="p.group_name",
            held_out="p.held_out",
        )
        self.copy(
            "images_image",
            f"plan p, {self.one('images_image')}",
            **mine,
            width=4000,
            height=3000,
            sha256="coalesce(p.sha256, encode(sha256(int8send(p.id)), 'hex'))",
            held_out="p.held_out",
        )
        self.copy(
            "projects_item",
            f"plan p, {self.one('projects_item')}",
            **mine,
            path="p.path",
            scope_id=self.scope,
            group_id="p.group_id",
            image_id="p.id",
            side="CASE WHEN p.held_out THEN 'held_out' ELSE 'training' END",
            decision_id="CASE WHEN p.label <> '' THEN p.id END",
            label="p.label",
        )
        self.database.execute(
            f"""INSERT INTO projects_revision (id, item_id, number, image_id, created_at)
                SELECT id, id, 1, id, at FROM plan;
                INSERT INTO projects_tally (scope_id, label, count)
                SELECT {self.scope}, label, count(*) FROM plan GROUP BY label;
                INSERT INTO review_queueentry (item_id, scope_id, generation, position, source)
                SELECT id, {self.scope}, 0, position, source FROM plan WHERE position IS NOT NULL"""
        )
        self.jobs("train", self.size // ITEMS_A_VERSION + 5)

    def decisions(self, *, content: str) -> None:
        self.copy(
            "review_decision",
            f"plan p, {self.one('review_decision')} WHERE p.label <> ''",
            id="p.id",
            project_id=self.project,
            item_id="p.id",
            reviewer_id=f"CASE WHEN p.source <> 'imported' THEN {self.reviewer} END",
            label="p.label",
            content=content,
            source="p.source",
            duration_ms=f"1000 + 20 * {lot('p.id', 9)}",
            created_at="p.at",
        )

    def predictions(self, where: str, **changed: object) -> None:
        mine = {"project_id": self.project, "scope_id": self.scope, "version_id": self.version}
        source = f"plan p, {self.one('training_prediction')} WHERE {where}"
        self.copy("training_prediction", source, item_id="p.id", **mine, **changed)

    def jobs(self, kind: str, count: int) -> None:
        """Finished ones, spread over the year."""
        template = self.one("training_job", "state = 'done'")
        times = dict.fromkeys(
            ("created_at", "started_at", "finished_at"), self.when(f"n * {self.size / count}")
        )
        source = f"{template}, generate_series(1, {count}) n"
        self.copy("training_job", source, project_id=self.project, kind=f"'{kind}'", **times)

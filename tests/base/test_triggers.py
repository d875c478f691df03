import re

from django.db import connection

from reviewapp.base.postgres.tether import CODE_ROOT

FUNCTIONS = "FROM pg_proc WHERE pronamespace = 'public'::regnamespace"
TRIGGERS = """SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
              AND tgrelid IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)"""


def definitions(cursor):
    """Every function and trigger as PostgreSQL prints it, without comments and layout."""
    # A trigger that was made from its printed form, as in a restore, prints its casts in another way.
    cursor.execute(TRIGGERS)
    for (text,) in cursor.fetchall():
        cursor.execute(text.replace("CREATE TRIGGER", "CREATE OR REPLACE TRIGGER", 1))
    cursor.execute(f"SELECT pg_get_functiondef(oid) {FUNCTIONS} UNION ALL {TRIGGERS}")
    return sorted(" ".join(re.sub(r"--.*", "", text).split()) for (text,) in cursor.fetchall())


def test_the_migrated_database_has_just_what_the_trigger_files_define(db):
    with connection.cursor() as cursor:
        migrated = definitions(cursor)
        assert migrated
        assert definitions(cursor) == migrated, "A second restore must change nothing."
        cursor.execute(f"SELECT string_agg(oid::regprocedure::text, ', ') {FUNCTIONS}")
        cursor.execute(f"DROP FUNCTION {cursor.fetchone()[0]} CASCADE")
        assert definitions(cursor) == []

        for file in CODE_ROOT.glob("reviewapp/*/triggers.sql"):
            cursor.execute(file.read_text())
        assert definitions(cursor) == migrated

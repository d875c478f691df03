"""What an item costs in the database."""

from benchmarks import markdown
from benchmarks.speed.meter import Table
from benchmarks.speed.walkaround import Walkaround

TABLES = """SELECT relname, pg_table_size(oid) / items, pg_indexes_size(oid) / items
            FROM pg_class, (SELECT count(*)::float AS items FROM projects_item) AS counted
            WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
            ORDER BY pg_total_relation_size(oid) DESC"""
# Tables below this many bytes an item share a row.
SMALL = 5


def by_table(table: Table, tool: Walkaround, size: int) -> None:
    """Over all the filled projects, which differ only in size."""
    found = tool.database.execute(TABLES).fetchall()
    large = [(f"`{name}`", rows, indexes) for name, rows, indexes in found if rows + indexes >= SMALL]
    sums = [
        (name, sum(row[1] for row in part), sum(row[2] for row in part))
        for name, part in (("The others", found[len(large) :]), ("All", found))
    ]
    lines = (
        [name, *(f"{n:,.0f}" for n in (rows, indexes, rows + indexes))]
        for name, rows, indexes in large + sums
    )
    table.appendix.append(markdown.table(["Bytes an item", "Rows", "Indexes", "Together"], lines))

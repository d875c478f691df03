"""Markdown tables, whole or printed a row at a time as the results come in."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(map(_line, [header, ["---"] * len(header), *rows]))


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]] = ()) -> None:
    """Starts with a blank line, which Markdown needs. `print_row` adds further rows."""
    print(f"\n{table(header, rows)}", flush=True)


def print_row(*cells: object) -> None:
    print(_line(cells), flush=True)


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"

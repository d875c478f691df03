"""The benchmark's figures as Markdown."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks.markdown import print_row, print_table


def line(what: str, figure: object) -> None:
    print(f"- {what}: {figure}", flush=True)


def interval(figure: Sequence[float] | None, sign: str = "") -> str:
    if figure is None:
        return "too little to say"
    value, low, high = (f"{number:{sign}.3f}" for number in figure)
    return f"{value} ({low} to {high})"


@contextlib.contextmanager
def timed(what: str) -> Iterator[None]:
    cpu, wall = time.process_time(), time.perf_counter()
    yield
    line(what, f"{time.process_time() - cpu:.0f} s of CPU, {time.perf_counter() - wall:.0f} s by the clock")


def rankings(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    print_table([title, "Features", "AUROC", "AP"])
    for row in rows:
        print_row(row["classifier"], row["features"], interval(row["auroc"]), f"{row['ap']:.3f}")
    print(flush=True)


def masks(figures: Mapping[str, Any], threshold: float) -> None:
    line("mIoU", interval(figures["miou"]))
    line(f"Correction above {threshold}, change in mIoU", interval(figures["delta_miou"]["mean"], "+"))
    line("Photos that it costs more than 0.01", f"{figures['delta_miou']['worse_share']:.0%}")
    for mask, figure in figures["wrong_classes"].items():
        line(f"Wrong classes a photo, {mask}", interval(figure))

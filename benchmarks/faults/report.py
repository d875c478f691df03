"""What happened in a run, and whether each promise held."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.faults.ledger import Finding

BREACHES_SHOWN = 5


def compared(restored: Mapping[str, str], original: Mapping[str, str]) -> Finding:
    """Decisions, images and versions never change, so the original may be read after the backup."""
    different = [f"{name} differs" for name, digest in restored.items() if original.get(name) != digest]
    models = {name.rpartition("/")[0] for name in restored if "/models/" in name}
    different += [
        f"{name} is missing" for name in original.keys() - restored if name.rpartition("/")[0] in models
    ]
    promise = "Decisions, images and model files equal the original's"
    return Finding(promise=promise, checked=len(restored), breaches=different)


def counted(counts: Counter[Any]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    return f"{counts.total():,}: {parts}" if counts else "0"


def show(facts: Mapping[str, object], findings: Mapping[str, Sequence[Finding]]) -> None:
    print("\n| What happened | |\n|---|---|")
    for name, value in facts.items():
        print(f"| {name} | {value} |")
    for title, group in findings.items():
        print(f"\n| {title} | Checked | Breaches |\n|---|--:|--:|")
        for finding in group:
            print(f"| {finding.promise} | {finding.checked:,} | {len(finding.breaches):,} |")
        for finding in group:
            for breach in finding.breaches[:BREACHES_SHOWN]:
                print(f"BREACH: {breach}")

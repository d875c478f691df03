"""What happened in a run, and whether each promise held."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from benchmarks.faults.ledger import Finding
from benchmarks.markdown import print_row, print_table

BREACHES_SHOWN = 5


def compared(
    restored: Mapping[str, str], original: Mapping[str, str], pruned: Collection[int] = ()
) -> Finding:
    """Decisions, images and versions never change, but versions are pruned while the original works on."""
    gone = tuple(f"version {version}:" for version in pruned)
    restored = {name: digest for name, digest in restored.items() if not name.startswith(gone)}
    different = [f"{name} differs" for name, digest in restored.items() if original.get(name) != digest]
    models = {name.partition(":")[0] for name in restored if name.startswith("version ")}
    different += [
        f"{name} is missing" for name in original.keys() - restored if name.partition(":")[0] in models
    ]
    promise = "Decisions, images and model files equal the original's"
    return Finding(promise=promise, checked=len(restored), breaches=different)


def counted(counts: Counter[Any]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    return f"{counts.total():,}: {parts}" if counts else "0"


def show(facts: Mapping[str, object], findings: Mapping[str, Sequence[Finding]]) -> None:
    print_table(["What happened", ""], facts.items())
    for title, group in findings.items():
        print_table([title, "Checked", "Breaches"])
        for finding in group:
            print_row(finding.promise, f"{finding.checked:,}", f"{len(finding.breaches):,}")
        for finding in group:
            for breach in finding.breaches[:BREACHES_SHOWN]:
                print(f"BREACH: {breach}")

"""python -m benchmarks.decoding [footprints] [bursts]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.decoding import bursts, footprints
from benchmarks.decoding.samples import SAMPLES, Sample
from benchmarks.markdown import print_row, print_table
from benchmarks.speed import server

PHASES = ["footprints", "bursts"]
# Large enough that the libraries' fixed costs hardly show.
MEGAPIXELS = 12


def _file(folder: Path, sample: Sample, megapixels: int) -> Path:
    file = folder / f"{sample.name} {megapixels}.{sample.extension}"
    if not file.exists():
        file.write_bytes(sample.at(megapixels))
    return file


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decoding", description="Memory for decoding.")
    parser.add_argument("phases", nargs="*", metavar="PHASE", help=f"of: {' '.join(PHASES)}")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the generated files")
    parser.add_argument("--also", type=Path, nargs="+", default=[], metavar="FILE", help="such as a HEIC")
    options = parser.parse_args()
    if unknown := set(phases := options.phases or PHASES) - set(PHASES):
        parser.error(f"no such phase: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        if "footprints" in phases:
            print_table(["File and megapixels", "Taken", "Reserved"])
            for file in [*(_file(folder, sample, MEGAPIXELS) for sample in SAMPLES), *options.also]:
                print_row(file.stem, *(f"{amount / 10**6:,.0f} MB" for amount in footprints.measure(file)))
        if "bursts" in phases:
            files = [*options.also, *(_file(folder, sample, sample.megapixels) for sample in SAMPLES)]
            with server.running(Path(scratch, "home")) as running:
                bursts.run(running, files)


main()

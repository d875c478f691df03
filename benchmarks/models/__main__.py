"""The models' processor time and memory against the first release: python -m benchmarks.models DATA"""

import argparse
import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks import release
from benchmarks.markdown import print_row, print_table
from benchmarks.models import claims, vehicles
from benchmarks.models.installation import Installation, Measurement

SCENARIOS = {"vehicles": vehicles.measure, "claims": claims.measure}
# ONNX Runtime, which reads plates in both programs, has no such setting.
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--bfloat16", action="store_true", help="use all that the processor has")
    parser.add_argument("--today", action="store_true", help="leave out the release")
    parser.add_argument("--weights", type=Path, default=user_cache_path("walkaround") / "weights")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # For PostgreSQL, which runs as another user when this is root.
        folder.chmod(0o755)
        released = release.extract(folder / "release")
        if not options.bfloat16:
            os.environ.update(AVX2_ONLY)
            release.without_bfloat16(released)

        def run(scenario: str, code: Path) -> dict[str, Measurement]:
            installation = Installation.new(code, folder / f"{scenario}-{code.name}", options.weights)
            return dict(SCENARIOS[scenario](installation, options.data))

        print_table(["", release.COMMIT, "Today", "Times less"])
        for scenario in options.only:
            before = {} if options.today else run(scenario, released)
            for name, now in run(scenario, release.REPOSITORY).items():
                then = before.get(name)
                print_row(name, then or "", now, f"{then.value / now.value:.1f}" if then else "")


if __name__ == "__main__":
    main()

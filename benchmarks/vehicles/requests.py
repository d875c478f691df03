"""Whole requests through all the checks of an untrained install, each from an empty history."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import cv2
import numpy as np
import torch

from benchmarks.markdown import print_row, print_table
from benchmarks.vehicles import augmentations, plate_data, scenarios
from benchmarks.vehicles.plate_data import Labelled, share
from ml.vehicles import quality, reasons
from ml.vehicles.car import detection, features
from ml.vehicles.car.matching import Matcher
from ml.vehicles.inspection import Inspection, inspect
from ml.vehicles.photo import Photo, Pixels
from ml.vehicles.plates import reading
from ml.vehicles.spoof import copies, traces
from ml.vehicles.spoof.detector import Detector
from ml.vehicles.verdict import CheckResults, Record, run_checks

RunChecks = Callable[[Inspection, Inspection | None, Record], CheckResults]
Inspect = Callable[[Pixels], Inspection]

STAGES = {
    "Vehicle": (detection, "find"),
    "Plate": (reading, "read"),
    "Look": (features, "describe"),
    "Quality": (quality, "assess"),
    "Spoof traces": (traces, "measure"),
    "Fingerprint": (copies, "fingerprint"),
}
PHONE_PIXELS = 12e6
TIMED = 8


def by_kind(requests: Iterable[scenarios.Request], checked: RunChecks) -> dict[str, list[CheckResults]]:
    kinds = defaultdict(list)
    for kind, photo, reference, record in requests:
        kinds[kind].append(checked(photo, reference, record))
    return _with_all(kinds)


def report_hostile(kinds: dict[str, list[CheckResults]]) -> None:
    print_table(
        ["Hostile requests, synthetic", "Approved", "Checks that stopped them", "The only check that did"]
    )
    for kind, group in kinds.items():
        stops = [[name for name, check in each.checks.items() if check.codes] for each in group]
        alone = _tally(names[0] for names in stops if len(names) == 1)
        print_row(kind, _approved(group), _tally(name for names in stops for name in names), alone)


def report_honest(kinds: dict[str, list[CheckResults]]) -> None:
    print_table(["Honest requests, synthetic", "Approved", "Reasons for the rest"])
    for kind, group in kinds.items():
        print_row(kind, _approved(group), _tally(code for each in group for code in each.codes))


def report_real(regions: dict[str, list[Labelled]], inspected: Inspect, checked: RunChecks) -> None:
    print_table(
        ["OpenALPR photos with their true plate", "Pass every check that can run", "Reasons for the rest"]
    )
    kinds = {
        region.upper(): [checked(inspected(photo.pixels()), None, Record(photo.text)) for photo in photos]
        for region, photos in regions.items()
    }
    for kind, group in _with_all(kinds).items():
        codes = [[code for code in each.codes if code != "no_reference"] for each in group]
        print_row(kind, share(codes.count([]), len(group)), _tally(code for found in codes for code in found))


def report_speed(photos: list[Labelled], inspected: Inspect, checked: RunChecks) -> None:
    print_table(["CPU seconds a photo", "Decoding", *STAGES, "Comparing", "Total"])
    reference = inspected(photos[0].pixels())
    for name, enlarge in (("As published", False), ("Enlarged to 12 MP", True)):
        spent: Counter[str] = Counter()
        for photo in photos:
            pixels = photo.pixels()
            if enlarge:
                pixels = augmentations.resized(pixels, (PHONE_PIXELS / pixels[..., 0].size) ** 0.5)
            file = cv2.imencode(".jpg", pixels[..., ::-1])[1]
            pixels = _timed(cv2.imdecode, "Decoding", spent)(file, cv2.IMREAD_COLOR_RGB)
            with _metered(spent):
                seen = inspected(pixels)
            _timed(checked, "Comparing", spent)(seen, reference, Record(photo.text))
        seconds = [spent[stage] / len(photos) for stage in ("Decoding", *STAGES, "Comparing")]
        print_row(name, *(f"{each:.2f}" for each in (*seconds, sum(seconds))))


@contextlib.contextmanager
def _metered(spent: Counter[str]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for stage, (module, name) in STAGES.items():
            stack.enter_context(mock.patch.object(module, name, _timed(getattr(module, name), stage, spent)))
        yield


def _timed(function: Callable[..., Any], stage: str, spent: dict[str, Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        start = time.process_time()
        result = function(*arguments, **options)
        spent[stage] += time.process_time() - start
        return result

    return call


def _with_all(kinds: dict[str, list[CheckResults]]) -> dict[str, list[CheckResults]]:
    return kinds | {"All": [results for group in kinds.values() for results in group]}


def _approved(group: list[CheckResults]) -> str:
    return share(sum(each.verdict == reasons.APPROVED for each in group), len(group))


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(names).most_common()) or "none"


def main() -> None:
    options = plate_data.arguments(__doc__)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    checked = partial(run_checks, matcher=Matcher(options.weights), detector=Detector())

    def inspected(pixels: Pixels) -> Inspection:
        return inspect(Photo(pixels), weights=options.weights)

    folders = sorted((options.data / "vehicles/same-car").iterdir())[plate_data.HALVES[options.half]]
    cars = scenarios.fleet(folders, inspected, rng)
    report_hostile(by_kind(scenarios.hostile(cars, rng), checked))
    report_honest(by_kind(scenarios.honest(cars), checked))
    print(f"\nThe requests share photos of {len(cars)} cars, so their intervals are too narrow.")
    regions = {
        region: plate_data.openalpr(options.data, region, options.half) for region in plate_data.REGIONS
    }
    report_real(regions, inspected, checked)
    every = [photo for photos in regions.values() for photo in photos]
    report_speed(every[:: len(every) // TIMED][:TIMED], inspected, checked)


if __name__ == "__main__":
    main()

"""The six checks of a photo against its reference. Each one reports, whatever the others found."""

from dataclasses import dataclass, field
from typing import Any

from ml.vehicles import reasons
from ml.vehicles.car.matching import Matcher
from ml.vehicles.inspection import Inspection
from ml.vehicles.plates import text
from ml.vehicles.spoof import copies
from ml.vehicles.spoof.detector import Detector


@dataclass(frozen=True)
class Record:
    """What the request and the database say, beside the two photos."""

    declared: str = ""  # The plate that the sender gave.
    # The reference's plate as a person confirmed it. It outranks the reading of the reference.
    registered: str = ""
    # Whether O and 0, and I and 1, count as different.
    strict: bool = False
    sent_before: bool = False
    photo_under_another_driver: bool = False
    plate_under_another_driver: bool = False


@dataclass(frozen=True)
class Check:
    codes: tuple[str, ...] = ()
    evidence: dict[str, Any] = field(default_factory=dict)
    ran: bool = True

    @property
    def outcome(self) -> str:
        return reasons.NOT_RUN if not self.ran else reasons.FAILED if self.codes else reasons.PASSED


@dataclass(frozen=True)
class CheckResults:
    checks: dict[str, Check]

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(code for check in self.checks.values() for code in check.codes))

    @property
    def verdict(self) -> str:
        return reasons.verdict(self.codes)

    @property
    def similarity(self) -> float | None:
        return self.checks["same_car"].evidence.get("similarity")


def run_checks(
    photo: Inspection, reference: Inspection | None, record: Record, *, matcher: Matcher, detector: Detector
) -> CheckResults:
    duplicates = {
        "duplicate_photo": record.photo_under_another_driver,
        "duplicate_plate": record.plate_under_another_driver,
    }
    return CheckResults(
        {
            "quality": Check(photo.quality.faults, photo.quality.measures),
            "spoof": _spoof(photo, reference, record, detector),
            "vehicle": _vehicle(photo),
            "plate": _plate(photo, reference, record),
            "same_car": _same_car(photo, reference, matcher),
            "duplicates": Check(tuple(code for code, found in duplicates.items() if found)),
        }
    )


def _spoof(photo: Inspection, reference: Inspection | None, record: Record, detector: Detector) -> Check:
    prediction = detector.predict(photo.traces)
    if reference and copies.is_copy(photo.fingerprint, reference.fingerprint):
        kind = "reference"
    elif record.sent_before:
        kind = "sent_before"
    else:
        kind = prediction.kind if prediction.flagged else ""
    evidence = {"kind": kind, "score": prediction.score, "threshold": detector.threshold}
    return Check(("spoof",) if kind else (), evidence)


def _vehicle(photo: Inspection) -> Check:
    if photo.car is None or photo.look is None:
        return Check(("no_vehicle",))
    seen = {"facing": photo.look.facing, "colour": photo.look.colour, "others": len(photo.car.others)}
    return Check((), {"box": list(photo.car.box), "confidence": photo.car.confidence, **seen})


def _plate(photo: Inspection, reference: Inspection | None, record: Record) -> Check:
    plate, theirs = photo.plate, reference.plate if reference else None
    expected = record.registered or (theirs.text if theirs else "")
    evidence: dict[str, Any] = {"read": None, "declared": record.declared, "reference": expected}
    if plate is None:
        return Check(("no_plate",), evidence, ran=False)
    evidence |= {"read": plate.text, "confidence": plate.confidence, "corners": plate.corners.tolist()}

    def differs(other: str) -> bool:
        return text.key(other, strict=record.strict) != text.key(plate.text, strict=record.strict)

    codes = [] if plate.sure else ["plate_unclear"]
    if record.declared and differs(record.declared):
        codes.append("plate_mismatch")
    if (reference or expected) and differs(expected):
        codes.append(
            "plate_changed" if record.registered or (theirs and theirs.sure) else "reference_unclear"
        )
    if not (codes or record.declared or expected):
        return Check(("no_reference",), evidence, ran=False)
    return Check(tuple(codes), evidence)


def _same_car(photo: Inspection, reference: Inspection | None, matcher: Matcher) -> Check:
    if reference is None:
        return Check(("no_reference",), ran=False)
    if photo.look is None or reference.look is None:
        return Check(("reference_unclear" if photo.look else "no_vehicle",), ran=False)
    comparison = matcher.compare(photo.look, reference.look)
    evidence = {
        "similarity": comparison.similarity,
        "threshold": matcher.threshold,
        "parts": comparison.parts,
        "reference_facing": reference.look.facing,
    }
    if comparison.too_far:
        return Check(("angle",), evidence, ran=False)
    return Check(() if comparison.similarity >= matcher.threshold else ("different_car",), evidence)

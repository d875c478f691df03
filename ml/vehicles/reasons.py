"""Why a photo is not approved, and the verdict that follows. The codes are public and never change."""

from collections.abc import Collection

APPROVED, RETAKE, REVIEW, REJECTED = "approved", "retake", "review", "rejected"
PASSED, FAILED, NOT_RUN = "passed", "failed", "not_run"

# Problems that the driver can fix with another photo.
RETAKE_CODES = (
    *("blurred", "too_dark", "too_bright", "saturation", "too_small", "cut_off"),
    *("no_vehicle", "no_plate", "plate_unclear", "angle"),
)
# Signs of fraud go to a moderator however poor the photo is: a retake would be a free second try.
FRAUD_CODES = ("spoof", "duplicate_photo", "duplicate_plate")
MISMATCHES = ("plate_mismatch", "plate_changed", "different_car")


def verdict(codes: Collection[str]) -> str:
    if not codes:
        return APPROVED
    mendable = any(code in RETAKE_CODES for code in codes) and not any(code in FRAUD_CODES for code in codes)
    return RETAKE if mendable else REVIEW


def risk(codes: Collection[str]) -> float:
    """From 0 to 1: how much these reasons suggest a wrong car on the road."""
    return min(sum(0.6 * (code in FRAUD_CODES) + 0.4 * (code in MISMATCHES) for code in codes), 1)

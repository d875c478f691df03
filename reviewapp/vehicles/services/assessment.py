"""Evaluates a version against held-out verdicts: its rates, and the photos that each check stops."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ml.vehicles import rates
from ml.vehicles.reasons import APPROVED
from reviewapp.projects.models import Item, Split
from reviewapp.review import predictions
from reviewapp.review.models import Prediction
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.models import VERDICTS, Assessment, Verification

# Rates need this many photos that people approved, and as many that they did not.
MIN_EACH = 10
# A version may approve this share fewer of the good photos than the active one, and still replace it.
TPR_SLACK = 0.05


class HeldOutResult(NamedTuple):
    """One held-out photo: whether a person approved it (`good`), and whether the version did (`approved`)."""

    good: bool
    weight: float
    approved: bool
    stopped_by: list[str]


def is_approvable(codes: Collection[str]) -> bool:
    """A photo with nothing to compare it to is never approved, so it says nothing about the checks."""
    return "no_reference" not in codes


def _held_out_results(
    items: Sequence[Item], predicted: Sequence[Prediction | None]
) -> dict[int, HeldOutResult]:
    held_out = {
        item.pk: (item, prediction)
        for item, prediction in zip(items, predicted, strict=True)
        if item.split == Split.HELD_OUT and item.label in VERDICTS and prediction and prediction.label
    }
    # A photo that someone picked out to overrule is no part of a random sample.
    sampled = Verification.objects.filter(pk__in=held_out, weight__gt=0).values_list("pk", "weight", "codes")
    return {
        pk: HeldOutResult(
            item.label == APPROVED, weight, prediction.label == APPROVED, prediction.details["stopped_by"]
        )
        for pk, weight, codes in sampled
        if is_approvable(codes)
        for item, prediction in [held_out[pk]]
    }


def shortfall(good: int, bad: int) -> str:
    """What is missing before there can be rates, or ""."""
    needs = [(MIN_EACH - good, "approved"), (MIN_EACH - bad, "refused")]
    return " and ".join(f"{count} more {words}" for count, words in needs if count > 0)


def _figures(results: dict[int, HeldOutResult]) -> dict[str, Any]:
    seen = Counter((result.approved, result.weight, result.good) for result in results.values())
    kinds = sorted({key[:2] for key in seen})
    strata = [rates.Stratum(*kind, seen[*kind, True], seen[*kind, False]) for kind in kinds]
    good, bad = sum(stratum.good for stratum in strata), sum(stratum.bad for stratum in strata)
    missing = shortfall(good, bad)
    return {
        "good": good,
        "bad": bad,
        "missing": missing,
        "rates": None if missing else rates.estimate(strata),
        "costs": Counter(name for r in results.values() if r.good for name in r.stopped_by),
        "stops": Counter(name for r in results.values() if not r.good for name in r.stopped_by),
        "adds": Counter(r.stopped_by[0] for r in results.values() if not r.good and len(r.stopped_by) == 1),
    }


def save(version: ModelVersion, items: Sequence[Item], predicted: Sequence[Prediction]) -> None:
    figures, active = _figures(_held_out_results(items, predicted)), version.scope.active_version
    made: dict[str, Any] = {"figures": figures}
    if active and active != version:
        theirs = _figures(_held_out_results(items, [predictions.of(item) for item in items]))
        made["contest"] = {"against": active.number, "theirs": theirs, "ours": figures}
    Assessment.objects.update_or_create(version=version, defaults={"figures": figures}, create_defaults=made)


def promotion_blocker(items: Sequence[Item], predicted: Sequence[Prediction]) -> str:
    new = _held_out_results(items, predicted)
    old = _held_out_results(items, [predictions.of(item) for item in items])
    figures = _figures(new)
    if figures["missing"]:
        return (
            "it would approve photos with no person, and there is not enough evidence yet: "
            f"{figures['missing']} held-out photos are needed. An admin can activate it."
        )
    paired = [(new[pk], old[pk]) for pk in new.keys() & old.keys()]
    if wrong := sum(ours.approved and not theirs.approved and not ours.good for ours, theirs in paired):
        return f"it approves held-out photos ({wrong}) that neither people nor the active version do."
    good = [(ours, theirs) for ours, theirs in paired if ours.good]
    lost = sum(ours.weight * (theirs.approved - ours.approved) for ours, theirs in good)
    safer = any(theirs.approved and not ours.approved and not ours.good for ours, theirs in paired)
    if lost > TPR_SLACK * sum(ours.weight for ours, _ in good) and not safer:
        return "it approves clearly fewer good photos than the active version, and stops no more bad ones."
    return ""

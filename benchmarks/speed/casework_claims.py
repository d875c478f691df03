"""A year of an insurer's claims, four photos each. The newest tenth is a backlog."""

import json
from typing import Any

import numpy as np

from benchmarks.speed.casework_cloning import Clone, lot

PHOTOS = 4
# Masks are stored apart from their rows and cost no query anything, so only the newest photos have them.
WITH_MASKS = 400
# As many versions as the Models page shows have the evidence of a project this large.
FULLY_ASSESSED = 5
# A version is judged on the held-out ones among this many of the newest claims.
EVIDENCE = 10_000
REASONS = [
    *["doubtful_damage"] * 5,
    *["no_damage_found"] * 2,
    *("damage_on_background", "unexpected_region", "in_review"),
]
PARTS = [
    {
        "part": part,
        "damage": ["scratch"],
        "share_of_part": 0.0412,
        "share_of_photo": 0.0031,
        "confidence": 0.93,
        "reviewed": False,
        "photos": ["CL-2026-0000001/0.jpg", "CL-2026-0000001/1.jpg"],
    }
    for part in ("front_door", "hood")
]


def fill(clone: Clone) -> None:
    parts = json.dumps(PARTS)
    _plan(clone)
    clone.items()
    recent = f"p.n >= {clone.size - WITH_MASKS}"
    clone.decisions(content=f"CASE WHEN {recent} THEN t.content ELSE '{{\"damaged\": [3]}}' END")
    doubt = f"{lot('p.id', 5)} / 1000.0"
    heat = f"CASE WHEN {recent} THEN t.heat ELSE '' END"
    clone.predictions("true", score=doubt, uncertainty=doubt, margin=f"1 - {doubt}", heat=heat)
    # Each claim that arrives by itself leaves the job that scored it.
    clone.jobs("score", clone.size // PHOTOS)
    clone.copy("claims_category", clone.of_demo("claims_category"), project_id=clone.project)
    clone.copy(
        "claims_claim",
        f"plan p, {clone.one('claims_claim')} WHERE p.id = p.group_id",
        group_id="p.id",
        project_id=clone.project,
        route="CASE p.status WHEN 'automatic' THEN 'automatic' ELSE 'person' END",
        reason=f"""CASE WHEN p.status = 'automatic' THEN 'confident' WHEN p.held_out THEN 'audit'
                   ELSE (ARRAY{REASONS})[1 + {lot("p.id", 6)} % {len(REASONS)}] END""",
        outcome="CASE WHEN p.status IN ('open', 'automatic') THEN '' ELSE p.status END",
        settled_parts=f"CASE WHEN p.status IN ('automatic', 'accepted') THEN '{parts}'::jsonb END",
        routed_by_id=f"CASE p.status WHEN 'automatic' THEN {clone.version} END",
        created_at="p.at",
    )
    clone.database.execute(
        f"""INSERT INTO claims_closing (claim_id, round, reviewer_id, outcome, note, parts, created_at)
            SELECT id, 1, {clone.reviewer}, status, '', '{parts}', at FROM plan
            WHERE id = group_id AND status NOT IN ('open', 'automatic')"""
    )
    _assess(clone)
    clone.database.execute("DROP TABLE plan")


def _plan(clone: Clone) -> None:
    """The newest claim is open, half reviewed, and has files."""
    last = (clone.size - 1) // PHOTOS
    clone.database.execute(
        f"""CREATE TEMPORARY TABLE plan AS
            SELECT n, {clone.base} + n AS id, {clone.base} + claim * {PHOTOS} AS group_id, group_name,
                   group_name || '/' || n % {PHOTOS} || '.jpg' AS path, held_out, status, label,
                   {clone.when("n")} AS at,
                   CASE WHEN claim = {last} THEN hashes[1 + n % {PHOTOS}] END AS sha256,
                   CASE WHEN held_out THEN 'audit' ELSE 'acquisition' END AS source,
                   CASE WHEN label = '' THEN {lot("n", 3)} * {clone.size}::bigint + n
                        + CASE status WHEN 'open' THEN 0 ELSE 1000::bigint * {clone.size} END END AS position
            FROM generate_series(0, {clone.size - 1}) n,
                 {clone.hashes()},
                 LATERAL (SELECT n / {PHOTOS} AS claim, {lot(f"n / {PHOTOS}", 1)} < 150 AS held_out,
                                 {lot(f"n / {PHOTOS}", 2)} AS fate OFFSET 0) drawn,
                 LATERAL (SELECT 'CL-' || 2025 + 2 * claim / {last + 1} || '-' || to_char(claim, 'FM0000000')
                                     AS group_name,
                                 CASE WHEN claim = {last} THEN 'open'
                                      WHEN NOT held_out AND fate >= 450 THEN 'automatic'
                                      WHEN claim > 0.9 * {last} OR fate % 50 = 7 THEN 'open'
                                      WHEN fate = 0 THEN 'escalated' WHEN fate < 40 THEN 'more_photos'
                                      ELSE 'accepted' END AS status OFFSET 0) routed,
                 LATERAL (SELECT CASE WHEN status = 'more_photos' AND n % {PHOTOS} = 0 THEN 'unusable'
                                      WHEN status = 'accepted' AND (held_out OR fate < 200)
                                           OR claim = {last} AND n % 2 = 0 THEN 'reviewed'
                                      ELSE '' END AS label) seen"""
    )


def _assess(clone: Clone) -> None:
    chance = np.random.default_rng(0)

    def trials(where: str) -> str:
        """One in a hundred of the reviewed is wrong."""
        rows = clone.database.execute(f"SELECT label <> '' FROM plan WHERE id = group_id AND {where}")
        return json.dumps(
            [[chance.random() ** 2, chance.random() < 0.01 if seen else None] for (seen,) in rows]
        )

    evidence = f"held_out AND n >= {clone.size - PHOTOS * EVIDENCE}"
    photos = clone.value(f"SELECT count(*) FROM plan WHERE {evidence}")
    full = _figures(photos, chance), trials("NOT held_out AND label <> ''"), trials(evidence)
    for which, columns in ((">", full), ("<=", (_figures(100, chance), "[]", "[]"))):
        clone.database.execute(
            f"""INSERT INTO claims_assessment (version_id, figures, training_trials, held_out_trials)
                SELECT id, %s, %s, %s FROM training_modelversion
                WHERE scope_id = {clone.scope} AND id {which} {clone.version - FULLY_ASSESSED}""",
            columns,
        )


def _figures(photos: int, chance: np.random.Generator) -> str:
    interval, curve = [0.8, 0.78, 0.82], np.linspace(0, 1, 34).tolist()
    ranking = {"features": "all", "auroc": interval, "ap": 0.7, "recall": curve, "precision": curve[::-1]}
    kind = {"aspect": "light", "group": "bright", "photos": photos, "miou": interval, "delta_miou": interval}
    figures: dict[str, Any] = {
        **{"photos": photos, "damage_photos": photos, "segments": 12 * photos},
        **{"miou": interval, "damage_iou": interval, "class_iou": {1: 0.8, 2: 0.7}, "breakdown": [kind] * 6},
        "auroc": [{"classifier": f"number {n}", "default": not n, **ranking} for n in range(8)],
        "quality_by_score": dict.fromkeys(("score", "precision", "iou", "iou_adj"), curve[::4]),
        "delta_miou": {
            "mean": interval,
            "values": chance.normal(0, 0.02, photos).tolist(),
            "worse_share": 0.1,
        },
        "wrong_classes": {"raw": interval, "corrected": interval},
    }
    return json.dumps(figures)

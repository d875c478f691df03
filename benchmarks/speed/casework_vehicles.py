"""A year of a fleet's verifications: four for each vehicle on file, and one vehicle with very many."""

import json
from collections.abc import Sequence

from benchmarks.speed.casework_cloning import Clone, lot
from ml.vehicles.reasons import FRAUD_CODES, MISMATCHES, RETAKE_CODES

ITEMS_A_VEHICLE = 5
FLAGS = [*FRAUD_CODES, *MISMATCHES, "no_reference", "reference_unclear", "repeated_retakes", "not_checked"]
ITEMS_A_LINK = 50
FIGURES = {
    **{"good": 300, "bad": 100, "missing": "", "rates": [[0.9, 0.87, 0.93], [0.01, 0, 0.04]]},
    **{kind: {"quality": 20, "plate": 10} for kind in ("costs", "stops", "adds")},
}


def fill(clone: Clone) -> None:
    _plan(clone)
    clone.items()
    ruling = """jsonb_build_object('plate', '', 'reference', false, 'reason', CASE p.label
                WHEN 'retake' THEN 'poor_photo' WHEN 'rejected' THEN 'not_accepted' ELSE '' END)"""
    clone.decisions(content=f"CASE WHEN p.label <> 'on_file' THEN {ruling} END")
    clone.predictions("p.advice <> ''", label="p.advice", score=f"{lot('p.id', 5)} / 1000.0")
    _register(clone)
    # Vectors are what `fleet` measures. Here, only the rows that pages look up matter.
    clone.copy(
        "vehicles_inspection",
        f"plan p, {clone.one('vehicles_inspection')}",
        project_id=clone.project,
        image_id="p.id",
        plate="p.plate",
        **{
            c: f"CASE WHEN p.sha256 IS NULL THEN '' ELSE t.{c} END"
            for c in ("plate_jpeg", "fingerprint", "look")
        },
    )
    clone.copy(
        "vehicles_verification",
        f"plan p, {clone.one('vehicles_verification')} WHERE p.advice <> ''",
        item_id="p.id",
        project_id=clone.project,
        **dict.fromkeys(("vehicle_id", "reference_id"), "p.group_id"),
        **dict.fromkeys(("plate", "plate_key"), "p.plate"),
        **dict.fromkeys(("advice", "answer"), "p.advice"),
        **dict.fromkeys(("created_at", "checked_at"), "p.at"),
        driver="p.driver",
        key="'request-' || p.n",
        version_id=clone.version,
        history="t.history || jsonb_build_object('look_alikes', ARRAY[p.id - 1, p.id - 2, p.id - 3])",
        codes=f"""CASE p.advice WHEN 'approved' THEN '[]'
                  WHEN 'retake' THEN {_one_of(RETAKE_CODES, 6)}
                  ELSE {_one_of(FLAGS, 7)}
                    || CASE WHEN p.n % 4 = 0 THEN {_one_of(RETAKE_CODES, 8)} ELSE '[]' END
                  END""",
        weight="p.weight",
        verdict="coalesce(nullif(p.label, ''), p.advice)",
        change="p.n",
    )
    clone.database.execute(
        f"""INSERT INTO vehicles_feed (project_id, last) VALUES ({clone.project}, {clone.size});
            INSERT INTO vehicles_assessment (version_id, figures)
            SELECT id, '{json.dumps(FIGURES)}' FROM training_modelversion WHERE scope_id = {clone.scope};
            INSERT INTO vehicles_capturelink
                (project_id, digest, vehicle_id, driver, declared, language, expires_at, last_id)
            SELECT {clone.project}, md5(id::text), group_id, '', '', '', now() + interval '30 days', id
            FROM plan WHERE advice <> '' AND n % {ITEMS_A_LINK} = 0;
            DROP TABLE plan"""
    )


def _one_of(codes: Sequence[str], salt: int) -> str:
    return f"jsonb_build_array((ARRAY{list(codes)})[1 + {lot('p.id', salt)} % {len(codes)}])"


def _plan(clone: Clone) -> None:
    """The references come first. Half of what went to people in the last half year is still waiting."""
    cars = clone.size // ITEMS_A_VEHICLE
    clone.database.execute(
        f"""CREATE TEMPORARY TABLE plan AS
            SELECT n, {clone.base} + n AS id, {clone.base} + car AS group_id, 'V-' || car AS group_name,
                   'D-' || car AS driver, 'KR' || translate(car::text, '01', 'XY') AS plate,
                   'verifications/' || md5(n::text) || '.jpg' AS path, {lot("car", 1)} < 150 AS held_out,
                   advice, weight, label, {clone.when("n")} AS at,
                   CASE n WHEN {clone.size - 1} THEN hashes[1] WHEN 1 THEN hashes[2] END AS sha256,
                   CASE WHEN advice = '' THEN 'imported' WHEN weight = 1 THEN 'forwarded' ELSE 'audit' END
                       AS source,
                   CASE WHEN weight > 0 AND label = '' THEN n END AS position
            FROM generate_series(0, {clone.size - 1}) n,
                 {clone.hashes()},
                 LATERAL (SELECT CASE WHEN n < {cars} THEN n WHEN n = {clone.size - 1} THEN 1
                                      WHEN n % 200 = 0 THEN 0
                                      ELSE (hashint4(n) & 2147483647) % {cars} END AS car,
                                 CASE WHEN n < {cars} THEN '' WHEN {lot("n", 2)} < 700 THEN 'approved'
                                      WHEN {lot("n", 2)} < 820 THEN 'retake' ELSE 'review' END AS advice,
                                 {lot("n", 3)} AS fate OFFSET 0) drawn,
                 LATERAL (SELECT CASE WHEN advice = 'review' THEN 1 WHEN {lot("n", 4)} < 50 AND advice <> ''
                                      THEN 20 ELSE 0 END AS weight OFFSET 0) sent,
                 LATERAL (SELECT CASE WHEN advice = '' THEN 'on_file'
                                      WHEN weight = 0 OR (n > {clone.size // 2} AND fate % 2 = 0) THEN ''
                                      WHEN advice <> 'review' AND fate < 950 THEN advice
                                      WHEN fate < 600 THEN 'approved' WHEN fate < 850 THEN 'retake'
                                      ELSE 'rejected' END AS label) seen"""
    )


def _register(clone: Clone) -> None:
    said = {"driver": "p.driver", "plate": "p.plate", "reference_id": "p.id"}
    source = f"plan p, {clone.one('vehicles_vehicle')} WHERE p.advice = ''"
    named = {"id": "p.id", "project_id": clone.project, "external_id": "p.group_name", "plate_key": "p.plate"}
    clone.copy("vehicles_vehicle", source, **named, **said)
    clone.database.execute(
        """INSERT INTO vehicles_registration
               (vehicle_id, approved_id, driver, plate, make_model, reference_id)
           SELECT id, NULL, driver, plate, '', id FROM plan WHERE label = 'on_file'
           UNION ALL SELECT group_id, id, '', '', '', NULL FROM plan WHERE label = 'approved'"""
    )

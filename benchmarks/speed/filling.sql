-- The rows of a project that has been imported, partly labelled, scored, piled and ranked.
-- filling.py supplies the names in braces. Those that end in 0 are the last ids in use.

CREATE OR REPLACE FUNCTION pg_temp.lot(n bigint, purpose int) RETURNS float8 IMMUTABLE LANGUAGE sql
RETURN (hashint8extended(n, purpose) & 16777215) / 16777216::float8;

CREATE TEMPORARY TABLE plan AS
SELECT *, CASE WHEN pg_temp.lot(n, 3) >= {labelled} THEN ''
               WHEN (score >= {threshold}) <> (pg_temp.lot(n, 4) < {disagreeing}) THEN 'defective'
               ELSE 'ok' END AS label
FROM (
    SELECT n, {item0} + n + 1 AS item, {image0} + n + 1 AS image, n / {views} AS configuration,
           ({scopes}::bigint[])[mod(n, {models} * {views}) + 1] AS scope,
           n / ({models} * {views}) AS turn,
           pg_temp.lot(n / {views}, 0) < {held_out} AS held_out,
           floor(pg_temp.lot(n / {views}, 1) * {faults})::int AS fault,
           pg_temp.lot(n, 2) ^ 2 AS score,
           mod(n, {models} * {views}) = 0 AND pg_temp.lot(n, 5) < {unfamiliar} AS unfamiliar
    FROM generate_series(0::bigint, {size} - 1) AS n
) AS drawn;
ANALYZE plan;

INSERT INTO projects_group (id, project_id, family, name, held_out, details)
SELECT {group0} + configuration + 1, {project}, 'model' || mod(configuration, {models}),
       'C' || lpad(configuration::text, 7, '0'), held_out,
       jsonb_build_object(
           'trim', 'trim' || fault,
           'paint', 'paint' || floor(pg_temp.lot(configuration, 6) * 12),
           'rims', 'rims' || floor(pg_temp.lot(configuration, 7) * 8),
           'roof', 'roof' || floor(pg_temp.lot(configuration, 8) * 3),
           'light', 'light' || floor(pg_temp.lot(configuration, 9) * 4))
FROM plan WHERE mod(n, {views}) = 0;

INSERT INTO images_image (id, project_id, sha256, extension, width, height, held_out)
SELECT image, {project}, encode(sha256(int8send(n)), 'hex'), {extension}, {width}, {height}, held_out FROM plan;

INSERT INTO projects_item
    (id, project_id, path, scope_id, group_id, image_id, revision, side, stamp, decision_id, label, skipped)
SELECT item, {project},
       format('model%s/view%s/C%s.jpg', mod(configuration, {models}), mod(n, {views}), lpad(configuration::text, 7, '0')),
       scope, {group0} + configuration + 1, image, 1, CASE WHEN held_out THEN 'held_out' ELSE 'training' END,
       format('153220:%1$s:%1$s', 1790000000000000000 + n), CASE WHEN label <> '' THEN {decision0} + n + 1 END,
       label, false
FROM plan;

INSERT INTO projects_revision (item_id, number, image_id, created_at) SELECT item, 1, image, now() FROM plan;

INSERT INTO projects_tally (scope_id, label, count) SELECT scope, label, count(*) FROM plan GROUP BY 1, 2;

-- Held-out labels are imported ones, which all count in the audit: its most expensive case.
INSERT INTO review_decision
    (id, project_id, item_id, revision, reviewer_id, action, label, note, source, duration_ms, model_said, key, created_at)
SELECT {decision0} + n + 1, {project}, item, 1, CASE WHEN NOT held_out THEN reviewer END, 'label', label, '',
       CASE WHEN held_out THEN 'imported' ELSE 'acquisition' END,
       CASE WHEN NOT held_out THEN 500 + 5000 * pg_temp.lot(n, 10) END,
       jsonb_build_object('label', label, 'score', score, 'version', 1),
       CASE WHEN held_out THEN '' ELSE md5(n::text)::uuid::text END,
       now() - ({size} - n) * interval '5 seconds'
FROM plan, LATERAL (SELECT ({reviewers}::bigint[])[mod(turn, cardinality({reviewers}::bigint[])) + 1] AS reviewer) AS who
WHERE label <> '';

INSERT INTO teams_work (project_id, day, reviewer_id, pace, count)
SELECT project_id, created_at::date, reviewer_id, floor(ln(duration_ms) / ln(1.1)), count(*)
FROM review_decision WHERE project_id = {project} AND reviewer_id IS NOT NULL GROUP BY 1, 2, 3, 4;

INSERT INTO training_prediction
    (item_id, revision, version_id, project_id, scope_id, label, score, uncertainty, margin, unfamiliar, details, signature, heat)
SELECT item, 1, ({versions}::bigint[])[mod(n, {models} * {views}) + 1], {project}, scope,
       CASE WHEN score >= {threshold} THEN 'defective' ELSE 'ok' END,
       score, pg_temp.lot(n, 11), abs(score - {threshold}), unfamiliar,
       jsonb_build_object('box', {box}::jsonb, 'nearest_ok', encode(sha256(int8send(0)), 'hex')),
       ({signatures}::bytea[])[fault * {variants} + mod(turn, {variants}) + 1], {heat}
FROM plan;

-- In the order of the ids, so that the browser is handed the items whose files exist.
INSERT INTO review_queueentry (item_id, scope_id, generation, position, source)
SELECT item, scope, 0, turn, CASE WHEN held_out THEN 'audit' ELSE 'acquisition' END FROM plan WHERE label = '';

-- The first kinds of fault have been confirmed, and every kind has a pile in every view.
INSERT INTO renderings_fault (project_id, family, name, note, state, confirmed_by_id, confirmed_at)
SELECT {project}, 'model' || model, 'Fault ' || fault, '', 'open', ({reviewers}::bigint[])[1], now()
FROM generate_series(0, {models} - 1) AS model, generate_series(0, {confirmed} - 1) AS fault;

INSERT INTO renderings_finding (fault_id, item_id, revision, image_id, box)
SELECT f.id, item, 1, image, {box}::jsonb FROM plan JOIN renderings_fault f
    ON f.project_id = {project} AND f.family = 'model' || mod(configuration, {models}) AND f.name = 'Fault ' || fault
WHERE label = 'defective' AND fault < {confirmed};

INSERT INTO renderings_pile (id, scope_id, box)
SELECT {pile0} + (place - 1) * {faults} + fault + 1, scope, {box}::jsonb
FROM unnest({scopes}::bigint[]) WITH ORDINALITY AS listed (scope, place), generate_series(0, {faults} - 1) AS fault;

INSERT INTO renderings_forwarded (item_id, revision, pile_id, likeness, odd)
SELECT item, 1, {pile0} + mod(n, {models} * {views}) * {faults} + fault + 1, 0.7 + 0.3 * pg_temp.lot(n, 12),
       label = '' AND score < 0.8
FROM plan
WHERE label = 'defective' AND fault >= {confirmed} OR label = '' AND score >= {threshold} AND NOT unfamiliar;

INSERT INTO training_job
    (project_id, kind, subject, arguments, state, stage, done, total, result, error, deaths, created_at, finished_at)
SELECT {project}, (ARRAY['import', 'score', 'train'])[mod(n, 3) + 1], '', jsonb_build_object(), 'done', '', 0, 0,
       jsonb_build_object('lines', ARRAY['Finished.']), '', 0, moment, moment
FROM generate_series(1, {size} / 50) AS n, LATERAL (SELECT now() - ({size} / 50 - n) * interval '4 minutes' AS moment) AS past;

INSERT INTO journal_entry (at, deed, project_id, slug, detail)
SELECT now(), 'activation', {project}, {slug}, 'version ' || n FROM generate_series(1, {size} / 10) AS n;

DROP TABLE plan;

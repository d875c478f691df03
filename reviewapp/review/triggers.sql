-- The triggers that write this app's tables or guard them, as they are after the last migration.
-- This file is for reading: migrations install them, and tests/base/test_triggers.py compares the two.
--
-- A function keeps its query plans. `SET enable_seqscan = off` stops it from keeping a plan that suited the
-- tables while they were small.


-- Decision (review_decision) is append-only. Deleting stays possible, because erasure has to remove decisions.

CREATE FUNCTION refuse_changed_decision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'decisions are append-only';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE ON review_decision
FOR EACH ROW EXECUTE FUNCTION refuse_changed_decision();


-- A SecondReview (teams_draw) is about one image, so it is closed when a newer image replaces that one.

CREATE FUNCTION close_replaced_draw() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE teams_draw SET state = 'closed', holder_id = NULL WHERE item_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER close_draw AFTER UPDATE OF revision ON projects_item
FOR EACH ROW WHEN (OLD.revision <> NEW.revision) EXECUTE FUNCTION close_replaced_draw();


-- LabelScore (training_pairing) puts an item's label beside its prediction's numbers, so that one index can
-- filter by label and sort by score. It is written when the label changes, and when the prediction does.
-- No trigger fires on a prediction's UPDATE, because `predictions.store` deletes and inserts instead.

CREATE FUNCTION pair_label() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE said record;
BEGIN
    -- With this lock, whoever replaces the prediction does so afterwards, and sees the new label. If a scoring
    -- holds the row already, the decision does not wait: it adds a row without a score, and keeps the old rows.
    SELECT label, score, uncertainty, unfamiliar INTO said
    FROM training_prediction WHERE item_id = NEW.id FOR SHARE SKIP LOCKED;
    IF FOUND THEN
        DELETE FROM training_pairing WHERE item_id = NEW.id;
    END IF;
    IF NEW.label <> '' THEN
        INSERT INTO training_pairing (item_id, project_id, label, score, uncertainty, agrees)
        VALUES (NEW.id, NEW.project_id, NEW.label, said.score, said.uncertainty,
                coalesce(said.label = NEW.label AND NOT said.unfamiliar, false));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER pair_label AFTER UPDATE OF label ON projects_item
FOR EACH ROW WHEN (OLD.label <> NEW.label) EXECUTE FUNCTION pair_label();

CREATE FUNCTION pair_predictions() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    -- One statement, so that it removes only the rows of decisions whose labels it sees.
    WITH outdated AS (
        DELETE FROM training_pairing WHERE item_id = ANY(ARRAY(SELECT item_id FROM changed))
    ), seen AS MATERIALIZED (
        SELECT item_id, project_id, label, score, uncertainty, unfamiliar,
               (SELECT label FROM projects_item WHERE id = item_id) AS decided
        FROM changed
    )
    INSERT INTO training_pairing (item_id, project_id, label, score, uncertainty, agrees)
    SELECT item_id, project_id, decided, score, uncertainty, label = decided AND NOT unfamiliar
    FROM seen WHERE decided <> '';
    RETURN NULL;
END $$;

CREATE TRIGGER pair_inserted AFTER INSERT ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION pair_predictions();

-- PredictionCount (training_scored) counts predictions by scope, version and label, so that no page has to.
-- The argument is 1 for rows that came and -1 for rows that went. The function merges the scope's counts that
-- nobody else has locked and leaves the rest, so it never waits and cannot be part of a deadlock.

CREATE FUNCTION count_predictions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH shifts AS (
        SELECT scope_id, version_id, label, count(*) * TG_ARGV[0]::int AS count
        FROM changed GROUP BY scope_id, version_id, label
    ), merged AS (
        DELETE FROM training_scored WHERE id IN (
            SELECT id FROM training_scored WHERE scope_id IN (SELECT scope_id FROM shifts)
            FOR UPDATE SKIP LOCKED
        ) RETURNING scope_id, version_id, label, count
    )
    INSERT INTO training_scored (scope_id, version_id, label, count)
    SELECT scope_id, version_id, label, sum(count) FROM (TABLE shifts UNION ALL TABLE merged) AS parts
    GROUP BY scope_id, version_id, label HAVING sum(count) <> 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_inserted AFTER INSERT ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('1');

CREATE TRIGGER count_deleted AFTER DELETE ON training_prediction REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('-1');

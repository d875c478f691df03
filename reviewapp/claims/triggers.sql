-- The triggers that write this app's tables, as they are after the last migration.
-- This file is for reading: migrations install them, and tests/base/test_triggers.py compares the two.


-- Claim.capitals is the reference in capitals, so that a search can read it from an index without a join.

CREATE FUNCTION copy_claim_reference() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.capitals := coalesce((SELECT upper(name) FROM projects_group WHERE id = NEW.group_id), '');
    RETURN NEW;
END $$;

CREATE TRIGGER capitals BEFORE INSERT OR UPDATE OF capitals ON claims_claim
FOR EACH ROW EXECUTE FUNCTION copy_claim_reference();


-- ClaimCount counts claims by project, route, outcome and reason, so that no page has to. Each function replaces
-- the counts that nobody else has locked by their sums with this change. It skips locked rows, so it never waits
-- and cannot be part of a deadlock. The three differ only in `changes`: each event has its own transition
-- tables, and a function may name only those that exist.

CREATE FUNCTION count_claims_on_insert() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH changes AS (
        SELECT project_id, route, outcome, reason, sum(count) AS count
        FROM (SELECT project_id, route, outcome, reason, 1 AS count FROM added) each
        GROUP BY project_id, route, outcome, reason HAVING sum(count) <> 0
    ), merged AS (
        DELETE FROM claims_claimcount WHERE id = ANY(ARRAY(
            SELECT id FROM claims_claimcount
            WHERE (project_id, route, outcome, reason) IN (SELECT project_id, route, outcome, reason FROM changes)
            FOR UPDATE SKIP LOCKED
        )) RETURNING project_id, route, outcome, reason, count
    )
    INSERT INTO claims_claimcount (project_id, route, outcome, reason, count)
    SELECT project_id, route, outcome, reason, sum(count) FROM (TABLE changes UNION ALL TABLE merged) each
    GROUP BY project_id, route, outcome, reason HAVING sum(count) <> 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_on_insert AFTER INSERT ON claims_claim REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION count_claims_on_insert();

CREATE FUNCTION count_claims_on_delete() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH changes AS (
        SELECT project_id, route, outcome, reason, sum(count) AS count
        FROM (SELECT project_id, route, outcome, reason, -1 AS count FROM removed) each
        GROUP BY project_id, route, outcome, reason HAVING sum(count) <> 0
    ), merged AS (
        DELETE FROM claims_claimcount WHERE id = ANY(ARRAY(
            SELECT id FROM claims_claimcount
            WHERE (project_id, route, outcome, reason) IN (SELECT project_id, route, outcome, reason FROM changes)
            FOR UPDATE SKIP LOCKED
        )) RETURNING project_id, route, outcome, reason, count
    )
    INSERT INTO claims_claimcount (project_id, route, outcome, reason, count)
    SELECT project_id, route, outcome, reason, sum(count) FROM (TABLE changes UNION ALL TABLE merged) each
    GROUP BY project_id, route, outcome, reason HAVING sum(count) <> 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_on_delete AFTER DELETE ON claims_claim REFERENCING OLD TABLE AS removed
FOR EACH STATEMENT EXECUTE FUNCTION count_claims_on_delete();

CREATE FUNCTION count_claims_on_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH changes AS (
        SELECT project_id, route, outcome, reason, sum(count) AS count
        FROM (SELECT project_id, route, outcome, reason, 1 AS count FROM added
              UNION ALL SELECT project_id, route, outcome, reason, -1 FROM removed) each
        GROUP BY project_id, route, outcome, reason HAVING sum(count) <> 0
    ), merged AS (
        DELETE FROM claims_claimcount WHERE id = ANY(ARRAY(
            SELECT id FROM claims_claimcount
            WHERE (project_id, route, outcome, reason) IN (SELECT project_id, route, outcome, reason FROM changes)
            FOR UPDATE SKIP LOCKED
        )) RETURNING project_id, route, outcome, reason, count
    )
    INSERT INTO claims_claimcount (project_id, route, outcome, reason, count)
    SELECT project_id, route, outcome, reason, sum(count) FROM (TABLE changes UNION ALL TABLE merged) each
    GROUP BY project_id, route, outcome, reason HAVING sum(count) <> 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_on_update AFTER UPDATE ON claims_claim REFERENCING OLD TABLE AS removed NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION count_claims_on_update();

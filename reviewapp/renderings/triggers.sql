-- The triggers that write this app's tables, as they are after the last migration.
-- This file is for reading: migrations install them, and tests/base/test_triggers.py compares the two.
--
-- A function keeps its query plans. `SET enable_seqscan = off` stops it from keeping a plan that suited the
-- tables while they were small.


-- Each decision updates two summaries, so that the Overview reads no history. HeldOutLabel is what the decisions
-- on one revision of a held-out rendering come to, and TimeSpent adds up their durations by view and reviewer.
-- `deed`, `given` and `origin` are the decision's action, label and source.

CREATE FUNCTION note_held_out_label(item bigint, number int, deed text, given text, origin text)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO renderings_heldoutlabel AS h (item_id, revision, scope_id, label, checked)
    SELECT item, number, i.scope_id, CASE WHEN deed = 'skip' THEN 'skip' ELSE given END,
           origin IN ('audit', 'imported')
    -- Not only 'held_out': an earlier revision may have been held out, where this one is on neither side.
    FROM projects_item i WHERE i.id = item AND i.side <> 'training'
    ON CONFLICT (item_id, revision) DO UPDATE SET checked = h.checked OR excluded.checked,
        label = CASE WHEN deed = 'skip' AND h.label <> '' THEN h.label ELSE excluded.label END;
END $$;

CREATE FUNCTION note_decisions() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM note_held_out_label(item_id, revision, action, label, source) FROM added d
    WHERE (SELECT kind FROM projects_project WHERE id = d.project_id) = 'renderings' ORDER BY d.id;
    -- Longer than two minutes on one image is a break, not work.
    INSERT INTO renderings_timespent AS t (scope_id, reviewer, milliseconds)
    SELECT (SELECT scope_id FROM projects_item WHERE id = d.item_id), coalesce(d.reviewer_id, 0),
           sum(least(d.duration_ms, 120000))
    FROM added d
    WHERE d.duration_ms IS NOT NULL AND (SELECT kind FROM projects_project WHERE id = d.project_id) = 'renderings'
    GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (scope_id, reviewer) DO UPDATE SET milliseconds = t.milliseconds + excluded.milliseconds;
    RETURN NULL;
END $$;

CREATE TRIGGER note_decisions AFTER INSERT ON review_decision REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION note_decisions();


-- A rendering that gets a new image, or a label other than `defective`, may have left the inbox. An InboxExit
-- (renderings_departure) notes that without touching its cluster, so that no decision waits while a scoring
-- rebuilds the clusters.

CREATE FUNCTION note_departure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO renderings_departure (item_id, scope_id)
    SELECT NEW.id, NEW.scope_id FROM projects_project WHERE id = NEW.project_id AND kind = 'renderings';
    RETURN NULL;
END $$;

CREATE TRIGGER note_departure AFTER UPDATE OF label, revision ON projects_item FOR EACH ROW
WHEN (OLD.revision <> NEW.revision OR OLD.label <> NEW.label AND NEW.label NOT IN ('', 'defective'))
EXECUTE FUNCTION note_departure();


-- DefectCluster (renderings_pile) counts its ClusterMembers (renderings_forwarded) in `size`. The argument is 1
-- for rows that came and -1 for rows that went.

CREATE FUNCTION size_piles() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE renderings_pile SET size = size + shifts.count * TG_ARGV[0]::int
    FROM (SELECT pile_id, count(*) FROM changed GROUP BY 1) AS shifts WHERE id = shifts.pile_id;
    RETURN NULL;
END $$;

CREATE TRIGGER size_inserted AFTER INSERT ON renderings_forwarded REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION size_piles('1');

CREATE TRIGGER size_deleted AFTER DELETE ON renderings_forwarded REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION size_piles('-1');


-- When a view's clusters are rebuilt, the InboxExits of renderings that are in none of them are deleted.

CREATE FUNCTION renew_departures() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM renderings_departure d
    WHERE scope_id = ANY(ARRAY(SELECT scope_id FROM renderings_pile WHERE id IN (SELECT pile_id FROM changed)))
      AND (SELECT item_id FROM renderings_forwarded WHERE item_id = d.item_id) IS NULL;
    -- The clusters were computed from items that were read a while ago, and some may have left since.
    INSERT INTO renderings_departure (item_id, scope_id)
    SELECT c.item_id, (SELECT scope_id FROM renderings_pile WHERE id = c.pile_id) FROM changed c
    WHERE (SELECT revision <> c.revision OR label NOT IN ('', 'defective') FROM projects_item WHERE id = c.item_id)
       OR (SELECT true FROM renderings_finding WHERE item_id = c.item_id AND revision = c.revision LIMIT 1);
    RETURN NULL;
END $$;

CREATE TRIGGER renew_departures AFTER INSERT ON renderings_forwarded REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION renew_departures();

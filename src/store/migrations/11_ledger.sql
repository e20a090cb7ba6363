-- The ledger: one row for each webhook that Outpost was handed. A notice or a test has position 0.
-- A row is open while it has a step. attempted_at is by Outpost's clock.
CREATE TABLE webhooks (
    position        INTEGER NOT NULL,
    life            INTEGER NOT NULL,
    webhook_id      TEXT NOT NULL,
    kind            TEXT NOT NULL,
    sent_at         INTEGER NOT NULL,
    state           TEXT NOT NULL,
    cause           TEXT,
    closes_as       TEXT,
    step            TEXT,
    due_at          INTEGER,
    data_hash       INTEGER,
    -- Null until it is retried or repeated.
    requested_at    INTEGER,
    attempts        INTEGER NOT NULL,
    attempted_at    INTEGER,
    code            TEXT,
    failed_at       INTEGER,
    repeats         INTEGER NOT NULL,
    strikes         INTEGER NOT NULL,
    first_strike_at INTEGER,
    PRIMARY KEY (position, life, webhook_id)
) STRICT;
CREATE INDEX webhooks_due ON webhooks (step, due_at) WHERE step IS NOT NULL;
CREATE INDEX webhooks_open ON webhooks (life, position) WHERE step IS NOT NULL;
CREATE INDEX webhooks_missed ON webhooks (life, step, due_at, position) WHERE state = 'missed';
CREATE INDEX webhooks_missed_by_time ON webhooks (life, attempted_at) WHERE state = 'missed';

-- What the ledger has seen of one life's callback, by Outpost's clock, and the pace of its missed webhooks.
CREATE TABLE callbacks (
    life          INTEGER PRIMARY KEY,
    tenant        TEXT NOT NULL,
    webhook_id    TEXT NOT NULL,
    attempt       INTEGER NOT NULL,
    attempted_at  INTEGER,
    code          TEXT,
    succeeded_at  INTEGER,
    failing_since INTEGER,
    batch         INTEGER NOT NULL,
    probes        INTEGER NOT NULL,
    due_at        INTEGER
) STRICT;
CREATE INDEX callbacks_due ON callbacks (due_at) WHERE due_at IS NOT NULL;

INSERT INTO webhooks (position, life, webhook_id, kind, sent_at, state, step, due_at, data_hash, requested_at,
                      attempts, attempted_at, code, failed_at, repeats, strikes)
SELECT CASE subject WHEN 'event' THEN position ELSE 0 END,
       -- Format 1 kept no life for a terminated envelope.
       COALESCE(NULLIF(life, 0), (SELECT MAX(ended.life) FROM subscriptions AS ended
                                  WHERE ended.id = substr(deliveries.destination_id, 1, 36) AND termination IS NOT NULL), 0),
       webhook_id, subject, noticed_at,
       CASE WHEN state IN ('missed', 'probed') THEN 'missed' ELSE 'failing' END,
       CASE state WHEN 'scheduled' THEN 'retry' WHEN 'retrying' THEN 'lookup' ELSE 'recovery' END,
       CASE state WHEN 'scheduled' THEN due_at ELSE noticed_at END,
       data_hash, NULLIF(retried_at, 0), attempt, last_failed_at, code, noticed_at, 0, 0
FROM deliveries WHERE state <> 'closed' AND subject <> 'unlocated';
DELETE FROM webhooks WHERE life NOT IN (SELECT life FROM subscriptions);

INSERT INTO callbacks (life, tenant, webhook_id, attempt, attempted_at, code, failing_since, batch, probes, due_at)
SELECT life, MIN(tenant), MIN(webhook_id), MAX(attempt), MAX(last_failed_at), MIN(code), MIN(first_failed_at), 0, 0,
       MIN(CASE WHEN state IN ('missed', 'probed') THEN 0 END)
FROM deliveries WHERE state <> 'closed' AND subject <> 'terminated' GROUP BY life;

-- A gap that was on its way is owed again, under a new id.
ALTER TABLE gaps DROP COLUMN sent_at;
ALTER TABLE gaps DROP COLUMN attempts;
ALTER TABLE gaps RENAME COLUMN cause TO nonce;
UPDATE gaps SET nonce = nonce || '+';

ALTER TABLE lanes ADD COLUMN resumes_at INTEGER;
UPDATE lanes SET resumes_at = reason_at WHERE reason IN ('throttled', 'refused');

-- What was under way has no rows. So the relay and each lane go back to their watermarks, and publish it again
-- under the same ids. In its first retry window a store has no watermark yet, so the relay also goes back to
-- the default window before the last sign of life.
ALTER TABLE relay_state DROP COLUMN attempts_read_at;
ALTER TABLE relay_state RENAME COLUMN passed_at TO last_success_at;
-- When the newest webhook that Outpost has attempted was handed over or repeated.
ALTER TABLE relay_state ADD COLUMN attempted_through INTEGER NOT NULL DEFAULT 0;
-- Why the relay is waiting for Outpost, while it is.
ALTER TABLE relay_state ADD COLUMN outage TEXT;
-- When a destination was last found to be gone or disabled.
ALTER TABLE relay_state ADD COLUMN last_suspended_at INTEGER NOT NULL DEFAULT 0;
-- The ledger knows nothing of the events up to here.
ALTER TABLE relay_state ADD COLUMN ledger_after INTEGER NOT NULL DEFAULT 0;

UPDATE relay_state SET position = (
    SELECT MAX(position) FROM (
        SELECT floor_position AS position FROM log_head
        UNION ALL SELECT MIN(position) FROM (
            SELECT position FROM relay_state
            UNION ALL SELECT position FROM handovers
            UNION ALL SELECT COALESCE(MAX(position), 0) FROM events WHERE accepted_at <= (
                SELECT MAX(alive_at) - 900000 FROM (
                    SELECT accepted_at AS alive_at FROM log_head
                    UNION ALL SELECT began_at FROM activity_by_minute) AS signs_of_life)) AS watermarks) AS bounds);
UPDATE relay_state SET ledger_after = position;

INSERT INTO lanes (tenant, life, position, reason, reason_at, since)
SELECT tenant, life, MIN(position), 'catching_up', MAX(since), MAX(since) FROM (
    SELECT tenant, holds.life, position, handed_at AS since FROM holds JOIN subscriptions ON subscriptions.life = holds.life
    UNION ALL SELECT tenant, CASE WHEN webhook_id LIKE 'evt%' THEN 0 ELSE life END, position - 1, noticed_at
    FROM deliveries WHERE state <> 'closed' AND subject = 'unlocated') AS held
GROUP BY tenant, life
ON CONFLICT (tenant, life) DO UPDATE SET position = excluded.position WHERE excluded.position < lanes.position;
UPDATE lanes SET position = (SELECT position FROM relay_state) WHERE position > (SELECT position FROM relay_state);
UPDATE lanes SET position = (SELECT floor_position FROM log_head) WHERE position < (SELECT floor_position FROM log_head);

DROP TABLE deliveries;
DROP TABLE handovers;
DROP TABLE holds;

-- The events up to here go by the tenant's shared lane. A replica of an earlier format names the dropped columns
-- whenever it reads a subscription, so it can hand out nothing.
ALTER TABLE subscriptions ADD COLUMN shares_through INTEGER NOT NULL DEFAULT 0;
UPDATE subscriptions SET shares_through = COALESCE(moved_position, 9223372036854775807) WHERE shared_since IS NOT NULL;
ALTER TABLE subscriptions DROP COLUMN shared_since;
ALTER TABLE subscriptions DROP COLUMN moved_position;
ALTER TABLE subscriptions DROP COLUMN moved_time;

ALTER TABLE past_subscriptions ADD COLUMN shares_through INTEGER NOT NULL DEFAULT 0;
UPDATE past_subscriptions SET shares_through = COALESCE(moved_position, 9223372036854775807) WHERE shared_since IS NOT NULL;
ALTER TABLE past_subscriptions DROP COLUMN shared_since;
ALTER TABLE past_subscriptions DROP COLUMN moved_position;
ALTER TABLE past_subscriptions DROP COLUMN moved_time;

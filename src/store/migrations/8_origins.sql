-- A replica of format 7 that is still running names these tables whenever it reads an event, takes a job or
-- writes. Renaming them makes it fail, where it would otherwise drop events by their ids alone.
ALTER TABLE head RENAME TO log_head;
ALTER TABLE relay RENAME TO relay_state;
ALTER TABLE parked RENAME TO parked_publishes;
ALTER TABLE activity RENAME TO activity_by_minute;

-- Who numbered the event. NULL is every origin, for the events from before this format.
ALTER TABLE events ADD COLUMN origin TEXT;

-- The sweeps that have failed since the last one that worked, and the newest cause.
ALTER TABLE relay_state ADD COLUMN failed_sweeps INTEGER NOT NULL DEFAULT 0;
ALTER TABLE relay_state ADD COLUMN sweep_error TEXT NOT NULL DEFAULT '';

-- Postgres refuses to delete from a published table that has no primary key, and SQLite cannot add one in place.
ALTER TABLE past_subscriptions RENAME TO past_subscriptions_without_key;
CREATE TABLE past_subscriptions (
    life                 INTEGER PRIMARY KEY,
    id                   TEXT NOT NULL,
    tenant               TEXT NOT NULL,
    principal            TEXT,
    claims               TEXT NOT NULL,
    name                 TEXT NOT NULL,
    arguments            TEXT NOT NULL,
    payload_hash         TEXT NOT NULL,
    url                  TEXT NOT NULL,
    dialect              TEXT NOT NULL,
    shared_since         INTEGER,
    destination_id       TEXT NOT NULL,
    stage                TEXT NOT NULL,
    stage_at             INTEGER NOT NULL,
    created_at           INTEGER NOT NULL,
    verified_at          INTEGER NOT NULL,
    expires_at           INTEGER NOT NULL,
    start_position       INTEGER NOT NULL,
    floor_position       INTEGER NOT NULL,
    secret_hash          TEXT,
    filter_hash          TEXT,
    end_reason           TEXT,
    termination          TEXT,
    revision             INTEGER NOT NULL,
    refreshed_at         INTEGER NOT NULL,
    secret_at            INTEGER NOT NULL,
    moved_position       INTEGER,
    moved_time           INTEGER,
    replay_salt          INTEGER NOT NULL,
    replay_through       INTEGER NOT NULL,
    replay_skips_through INTEGER NOT NULL,
    rewind_to            INTEGER,
    application_claims   TEXT NOT NULL,
    hidden_through       INTEGER NOT NULL,
    client               TEXT
) STRICT;
INSERT INTO past_subscriptions SELECT * FROM past_subscriptions_without_key;
DROP TABLE past_subscriptions_without_key;
CREATE INDEX past_subscriptions_by_id ON past_subscriptions (id, life);
CREATE INDEX past_subscriptions_by_tenant ON past_subscriptions (tenant);
CREATE INDEX past_subscriptions_by_time ON past_subscriptions (stage_at);

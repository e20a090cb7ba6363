-- Times are milliseconds since the Unix epoch.

-- One row. Whoever appends, changes a subscription or revokes moves it on in the same transaction, which
-- puts all three in one order that every reader sees.
CREATE TABLE head (
    only_row          INTEGER PRIMARY KEY CHECK (only_row = 1),
    position          INTEGER NOT NULL DEFAULT 0,
    tag               INTEGER NOT NULL,
    accepted_at       INTEGER NOT NULL DEFAULT 0,
    floor_position    INTEGER NOT NULL DEFAULT 0,
    floor_tag         INTEGER NOT NULL,
    floor_accepted_at INTEGER NOT NULL DEFAULT 0,
    revision          INTEGER NOT NULL DEFAULT 0,
    revocation        INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE events (
    position    INTEGER PRIMARY KEY,
    accepted_at INTEGER NOT NULL,
    nonce       BLOB NOT NULL,
    name        TEXT NOT NULL,
    id          TEXT NOT NULL,
    occurred_at TEXT NOT NULL,
    principals  TEXT,
    data        TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX events_by_id ON events (name, id);
CREATE INDEX events_by_name ON events (name, position);

CREATE TABLE subscriptions (
    life           INTEGER PRIMARY KEY,
    id             TEXT NOT NULL,
    tenant         TEXT NOT NULL,
    principal      TEXT,
    claims         TEXT NOT NULL,
    name           TEXT NOT NULL,
    arguments      TEXT NOT NULL,
    payload_hash   TEXT NOT NULL,
    url            TEXT NOT NULL,
    dialect        TEXT NOT NULL,
    shared_since   INTEGER,
    destination_id TEXT NOT NULL,
    stage          TEXT NOT NULL,
    stage_at       INTEGER NOT NULL,
    created_at     INTEGER NOT NULL,
    verified_at    INTEGER NOT NULL,
    expires_at     INTEGER NOT NULL,
    start_position INTEGER NOT NULL,
    floor_position INTEGER NOT NULL,
    secret_hash    TEXT,
    filter_hash    TEXT,
    end_reason     TEXT,
    farewell       TEXT,
    revision       INTEGER NOT NULL
) STRICT;
CREATE INDEX subscriptions_by_tenant ON subscriptions (tenant, stage);
CREATE INDEX subscriptions_by_id ON subscriptions (id, created_at);
CREATE INDEX subscriptions_by_stage ON subscriptions (stage, expires_at);
CREATE INDEX subscriptions_by_revision ON subscriptions (revision);
CREATE INDEX subscriptions_anonymous ON subscriptions (stage) WHERE principal IS NULL;

-- One row. A new relay raises the epoch, which fences off its predecessor.
CREATE TABLE relay (
    only_row          INTEGER PRIMARY KEY CHECK (only_row = 1),
    epoch             INTEGER NOT NULL DEFAULT 0,
    position          INTEGER NOT NULL DEFAULT 0,
    attempts_read_at  INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Where the relay stood when, for watermarks.
CREATE TABLE handovers (
    handed_at INTEGER PRIMARY KEY,
    position  INTEGER NOT NULL
) STRICT;

CREATE TABLE owed (
    key            TEXT PRIMARY KEY,
    tenant         TEXT NOT NULL,
    life           INTEGER,
    task           TEXT NOT NULL,
    first_position INTEGER NOT NULL,
    next_position  INTEGER NOT NULL,
    last_position  INTEGER NOT NULL,
    reason         TEXT NOT NULL,
    tries          INTEGER NOT NULL,
    next_try_at    INTEGER NOT NULL,
    done_at        INTEGER
) STRICT;
CREATE INDEX owed_due ON owed (next_try_at) WHERE done_at IS NULL;
CREATE INDEX owed_done ON owed (done_at) WHERE done_at IS NOT NULL;
CREATE INDEX owed_by_life ON owed (life, first_position);
CREATE INDEX owed_by_position ON owed (first_position);

CREATE TABLE revocations (
    number     INTEGER PRIMARY KEY,
    position   INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL,
    principal  TEXT,
    name       TEXT,
    arguments  TEXT NOT NULL,
    reason     TEXT NOT NULL
) STRICT;

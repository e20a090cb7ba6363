-- A block is a revocation that lasts. Its row goes when it is lifted, and the row of the lift has its id too.
ALTER TABLE revocations ADD COLUMN block TEXT;
ALTER TABLE revocations ADD COLUMN expires_at INTEGER;
-- Where it blocks this one id, and nothing else.
ALTER TABLE revocations ADD COLUMN subscription TEXT;

-- Which lives have had a value of a claim. It covers indexed_claims, for the revisions up to claims_indexed_through.
CREATE TABLE subscription_claims (
    claim_key INTEGER NOT NULL,
    life      INTEGER NOT NULL,
    PRIMARY KEY (claim_key, life)
) STRICT;
CREATE INDEX subscription_claims_by_life ON subscription_claims (life);
CREATE INDEX past_subscriptions_by_revision ON past_subscriptions (revision);
ALTER TABLE relay_state ADD COLUMN indexed_claims TEXT NOT NULL DEFAULT '[]';
ALTER TABLE relay_state ADD COLUMN claims_indexed_through INTEGER NOT NULL DEFAULT 0;

-- When the leader last checked on Outpost, and what was wrong.
ALTER TABLE relay_state ADD COLUMN checked_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE relay_state ADD COLUMN outpost_error TEXT;
CREATE INDEX callbacks_failing ON callbacks (life) WHERE failing_since IS NOT NULL;
-- The events up to here were read under an earlier rule.
ALTER TABLE series ADD COLUMN rule_after INTEGER NOT NULL DEFAULT 0;

-- Of its payload.
ALTER TABLE webhooks ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
-- A principal, with the values that it had of the claims that audiences read. The id is a hash of both.
CREATE TABLE callers (
    id        INTEGER PRIMARY KEY,
    tenant    TEXT NOT NULL,
    principal TEXT,
    claims    TEXT NOT NULL
) STRICT;
CREATE INDEX callers_by_tenant ON callers (tenant);
CREATE TABLE usage_by_hour (
    began_at INTEGER NOT NULL,
    caller   INTEGER NOT NULL,
    name     TEXT NOT NULL,
    events   INTEGER NOT NULL,
    bytes    INTEGER NOT NULL,
    PRIMARY KEY (began_at, caller, name)
) STRICT;
CREATE INDEX usage_by_caller ON usage_by_hour (caller);

-- An entry is written before its change, and gets its outcome afterwards.
CREATE TABLE audit_log (
    number     INTEGER PRIMARY KEY,
    request    TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    details    TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX audit_log_by_request ON audit_log (request);
CREATE INDEX audit_log_by_time ON audit_log (created_at);

CREATE TABLE console_sessions (
    id         TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
) STRICT;

-- What each replica has in memory, for the others to show: its refusals, streams and pollers, and that it is alive.
CREATE TABLE replica_notes (
    replica    INTEGER NOT NULL,
    note_key   INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    tenant     TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    note       TEXT NOT NULL,
    PRIMARY KEY (replica, note_key)
) STRICT;
CREATE INDEX replica_notes_by_kind ON replica_notes (kind, expires_at);
CREATE INDEX replica_notes_by_tenant ON replica_notes (tenant);

-- 1 while Outpost may still have the tenant or its destinations.
ALTER TABLE erased_tenants ADD COLUMN is_in_outpost INTEGER NOT NULL DEFAULT 0;

-- The sources of its type that the application's hook allowed when it was last asked, as JSON.
ALTER TABLE subscriptions ADD COLUMN allowed_sources TEXT;
ALTER TABLE past_subscriptions ADD COLUMN allowed_sources TEXT;

-- The events that count against a budget. An interest is a hash of an event type's name and the arguments.
CREATE TABLE wake_ups (
    tenant       TEXT NOT NULL,
    interest     INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    accepted_at  INTEGER NOT NULL,
    counts_until INTEGER NOT NULL,
    PRIMARY KEY (tenant, interest, position)
) STRICT;
CREATE INDEX wake_ups_by_end ON wake_ups (counts_until);

-- Names the keep and clip that the payload was stored under. Without today's, the gate applies them.
ALTER TABLE events ADD COLUMN trim_stamp INTEGER;

-- Of a derived event, its series' derivation. One that has none does not pass the gate.
ALTER TABLE events ADD COLUMN derivation TEXT;
UPDATE events SET derivation =
    (SELECT series.derivation FROM lineages JOIN series ON series.id = lineages.series
     WHERE lineages.position = events.position)
WHERE position IN (SELECT position FROM lineages);

-- Of an event that an erasure took a principal from, the keys of the windows that it had before, as JSON.
ALTER TABLE events ADD COLUMN former_keys TEXT;

-- Of the payload that Outpost holds. Null where that is the payload as it was stored.
ALTER TABLE deliveries ADD COLUMN data_hash INTEGER;

-- Where the log ended when this catalog came into force.
ALTER TABLE catalog ADD COLUMN began_after INTEGER NOT NULL DEFAULT 0;
UPDATE catalog SET began_after = (SELECT position FROM log_head);

-- Names the keep and clip that the payload was stored under. Without today's, the gate applies them.
ALTER TABLE events ADD COLUMN trim_stamp INTEGER;

-- Of a derived event, its series' derivation, and from this format on its audience. One that has none does not pass the gate.
ALTER TABLE events ADD COLUMN derivation TEXT;
UPDATE events SET derivation =
    (SELECT series.derivation FROM lineages JOIN series ON series.id = lineages.series
     WHERE lineages.position = events.position)
WHERE position IN (SELECT position FROM lineages);

-- Of an event that an erasure took a principal from, the keys of its windows, as JSON.
ALTER TABLE events ADD COLUMN window_keys TEXT;

-- Of the payload that Outpost holds. Null where that is the payload as it was stored.
ALTER TABLE deliveries ADD COLUMN data_hash INTEGER;

-- When each type last changed how its payloads leave, as JSON. So far that is unknown, and counts as now.
ALTER TABLE catalog ADD COLUMN reshaped TEXT NOT NULL DEFAULT '';
UPDATE catalog SET reshaped = (SELECT '{"types":{},"others":' || position || '}' FROM log_head);

-- Whether the developer made it, whom alone an undecided audience admits.
ALTER TABLE subscriptions ADD COLUMN is_developer INTEGER NOT NULL DEFAULT 0;
ALTER TABLE past_subscriptions ADD COLUMN is_developer INTEGER NOT NULL DEFAULT 0;

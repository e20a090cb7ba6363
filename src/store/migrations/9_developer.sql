-- How its caller came in: 'usual', 'developer' or 'open'.
ALTER TABLE subscriptions ADD COLUMN entrance TEXT NOT NULL DEFAULT 'usual';
ALTER TABLE past_subscriptions ADD COLUMN entrance TEXT NOT NULL DEFAULT 'usual';

-- Lists the subscriptions that have not ended, without passing those that have.
CREATE INDEX subscriptions_open ON subscriptions (id, life) WHERE stage IN ('active', 'suspended');

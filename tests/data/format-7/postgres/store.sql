CREATE SCHEMA format_7;
CREATE TABLE format_7.activity (
    began_at bigint NOT NULL,
    events bigint NOT NULL,
    deliveries bigint NOT NULL,
    failures bigint NOT NULL,
    requests bigint NOT NULL
);
CREATE TABLE format_7.catalog (
    only_row bigint NOT NULL,
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    loaded_by text NOT NULL COLLATE pg_catalog."C",
    declarations text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT catalog_only_row_check CHECK ((only_row = 1))
);
CREATE TABLE format_7.catalog_history (
    fingerprint text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE format_7.deliveries (
    life bigint NOT NULL,
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    destination_id text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    attempt bigint NOT NULL,
    code text NOT NULL COLLATE pg_catalog."C",
    strikes bigint NOT NULL,
    first_failed_at bigint NOT NULL,
    last_failed_at bigint NOT NULL,
    noticed_at bigint NOT NULL,
    retried_at bigint NOT NULL,
    due_at bigint
);
CREATE TABLE format_7.endings (
    life bigint NOT NULL,
    error text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE format_7.erased_tenants (
    erasure bigint NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    erased_at bigint NOT NULL
);
CREATE TABLE format_7.events (
    "position" bigint NOT NULL,
    accepted_at bigint NOT NULL,
    nonce bytea NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    occurred_at text NOT NULL COLLATE pg_catalog."C",
    principals text COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C",
    oldest_source bigint,
    erased_at bigint
);
CREATE TABLE format_7.format (
    version bigint NOT NULL
);
CREATE TABLE format_7.gaps (
    life bigint NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    cause text NOT NULL COLLATE pg_catalog."C",
    first_lost_at bigint NOT NULL,
    last_lost_at bigint NOT NULL,
    sent_at bigint,
    attempts bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE format_7.handovers (
    handed_at bigint NOT NULL,
    "position" bigint NOT NULL
);
CREATE TABLE format_7.head (
    only_row bigint NOT NULL,
    "position" bigint DEFAULT 0 NOT NULL,
    tag bigint NOT NULL,
    accepted_at bigint DEFAULT 0 NOT NULL,
    floor_position bigint DEFAULT 0 NOT NULL,
    floor_tag bigint NOT NULL,
    floor_accepted_at bigint DEFAULT 0 NOT NULL,
    subscription_revision bigint DEFAULT 0 NOT NULL,
    revocation bigint DEFAULT 0 NOT NULL,
    catalog_revision bigint DEFAULT 0 NOT NULL,
    erasures bigint DEFAULT 0 NOT NULL,
    CONSTRAINT head_only_row_check CHECK ((only_row = 1))
);
CREATE TABLE format_7.holds (
    life bigint NOT NULL,
    handed_at bigint NOT NULL,
    "position" bigint NOT NULL
);
CREATE TABLE format_7.indexed_fields (
    name text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    after_position bigint NOT NULL
);
CREATE TABLE format_7.lanes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    life bigint NOT NULL,
    "position" bigint NOT NULL,
    reason text NOT NULL COLLATE pg_catalog."C",
    reason_at bigint NOT NULL,
    since bigint NOT NULL
);
CREATE TABLE format_7.lineages (
    "position" bigint NOT NULL,
    series bigint NOT NULL,
    key bytea NOT NULL,
    oldest bigint NOT NULL,
    newest bigint NOT NULL,
    events bigint NOT NULL
);
CREATE TABLE format_7.log_index (
    segment bigint NOT NULL,
    audience_key bigint NOT NULL,
    last_position bigint NOT NULL,
    offsets bytea NOT NULL
);
CREATE TABLE format_7.losses (
    tenant text NOT NULL COLLATE pg_catalog."C",
    life bigint NOT NULL,
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    events bigint NOT NULL,
    cause text NOT NULL COLLATE pg_catalog."C",
    lost_at bigint NOT NULL,
    name text COLLATE pg_catalog."C",
    event_id text COLLATE pg_catalog."C"
);
CREATE TABLE format_7.parked (
    tenant text NOT NULL COLLATE pg_catalog."C",
    life bigint NOT NULL,
    "position" bigint NOT NULL,
    reason text NOT NULL COLLATE pg_catalog."C",
    tries bigint NOT NULL,
    parked_at bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE format_7.past_subscriptions (
    life bigint,
    id text COLLATE pg_catalog."C",
    tenant text COLLATE pg_catalog."C",
    principal text COLLATE pg_catalog."C",
    claims text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    arguments text COLLATE pg_catalog."C",
    payload_hash text COLLATE pg_catalog."C",
    url text COLLATE pg_catalog."C",
    dialect text COLLATE pg_catalog."C",
    shared_since bigint,
    destination_id text COLLATE pg_catalog."C",
    stage text COLLATE pg_catalog."C",
    stage_at bigint,
    created_at bigint,
    verified_at bigint,
    expires_at bigint,
    start_position bigint,
    floor_position bigint,
    secret_hash text COLLATE pg_catalog."C",
    filter_hash text COLLATE pg_catalog."C",
    end_reason text COLLATE pg_catalog."C",
    termination text COLLATE pg_catalog."C",
    revision bigint,
    refreshed_at bigint,
    secret_at bigint,
    moved_position bigint,
    moved_time bigint,
    replay_salt bigint,
    replay_through bigint,
    replay_skips_through bigint,
    rewind_to bigint,
    application_claims text COLLATE pg_catalog."C",
    hidden_through bigint,
    client text COLLATE pg_catalog."C"
);
CREATE TABLE format_7.payload_schemas (
    hash text NOT NULL COLLATE pg_catalog."C",
    json text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE format_7.relay (
    only_row bigint NOT NULL,
    term bigint DEFAULT 0 NOT NULL,
    "position" bigint DEFAULT 0 NOT NULL,
    attempts_read_at bigint DEFAULT 0 NOT NULL,
    passed_at bigint DEFAULT 0 NOT NULL,
    indexed_through bigint DEFAULT 0 NOT NULL,
    CONSTRAINT relay_only_row_check CHECK ((only_row = 1))
);
CREATE TABLE format_7.revocations (
    number bigint NOT NULL,
    "position" bigint NOT NULL,
    revoked_at bigint NOT NULL,
    principal text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    arguments text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C",
    claims text DEFAULT '{}'::text NOT NULL COLLATE pg_catalog."C",
    kind text DEFAULT 'revocation'::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE format_7.series (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    derivation text NOT NULL COLLATE pg_catalog."C",
    stage text NOT NULL COLLATE pg_catalog."C",
    reach bigint NOT NULL,
    began_after bigint NOT NULL,
    "position" bigint NOT NULL,
    retired_at bigint NOT NULL,
    version bigint NOT NULL
);
CREATE TABLE format_7.subscriptions (
    life bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    principal text COLLATE pg_catalog."C",
    claims text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    arguments text NOT NULL COLLATE pg_catalog."C",
    payload_hash text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL COLLATE pg_catalog."C",
    dialect text NOT NULL COLLATE pg_catalog."C",
    shared_since bigint,
    destination_id text NOT NULL COLLATE pg_catalog."C",
    stage text NOT NULL COLLATE pg_catalog."C",
    stage_at bigint NOT NULL,
    created_at bigint NOT NULL,
    verified_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    start_position bigint NOT NULL,
    floor_position bigint NOT NULL,
    secret_hash text COLLATE pg_catalog."C",
    filter_hash text COLLATE pg_catalog."C",
    end_reason text COLLATE pg_catalog."C",
    termination text COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    refreshed_at bigint DEFAULT 0 NOT NULL,
    secret_at bigint DEFAULT 0 NOT NULL,
    moved_position bigint,
    moved_time bigint,
    replay_salt bigint DEFAULT 0 NOT NULL,
    replay_through bigint DEFAULT 0 NOT NULL,
    replay_skips_through bigint DEFAULT 0 NOT NULL,
    rewind_to bigint,
    application_claims text DEFAULT '{}'::text NOT NULL COLLATE pg_catalog."C",
    hidden_through bigint DEFAULT 0 NOT NULL,
    client text COLLATE pg_catalog."C"
);
CREATE TABLE format_7.windows (
    series bigint NOT NULL,
    key bytea NOT NULL,
    due_at bigint NOT NULL,
    newest bigint NOT NULL,
    oldest bigint,
    state text NOT NULL COLLATE pg_catalog."C"
);
INSERT INTO format_7.activity VALUES (1798605360000, 38, 13, 4, 146);
INSERT INTO format_7.catalog VALUES (1, '84fbf2ef5bf73c33ad55788f9f70be2e', 'reload', '[{"name":"invoice.paid","audience":{"field":"accountId","claim":"account"},"payload_schema":"8a6705420bbf42f856d64aef72533f69","arguments":{}},{"name":"issues.opened","audience":"authenticated","payload_schema":"12492cf6c108f548a4e6e946c36d02d3","keep":["ref","issue.number"],"arguments":{}},{"name":"mention.created","audience":"listed","payload_schema":"a2c799262a3ce3c19ef5cdd983bf3d12","arguments":{}},{"name":"order.created","audience":"authenticated","payload_schema":"92d75e3c16895188a0b160c6514c270d","arguments":{"shop":{"schema":{"type":"string"},"required":false,"field":"shop"},"redact":{"schema":{"type":"boolean"},"required":false,"omit":["email"]}}},{"name":"status.changed","audience":"public","payload_schema":"a2c799262a3ce3c19ef5cdd983bf3d12","arguments":{}},{"name":"ticket.digest","description":"Derived from ticket.updated, for each org: one summary of the events, 20s after the first. A summary has their count, and the newest 10 under events.","audience":{"field":"org","claim":"org_id"},"payload_schema":"ede7d24feebf94bf0cfd9f562afebc5e","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["events.requester.email"]}},"from":"ticket.updated","digest":"20s"},{"name":"ticket.hourly","description":"Derived from ticket.updated, for each org: one summary of the events, 1h after the first. A summary has their count, and the newest 10 under events.","audience":{"field":"org","claim":"org_id"},"payload_schema":"ede7d24feebf94bf0cfd9f562afebc5e","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["events.requester.email"]}},"from":"ticket.updated","digest":"1h"},{"name":"ticket.moved","description":"Derived from ticket.updated, for each number and org: the first event, and each whose status differs from the one before.","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}},"from":"ticket.updated","by":["number"],"changed":"status"},{"name":"ticket.settled","description":"Derived from ticket.updated, for each number and org: the newest event once none has come for 20s, or 3m 20s after the first.","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}},"from":"ticket.updated","by":["number"],"debounce":"20s"},{"name":"ticket.spike","description":"Derived from ticket.updated, for each number and org: a summary as soon as 4 events came within 1h, and then none for that long. A summary has their count, and the newest 10 under events.","audience":{"field":"org","claim":"org_id"},"payload_schema":"1caf8d6fa308721bdb8a4b073e283f73","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["events.requester.email"]}},"from":"ticket.updated","by":["number"],"burst":{"count":4,"within":"1h"}},{"name":"ticket.touched","description":"Derived from ticket.updated, for each number and org: the first event, and no other for 1h.","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}},"from":"ticket.updated","by":["number"],"cooldown":"1h"},{"name":"ticket.updated","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","keep":["ref","org","number","status","subject","requester.email"],"clip":{"subject":12},"arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}}}]');
INSERT INTO format_7.catalog_history VALUES ('8455ef64959cc88dbddb9747f35bb670');
INSERT INTO format_7.catalog_history VALUES ('496563b85dc2a62bc92a2eccfbd314c1');
INSERT INTO format_7.catalog_history VALUES ('ebd5168ff4a56fc8f0970bbead0977f5');
INSERT INTO format_7.catalog_history VALUES ('84fbf2ef5bf73c33ad55788f9f70be2e');
INSERT INTO format_7.deliveries VALUES (7192776910043533485, 'msg_df35a6188dc169d12656b430f6ed2675', 'mcp_frank', 'sub_cdeeee19be5ab1918bd05eecac183099', 'event', 38, 'closed', 1, '410', 0, 1798605364786, 1798605364786, 1798605364830, 0, NULL);
INSERT INTO format_7.deliveries VALUES (3179731917319213043, 'msg_8ea4f69eb154cc41433fa9d7f7f83749', 'mcp_heidi', 'sub_0046ddc6a6913c82923184d3978917b9', 'event', 40, 'scheduled', 1, '503', 0, 1798605372754, 1798605372754, 1798605372763, 0, 1798605972763);
INSERT INTO format_7.deliveries VALUES (8876141830242626265, 'msg_ec5cfb0e2910a790c15a794ae81e5e15', 'mcp_frank', 'sub_bef597ff37e8fdbf7cbdf23aa6f80e0b', 'event', 37, 'closed', 1, '400', 0, 1798605364725, 1798605364725, 1798605364780, 0, NULL);
INSERT INTO format_7.deliveries VALUES (9113872663029598310, 'msg_b968d02ebe2b53100a5f3fd317985a2a', 'mcp_frank', 'sub_e54151de38eac62ba2cabc52151b8a0a', 'event', 39, 'probed', 4, '503', 0, 1798605364791, 1798605371245, 1798605364835, 1798605377783, 1798605382783);
INSERT INTO format_7.endings VALUES (2900383789554397307, '{"code":-32023,"message":"NotFound","data":{"kind":"event"}}');
INSERT INTO format_7.erased_tenants VALUES (4, 'mcp_nick', 1798605371029);
INSERT INTO format_7.events VALUES (2, 1798605362342, '\xfccea091d2ca47e6b20a8a9b3f323ed4a8c697f721b7df64', 'order.created', 'delivered', '2026-12-30T04:36:02.342Z', NULL, '{"ref":"delivered","shop":"a","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (3, 1798605362543, '\x2b1e4ba66fab8b393ad779d112ea45b4e37a3791f8a5b7f7', 'order.created', 'spelling-é', '2020-02-29T11:00:00Z', NULL, '{"total":1.50,"shop":"z","ref":"spelling","big":9007199254740993,"text":"caf\u00e9 😀 \u0000 ''"}', NULL, NULL);
INSERT INTO format_7.events VALUES (4, 1798605362579, '\x6012d7a4c1ebf186d63cac8c9fbe92c140f4a7cdc442cd67', 'order.created', 'cloud', '2026-12-30T04:36:02.579Z', NULL, '{"ref":"cloud","shop":"z"}', NULL, NULL);
INSERT INTO format_7.events VALUES (5, 1798605362598, '\x5d19f7c2410f615a4bf27c171c35fbad2c9ae4a173adc6ab', 'issues.opened', '1', '2026-12-30T04:36:02.598Z', NULL, '{"ref":"hook","issue":{"number":7}}', NULL, NULL);
INSERT INTO format_7.events VALUES (6, 1798605362981, '\x4acee785b3529bc84cee6b025f5fddb256fc2a1296897e84', 'order.created', 'row', '2026-12-30T04:36:02.822098Z', NULL, '{"ref":"row","shop":"z"}', NULL, NULL);
INSERT INTO format_7.events VALUES (7, 1798605363097, '\x287fbebc42d49b840dc6581801614b7cede5ae83d2887170', 'status.changed', 'status-1', '2026-12-30T04:36:03.097Z', NULL, '{"ref":"status-1"}', NULL, NULL);
INSERT INTO format_7.events VALUES (10, 1798605363185, '\x2590a2dfc391614bdba2f4b775d6c6dde680cb6aade9550f', 'invoice.paid', 'i1', '2026-12-30T04:36:03.185Z', NULL, '{"ref":"i1","accountId":"globex"}', NULL, NULL);
INSERT INTO format_7.events VALUES (11, 1798605363216, '\x942f73e922e9082f8eccef30398682618c749e346ff7d32e', 'invoice.paid', 'i2', '2026-12-30T04:36:03.216Z', NULL, '{"ref":"i2","accountId":"umbrella"}', NULL, NULL);
INSERT INTO format_7.events VALUES (13, 1798605363248, '\x3f058ab7cbef3efa750dbc2ef2e85e1d70dbf2f9cfd01157', 'ticket.updated', 'o1', '2026-12-30T04:36:03.248Z', NULL, '{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (15, 1798605363301, '\xe5136a59f1197a5868cbfcb288adb61729de28377564ce0c', 'ticket.dropped', 'o1', '2026-12-30T04:36:03.248Z', NULL, '{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}', 13, NULL);
INSERT INTO format_7.events VALUES (16, 1798605363323, '\x641e84c6669f8900f6f0f8da9611b655dbca25f8080f0abe', 'ticket.updated', 't1', '2026-12-30T04:36:03.323Z', NULL, '{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (17, 1798605363345, '\x603e3291e81893d5a4aa3171720992d4c51202a972aa27c0', 'ticket.moved', 'o1', '2026-12-30T04:36:03.248Z', NULL, '{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}', 13, NULL);
INSERT INTO format_7.events VALUES (18, 1798605363361, '\xa0e71180a79bb7c7f25566a8b6fdc1389f7439f217908fdd', 'ticket.updated', 't2', '2026-12-30T04:36:03.361Z', NULL, '{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (19, 1798605363393, '\x5bcc26c75c1a5782d9916472c9e42f4496396b81d5f00193', 'ticket.updated', 't3', '2026-12-30T04:36:03.393Z', NULL, '{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (20, 1798605363410, '\x207e5dc3a768cb8112e62be8e73450cd5ca74c07a6c3e863', 'ticket.updated', 't4', '2026-12-30T04:36:03.410Z', NULL, '{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (21, 1798605363421, '\x3e7dd198ce594dab21a7c1ee4f8366fbc20104dda7eca985', 'ticket.touched', 'o1', '2026-12-30T04:36:03.248Z', NULL, '{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}', 13, NULL);
INSERT INTO format_7.events VALUES (22, 1798605363522, '\x1d5456e14e914e9e5baad3a16c156f14d5c2e65f9461e98e', 'ticket.dropped', 't1', '2026-12-30T04:36:03.323Z', NULL, '{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}', 16, NULL);
INSERT INTO format_7.events VALUES (24, 1798605363581, '\x35e692de80898f55f13e7e053fc98bace02f2f9bec4e840c', 'ticket.moved', 't1', '2026-12-30T04:36:03.323Z', NULL, '{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}', 16, NULL);
INSERT INTO format_7.events VALUES (25, 1798605363581, '\x095f2cea972f621a2d4d0feb4d677ee40478e09f8d440ab5', 'ticket.moved', 't2', '2026-12-30T04:36:03.361Z', NULL, '{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}}', 18, NULL);
INSERT INTO format_7.events VALUES (26, 1798605363581, '\xed66f2a827ea40b667353c541624df0fb8633df7e8770cdd', 'ticket.moved', 't3', '2026-12-30T04:36:03.393Z', NULL, '{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}}', 19, NULL);
INSERT INTO format_7.events VALUES (27, 1798605363581, '\xc5222f7b0a6025772ca9ea7df898eb579f460fe88529e578', 'ticket.moved', 't4', '2026-12-30T04:36:03.410Z', NULL, '{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}', 20, NULL);
INSERT INTO format_7.events VALUES (29, 1798605363646, '\x02e6b8487a441418fc0cf5ad2b17bcd92972ac291ded1b83', 'ticket.touched', 't1', '2026-12-30T04:36:03.323Z', NULL, '{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}', 16, NULL);
INSERT INTO format_7.events VALUES (30, 1798605363646, '\xa9b8f2ee6d15f2d4ad7dd81897a5aec428509bef38919597', 'ticket.touched', 't2', '2026-12-30T04:36:03.361Z', NULL, '{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}}', 18, NULL);
INSERT INTO format_7.events VALUES (32, 1798605364311, '\xf116bedaeb953ce49c70dcbb9a334aac731c0589a23505b7', 'ticket.settled', 'o1', '2026-12-30T04:36:03.248Z', NULL, '{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}', 13, NULL);
INSERT INTO format_7.events VALUES (34, 1798605364388, '\x28c3268ef2e00a352b19e6bbe3482572bdff0255127eec9f', 'ticket.digest', 't4', '2026-12-30T04:36:03.410Z', NULL, '{"org":42,"count":4,"events":[{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}},{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}},{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}},{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}]}', 16, NULL);
INSERT INTO format_7.events VALUES (35, 1798605364462, '\x192a57b88cc49b5c2858769697f572169d394739b996890e', 'ticket.settled', 't3', '2026-12-30T04:36:03.393Z', NULL, '{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}}', 19, NULL);
INSERT INTO format_7.events VALUES (12, 1798605363237, '\x4752240d9f0a9a52347bf0bd4bc4671e43de23a6fb02c5ca', 'order.created', 'forgotten', '2026-12-30T04:36:03.237Z', '[]', 'null', NULL, 1798605368290);
INSERT INTO format_7.events VALUES (14, 1798605363285, '\x541ca4b6fe5812054c05b6326f729a4e2eac59cd580c64f9', 'ticket.updated', 'o2', '2026-12-30T04:36:03.285Z', '[]', 'null', NULL, 1798605369417);
INSERT INTO format_7.events VALUES (23, 1798605363581, '\x0823e2046e99a3a4c62df02234e90f2f5619fb4c61e3decf', 'ticket.moved', 'o2', '2026-12-30T04:36:03.285Z', '[]', 'null', 14, 1798605369429);
INSERT INTO format_7.events VALUES (28, 1798605363646, '\x7408ef4dc9d9032bfb8a556c3a0b92a6bc959acf7cf32199', 'ticket.touched', 'o2', '2026-12-30T04:36:03.285Z', '[]', 'null', 14, 1798605369429);
INSERT INTO format_7.events VALUES (8, 1798605363113, '\xaaf179dd620986e44b17d44f00c233081eb77fa161df43fd', 'mention.created', 'm1', '2026-12-30T04:36:03.113Z', '["alice"]', '{"ref":"m1"}', NULL, 1798605371276);
INSERT INTO format_7.events VALUES (9, 1798605363144, '\x906f501cf92fc3c38a730f9f5d1043f5d024c73935d03434', 'mention.created', 'm2', '2026-12-30T04:36:03.144Z', '[]', 'null', NULL, 1798605371276);
INSERT INTO format_7.events VALUES (36, 1798605364462, '\xa3a499920cb66b60dd6bd626bc123429373708e101391082', 'ticket.settled', 't4', '2026-12-30T04:36:03.410Z', NULL, '{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}', 20, NULL);
INSERT INTO format_7.events VALUES (37, 1798605364677, '\xdf1b02cb9da092c5d06f70f23cac03884d88aea8179c63b1', 'order.created', 'rejected', '2026-12-30T04:36:04.677Z', NULL, '{"ref":"rejected","shop":"j","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (38, 1798605364714, '\x55405aa88a72d29812e3d369ba07ef9b5f35b9d49c3b5505', 'order.created', 'declined', '2026-12-30T04:36:04.714Z', NULL, '{"ref":"declined","shop":"k","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (39, 1798605364745, '\x45ba7b0fe9f9dfd516a66174efd40589a23dd9c6c7a0fb1d', 'order.created', 'missed', '2026-12-30T04:36:04.745Z', NULL, '{"ref":"missed","shop":"m","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (31, 1798605364286, '\x6e53302b41ed00b0c4742e9ee3264493054f3a935e1cf4af', 'ticket.digest', 'o2', '2026-12-30T04:36:03.285Z', '[]', 'null', 13, 1798605369429);
INSERT INTO format_7.events VALUES (33, 1798605364311, '\x067b318f61a9b110b8d0078acb5ea32c487fa841f9233b08', 'ticket.settled', 'o2', '2026-12-30T04:36:03.285Z', '[]', 'null', 14, 1798605369429);
INSERT INTO format_7.events VALUES (40, 1798605372690, '\x3dd5f9f808da9e182a661382d00dfca80e37b3966b31fde4', 'order.created', 'to-retry', '2026-12-30T04:36:12.690Z', NULL, '{"ref":"to-retry","shop":"t","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (41, 1798605376433, '\xe8e86c6e86cb79689147300745bbe76f106ef6c079a320c0', 'order.created', 'held-s', '2026-12-30T04:36:16.433Z', NULL, '{"ref":"held-s","shop":"s","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (42, 1798605376882, '\x6c6bb744893d22b106120f5fe3d2461e3ed9a79f486990c8', 'order.created', 'parked-discarded', '2026-12-30T04:36:16.882Z', NULL, '{"ref":"parked-discarded","shop":"g","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (43, 1798605377009, '\xd2911f92b2a120404f36ff85bdd572aa97791c13acc14411', 'order.created', 'parked-1', '2026-12-30T04:36:17.009Z', NULL, '{"ref":"parked-1","shop":"a","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (44, 1798605377162, '\xf1cfa640277f9677a33fcc8ab25607e79e7d59bfc8f9ef15', 'order.created', 'after-parked', '2026-12-30T04:36:17.162Z', NULL, '{"ref":"after-parked","shop":"a","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (45, 1798605377722, '\x5d4406ce9f7e95288e6e9da29906b4c0c282309079f1c66e', 'order.created', 'held-u', '2026-12-30T04:36:17.722Z', NULL, '{"ref":"held-u","shop":"u","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (46, 1798605378813, '\x4c1b95aeb3608bb8b12e6fa6d5a8a0e0a51dc25c9f1fad43', 'order.created', 'waiting', '2026-12-30T04:36:18.813Z', NULL, '{"ref":"waiting","shop":"a","total":150,"email":"ada@example.com"}', NULL, NULL);
INSERT INTO format_7.events VALUES (47, 1798605378846, '\x8ac9ade9359eea9b3a8f6b93bd7b0d596a861ef61708101c', 'status.changed', 'status-2', '2026-12-30T04:36:18.846Z', NULL, '{"ref":"status-2"}', NULL, NULL);
INSERT INTO format_7.events VALUES (48, 1798605378855, '\xfc62669b93166340181d5b53b47db62660180c76c48157bd', 'mention.created', 'm3', '2026-12-30T04:36:18.855Z', '["alice"]', '{"ref":"m3"}', NULL, NULL);
INSERT INTO format_7.events VALUES (49, 1798605378880, '\xbff9b08fef10532ee0b9ce9ee5b074b6e323d986bd3293cc', 'invoice.paid', 'i3', '2026-12-30T04:36:18.880Z', NULL, '{"ref":"i3","accountId":"initech"}', NULL, NULL);
INSERT INTO format_7.events VALUES (50, 1798605378896, '\x7275e6d880ffe654994870cd1dfec8ea3fc236f3478c3728', 'ticket.updated', 't5', '2026-12-30T04:36:18.896Z', NULL, '{"ref":"t5","org":42,"number":1,"status":"solved","subject":"The printer…","requester":{"email":"t5@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (51, 1798605378916, '\xd14bfe3ec1cceca18385d2b55563aa30049a4fbec8c15da9', 'ticket.updated', 't6', '2026-12-30T04:36:18.916Z', NULL, '{"ref":"t6","org":42,"number":2,"status":"solved","subject":"The printer…","requester":{"email":"t6@example.com"}}', NULL, NULL);
INSERT INTO format_7.events VALUES (52, 1798605379055, '\x6135ff800542dda2b99dca22708ddcda9ed0b05d196dcba3', 'ticket.moved', 't5', '2026-12-30T04:36:18.896Z', NULL, '{"ref":"t5","org":42,"number":1,"status":"solved","subject":"The printer…","requester":{"email":"t5@example.com"}}', 50, NULL);
INSERT INTO format_7.events VALUES (53, 1798605379055, '\xa3f513b859bbb243429a11f9787aae61dd3bda40b6fe5c0f', 'ticket.moved', 't6', '2026-12-30T04:36:18.916Z', NULL, '{"ref":"t6","org":42,"number":2,"status":"solved","subject":"The printer…","requester":{"email":"t6@example.com"}}', 51, NULL);
INSERT INTO format_7.format VALUES (7);
INSERT INTO format_7.gaps VALUES (8876141830242626265, 'mcp_frank', '0ff719bc36bedcd20267285cc1870ae1', 1798605364926, 1798605364926, 1798605372691, 3, 1798605378216);
INSERT INTO format_7.handovers VALUES (1798605364900, 39);
INSERT INTO format_7.handovers VALUES (1798605373500, 40);
INSERT INTO format_7.handovers VALUES (1798605378000, 45);
INSERT INTO format_7.handovers VALUES (1798605382500, 45);
INSERT INTO format_7.head VALUES (1, 53, -6632373193732804029, 1798605379055, 1, -4374394754783477437, 1798605350789, 72, 4, 4, 5);
INSERT INTO format_7.holds VALUES (7633552014464808684, 1798605405000, 40);
INSERT INTO format_7.holds VALUES (5380732813286194329, 1798605405000, 44);
INSERT INTO format_7.holds VALUES (3624077347069105978, 1798605405000, 1);
INSERT INTO format_7.indexed_fields VALUES ('invoice.paid', 'accountId', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.digest', 'org', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.hourly', 'org', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.moved', 'org', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.settled', 'org', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.spike', 'org', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.touched', 'org', 0);
INSERT INTO format_7.indexed_fields VALUES ('ticket.updated', 'org', 0);
INSERT INTO format_7.lanes VALUES ('mcp_dave', 7633552014464808684, 40, 'suspended', 1798605376539, 1798605376538);
INSERT INTO format_7.lanes VALUES ('mcp_erin', 5380732813286194329, 44, 'catalog_mismatch', 1798605377803, 1798605377802);
INSERT INTO format_7.lanes VALUES ('mcp_erin', 9163627635562943996, 44, 'catalog_mismatch', 1798605377803, 1798605377803);
INSERT INTO format_7.lanes VALUES ('mcp_mia', 3624077347069105978, 1, 'replay', 1798605378264, 1798605378264);
INSERT INTO format_7.lineages VALUES (15, 2, '\x1d76c48143beffb988eb32485963e72c', 13, 13, 1);
INSERT INTO format_7.lineages VALUES (17, 4, '\x5b3ebe1f46ec637f145a596979134978', 13, 13, 1);
INSERT INTO format_7.lineages VALUES (21, 7, '\x5b3ebe1f46ec637f145a596979134978', 13, 13, 1);
INSERT INTO format_7.lineages VALUES (22, 2, '\xb99c0820015556071180e3e5e73eb736', 16, 16, 1);
INSERT INTO format_7.lineages VALUES (23, 4, '\x2b8458cc51eec8cba90404f0bd2ea4b2', 14, 14, 1);
INSERT INTO format_7.lineages VALUES (24, 4, '\x4791e59ef7c686ae436b63d1e33aa170', 16, 16, 1);
INSERT INTO format_7.lineages VALUES (25, 4, '\x3d25e8d58caaaf9b9c6878d414a802e8', 18, 18, 1);
INSERT INTO format_7.lineages VALUES (26, 4, '\x4791e59ef7c686ae436b63d1e33aa170', 19, 19, 1);
INSERT INTO format_7.lineages VALUES (27, 4, '\x3d25e8d58caaaf9b9c6878d414a802e8', 20, 20, 1);
INSERT INTO format_7.lineages VALUES (28, 7, '\x2b8458cc51eec8cba90404f0bd2ea4b2', 14, 14, 1);
INSERT INTO format_7.lineages VALUES (29, 7, '\x4791e59ef7c686ae436b63d1e33aa170', 16, 16, 1);
INSERT INTO format_7.lineages VALUES (30, 7, '\x3d25e8d58caaaf9b9c6878d414a802e8', 18, 18, 1);
INSERT INTO format_7.lineages VALUES (31, 1, '\x1d76c48143beffb988eb32485963e72c', 13, 14, 2);
INSERT INTO format_7.lineages VALUES (32, 5, '\x5b3ebe1f46ec637f145a596979134978', 13, 13, 1);
INSERT INTO format_7.lineages VALUES (33, 5, '\x2b8458cc51eec8cba90404f0bd2ea4b2', 14, 14, 1);
INSERT INTO format_7.lineages VALUES (34, 1, '\xb99c0820015556071180e3e5e73eb736', 16, 20, 4);
INSERT INTO format_7.lineages VALUES (35, 5, '\x4791e59ef7c686ae436b63d1e33aa170', 16, 19, 2);
INSERT INTO format_7.lineages VALUES (36, 5, '\x3d25e8d58caaaf9b9c6878d414a802e8', 18, 20, 2);
INSERT INTO format_7.lineages VALUES (52, 4, '\x4791e59ef7c686ae436b63d1e33aa170', 50, 50, 1);
INSERT INTO format_7.lineages VALUES (53, 4, '\x3d25e8d58caaaf9b9c6878d414a802e8', 51, 51, 1);
INSERT INTO format_7.log_index VALUES (0, 631177544545753168, 1, '\x0001');
INSERT INTO format_7.log_index VALUES (0, -8653245333578552674, 9, '\x00080009');
INSERT INTO format_7.log_index VALUES (0, -7116271204519611617, 15, '\x000f');
INSERT INTO format_7.log_index VALUES (0, -7033676438337305818, 5, '\x0005');
INSERT INTO format_7.log_index VALUES (0, -4439429807253253560, 15, '\x000f');
INSERT INTO format_7.log_index VALUES (0, -2708558571741848531, 11, '\x000a000b');
INSERT INTO format_7.log_index VALUES (0, -2021618971823321073, 11, '\x000b');
INSERT INTO format_7.log_index VALUES (0, -1954557500857493365, 14, '\x000d000e');
INSERT INTO format_7.log_index VALUES (0, 122381363897846289, 8, '\x0008');
INSERT INTO format_7.log_index VALUES (0, 201471209647999232, 7, '\x0007');
INSERT INTO format_7.log_index VALUES (0, 631177544545753168, 12, '\x0002000300040006000c');
INSERT INTO format_7.log_index VALUES (0, 3147082535209993829, 16, '\x000d000e0010');
INSERT INTO format_7.log_index VALUES (0, 7021096269468774068, 16, '\x0010');
INSERT INTO format_7.log_index VALUES (0, 8585811237539805930, 10, '\x000a');
INSERT INTO format_7.log_index VALUES (0, -8128712656491699563, 27, '\x0011001700180019001a001b');
INSERT INTO format_7.log_index VALUES (0, -7116271204519611617, 22, '\x0016');
INSERT INTO format_7.log_index VALUES (0, -6422310891035279312, 31, '\x001f');
INSERT INTO format_7.log_index VALUES (0, -5921274770091639741, 27, '\x00180019001a001b');
INSERT INTO format_7.log_index VALUES (0, -4442509860796896885, 30, '\x001d001e');
INSERT INTO format_7.log_index VALUES (0, -3700473536446042613, 22, '\x0016');
INSERT INTO format_7.log_index VALUES (0, -3401860095025997350, 34, '\x0022');
INSERT INTO format_7.log_index VALUES (0, -1171306441464624016, 34, '\x001f0022');
INSERT INTO format_7.log_index VALUES (0, 1879110376878877295, 33, '\x00200021');
INSERT INTO format_7.log_index VALUES (0, 2531848379395104857, 30, '\x0015001c001d001e');
INSERT INTO format_7.log_index VALUES (0, 3070931785513183169, 23, '\x00110017');
INSERT INTO format_7.log_index VALUES (0, 3147082535209993829, 20, '\x001200130014');
INSERT INTO format_7.log_index VALUES (0, 5276432617971187589, 33, '\x00200021');
INSERT INTO format_7.log_index VALUES (0, 6755963131360427358, 28, '\x0015001c');
INSERT INTO format_7.log_index VALUES (0, 7021096269468774068, 20, '\x001200130014');
INSERT INTO format_7.log_index VALUES (0, 631177544545753168, 39, '\x002500260027');
INSERT INTO format_7.log_index VALUES (0, 891716620074020987, 36, '\x00230024');
INSERT INTO format_7.log_index VALUES (0, 1879110376878877295, 36, '\x00230024');
INSERT INTO format_7.log_index VALUES (0, 631177544545753168, 40, '\x0028');
INSERT INTO format_7.log_index VALUES (0, 631177544545753168, 45, '\x0029002a002b002c002d');
INSERT INTO format_7.log_index VALUES (0, -8128712656491699563, 53, '\x00340035');
INSERT INTO format_7.log_index VALUES (0, -6246785287810822534, 49, '\x0031');
INSERT INTO format_7.log_index VALUES (0, -5921274770091639741, 53, '\x00340035');
INSERT INTO format_7.log_index VALUES (0, -2708558571741848531, 49, '\x0031');
INSERT INTO format_7.log_index VALUES (0, 122381363897846289, 48, '\x0030');
INSERT INTO format_7.log_index VALUES (0, 201471209647999232, 47, '\x002f');
INSERT INTO format_7.log_index VALUES (0, 631177544545753168, 46, '\x002e');
INSERT INTO format_7.log_index VALUES (0, 3147082535209993829, 51, '\x00320033');
INSERT INTO format_7.log_index VALUES (0, 7021096269468774068, 51, '\x00320033');
INSERT INTO format_7.losses VALUES ('mcp_frank', 8876141830242626265, 37, 37, 1, 'rejected', 1798605364926, 'order.created', 'rejected');
INSERT INTO format_7.losses VALUES ('mcp_grace', 0, 42, 42, 1, 'discarded', 1798605376997, 'order.created', 'parked-discarded');
INSERT INTO format_7.parked VALUES ('mcp_alice', 0, 43, 'Outpost answered 400: refused by the proxy', 1, 1798605377025, 1798605378865);
INSERT INTO format_7.parked VALUES ('mcp_alice', 8007736279075509478, 43, 'Outpost answered 400: refused by the proxy', 1, 1798605377039, 1798605378707);
INSERT INTO format_7.parked VALUES ('mcp_alice', 7736841865841692718, 43, 'Outpost answered 400: refused by the proxy', 1, 1798605377041, 1798605378526);
INSERT INTO format_7.parked VALUES ('mcp_dave', 3465257891520989067, 41, 'its destination is disabled or gone until the agent refreshes', 0, 1798605376559, 1798605381530);
INSERT INTO format_7.past_subscriptions VALUES (7559702335895319021, 'sub_ee6ac4afd76699cd0c06c960552806d0', 'mcp_judy', 'judy', '{}', 'order.created', '{"shop":"a"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:41885/hook', 'final', NULL, 'sub_ee6ac4afd76699cd0c06c960552806d0', 'deleted', 1798605365067, 1798605361522, 1798605361476, 1798691761655, 1, 1, 'cdb1d836550058af51fce9903ee742837e9f99da3884e7863d6c33f42696e819', '9786e0ed9dc0409485e466d37f0928f5', 'revoked', NULL, 52, 1798605361463, 1798605361463, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.past_subscriptions VALUES (1695781443956940109, 'sub_7f58036c6ebd0c19fab55b5140f4935b', 'mcp_ivan', 'ivan', '{}', 'order.created', '{"shop":"x"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:34131/hook', 'final', NULL, 'sub_7f58036c6ebd0c19fab55b5140f4935b', 'deleted', 1798605364865, 1798605361326, 1798605361285, 1798691761421, 1, 1, '17529a4c3712b3d1ceee895add8e75ce3779d6c76f218172f0fe1b88d78cfb5f', '97d8c840aecaafd73c4438074a6f3284', 'unsubscribed', NULL, 48, 1798605361166, 1798605361166, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.payload_schemas VALUES ('92d75e3c16895188a0b160c6514c270d', '{"type":"object","properties":{"shop":{"type":"string"},"total":{"type":"number"},"email":{"type":"string"}}}');
INSERT INTO format_7.payload_schemas VALUES ('ede7d24feebf94bf0cfd9f562afebc5e', '{"type":"object","properties":{"org":{"type":"integer"},"count":{"type":"integer","minimum":1,"description":"How many ticket.updated events this stands for."},"events":{"type":"array","maxItems":10,"description":"The newest of them that fit the size limit, oldest first.","items":{"type":"object","properties":{"ref":{"type":"string"},"org":{"type":"integer"},"number":{"type":"integer"},"status":{"type":"string"},"subject":{"type":"string"},"requester":{"type":"object","properties":{"email":{"type":"string"}}}}}}},"required":["count","events"]}');
INSERT INTO format_7.payload_schemas VALUES ('12492cf6c108f548a4e6e946c36d02d3', '{"type":"object","properties":{"ref":{"type":"string"},"issue":{"type":"object","properties":{"number":{"type":"integer"}}}}}');
INSERT INTO format_7.payload_schemas VALUES ('a2c799262a3ce3c19ef5cdd983bf3d12', '{"type":"object"}');
INSERT INTO format_7.payload_schemas VALUES ('77b2b76816210e92c59162de0898052c', '{"type":"object","properties":{"ref":{"type":"string"},"org":{"type":"integer"},"number":{"type":"integer"},"status":{"type":"string"},"subject":{"type":"string"},"requester":{"type":"object","properties":{"email":{"type":"string"}}}}}');
INSERT INTO format_7.payload_schemas VALUES ('1caf8d6fa308721bdb8a4b073e283f73', '{"type":"object","properties":{"number":{"type":"integer"},"org":{"type":"integer"},"count":{"type":"integer","minimum":1,"description":"How many ticket.updated events this stands for."},"events":{"type":"array","maxItems":10,"description":"The newest of them that fit the size limit, oldest first.","items":{"type":"object","properties":{"ref":{"type":"string"},"org":{"type":"integer"},"number":{"type":"integer"},"status":{"type":"string"},"subject":{"type":"string"},"requester":{"type":"object","properties":{"email":{"type":"string"}}}}}}},"required":["count","events"]}');
INSERT INTO format_7.payload_schemas VALUES ('8a6705420bbf42f856d64aef72533f69', '{"type":"object","properties":{"accountId":{"type":"string"}}}');
INSERT INTO format_7.relay VALUES (1, 4, 45, 1798605320816, 1798605377186, 53);
INSERT INTO format_7.revocations VALUES (1, 39, 1798605364901, 'judy', NULL, '{}', 'Left the team', '{}', 'revocation');
INSERT INTO format_7.revocations VALUES (2, 39, 1798605365109, NULL, NULL, '{}', 'Access revoked', '{"account":"umbrella"}', 'revocation');
INSERT INTO format_7.revocations VALUES (3, 0, 1798605365126, 'alice', NULL, '{}', '', '{}', 'recheck');
INSERT INTO format_7.revocations VALUES (4, 45, 1798605378547, 'leo', NULL, '{}', 'Access revoked', '{}', 'revocation');
INSERT INTO format_7.series VALUES (9, 'ticket.settled', '{"source":"ticket.updated","key":["number","org"],"rule":{"debounce":{"quiet":{"secs":20,"nanos":0},"max_wait":{"secs":200,"nanos":0}}}}', 'current', 200000, 0, 53, 0, -579045269644237987);
INSERT INTO format_7.series VALUES (6, 'ticket.spike', '{"source":"ticket.updated","key":["number","org"],"rule":{"burst":{"count":4,"within":"1h"}}}', 'current', 7200000, 0, 53, 0, -3733175594960719663);
INSERT INTO format_7.series VALUES (2, 'ticket.dropped', '{"source":"ticket.updated","key":["org"],"rule":{"cooldown":{"secs":3600,"nanos":0}}}', 'dropped', 3600000, 0, 39, 0, -8559390887707404954);
INSERT INTO format_7.series VALUES (1, 'ticket.digest', '{"source":"ticket.updated","key":["org"],"rule":{"digest":{"secs":1,"nanos":0}}}', 'dropped', 1000, 0, 39, 1798605364745, -1131432921999300648);
INSERT INTO format_7.series VALUES (5, 'ticket.settled', '{"source":"ticket.updated","key":["number","org"],"rule":{"debounce":{"quiet":{"secs":1,"nanos":0},"max_wait":{"secs":10,"nanos":0}}}}', 'dropped', 10000, 0, 39, 1798605364745, 6802057398292648062);
INSERT INTO format_7.series VALUES (7, 'ticket.touched', '{"source":"ticket.updated","key":["number","org"],"rule":{"cooldown":{"secs":3600,"nanos":0}}}', 'current', 3600000, 0, 53, 0, 5515609167873853625);
INSERT INTO format_7.series VALUES (8, 'ticket.digest', '{"source":"ticket.updated","key":["org"],"rule":{"digest":{"secs":20,"nanos":0}}}', 'current', 20000, 0, 53, 0, -2552220490600168339);
INSERT INTO format_7.series VALUES (3, 'ticket.hourly', '{"source":"ticket.updated","key":["org"],"rule":{"digest":{"secs":3600,"nanos":0}}}', 'current', 3600000, 0, 53, 0, -5120936994551938177);
INSERT INTO format_7.series VALUES (4, 'ticket.moved', '{"source":"ticket.updated","key":["number","org"],"rule":{"changed":"status"}}', 'current', 0, 0, 53, 0, -4642215901015029026);
INSERT INTO format_7.subscriptions VALUES (7736841865841692718, 'sub_a205c93cca6d213fda3440229e87171e', 'mcp_alice', 'alice', '{}', 'order.created', '{"shop":"a"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:36795/hook', 'final', NULL, 'sub_a205c93cca6d213fda3440229e87171e', 'active', 1798605356727, 1798605356593, 1798605356542, 1798691756727, 1, 1, '91aa817a8e972f81d434e23e706592032a3169c38daaf7de9878bdb65fcc9cf8', '9786e0ed9dc0409485e466d37f0928f5', NULL, NULL, 2, 1798605356411, 1798605356411, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (4105076355969405024, 'sub_894655e9c1177b0a7a9857a6383e1c9f', 'mcp_alice', 'alice', '{}', 'order.created', '{"shop":"a"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:42733/hook', 'draft', 1798605357000, 'sub_894655e9c1177b0a7a9857a6383e1c9f', 'active', 1798605356914, 1798605356856, 1798605356808, 1798691756914, 1, 1, '4777e12c68f2aab7ab3d533bee2e0593810f0451bae937f40ae63498c99a5a53', '1fcc2251f04e08a253356b076e66ac32', NULL, NULL, 4, 1798605356767, 1798605356767, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (8007736279075509478, 'sub_d2b8c2c11d0974e24691076f0a50ee1f', 'mcp_alice', 'alice', '{}', 'order.created', '{"redact":true,"shop":"a"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:33873/hook', 'draft', NULL, 'sub_d2b8c2c11d0974e24691076f0a50ee1f', 'active', 1798605357117, 1798605357054, 1798605357027, 1798691757117, 1, 1, '282e77602193bcb93a552e9d74709cf0f327e8cfd412d5b53b63ba32a7eb5739', '9786e0ed9dc0409485e466d37f0928f5', NULL, NULL, 6, 1798605356943, 1798605356943, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (390019577981567730, 'sub_74cfc75cf9292579efae1b4a353466bb', 'mcpanon_5e808d33530cdbfdad5c07c3', NULL, '{}', 'status.changed', '{}', 'a2c799262a3ce3c19ef5cdd983bf3d12', 'http://127.0.0.2:45155/hook', 'final', NULL, 'sub_74cfc75cf9292579efae1b4a353466bb', 'active', 1798605357390, 1798605357253, 1798605357185, 1798691757390, 1, 1, 'b31a8618aceba6971932d3c17ebc917648a5e5aacd9205dfc9721c31f2cd42f0', 'c049f103be44460ed9efcaf8a5556542', NULL, NULL, 8, 1798605357144, 1798605357144, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (1137732167598627798, 'sub_f1abaa01517bd71c9d9e65c27a1d9356', 'mcp_alice', 'alice', '{}', 'mention.created', '{}', 'a2c799262a3ce3c19ef5cdd983bf3d12', 'http://127.0.0.2:39693/hook', 'draft', 1798605358000, 'sub_f1abaa01517bd71c9d9e65c27a1d9356', 'active', 1798605357646, 1798605357549, 1798605357490, 1798691757646, 1, 1, '7b78c3cdb48db44b24e0a4758410c12e550e5262170e52f15427e98b61808d47', '42049f7d498fd2a8b391eaf0d9e1187b', NULL, NULL, 10, 1798605357451, 1798605357451, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (125947923304312755, 'sub_6479cc1f1da7f4e9499a7105c1add1ca', 'mcp_carol', 'carol', '{"account":["globex","initech"]}', 'invoice.paid', '{}', '8a6705420bbf42f856d64aef72533f69', 'http://127.0.0.2:38103/hook', 'draft', 1798605358000, 'sub_6479cc1f1da7f4e9499a7105c1add1ca', 'active', 1798605358030, 1798605357773, 1798605357734, 1798691758030, 1, 1, '468285285d1bd92c6ea6ddd21228e31b9fd45c23d1c221ec516fe5c9f9e273c4', '38d54245aa472f36c7f0fb4a7fdb70b5', NULL, NULL, 12, 1798605357695, 1798605357695, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (4145486026273992872, 'sub_224c0993f9f7b5f3e91b79250ab0fd2c', 'mcp_d01dee92cfbce2396061cea0', 'auth0|böb', '{"org_id":42}', 'ticket.digest', '{"redact":true}', 'ede7d24feebf94bf0cfd9f562afebc5e', 'http://127.0.0.2:41771/hook', 'final', NULL, 'sub_224c0993f9f7b5f3e91b79250ab0fd2c', 'active', 1798605358333, 1798605358197, 1798605358130, 1798691758333, 1, 1, '6e472648bbd91e62fc7d5c4a51b5cb8c44557c904ed74f4f98dcae0fd8cf76b5', 'e3b4d3a7ffb2533b01a3c3577ffe14dd', NULL, NULL, 14, 1798605358082, 1798605358082, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (5523276851276886595, 'sub_1096d80bd83208408df657d6002ad02a', 'mcp_d01dee92cfbce2396061cea0', 'auth0|böb', '{"org_id":42}', 'ticket.settled', '{}', '77b2b76816210e92c59162de0898052c', 'http://127.0.0.2:44589/hook', 'draft', 1798605359000, 'sub_1096d80bd83208408df657d6002ad02a', 'active', 1798605358617, 1798605358549, 1798605358495, 1798691758617, 1, 1, 'ed29f325092dfc543fc4013ebdc91f1c65320b5a6216301221c0da5cd90fe947', 'fbea0ac59f25256d58dec09726b009cd', NULL, NULL, 16, 1798605358394, 1798605358394, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (8876141830242626265, 'sub_bef597ff37e8fdbf7cbdf23aa6f80e0b', 'mcp_frank', 'frank', '{}', 'order.created', '{"shop":"j"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:32845/hook', 'final', NULL, 'sub_bef597ff37e8fdbf7cbdf23aa6f80e0b', 'active', 1798605359745, 1798605359591, 1798605359561, 1798691759745, 1, 1, 'ec5b19d6e01cc9ea7c13ebb03bba08281bbc7f5f21eeac9b833e418bba637efc', '8286851d0dea3fbdbc30548e1d36d4e2', NULL, NULL, 26, 1798605359532, 1798605359532, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (7192776910043533485, 'sub_cdeeee19be5ab1918bd05eecac183099', 'mcp_frank', 'frank', '{}', 'order.created', '{"shop":"k"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:44633/hook', 'final', NULL, 'sub_cdeeee19be5ab1918bd05eecac183099', 'active', 1798605360013, 1798605359926, 1798605359866, 1798691760013, 1, 1, '1028519283328a02c6d66a5edeb1386a57fa74c8eaaa9ad46958b113ee9b39d2', '956ecbee5c7001b28922dc91c5d8f40a', NULL, NULL, 28, 1798605359806, 1798605359806, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (9113872663029598310, 'sub_e54151de38eac62ba2cabc52151b8a0a', 'mcp_frank', 'frank', '{}', 'order.created', '{"shop":"m"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:39587/hook', 'final', NULL, 'sub_e54151de38eac62ba2cabc52151b8a0a', 'active', 1798605360322, 1798605360209, 1798605360137, 1798691760322, 1, 1, '165a1cdbd48042c54bd76bd868354f57e6b61d05ecafc1fe32b0ff1fa15bbaef', 'daf2665cdf4cf871ca1a2c7d2144d26a', NULL, NULL, 30, 1798605360075, 1798605360075, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (685567977571827139, 'sub_fa2e803f958d555547c0bc987cedb47e', 'mcp_grace', 'grace', '{}', 'order.created', '{"shop":"g"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:38735/hook', 'draft', 1798605361000, 'sub_fa2e803f958d555547c0bc987cedb47e', 'active', 1798605360706, 1798605360578, 1798605360511, 1798691760706, 1, 1, '427dec6b54c1f2e3f07ba833c82053cabd5a03cfdf9bcd9b73ba70537cfb8376', '31a01afb3a07d340ccee19ff6063ec5b', NULL, NULL, 32, 1798605360395, 1798605360395, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (3179731917319213043, 'sub_0046ddc6a6913c82923184d3978917b9', 'mcp_heidi', 'heidi', '{}', 'order.created', '{"shop":"t"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:45803/hook', 'final', NULL, 'sub_0046ddc6a6913c82923184d3978917b9', 'active', 1798605361069, 1798605360913, 1798605360831, 1798691761069, 1, 1, '40c323fa416d4540ec1a9b4281067c087d9625874dbb8438a98ad0abebffe0c6', '0bb6db60bc5776cb48eabcb92ea8545b', NULL, NULL, 34, 1798605360746, 1798605360746, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (2900383789554397307, 'sub_c8eef094e38d1c8e9acd5edb313fd6a9', 'mcp_pat', 'pat', '{}', 'cart.abandoned', '{}', 'a2c799262a3ce3c19ef5cdd983bf3d12', 'http://127.0.0.2:40737/hook', 'final', NULL, 'sub_c8eef094e38d1c8e9acd5edb313fd6a9', 'active', 1798605362313, 1798605362261, 1798605362235, 1798691762313, 1, 1, '2608a1bc6971433a87f9204b4b7d1aa5ce1d4430a2b01d4eaa18a18f1f36d42a', 'c049f103be44460ed9efcaf8a5556542', NULL, NULL, 46, 1798605362190, 1798605362190, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (7247192128689626675, 'sub_0dc32fb0f828a170e970a1e4f1632b70', 'mcp_nick', NULL, '{}', 'order.created', '{}', '92d75e3c16895188a0b160c6514c270d', 'about:blank', 'final', NULL, 'sub_0dc32fb0f828a170e970a1e4f1632b70', 'deleted', 1798605371237, 1798605362107, 0, 1798691762178, 1, 1, 'eb2631b0e5fa3b75f9aedd1012932bfd65c3919a901479cf016db02125bc4b5e', '97d8c840aecaafd73c4438074a6f3284', 'erased', NULL, 56, 1798605362059, 1798605362059, NULL, NULL, 0, 0, 0, NULL, '{}', 0, NULL);
INSERT INTO format_7.subscriptions VALUES (4322925230927704177, 'sub_f0519e7d34e1ae62b029ba42eb8dfe51', 'mcp_ken', 'ken', '{}', 'order.created', '{"shop":"x"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:35311/hook', 'final', NULL, 'sub_f0519e7d34e1ae62b029ba42eb8dfe51', 'deleted', 1798605372418, 1798605361766, 1798605361739, 1798691761842, 1, 1, '9f82ff04db14a82f7e908fc3a9e99cf8678298d0ab9714cc6e48e8fe55e940a1', '97d8c840aecaafd73c4438074a6f3284', 'unsubscribed', NULL, 58, 1798605361693, 1798605361693, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (3465257891520989067, 'sub_be7b42cf0d09ef24e10bb25b450f3d26', 'mcp_dave', 'dave', '{}', 'order.created', '{"shop":"s"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:35371/hook', 'final', NULL, 'sub_be7b42cf0d09ef24e10bb25b450f3d26', 'suspended', 1798605376775, 1798605358714, 1798605358698, 1798691758813, 1, 1, 'a108e415798b0d2da9904fff9eb2829722d29218f3e3a6198e18187cdb27e48c', '88e55085f6823ed7565ea7e3faa2b344', NULL, NULL, 61, 1798605358655, 1798605358655, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (7633552014464808684, 'sub_a7c9140cf79ceb41d2496d801e198168', 'mcp_dave', 'dave', '{}', 'order.created', '{"shop":"s"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:34675/hook', 'draft', 1798605360000, 'sub_a7c9140cf79ceb41d2496d801e198168', 'suspended', 1798605376490, 1798605359213, 1798605359181, 1798691759310, 1, 1, 'fa0059eb2c1047e768284e727eb013625af675e2fb317831386ea6f7c5100b04', '7d6dfb0230ea0b582cd1da36b6bd856a', NULL, NULL, 62, 1798605359114, 1798605359114, 40, 1798605373000, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (9163627635562943996, 'sub_0855424aff6b112cb0c5a030d77c48d5', 'mcp_erin', 'erin', '{}', 'order.created', '{"branch":"u"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:38685/hook', 'final', NULL, 'sub_0855424aff6b112cb0c5a030d77c48d5', 'active', 1798605359081, 1798605358946, 1798605358918, 1798691759081, 1, 1, '6fddeb16a15386d73b3598d7797a0b497783c590f4eccc6a309759191990e6c2', '5183a6cf395ccc8fd5f7e5cc9d0914ca', NULL, NULL, 64, 1798605358853, 1798605358853, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (5380732813286194329, 'sub_514f603701ed8642dc74ee7a7753b3f4', 'mcp_erin', 'erin', '{}', 'order.created', '{"branch":"u"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:36367/hook', 'draft', 1798605360000, 'sub_514f603701ed8642dc74ee7a7753b3f4', 'active', 1798605359498, 1798605359433, 1798605359390, 1798691759498, 1, 1, '8204c8391e1d262fd94c5f9cb094354af8cf1486bdf2237dd0f324c66324fa31', '5183a6cf395ccc8fd5f7e5cc9d0914ca', NULL, NULL, 67, 1798605359331, 1798605359331, 44, 1798605378000, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (3624077347069105978, 'sub_b02ed3f4ee9aa78803142fb46eb372de', 'mcp_mia', 'mia', '{}', 'order.created', '{"shop":"a"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:42431/hook', 'final', NULL, 'sub_b02ed3f4ee9aa78803142fb46eb372de', 'active', 1798605378257, 1798605378213, 1798605378194, 1798691778257, 45, 1, 'e19bf2c9d7d321cbc620c767fc0470a522d79d67fb47c1aa9807eae87fd36db8', '9786e0ed9dc0409485e466d37f0928f5', NULL, NULL, 69, 1798605378183, 1798605378183, NULL, NULL, 1500081736927258859, 45, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (6635247181122688055, 'sub_409e3b3b6a23eb15ecfcda24778d4f93', 'mcp_leo', 'leo', '{}', 'order.created', '{"shop":"x"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:34589/hook', 'final', NULL, 'sub_409e3b3b6a23eb15ecfcda24778d4f93', 'ended', 1798605378547, 1798605361967, 1798605361918, 1798691762030, 1, 1, 'd2771366d392f14d2930fc284ce2ad8c8cb5bae07eeb15af2e1a6d287ca0b8b0', '97d8c840aecaafd73c4438074a6f3284', 'revoked', '{"due":{"code":-32024,"message":"Forbidden","data":{"reason":"Access revoked"}}}', 71, 1798605361878, 1798605361878, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.subscriptions VALUES (9178545235288822471, 'sub_73dfa7def1b843e42d26d5de6de93fe3', 'mcp_olga', 'olga', '{"account":"umbrella"}', 'order.created', '{"shop":"x"}', '92d75e3c16895188a0b160c6514c270d', 'http://127.0.0.2:33967/hook', 'final', NULL, 'sub_73dfa7def1b843e42d26d5de6de93fe3', 'ended', 1798605379136, 1798605378323, 1798605378309, 1798691778323, 0, 0, NULL, NULL, 'never confirmed', NULL, 72, 1798605378287, 1798605378287, NULL, NULL, 0, 0, 0, NULL, '{}', 0, 'test-agent');
INSERT INTO format_7.windows VALUES (4, '\x5b3ebe1f46ec637f145a596979134978', 1799210163248, 13, NULL, '{"remembering":14272741039617296228}');
INSERT INTO format_7.windows VALUES (6, '\x5b3ebe1f46ec637f145a596979134978', 1798608963248, 13, 13, '{"counting":[[13,1798605363248,113]]}');
INSERT INTO format_7.windows VALUES (7, '\x5b3ebe1f46ec637f145a596979134978', 1798608963248, 13, 13, '"quiet"');
INSERT INTO format_7.windows VALUES (3, '\x1d76c48143beffb988eb32485963e72c', 1798608963248, 14, 13, '{"gathering":{"first":[13,1798605363248,113],"count":2,"newest":[[13,1798605363248,113],[14,1798605363285,113]]}}');
INSERT INTO format_7.windows VALUES (4, '\x2b8458cc51eec8cba90404f0bd2ea4b2', 1799210163285, 14, NULL, '{"remembering":14272741039617296228}');
INSERT INTO format_7.windows VALUES (6, '\x2b8458cc51eec8cba90404f0bd2ea4b2', 1798608963285, 14, 14, '{"counting":[[14,1798605363285,113]]}');
INSERT INTO format_7.windows VALUES (7, '\x2b8458cc51eec8cba90404f0bd2ea4b2', 1798608963285, 14, 14, '"quiet"');
INSERT INTO format_7.windows VALUES (7, '\x3d25e8d58caaaf9b9c6878d414a802e8', 1798608963361, 18, 18, '"quiet"');
INSERT INTO format_7.windows VALUES (7, '\x4791e59ef7c686ae436b63d1e33aa170', 1798608963323, 16, 16, '"quiet"');
INSERT INTO format_7.windows VALUES (8, '\xb99c0820015556071180e3e5e73eb736', 1798605398896, 51, 50, '{"gathering":{"first":[50,1798605378896,116],"count":2,"newest":[[50,1798605378896,116],[51,1798605378916,116]]}}');
INSERT INTO format_7.windows VALUES (3, '\xb99c0820015556071180e3e5e73eb736', 1798608963323, 51, 16, '{"gathering":{"first":[16,1798605363323,114],"count":6,"newest":[[16,1798605363323,114],[18,1798605363361,114],[19,1798605363393,117],[20,1798605363410,117],[50,1798605378896,116],[51,1798605378916,116]]}}');
INSERT INTO format_7.windows VALUES (4, '\x3d25e8d58caaaf9b9c6878d414a802e8', 1799210178916, 51, NULL, '{"remembering":8416368199983026080}');
INSERT INTO format_7.windows VALUES (4, '\x4791e59ef7c686ae436b63d1e33aa170', 1799210178896, 50, NULL, '{"remembering":8416368199983026080}');
INSERT INTO format_7.windows VALUES (9, '\x3d25e8d58caaaf9b9c6878d414a802e8', 1798605398916, 51, 51, '{"gathering":{"first":[51,1798605378916,116],"count":1,"newest":[[51,1798605378916,116]]}}');
INSERT INTO format_7.windows VALUES (9, '\x4791e59ef7c686ae436b63d1e33aa170', 1798605398896, 50, 50, '{"gathering":{"first":[50,1798605378896,116],"count":1,"newest":[[50,1798605378896,116]]}}');
INSERT INTO format_7.windows VALUES (6, '\x3d25e8d58caaaf9b9c6878d414a802e8', 1798608978916, 51, 18, '{"counting":[[18,1798605363361,114],[20,1798605363410,117],[51,1798605378916,116]]}');
INSERT INTO format_7.windows VALUES (6, '\x4791e59ef7c686ae436b63d1e33aa170', 1798608978896, 50, 16, '{"counting":[[16,1798605363323,114],[19,1798605363393,117],[50,1798605378896,116]]}');
ALTER TABLE ONLY format_7.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (began_at);
ALTER TABLE ONLY format_7.catalog_history
    ADD CONSTRAINT catalog_history_pkey PRIMARY KEY (fingerprint);
ALTER TABLE ONLY format_7.catalog
    ADD CONSTRAINT catalog_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY format_7.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (life, webhook_id);
ALTER TABLE ONLY format_7.endings
    ADD CONSTRAINT endings_pkey PRIMARY KEY (life);
ALTER TABLE ONLY format_7.erased_tenants
    ADD CONSTRAINT erased_tenants_pkey PRIMARY KEY (erasure);
ALTER TABLE ONLY format_7.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY format_7.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY format_7.gaps
    ADD CONSTRAINT gaps_pkey PRIMARY KEY (life);
ALTER TABLE ONLY format_7.handovers
    ADD CONSTRAINT handovers_pkey PRIMARY KEY (handed_at);
ALTER TABLE ONLY format_7.head
    ADD CONSTRAINT head_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY format_7.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (life, handed_at);
ALTER TABLE ONLY format_7.indexed_fields
    ADD CONSTRAINT indexed_fields_pkey PRIMARY KEY (name, path);
ALTER TABLE ONLY format_7.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (tenant, life);
ALTER TABLE ONLY format_7.lineages
    ADD CONSTRAINT lineages_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY format_7.log_index
    ADD CONSTRAINT log_index_pkey PRIMARY KEY (segment, audience_key, last_position);
ALTER TABLE ONLY format_7.losses
    ADD CONSTRAINT losses_pkey PRIMARY KEY (tenant, life, first_position);
ALTER TABLE ONLY format_7.parked
    ADD CONSTRAINT parked_pkey PRIMARY KEY (tenant, life, "position");
ALTER TABLE ONLY format_7.payload_schemas
    ADD CONSTRAINT payload_schemas_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY format_7.relay
    ADD CONSTRAINT relay_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY format_7.revocations
    ADD CONSTRAINT revocations_pkey PRIMARY KEY (number);
ALTER TABLE ONLY format_7.series
    ADD CONSTRAINT series_pkey PRIMARY KEY (id);
ALTER TABLE ONLY format_7.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (life);
ALTER TABLE ONLY format_7.windows
    ADD CONSTRAINT windows_pkey PRIMARY KEY (series, key);
CREATE INDEX deliveries_by_position ON format_7.deliveries USING btree ("position") WHERE (state <> 'closed'::text);
CREATE INDEX deliveries_by_state ON format_7.deliveries USING btree (state, last_failed_at);
CREATE INDEX deliveries_due ON format_7.deliveries USING btree (due_at, tenant) WHERE (due_at IS NOT NULL);
CREATE INDEX deliveries_of_life ON format_7.deliveries USING btree (life, "position") WHERE (state <> 'closed'::text);
CREATE UNIQUE INDEX events_by_id ON format_7.events USING btree (name, id);
CREATE INDEX events_by_name ON format_7.events USING btree (name, "position");
CREATE INDEX gaps_due ON format_7.gaps USING btree (due_at);
CREATE INDEX lineages_by_key ON format_7.lineages USING btree (series, key, newest);
CREATE INDEX lineages_by_oldest ON format_7.lineages USING btree (oldest);
CREATE INDEX losses_by_event ON format_7.losses USING btree (name, event_id);
CREATE INDEX losses_by_time ON format_7.losses USING btree (lost_at);
CREATE INDEX parked_by_position ON format_7.parked USING btree ("position");
CREATE INDEX parked_due ON format_7.parked USING btree (due_at, tenant);
CREATE INDEX past_subscriptions_by_id ON format_7.past_subscriptions USING btree (id, life);
CREATE UNIQUE INDEX past_subscriptions_by_life ON format_7.past_subscriptions USING btree (life);
CREATE INDEX past_subscriptions_by_tenant ON format_7.past_subscriptions USING btree (tenant);
CREATE INDEX past_subscriptions_by_time ON format_7.past_subscriptions USING btree (stage_at);
CREATE INDEX subscriptions_anonymous ON format_7.subscriptions USING btree (stage) WHERE (principal IS NULL);
CREATE INDEX subscriptions_by_id ON format_7.subscriptions USING btree (id, created_at);
CREATE INDEX subscriptions_by_revision ON format_7.subscriptions USING btree (revision);
CREATE INDEX subscriptions_by_stage ON format_7.subscriptions USING btree (stage, expires_at);
CREATE INDEX subscriptions_by_tenant ON format_7.subscriptions USING btree (tenant, stage);
CREATE INDEX subscriptions_rewinding ON format_7.subscriptions USING btree (rewind_to) WHERE (rewind_to IS NOT NULL);
CREATE INDEX windows_due ON format_7.windows USING btree (series, due_at, newest);

PRAGMA user_version = 7;
CREATE TABLE activity (
    began_at   INTEGER PRIMARY KEY,
    events     INTEGER NOT NULL,
    deliveries INTEGER NOT NULL,
    failures   INTEGER NOT NULL,
    requests   INTEGER NOT NULL
) STRICT;
INSERT INTO "activity" VALUES(1798605300000,9,0,7,51);
CREATE TABLE catalog (
    only_row     INTEGER PRIMARY KEY CHECK (only_row = 1),
    fingerprint  TEXT NOT NULL,
    loaded_by    TEXT NOT NULL,
    declarations TEXT NOT NULL
) STRICT;
INSERT INTO "catalog" VALUES(1,'84fbf2ef5bf73c33ad55788f9f70be2e','reload','[{"name":"invoice.paid","audience":{"field":"accountId","claim":"account"},"payload_schema":"8a6705420bbf42f856d64aef72533f69","arguments":{}},{"name":"issues.opened","audience":"authenticated","payload_schema":"12492cf6c108f548a4e6e946c36d02d3","keep":["ref","issue.number"],"arguments":{}},{"name":"mention.created","audience":"listed","payload_schema":"a2c799262a3ce3c19ef5cdd983bf3d12","arguments":{}},{"name":"order.created","audience":"authenticated","payload_schema":"92d75e3c16895188a0b160c6514c270d","arguments":{"shop":{"schema":{"type":"string"},"required":false,"field":"shop"},"redact":{"schema":{"type":"boolean"},"required":false,"omit":["email"]}}},{"name":"status.changed","audience":"public","payload_schema":"a2c799262a3ce3c19ef5cdd983bf3d12","arguments":{}},{"name":"ticket.digest","description":"Derived from ticket.updated, for each org: one summary of the events, 20s after the first. A summary has their count, and the newest 10 under events.","audience":{"field":"org","claim":"org_id"},"payload_schema":"ede7d24feebf94bf0cfd9f562afebc5e","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["events.requester.email"]}},"from":"ticket.updated","digest":"20s"},{"name":"ticket.hourly","description":"Derived from ticket.updated, for each org: one summary of the events, 1h after the first. A summary has their count, and the newest 10 under events.","audience":{"field":"org","claim":"org_id"},"payload_schema":"ede7d24feebf94bf0cfd9f562afebc5e","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["events.requester.email"]}},"from":"ticket.updated","digest":"1h"},{"name":"ticket.moved","description":"Derived from ticket.updated, for each number and org: the first event, and each whose status differs from the one before.","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}},"from":"ticket.updated","by":["number"],"changed":"status"},{"name":"ticket.settled","description":"Derived from ticket.updated, for each number and org: the newest event once none has come for 20s, or 3m 20s after the first.","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}},"from":"ticket.updated","by":["number"],"debounce":"20s"},{"name":"ticket.spike","description":"Derived from ticket.updated, for each number and org: a summary as soon as 4 events came within 1h, and then none for that long. A summary has their count, and the newest 10 under events.","audience":{"field":"org","claim":"org_id"},"payload_schema":"1caf8d6fa308721bdb8a4b073e283f73","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["events.requester.email"]}},"from":"ticket.updated","by":["number"],"burst":{"count":4,"within":"1h"}},{"name":"ticket.touched","description":"Derived from ticket.updated, for each number and org: the first event, and no other for 1h.","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}},"from":"ticket.updated","by":["number"],"cooldown":"1h"},{"name":"ticket.updated","audience":{"field":"org","claim":"org_id"},"payload_schema":"77b2b76816210e92c59162de0898052c","keep":["ref","org","number","status","subject","requester.email"],"clip":{"subject":12},"arguments":{"redact":{"schema":{"type":"boolean"},"required":false,"omit":["requester.email"]}}}]');
CREATE TABLE catalog_history (
    fingerprint TEXT PRIMARY KEY
) STRICT;
INSERT INTO "catalog_history" VALUES('8455ef64959cc88dbddb9747f35bb670');
INSERT INTO "catalog_history" VALUES('496563b85dc2a62bc92a2eccfbd314c1');
INSERT INTO "catalog_history" VALUES('ebd5168ff4a56fc8f0970bbead0977f5');
INSERT INTO "catalog_history" VALUES('84fbf2ef5bf73c33ad55788f9f70be2e');
CREATE TABLE deliveries (
    life            INTEGER NOT NULL,
    webhook_id      TEXT NOT NULL,
    tenant          TEXT NOT NULL,
    destination_id  TEXT NOT NULL,
    subject         TEXT NOT NULL,
    position        INTEGER NOT NULL,
    state           TEXT NOT NULL,
    attempt         INTEGER NOT NULL,
    code            TEXT NOT NULL,
    strikes         INTEGER NOT NULL,
    first_failed_at INTEGER NOT NULL,
    last_failed_at  INTEGER NOT NULL,
    noticed_at      INTEGER NOT NULL,
    retried_at      INTEGER NOT NULL,
    due_at          INTEGER,
    PRIMARY KEY (life, webhook_id)
) STRICT;
INSERT INTO "deliveries" VALUES(9191551372974124451,'msg_4dfe9f5d25de4035bfc1fd5e0d8f3185','mcp_frank','sub_b6cf0ab16dc75636cda0a75c07dec94e','event',38,'closed',1,'410',0,1798605300582,1798605300582,1798605300603,0,NULL);
INSERT INTO "deliveries" VALUES(6413963029910194228,'msg_bb29e801afb5dc81f1017084fa0ae5fd','mcp_frank','sub_985c514ee3fb9c5216eb9defdf73f1e7','event',37,'closed',1,'400',0,1798605300569,1798605300569,1798605300595,0,NULL);
INSERT INTO "deliveries" VALUES(7147071338144319877,'msg_ace1bbfd7c669420b7a2dbc8bbb14de1','mcp_heidi','sub_5e551c53cced9159fcf8327524b5f079','event',40,'scheduled',1,'503',0,1798605304125,1798605304125,1798605304137,0,1798605904137);
INSERT INTO "deliveries" VALUES(7344218651914993653,'msg_da1ea77a92b1a3667cd1f3ff4d3f6de7','mcp_frank','sub_a571a162f6c8e519ba1fd4690a60db78','event',39,'probed',4,'503',0,1798605300633,1798605303859,1798605300687,1798605310858,1798605315858);
CREATE TABLE endings (
    life  INTEGER PRIMARY KEY,
    error TEXT NOT NULL
) STRICT;
INSERT INTO "endings" VALUES(4662961574218216982,'{"code":-32023,"message":"NotFound","data":{"kind":"event"}}');
CREATE TABLE erased_tenants (
    erasure   INTEGER PRIMARY KEY,
    tenant    TEXT NOT NULL,
    erased_at INTEGER NOT NULL
) STRICT;
INSERT INTO "erased_tenants" VALUES(4,'mcp_nick',1798605303647);
CREATE TABLE events (
    position    INTEGER PRIMARY KEY,
    accepted_at INTEGER NOT NULL,
    nonce       BLOB NOT NULL,
    name        TEXT NOT NULL,
    id          TEXT NOT NULL,
    occurred_at TEXT NOT NULL,
    principals  TEXT,
    data        TEXT NOT NULL
, oldest_source INTEGER, erased_at INTEGER) STRICT;
INSERT INTO "events" VALUES(2,1798605298409,X'4B7AC16F65774F4DFABFA3F89049B54B75C38F47D35CEBD3','order.created','delivered','2026-12-30T04:34:58.409Z',NULL,'{"ref":"delivered","shop":"a","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(3,1798605298573,X'CF8467E74992CA613B07C88A4F45E0FFFFEAD5B1AAC7F9D8','order.created','spelling-é','2020-02-29T11:00:00Z',NULL,'{"total":1.50,"shop":"z","ref":"spelling","big":9007199254740993,"text":"caf\u00e9 😀 \u0000 ''"}',NULL,NULL);
INSERT INTO "events" VALUES(4,1798605298583,X'8079A3047D432F31A15D0656C5E9E7C686D56C49631E586B','order.created','cloud','2026-12-30T04:34:58.583Z',NULL,'{"ref":"cloud","shop":"z"}',NULL,NULL);
INSERT INTO "events" VALUES(5,1798605298608,X'9B397552CCE658471369CE7D1E2B0CECF138026B87419183','issues.opened','1','2026-12-30T04:34:58.608Z',NULL,'{"ref":"hook","issue":{"number":7}}',NULL,NULL);
INSERT INTO "events" VALUES(6,1798605298833,X'B374883548DC35926431119EA28AFB6D72F533217EC43946','order.created','row','2026-12-30T04:34:58.822250Z',NULL,'{"ref":"row","shop":"z"}',NULL,NULL);
INSERT INTO "events" VALUES(7,1798605298987,X'A334D37B92E9926E9741B2525B237ADF3AA91F0514938E90','status.changed','status-1','2026-12-30T04:34:58.987Z',NULL,'{"ref":"status-1"}',NULL,NULL);
INSERT INTO "events" VALUES(8,1798605299005,X'2E2CF2A9A9ACCCAB7B0A1BE823D4201CD4E3EC88F8BCE6FE','mention.created','m1','2026-12-30T04:34:59.005Z','["alice"]','{"ref":"m1"}',NULL,1798605303889);
INSERT INTO "events" VALUES(9,1798605299029,X'21F2D1B6E59303AF610AFCC283622F0A6B61BF08B2AF7C17','mention.created','m2','2026-12-30T04:34:59.029Z','[]','null',NULL,1798605303889);
INSERT INTO "events" VALUES(10,1798605299058,X'17E1AD35B2F2E8FFD481B05E08236DC47EF432D5C8DEAFEC','invoice.paid','i1','2026-12-30T04:34:59.058Z',NULL,'{"ref":"i1","accountId":"globex"}',NULL,NULL);
INSERT INTO "events" VALUES(11,1798605299087,X'18FC547D622E87E6BE5F82C63901C491F9B71E2149F646AA','invoice.paid','i2','2026-12-30T04:34:59.087Z',NULL,'{"ref":"i2","accountId":"umbrella"}',NULL,NULL);
INSERT INTO "events" VALUES(12,1798605299117,X'7C4C2EB36ADB8638E957BD7DDBF29BDF632209692A1D5DCE','order.created','forgotten','2026-12-30T04:34:59.117Z','[]','null',NULL,1798605303213);
INSERT INTO "events" VALUES(13,1798605299149,X'A0373BA8767B945B7DA3076802E9DAC99FE9884D6D1D6B06','ticket.updated','o1','2026-12-30T04:34:59.149Z',NULL,'{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(14,1798605299178,X'4FB8B83ABF7F156B3A6EC91DEAF5A9980D54F6AE0B81E4C3','ticket.updated','o2','2026-12-30T04:34:59.178Z','[]','null',NULL,1798605303305);
INSERT INTO "events" VALUES(15,1798605299195,X'427BAE18BA63A102FC9AA3A1475379CDD2B5D8CAAD784447','ticket.updated','t1','2026-12-30T04:34:59.195Z',NULL,'{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(16,1798605299223,X'82B630B648FB71AF9A24060ACFFA0FCFB3B4959EA7177EE2','ticket.updated','t2','2026-12-30T04:34:59.223Z',NULL,'{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(17,1798605299253,X'3DCDF6F8099F23725868730EA13664FD763CA90C26D644A7','ticket.updated','t3','2026-12-30T04:34:59.253Z',NULL,'{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(18,1798605299268,X'B6FE32191F07D7C9CC977524BC8B7D6C720E4CC6C92C96CE','ticket.dropped','o1','2026-12-30T04:34:59.149Z',NULL,'{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}',13,NULL);
INSERT INTO "events" VALUES(19,1798605299268,X'B43E668A2D865DA513CA0DE39D477A7E9BEE015B2EC87640','ticket.dropped','t1','2026-12-30T04:34:59.195Z',NULL,'{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}',15,NULL);
INSERT INTO "events" VALUES(20,1798605299277,X'5F0C574D01CAA97D3CCBE06FBCCE441FAEA42B228C4F59E4','ticket.updated','t4','2026-12-30T04:34:59.277Z',NULL,'{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(21,1798605299300,X'2B75A7EA958FDC65FA407C9ACA6713830D860819FAE81444','ticket.moved','o1','2026-12-30T04:34:59.149Z',NULL,'{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}',13,NULL);
INSERT INTO "events" VALUES(22,1798605299300,X'198EB240919B2DE69E5485DD793C4C821547C49D614A671D','ticket.moved','o2','2026-12-30T04:34:59.178Z','[]','null',14,1798605303318);
INSERT INTO "events" VALUES(23,1798605299300,X'088C31282BC027BC2EE223304DEC95F940248B183B95A98D','ticket.moved','t1','2026-12-30T04:34:59.195Z',NULL,'{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}',15,NULL);
INSERT INTO "events" VALUES(24,1798605299344,X'ED150B9F04749F22461B472D0421563757095B2A10A1933C','ticket.touched','o1','2026-12-30T04:34:59.149Z',NULL,'{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}',13,NULL);
INSERT INTO "events" VALUES(25,1798605299344,X'4519E5CD92163736CEEBFF48D7C084A523832BBA6AD991A5','ticket.touched','o2','2026-12-30T04:34:59.178Z','[]','null',14,1798605303318);
INSERT INTO "events" VALUES(26,1798605299344,X'E3DDB9C91538E80AB0077F60B089B807CD25AE1D65437FAE','ticket.touched','t1','2026-12-30T04:34:59.195Z',NULL,'{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}}',15,NULL);
INSERT INTO "events" VALUES(27,1798605299426,X'988A8454E4DDFF0285E20951E6C45990279E46712BE25119','ticket.moved','t2','2026-12-30T04:34:59.223Z',NULL,'{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}}',16,NULL);
INSERT INTO "events" VALUES(28,1798605299426,X'BF2FEB46F1BC7A15EEAD2217D9113DABBFBE429342566EB2','ticket.moved','t3','2026-12-30T04:34:59.253Z',NULL,'{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}}',17,NULL);
INSERT INTO "events" VALUES(29,1798605299426,X'91089448BE6EA7E70554718F997C45FE87D176297CB0A464','ticket.moved','t4','2026-12-30T04:34:59.277Z',NULL,'{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}',20,NULL);
INSERT INTO "events" VALUES(30,1798605299462,X'F1112DD9E75CBBC5026056D29D755F5E6C1CB63DB32419EE','ticket.touched','t2','2026-12-30T04:34:59.223Z',NULL,'{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}}',16,NULL);
INSERT INTO "events" VALUES(31,1798605300183,X'CDC3074A222C1E062816EB047D62EEACCEF26C993AFAEC3A','ticket.digest','o2','2026-12-30T04:34:59.178Z','[]','null',13,1798605303318);
INSERT INTO "events" VALUES(32,1798605300202,X'090E01041ADF209EA615148ECD20D36E1F945287B7F963CA','ticket.settled','o1','2026-12-30T04:34:59.149Z',NULL,'{"ref":"o1","org":7,"number":1,"status":"open","subject":"The printer…","requester":{"email":"o1@example.com"}}',13,NULL);
INSERT INTO "events" VALUES(33,1798605300202,X'FAA1D12A2895878E864BDF9C5AC3B69705E08E6632F4AC4D','ticket.settled','o2','2026-12-30T04:34:59.178Z','[]','null',14,1798605303318);
INSERT INTO "events" VALUES(34,1798605300279,X'B7FF449038DCA9747F15DA3B434739B878EACDDBEAF6A04D','ticket.digest','t4','2026-12-30T04:34:59.277Z',NULL,'{"org":42,"count":4,"events":[{"ref":"t1","org":42,"number":1,"status":"open","subject":"The printer…","requester":{"email":"t1@example.com"}},{"ref":"t2","org":42,"number":2,"status":"open","subject":"The printer…","requester":{"email":"t2@example.com"}},{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}},{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}]}',15,NULL);
INSERT INTO "events" VALUES(35,1798605300345,X'964C404E59043C21870C4C0A0127AB6750562BA4DFED65B9','ticket.settled','t3','2026-12-30T04:34:59.253Z',NULL,'{"ref":"t3","org":42,"number":1,"status":"pending","subject":"The printer…","requester":{"email":"t3@example.com"}}',17,NULL);
INSERT INTO "events" VALUES(36,1798605300345,X'A5C8B7E8B17B80AF86D8F7F2C3F66F8F6BDF42B3E17002F1','ticket.settled','t4','2026-12-30T04:34:59.277Z',NULL,'{"ref":"t4","org":42,"number":2,"status":"pending","subject":"The printer…","requester":{"email":"t4@example.com"}}',20,NULL);
INSERT INTO "events" VALUES(37,1798605300507,X'8BE4F127AC55929A3173EF163F3A17A6E0891A1AB11E0BC5','order.created','rejected','2026-12-30T04:35:00.507Z',NULL,'{"ref":"rejected","shop":"j","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(38,1798605300519,X'B66AB065E44DD7F4E3111FB1A6BA06ABE6807E024E2620B6','order.created','declined','2026-12-30T04:35:00.519Z',NULL,'{"ref":"declined","shop":"k","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(39,1798605300541,X'DD18DE4BB99DC640CFFB28CCFCE74DAD279C51861498C137','order.created','missed','2026-12-30T04:35:00.541Z',NULL,'{"ref":"missed","shop":"m","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(40,1798605304074,X'E0C3C68A8EE074E0F17A5FE81845EFE8F025E0336B7086F9','order.created','to-retry','2026-12-30T04:35:04.074Z',NULL,'{"ref":"to-retry","shop":"t","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(41,1798605308891,X'21BFA0CE3C4681EF8AA4D13AF44AE701C96E82185ED810A1','order.created','held-s','2026-12-30T04:35:08.891Z',NULL,'{"ref":"held-s","shop":"s","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(42,1798605309565,X'8A4C551FAA3E352F0BFAFAF4F6D679AB76825BDCFE6C8F1B','order.created','parked-discarded','2026-12-30T04:35:09.565Z',NULL,'{"ref":"parked-discarded","shop":"g","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(43,1798605309759,X'01E5B5867B7C1EA73EB3237C8CBCB9EFB4CE11AD19F8FA34','order.created','parked-1','2026-12-30T04:35:09.759Z',NULL,'{"ref":"parked-1","shop":"a","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(44,1798605309937,X'40FEEED9D3885323FE7990DBADDF581A4B4E2194F79FDC00','order.created','after-parked','2026-12-30T04:35:09.937Z',NULL,'{"ref":"after-parked","shop":"a","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(45,1798605310695,X'C9DC351C1F238795C0E0627A4FCA24CA9A5718E140296913','order.created','held-u','2026-12-30T04:35:10.695Z',NULL,'{"ref":"held-u","shop":"u","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(46,1798605311673,X'183C38435B35C896B53FB7C6BE59D1D5F23B97EA1279DD15','order.created','waiting','2026-12-30T04:35:11.673Z',NULL,'{"ref":"waiting","shop":"a","total":150,"email":"ada@example.com"}',NULL,NULL);
INSERT INTO "events" VALUES(47,1798605311710,X'AFD531466B8835F76856A3FE921DFCA36B529C3FF29D4581','status.changed','status-2','2026-12-30T04:35:11.710Z',NULL,'{"ref":"status-2"}',NULL,NULL);
INSERT INTO "events" VALUES(48,1798605311742,X'8BAA9A25472E6F378A2CD86EAE3B91CB9B384241E983736E','mention.created','m3','2026-12-30T04:35:11.742Z','["alice"]','{"ref":"m3"}',NULL,NULL);
INSERT INTO "events" VALUES(49,1798605311786,X'2D135BCD7860E99FC3ADCD3E8B121CF3010E26FA024F583C','invoice.paid','i3','2026-12-30T04:35:11.786Z',NULL,'{"ref":"i3","accountId":"initech"}',NULL,NULL);
INSERT INTO "events" VALUES(50,1798605311813,X'271DA9E8E0B32A1ED857DC6D29748C23D1BF92698393733A','ticket.updated','t5','2026-12-30T04:35:11.813Z',NULL,'{"ref":"t5","org":42,"number":1,"status":"solved","subject":"The printer…","requester":{"email":"t5@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(51,1798605311852,X'68E3AB1B806F5599313F2FBCC77E208749EF9F61DA95536C','ticket.updated','t6','2026-12-30T04:35:11.852Z',NULL,'{"ref":"t6","org":42,"number":2,"status":"solved","subject":"The printer…","requester":{"email":"t6@example.com"}}',NULL,NULL);
INSERT INTO "events" VALUES(52,1798605311901,X'C5A82961DDB8294E2962AA4D44C8642DE01D266CB30A349F','ticket.moved','t5','2026-12-30T04:35:11.813Z',NULL,'{"ref":"t5","org":42,"number":1,"status":"solved","subject":"The printer…","requester":{"email":"t5@example.com"}}',50,NULL);
INSERT INTO "events" VALUES(53,1798605311901,X'4AD6E471B8E59D7A450B82D942A8527EF14E3F891679FE72','ticket.moved','t6','2026-12-30T04:35:11.852Z',NULL,'{"ref":"t6","org":42,"number":2,"status":"solved","subject":"The printer…","requester":{"email":"t6@example.com"}}',51,NULL);
CREATE TABLE gaps (
    life          INTEGER PRIMARY KEY,
    tenant        TEXT NOT NULL,
    cause         TEXT NOT NULL,
    first_lost_at INTEGER NOT NULL,
    last_lost_at  INTEGER NOT NULL,
    sent_at       INTEGER,
    attempts      INTEGER NOT NULL,
    due_at        INTEGER NOT NULL
) STRICT;
INSERT INTO "gaps" VALUES(6413963029910194228,'mcp_frank','cd5938021eb342abbdd541de095758e0',1798605300747,1798605300747,1798605309390,3,1798605314390);
CREATE TABLE handovers (
    handed_at INTEGER PRIMARY KEY,
    position  INTEGER NOT NULL
) STRICT;
INSERT INTO "handovers" VALUES(1798605300680,39);
INSERT INTO "handovers" VALUES(1798605306000,40);
INSERT INTO "handovers" VALUES(1798605310500,44);
INSERT INTO "handovers" VALUES(1798605315000,45);
CREATE TABLE head (
    only_row          INTEGER PRIMARY KEY CHECK (only_row = 1),
    position          INTEGER NOT NULL DEFAULT 0,
    tag               INTEGER NOT NULL,
    accepted_at       INTEGER NOT NULL DEFAULT 0,
    floor_position    INTEGER NOT NULL DEFAULT 0,
    floor_tag         INTEGER NOT NULL,
    floor_accepted_at INTEGER NOT NULL DEFAULT 0,
    subscription_revision          INTEGER NOT NULL DEFAULT 0,
    revocation        INTEGER NOT NULL DEFAULT 0
, catalog_revision INTEGER NOT NULL DEFAULT 0, erasures INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO "head" VALUES(1,53,5392748780907240826,1798605311901,1,4088232535474073344,1798605293137,71,4,4,5);
CREATE TABLE holds (
    life      INTEGER NOT NULL,
    handed_at INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    PRIMARY KEY (life, handed_at)
) STRICT;
INSERT INTO "holds" VALUES(64630338564863477,1798605315000,40);
INSERT INTO "holds" VALUES(6904092995198552565,1798605315000,44);
INSERT INTO "holds" VALUES(8493420117279050535,1798605315000,1);
CREATE TABLE indexed_fields (
    name           TEXT NOT NULL,
    path           TEXT NOT NULL,
    after_position INTEGER NOT NULL,
    PRIMARY KEY (name, path)
) STRICT;
INSERT INTO "indexed_fields" VALUES('invoice.paid','accountId',0);
INSERT INTO "indexed_fields" VALUES('ticket.digest','org',0);
INSERT INTO "indexed_fields" VALUES('ticket.hourly','org',0);
INSERT INTO "indexed_fields" VALUES('ticket.moved','org',0);
INSERT INTO "indexed_fields" VALUES('ticket.settled','org',0);
INSERT INTO "indexed_fields" VALUES('ticket.spike','org',0);
INSERT INTO "indexed_fields" VALUES('ticket.touched','org',0);
INSERT INTO "indexed_fields" VALUES('ticket.updated','org',0);
CREATE TABLE lanes (
    tenant    TEXT NOT NULL,
    life      INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    reason    TEXT NOT NULL,
    reason_at INTEGER NOT NULL,
    since     INTEGER NOT NULL,
    PRIMARY KEY (tenant, life)
) STRICT;
INSERT INTO "lanes" VALUES('mcp_dave',64630338564863477,40,'suspended',1798605309013,1798605309009);
INSERT INTO "lanes" VALUES('mcp_erin',6307008522667224925,44,'catalog_mismatch',1798605310789,1798605310789);
INSERT INTO "lanes" VALUES('mcp_erin',6904092995198552565,44,'catalog_mismatch',1798605310842,1798605310841);
INSERT INTO "lanes" VALUES('mcp_mia',8493420117279050535,1,'replay',1798605311018,1798605311018);
CREATE TABLE lineages (
    position INTEGER PRIMARY KEY,
    series   INTEGER NOT NULL,
    key      BLOB NOT NULL,
    oldest   INTEGER NOT NULL,
    newest   INTEGER NOT NULL,
    events   INTEGER NOT NULL
) STRICT;
INSERT INTO "lineages" VALUES(18,2,X'1D76C48143BEFFB988EB32485963E72C',13,13,1);
INSERT INTO "lineages" VALUES(19,2,X'B99C0820015556071180E3E5E73EB736',15,15,1);
INSERT INTO "lineages" VALUES(21,4,X'5B3EBE1F46EC637F145A596979134978',13,13,1);
INSERT INTO "lineages" VALUES(22,4,X'2B8458CC51EEC8CBA90404F0BD2EA4B2',14,14,1);
INSERT INTO "lineages" VALUES(23,4,X'4791E59EF7C686AE436B63D1E33AA170',15,15,1);
INSERT INTO "lineages" VALUES(24,7,X'5B3EBE1F46EC637F145A596979134978',13,13,1);
INSERT INTO "lineages" VALUES(25,7,X'2B8458CC51EEC8CBA90404F0BD2EA4B2',14,14,1);
INSERT INTO "lineages" VALUES(26,7,X'4791E59EF7C686AE436B63D1E33AA170',15,15,1);
INSERT INTO "lineages" VALUES(27,4,X'3D25E8D58CAAAF9B9C6878D414A802E8',16,16,1);
INSERT INTO "lineages" VALUES(28,4,X'4791E59EF7C686AE436B63D1E33AA170',17,17,1);
INSERT INTO "lineages" VALUES(29,4,X'3D25E8D58CAAAF9B9C6878D414A802E8',20,20,1);
INSERT INTO "lineages" VALUES(30,7,X'3D25E8D58CAAAF9B9C6878D414A802E8',16,16,1);
INSERT INTO "lineages" VALUES(31,1,X'1D76C48143BEFFB988EB32485963E72C',13,14,2);
INSERT INTO "lineages" VALUES(32,5,X'5B3EBE1F46EC637F145A596979134978',13,13,1);
INSERT INTO "lineages" VALUES(33,5,X'2B8458CC51EEC8CBA90404F0BD2EA4B2',14,14,1);
INSERT INTO "lineages" VALUES(34,1,X'B99C0820015556071180E3E5E73EB736',15,20,4);
INSERT INTO "lineages" VALUES(35,5,X'4791E59EF7C686AE436B63D1E33AA170',15,17,2);
INSERT INTO "lineages" VALUES(36,5,X'3D25E8D58CAAAF9B9C6878D414A802E8',16,20,2);
INSERT INTO "lineages" VALUES(52,4,X'4791E59EF7C686AE436B63D1E33AA170',50,50,1);
INSERT INTO "lineages" VALUES(53,4,X'3D25E8D58CAAAF9B9C6878D414A802E8',51,51,1);
CREATE TABLE log_index (
    segment       INTEGER NOT NULL,
    audience_key  INTEGER NOT NULL,
    last_position INTEGER NOT NULL,
    -- Of each event within the segment, as two bytes, big-endian.
    offsets       BLOB NOT NULL,
    PRIMARY KEY (segment, audience_key, last_position)
) STRICT;
INSERT INTO "log_index" VALUES(0,631177544545753168,1,X'0001');
INSERT INTO "log_index" VALUES(0,-8653245333578552674,9,X'00080009');
INSERT INTO "log_index" VALUES(0,-8128712656491699563,23,X'001500160017');
INSERT INTO "log_index" VALUES(0,-7116271204519611617,19,X'00120013');
INSERT INTO "log_index" VALUES(0,-7033676438337305818,5,X'0005');
INSERT INTO "log_index" VALUES(0,-5921274770091639741,23,X'0017');
INSERT INTO "log_index" VALUES(0,-4442509860796896885,26,X'001A');
INSERT INTO "log_index" VALUES(0,-4439429807253253560,18,X'0012');
INSERT INTO "log_index" VALUES(0,-3700473536446042613,19,X'0013');
INSERT INTO "log_index" VALUES(0,-2708558571741848531,11,X'000A000B');
INSERT INTO "log_index" VALUES(0,-2021618971823321073,11,X'000B');
INSERT INTO "log_index" VALUES(0,-1954557500857493365,14,X'000D000E');
INSERT INTO "log_index" VALUES(0,122381363897846289,8,X'0008');
INSERT INTO "log_index" VALUES(0,201471209647999232,7,X'0007');
INSERT INTO "log_index" VALUES(0,631177544545753168,12,X'0002000300040006000C');
INSERT INTO "log_index" VALUES(0,2531848379395104857,26,X'00180019001A');
INSERT INTO "log_index" VALUES(0,3070931785513183169,22,X'00150016');
INSERT INTO "log_index" VALUES(0,3147082535209993829,20,X'000D000E000F001000110014');
INSERT INTO "log_index" VALUES(0,6755963131360427358,25,X'00180019');
INSERT INTO "log_index" VALUES(0,7021096269468774068,20,X'000F001000110014');
INSERT INTO "log_index" VALUES(0,8585811237539805930,10,X'000A');
INSERT INTO "log_index" VALUES(0,-8128712656491699563,29,X'001B001C001D');
INSERT INTO "log_index" VALUES(0,-6422310891035279312,31,X'001F');
INSERT INTO "log_index" VALUES(0,-5921274770091639741,29,X'001B001C001D');
INSERT INTO "log_index" VALUES(0,-4442509860796896885,30,X'001E');
INSERT INTO "log_index" VALUES(0,-3401860095025997350,34,X'0022');
INSERT INTO "log_index" VALUES(0,-1171306441464624016,34,X'001F0022');
INSERT INTO "log_index" VALUES(0,891716620074020987,36,X'00230024');
INSERT INTO "log_index" VALUES(0,1879110376878877295,36,X'0020002100230024');
INSERT INTO "log_index" VALUES(0,2531848379395104857,30,X'001E');
INSERT INTO "log_index" VALUES(0,5276432617971187589,33,X'00200021');
INSERT INTO "log_index" VALUES(0,631177544545753168,39,X'002500260027');
INSERT INTO "log_index" VALUES(0,631177544545753168,40,X'0028');
INSERT INTO "log_index" VALUES(0,631177544545753168,43,X'0029002A002B');
INSERT INTO "log_index" VALUES(0,631177544545753168,45,X'002C002D');
INSERT INTO "log_index" VALUES(0,-8128712656491699563,53,X'00340035');
INSERT INTO "log_index" VALUES(0,-6246785287810822534,49,X'0031');
INSERT INTO "log_index" VALUES(0,-5921274770091639741,53,X'00340035');
INSERT INTO "log_index" VALUES(0,-2708558571741848531,49,X'0031');
INSERT INTO "log_index" VALUES(0,122381363897846289,48,X'0030');
INSERT INTO "log_index" VALUES(0,201471209647999232,47,X'002F');
INSERT INTO "log_index" VALUES(0,631177544545753168,46,X'002E');
INSERT INTO "log_index" VALUES(0,3147082535209993829,51,X'00320033');
INSERT INTO "log_index" VALUES(0,7021096269468774068,51,X'00320033');
CREATE TABLE losses (
    tenant         TEXT NOT NULL,
    life           INTEGER NOT NULL,
    first_position INTEGER NOT NULL,
    last_position  INTEGER NOT NULL,
    events         INTEGER NOT NULL,
    cause          TEXT NOT NULL,
    lost_at        INTEGER NOT NULL,
    name           TEXT,
    event_id       TEXT,
    PRIMARY KEY (tenant, life, first_position)
) STRICT;
INSERT INTO "losses" VALUES('mcp_frank',6413963029910194228,37,37,1,'rejected',1798605300747,'order.created','rejected');
INSERT INTO "losses" VALUES('mcp_grace',0,42,42,1,'discarded',1798605309736,'order.created','parked-discarded');
CREATE TABLE parked (
    tenant    TEXT NOT NULL,
    life      INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    reason    TEXT NOT NULL,
    tries     INTEGER NOT NULL,
    parked_at INTEGER NOT NULL,
    due_at    INTEGER NOT NULL,
    PRIMARY KEY (tenant, life, position)
) STRICT;
INSERT INTO "parked" VALUES('mcp_dave',5283044303448084441,41,'its destination is disabled or gone until the agent refreshes',0,1798605309030,1798605322856);
INSERT INTO "parked" VALUES('mcp_alice',7347677626463436630,43,'Outpost answered 400: refused by the proxy',2,1798605309780,1798605311986);
INSERT INTO "parked" VALUES('mcp_alice',0,43,'Outpost answered 400: refused by the proxy',2,1798605309789,1798605312597);
INSERT INTO "parked" VALUES('mcp_alice',6342032364695990420,43,'The request to Outpost failed: it answered 503 Service Unavailable',1,1798605309793,1798605312015);
CREATE TABLE past_subscriptions(
  life INT,
  id TEXT,
  tenant TEXT,
  principal TEXT,
  claims TEXT,
  name TEXT,
  arguments TEXT,
  payload_hash TEXT,
  url TEXT,
  dialect TEXT,
  shared_since INT,
  destination_id TEXT,
  stage TEXT,
  stage_at INT,
  created_at INT,
  verified_at INT,
  expires_at INT,
  start_position INT,
  floor_position INT,
  secret_hash TEXT,
  filter_hash TEXT,
  end_reason TEXT,
  termination TEXT,
  revision INT,
  refreshed_at INT,
  secret_at INT,
  moved_position INT,
  moved_time INT,
  replay_salt INT,
  replay_through INT,
  replay_skips_through INT,
  rewind_to INT,
  application_claims TEXT,
  hidden_through INT,
  client TEXT
);
INSERT INTO "past_subscriptions" VALUES(2049028958485847065,'sub_eb3c5d8654cc5ceda5c0babb87658e41','mcp_ivan','ivan','{}','order.created','{"shop":"x"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:33389/hook','final',NULL,'sub_eb3c5d8654cc5ceda5c0babb87658e41','deleted',1798605300645,1798605297940,1798605297938,1798691697964,1,1,'17529a4c3712b3d1ceee895add8e75ce3779d6c76f218172f0fe1b88d78cfb5f','97d8c840aecaafd73c4438074a6f3284','unsubscribed',NULL,48,1798605297931,1798605297931,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "past_subscriptions" VALUES(6780172972048277573,'sub_940fe00382c7246a01e725c9d32c579b','mcp_judy','judy','{}','order.created','{"shop":"a"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:36885/hook','final',NULL,'sub_940fe00382c7246a01e725c9d32c579b','deleted',1798605300833,1798605297990,1798605297988,1798691698017,1,1,'cdb1d836550058af51fce9903ee742837e9f99da3884e7863d6c33f42696e819','9786e0ed9dc0409485e466d37f0928f5','revoked',NULL,52,1798605297985,1798605297985,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
CREATE TABLE payload_schemas (
    hash TEXT PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;
INSERT INTO "payload_schemas" VALUES('1caf8d6fa308721bdb8a4b073e283f73','{"type":"object","properties":{"number":{"type":"integer"},"org":{"type":"integer"},"count":{"type":"integer","minimum":1,"description":"How many ticket.updated events this stands for."},"events":{"type":"array","maxItems":10,"description":"The newest of them that fit the size limit, oldest first.","items":{"type":"object","properties":{"ref":{"type":"string"},"org":{"type":"integer"},"number":{"type":"integer"},"status":{"type":"string"},"subject":{"type":"string"},"requester":{"type":"object","properties":{"email":{"type":"string"}}}}}}},"required":["count","events"]}');
INSERT INTO "payload_schemas" VALUES('8a6705420bbf42f856d64aef72533f69','{"type":"object","properties":{"accountId":{"type":"string"}}}');
INSERT INTO "payload_schemas" VALUES('77b2b76816210e92c59162de0898052c','{"type":"object","properties":{"ref":{"type":"string"},"org":{"type":"integer"},"number":{"type":"integer"},"status":{"type":"string"},"subject":{"type":"string"},"requester":{"type":"object","properties":{"email":{"type":"string"}}}}}');
INSERT INTO "payload_schemas" VALUES('92d75e3c16895188a0b160c6514c270d','{"type":"object","properties":{"shop":{"type":"string"},"total":{"type":"number"},"email":{"type":"string"}}}');
INSERT INTO "payload_schemas" VALUES('a2c799262a3ce3c19ef5cdd983bf3d12','{"type":"object"}');
INSERT INTO "payload_schemas" VALUES('ede7d24feebf94bf0cfd9f562afebc5e','{"type":"object","properties":{"org":{"type":"integer"},"count":{"type":"integer","minimum":1,"description":"How many ticket.updated events this stands for."},"events":{"type":"array","maxItems":10,"description":"The newest of them that fit the size limit, oldest first.","items":{"type":"object","properties":{"ref":{"type":"string"},"org":{"type":"integer"},"number":{"type":"integer"},"status":{"type":"string"},"subject":{"type":"string"},"requester":{"type":"object","properties":{"email":{"type":"string"}}}}}}},"required":["count","events"]}');
INSERT INTO "payload_schemas" VALUES('12492cf6c108f548a4e6e946c36d02d3','{"type":"object","properties":{"ref":{"type":"string"},"issue":{"type":"object","properties":{"number":{"type":"integer"}}}}}');
CREATE TABLE relay (
    only_row          INTEGER PRIMARY KEY CHECK (only_row = 1),
    term             INTEGER NOT NULL DEFAULT 0,
    position          INTEGER NOT NULL DEFAULT 0,
    attempts_read_at  INTEGER NOT NULL DEFAULT 0
, passed_at INTEGER NOT NULL DEFAULT 0, indexed_through INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO "relay" VALUES(1,4,45,1798605263168,1798605309999,53);
CREATE TABLE revocations (
    number     INTEGER PRIMARY KEY,
    position   INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL,
    principal  TEXT,
    name       TEXT,
    arguments  TEXT NOT NULL,
    reason     TEXT NOT NULL
, claims TEXT NOT NULL DEFAULT '{}', kind TEXT NOT NULL DEFAULT 'revocation') STRICT;
INSERT INTO "revocations" VALUES(1,39,1798605300689,'judy',NULL,'{}','Left the team','{}','revocation');
INSERT INTO "revocations" VALUES(2,39,1798605300866,NULL,NULL,'{}','Access revoked','{"account":"umbrella"}','revocation');
INSERT INTO "revocations" VALUES(3,0,1798605300888,'alice',NULL,'{}','','{}','recheck');
INSERT INTO "revocations" VALUES(4,45,1798605311414,'leo',NULL,'{}','Access revoked','{}','revocation');
CREATE TABLE series (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL,
    derivation  TEXT NOT NULL,
    stage       TEXT NOT NULL,
    -- Milliseconds. No window is due later than this after its oldest event.
    reach       INTEGER NOT NULL,
    began_after INTEGER NOT NULL,
    position    INTEGER NOT NULL,
    retired_at  INTEGER NOT NULL,
    -- Random, and new with each write, so that only one who has read the last write can make the next.
    version     INTEGER NOT NULL
) STRICT;
INSERT INTO "series" VALUES(1,'ticket.digest','{"source":"ticket.updated","key":["org"],"rule":{"digest":{"secs":1,"nanos":0}}}','dropped',1000,0,39,1798605300541,-3341640635718059008);
INSERT INTO "series" VALUES(2,'ticket.dropped','{"source":"ticket.updated","key":["org"],"rule":{"cooldown":{"secs":3600,"nanos":0}}}','dropped',3600000,0,39,0,1526911850356389989);
INSERT INTO "series" VALUES(3,'ticket.hourly','{"source":"ticket.updated","key":["org"],"rule":{"digest":{"secs":3600,"nanos":0}}}','current',3600000,0,53,0,-6527872851919573525);
INSERT INTO "series" VALUES(4,'ticket.moved','{"source":"ticket.updated","key":["number","org"],"rule":{"changed":"status"}}','current',0,0,53,0,2528302211244392665);
INSERT INTO "series" VALUES(5,'ticket.settled','{"source":"ticket.updated","key":["number","org"],"rule":{"debounce":{"quiet":{"secs":1,"nanos":0},"max_wait":{"secs":10,"nanos":0}}}}','dropped',10000,0,39,1798605300541,-6062035222047919719);
INSERT INTO "series" VALUES(6,'ticket.spike','{"source":"ticket.updated","key":["number","org"],"rule":{"burst":{"count":4,"within":"1h"}}}','current',7200000,0,53,0,7273450207384463312);
INSERT INTO "series" VALUES(7,'ticket.touched','{"source":"ticket.updated","key":["number","org"],"rule":{"cooldown":{"secs":3600,"nanos":0}}}','current',3600000,0,53,0,2344891808749502235);
INSERT INTO "series" VALUES(8,'ticket.digest','{"source":"ticket.updated","key":["org"],"rule":{"digest":{"secs":20,"nanos":0}}}','current',20000,0,53,0,741702827094366785);
INSERT INTO "series" VALUES(9,'ticket.settled','{"source":"ticket.updated","key":["number","org"],"rule":{"debounce":{"quiet":{"secs":20,"nanos":0},"max_wait":{"secs":200,"nanos":0}}}}','current',200000,0,53,0,-5148468085282268839);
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
    termination       TEXT,
    revision       INTEGER NOT NULL
, refreshed_at INTEGER NOT NULL DEFAULT 0, secret_at INTEGER NOT NULL DEFAULT 0, moved_position INTEGER, moved_time INTEGER, replay_salt INTEGER NOT NULL DEFAULT 0, replay_through INTEGER NOT NULL DEFAULT 0, replay_skips_through INTEGER NOT NULL DEFAULT 0, rewind_to INTEGER, application_claims TEXT NOT NULL DEFAULT '{}', hidden_through INTEGER NOT NULL DEFAULT 0, client TEXT) STRICT;
INSERT INTO "subscriptions" VALUES(37683576252656546,'sub_6305e821d535dac1a3595d27aa90d56c','mcp_d01dee92cfbce2396061cea0','auth0|böb','{"org_id":42}','ticket.settled','{}','77b2b76816210e92c59162de0898052c','http://127.0.0.2:45017/hook','draft',1798605298000,'sub_6305e821d535dac1a3595d27aa90d56c','active',1798605297431,1798605297409,1798605297405,1798691697431,1,1,'ed29f325092dfc543fc4013ebdc91f1c65320b5a6216301221c0da5cd90fe947','3a6fde4c996bbf007adc75eb33adc145',NULL,NULL,16,1798605297397,1798605297397,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(64630338564863477,'sub_7d54dd1970107ff553c784f4cf3ecb63','mcp_dave','dave','{}','order.created','{"shop":"s"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:44373/hook','draft',1798605298000,'sub_7d54dd1970107ff553c784f4cf3ecb63','suspended',1798605308950,1798605297569,1798605297568,1798691697589,1,1,'fa0059eb2c1047e768284e727eb013625af675e2fb317831386ea6f7c5100b04','66801e86eefa58df2bb4c4311db6f97c',NULL,NULL,61,1798605297559,1798605297559,40,1798605305000,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(1123711032972105710,'sub_7748f6ecf70e315dcc6863cf04145b3c','mcp_d01dee92cfbce2396061cea0','auth0|böb','{"org_id":42}','ticket.digest','{"redact":true}','ede7d24feebf94bf0cfd9f562afebc5e','http://127.0.0.2:35467/hook','final',NULL,'sub_7748f6ecf70e315dcc6863cf04145b3c','active',1798605297381,1798605297330,1798605297326,1798691697381,1,1,'6e472648bbd91e62fc7d5c4a51b5cb8c44557c904ed74f4f98dcae0fd8cf76b5','e3b4d3a7ffb2533b01a3c3577ffe14dd',NULL,NULL,14,1798605297311,1798605297311,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(2718161039808416154,'sub_4afa5c49affb9ab7c2cebba488bc827e','mcpanon_1db6dd22fc2aad0d6f00fee2',NULL,'{}','status.changed','{}','a2c799262a3ce3c19ef5cdd983bf3d12','http://127.0.0.2:37873/hook','final',NULL,'sub_4afa5c49affb9ab7c2cebba488bc827e','active',1798605297054,1798605296994,1798605296978,1798691697054,1,1,'b31a8618aceba6971932d3c17ebc917648a5e5aacd9205dfc9721c31f2cd42f0','c049f103be44460ed9efcaf8a5556542',NULL,NULL,8,1798605296953,1798605296953,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(2813772170040273613,'sub_26c425575f08158e4156b8e69fe2b9d8','mcp_alice','alice','{}','mention.created','{}','a2c799262a3ce3c19ef5cdd983bf3d12','http://127.0.0.2:33459/hook','draft',1798605298000,'sub_26c425575f08158e4156b8e69fe2b9d8','active',1798605297185,1798605297139,1798605297118,1798691697185,1,1,'7b78c3cdb48db44b24e0a4758410c12e550e5262170e52f15427e98b61808d47','e189fd80816d31650865d2ce1e4a1f55',NULL,NULL,10,1798605297077,1798605297077,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(4662961574218216982,'sub_bd5479db18aa22b1e698fdb9edc2782f','mcp_pat','pat','{}','cart.abandoned','{}','a2c799262a3ce3c19ef5cdd983bf3d12','http://127.0.0.2:34973/hook','final',NULL,'sub_bd5479db18aa22b1e698fdb9edc2782f','active',1798605298398,1798605298349,1798605298344,1798691698398,1,1,'2608a1bc6971433a87f9204b4b7d1aa5ce1d4430a2b01d4eaa18a18f1f36d42a','c049f103be44460ed9efcaf8a5556542',NULL,NULL,46,1798605298333,1798605298333,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(5046174482866654957,'sub_74d82b52f0f5080b961954e298276e0c','mcp_nick',NULL,'{}','order.created','{}','92d75e3c16895188a0b160c6514c270d','about:blank','final',NULL,'sub_74d82b52f0f5080b961954e298276e0c','deleted',1798605303860,1798605298241,0,1798691698308,1,1,'eb2631b0e5fa3b75f9aedd1012932bfd65c3919a901479cf016db02125bc4b5e','97d8c840aecaafd73c4438074a6f3284','erased',NULL,58,1798605298225,1798605298225,NULL,NULL,0,0,0,NULL,'{}',0,NULL);
INSERT INTO "subscriptions" VALUES(5126815202974589700,'sub_203c18a1e54de65087cee2089eb5ec7b','mcp_ken','ken','{}','order.created','{"shop":"x"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:43917/hook','final',NULL,'sub_203c18a1e54de65087cee2089eb5ec7b','deleted',1798605304025,1798605298062,1798605298054,1798691698105,1,1,'9f82ff04db14a82f7e908fc3a9e99cf8678298d0ab9714cc6e48e8fe55e940a1','97d8c840aecaafd73c4438074a6f3284','unsubscribed',NULL,57,1798605298044,1798605298044,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(5263143202745460788,'sub_d845402cab76923c8320d2ce80d16392','mcp_olga','olga','{"account":"umbrella"}','order.created','{"shop":"x"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:44613/hook','final',NULL,'sub_d845402cab76923c8320d2ce80d16392','ended',1798605311389,1798605311145,1798605311121,1798691711145,0,0,NULL,NULL,'never confirmed',NULL,70,1798605311039,1798605311039,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(5283044303448084441,'sub_5640d024997622dffb385564e1f13564','mcp_dave','dave','{}','order.created','{"shop":"s"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:43503/hook','final',NULL,'sub_5640d024997622dffb385564e1f13564','suspended',1798605309413,1798605297465,1798605297454,1798691697496,1,1,'a108e415798b0d2da9904fff9eb2829722d29218f3e3a6198e18187cdb27e48c','88e55085f6823ed7565ea7e3faa2b344',NULL,NULL,62,1798605297449,1798605297449,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(5305041919446982080,'sub_c8ace1d3d44b736a27b468eb6353b979','mcp_grace','grace','{}','order.created','{"shop":"g"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:43547/hook','draft',1798605298000,'sub_c8ace1d3d44b736a27b468eb6353b979','active',1798605297860,1798605297831,1798605297829,1798691697860,1,1,'427dec6b54c1f2e3f07ba833c82053cabd5a03cfdf9bcd9b73ba70537cfb8376','4b565e314832fc4f44737b54ca36b29c',NULL,NULL,32,1798605297810,1798605297810,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(6307008522667224925,'sub_b57e43fd6ef4ff677e2dc16a286ff186','mcp_erin','erin','{}','order.created','{"branch":"u"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:45735/hook','final',NULL,'sub_b57e43fd6ef4ff677e2dc16a286ff186','active',1798605297542,1798605297516,1798605297515,1798691697542,1,1,'6fddeb16a15386d73b3598d7797a0b497783c590f4eccc6a309759191990e6c2','5183a6cf395ccc8fd5f7e5cc9d0914ca',NULL,NULL,65,1798605297512,1798605297512,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(6342032364695990420,'sub_295c42b0c388f62b379f17f16b02a7fc','mcp_alice','alice','{}','order.created','{"shop":"a"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:37481/hook','final',NULL,'sub_295c42b0c388f62b379f17f16b02a7fc','active',1798605296733,1798605296662,1798605296646,1798691696733,1,1,'91aa817a8e972f81d434e23e706592032a3169c38daaf7de9878bdb65fcc9cf8','9786e0ed9dc0409485e466d37f0928f5',NULL,NULL,2,1798605296595,1798605296595,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(6368704515372615373,'sub_11c60f44ba75674c2590c76a2411610e','mcp_alice','alice','{}','order.created','{"shop":"a"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:41423/hook','draft',1798605297000,'sub_11c60f44ba75674c2590c76a2411610e','active',1798605296833,1798605296802,1798605296786,1798691696833,1,1,'4777e12c68f2aab7ab3d533bee2e0593810f0451bae937f40ae63498c99a5a53','968c0b3076f4a92870760fdee0846c09',NULL,NULL,4,1798605296759,1798605296759,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(6413963029910194228,'sub_985c514ee3fb9c5216eb9defdf73f1e7','mcp_frank','frank','{}','order.created','{"shop":"j"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:45075/hook','final',NULL,'sub_985c514ee3fb9c5216eb9defdf73f1e7','active',1798605297710,1798605297670,1798605297666,1798691697710,1,1,'ec5b19d6e01cc9ea7c13ebb03bba08281bbc7f5f21eeac9b833e418bba637efc','8286851d0dea3fbdbc30548e1d36d4e2',NULL,NULL,26,1798605297657,1798605297657,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(6904092995198552565,'sub_0a97ed238224861927bac19485d1bc39','mcp_erin','erin','{}','order.created','{"branch":"u"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:37741/hook','draft',1798605298000,'sub_0a97ed238224861927bac19485d1bc39','active',1798605297631,1798605297617,1798605297615,1798691697631,1,1,'8204c8391e1d262fd94c5f9cb094354af8cf1486bdf2237dd0f324c66324fa31','5183a6cf395ccc8fd5f7e5cc9d0914ca',NULL,NULL,67,1798605297607,1798605297607,44,1798605310000,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(7147071338144319877,'sub_5e551c53cced9159fcf8327524b5f079','mcp_heidi','heidi','{}','order.created','{"shop":"t"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:43103/hook','final',NULL,'sub_5e551c53cced9159fcf8327524b5f079','active',1798605297914,1798605297884,1798605297882,1798691697914,1,1,'40c323fa416d4540ec1a9b4281067c087d9625874dbb8438a98ad0abebffe0c6','0bb6db60bc5776cb48eabcb92ea8545b',NULL,NULL,34,1798605297876,1798605297876,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(7272819133720080939,'sub_903f5b88c276f08fa43e813ae6dd15a6','mcp_carol','carol','{"account":["globex","initech"]}','invoice.paid','{}','8a6705420bbf42f856d64aef72533f69','http://127.0.0.2:40305/hook','draft',1798605298000,'sub_903f5b88c276f08fa43e813ae6dd15a6','active',1798605297290,1798605297252,1798605297233,1798691697290,1,1,'468285285d1bd92c6ea6ddd21228e31b9fd45c23d1c221ec516fe5c9f9e273c4','140dcc0218bb097630d94131590faefc',NULL,NULL,12,1798605297201,1798605297201,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(7344218651914993653,'sub_a571a162f6c8e519ba1fd4690a60db78','mcp_frank','frank','{}','order.created','{"shop":"m"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:45467/hook','final',NULL,'sub_a571a162f6c8e519ba1fd4690a60db78','active',1798605297790,1798605297774,1798605297768,1798691697790,1,1,'165a1cdbd48042c54bd76bd868354f57e6b61d05ecafc1fe32b0ff1fa15bbaef','daf2665cdf4cf871ca1a2c7d2144d26a',NULL,NULL,30,1798605297765,1798605297765,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(7347677626463436630,'sub_15f0803bd1e00b9e5853542e550ab09e','mcp_alice','alice','{}','order.created','{"redact":true,"shop":"a"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:46841/hook','draft',NULL,'sub_15f0803bd1e00b9e5853542e550ab09e','active',1798605296929,1798605296898,1798605296878,1798691696929,1,1,'282e77602193bcb93a552e9d74709cf0f327e8cfd412d5b53b63ba32a7eb5739','9786e0ed9dc0409485e466d37f0928f5',NULL,NULL,6,1798605296853,1798605296853,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(7963891943565007559,'sub_f9f67684ffe09486f43107ea06a815a2','mcp_leo','leo','{}','order.created','{"shop":"x"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:46809/hook','final',NULL,'sub_f9f67684ffe09486f43107ea06a815a2','ended',1798605311414,1798605298130,1798605298129,1798691698203,1,1,'d2771366d392f14d2930fc284ce2ad8c8cb5bae07eeb15af2e1a6d287ca0b8b0','97d8c840aecaafd73c4438074a6f3284','revoked','{"due":{"code":-32024,"message":"Forbidden","data":{"reason":"Access revoked"}}}',71,1798605298119,1798605298119,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(8493420117279050535,'sub_a759f3d3b8fba5cb9dc22877d91f235e','mcp_mia','mia','{}','order.created','{"shop":"a"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:42097/hook','final',NULL,'sub_a759f3d3b8fba5cb9dc22877d91f235e','active',1798605311005,1798605310935,1798605310929,1798691711005,45,1,'e19bf2c9d7d321cbc620c767fc0470a522d79d67fb47c1aa9807eae87fd36db8','9786e0ed9dc0409485e466d37f0928f5',NULL,NULL,68,1798605310887,1798605310887,NULL,NULL,1980366823261461950,45,0,NULL,'{}',0,'test-agent');
INSERT INTO "subscriptions" VALUES(9191551372974124451,'sub_b6cf0ab16dc75636cda0a75c07dec94e','mcp_frank','frank','{}','order.created','{"shop":"k"}','92d75e3c16895188a0b160c6514c270d','http://127.0.0.2:34013/hook','final',NULL,'sub_b6cf0ab16dc75636cda0a75c07dec94e','active',1798605297749,1798605297732,1798605297730,1798691697749,1,1,'1028519283328a02c6d66a5edeb1386a57fa74c8eaaa9ad46958b113ee9b39d2','956ecbee5c7001b28922dc91c5d8f40a',NULL,NULL,28,1798605297724,1798605297724,NULL,NULL,0,0,0,NULL,'{}',0,'test-agent');
CREATE TABLE windows (
    series INTEGER NOT NULL,
    key    BLOB NOT NULL,
    due_at INTEGER NOT NULL,
    newest INTEGER NOT NULL,
    oldest INTEGER,
    state  TEXT NOT NULL,
    PRIMARY KEY (series, key)
) STRICT;
INSERT INTO "windows" VALUES(3,X'1D76C48143BEFFB988EB32485963E72C',1798608899149,14,13,'{"gathering":{"first":[13,1798605299149,113],"count":2,"newest":[[13,1798605299149,113],[14,1798605299178,113]]}}');
INSERT INTO "windows" VALUES(4,X'2B8458CC51EEC8CBA90404F0BD2EA4B2',1799210099178,14,NULL,'{"remembering":14272741039617296228}');
INSERT INTO "windows" VALUES(4,X'5B3EBE1F46EC637F145A596979134978',1799210099149,13,NULL,'{"remembering":14272741039617296228}');
INSERT INTO "windows" VALUES(6,X'2B8458CC51EEC8CBA90404F0BD2EA4B2',1798608899178,14,14,'{"counting":[[14,1798605299178,113]]}');
INSERT INTO "windows" VALUES(6,X'5B3EBE1F46EC637F145A596979134978',1798608899149,13,13,'{"counting":[[13,1798605299149,113]]}');
INSERT INTO "windows" VALUES(7,X'2B8458CC51EEC8CBA90404F0BD2EA4B2',1798608899178,14,14,'"quiet"');
INSERT INTO "windows" VALUES(7,X'4791E59EF7C686AE436B63D1E33AA170',1798608899195,15,15,'"quiet"');
INSERT INTO "windows" VALUES(7,X'5B3EBE1F46EC637F145A596979134978',1798608899149,13,13,'"quiet"');
INSERT INTO "windows" VALUES(7,X'3D25E8D58CAAAF9B9C6878D414A802E8',1798608899223,16,16,'"quiet"');
INSERT INTO "windows" VALUES(8,X'B99C0820015556071180E3E5E73EB736',1798605331813,51,50,'{"gathering":{"first":[50,1798605311813,116],"count":2,"newest":[[50,1798605311813,116],[51,1798605311852,116]]}}');
INSERT INTO "windows" VALUES(3,X'B99C0820015556071180E3E5E73EB736',1798608899195,51,15,'{"gathering":{"first":[15,1798605299195,114],"count":6,"newest":[[15,1798605299195,114],[16,1798605299223,114],[17,1798605299253,117],[20,1798605299277,117],[50,1798605311813,116],[51,1798605311852,116]]}}');
INSERT INTO "windows" VALUES(4,X'3D25E8D58CAAAF9B9C6878D414A802E8',1799210111852,51,NULL,'{"remembering":8416368199983026080}');
INSERT INTO "windows" VALUES(4,X'4791E59EF7C686AE436B63D1E33AA170',1799210111813,50,NULL,'{"remembering":8416368199983026080}');
INSERT INTO "windows" VALUES(9,X'3D25E8D58CAAAF9B9C6878D414A802E8',1798605331852,51,51,'{"gathering":{"first":[51,1798605311852,116],"count":1,"newest":[[51,1798605311852,116]]}}');
INSERT INTO "windows" VALUES(9,X'4791E59EF7C686AE436B63D1E33AA170',1798605331813,50,50,'{"gathering":{"first":[50,1798605311813,116],"count":1,"newest":[[50,1798605311813,116]]}}');
INSERT INTO "windows" VALUES(6,X'3D25E8D58CAAAF9B9C6878D414A802E8',1798608911852,51,16,'{"counting":[[16,1798605299223,114],[20,1798605299277,117],[51,1798605311852,116]]}');
INSERT INTO "windows" VALUES(6,X'4791E59EF7C686AE436B63D1E33AA170',1798608911813,50,15,'{"counting":[[15,1798605299195,114],[17,1798605299253,117],[50,1798605311813,116]]}');
CREATE UNIQUE INDEX events_by_id ON events (name, id);
CREATE INDEX events_by_name ON events (name, position);
CREATE INDEX subscriptions_by_tenant ON subscriptions (tenant, stage);
CREATE INDEX subscriptions_by_id ON subscriptions (id, created_at);
CREATE INDEX subscriptions_by_stage ON subscriptions (stage, expires_at);
CREATE INDEX subscriptions_by_revision ON subscriptions (revision);
CREATE INDEX subscriptions_anonymous ON subscriptions (stage) WHERE principal IS NULL;
CREATE INDEX subscriptions_rewinding ON subscriptions (rewind_to) WHERE rewind_to IS NOT NULL;
CREATE INDEX parked_due ON parked (due_at, tenant);
CREATE INDEX parked_by_position ON parked (position);
CREATE INDEX deliveries_due ON deliveries (due_at, tenant) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_position ON deliveries (position) WHERE state <> 'closed';
CREATE INDEX deliveries_of_life ON deliveries (life, position) WHERE state <> 'closed';
CREATE INDEX deliveries_by_state ON deliveries (state, last_failed_at);
CREATE INDEX gaps_due ON gaps (due_at);
CREATE INDEX losses_by_event ON losses (name, event_id);
CREATE INDEX losses_by_time ON losses (lost_at);
CREATE INDEX windows_due ON windows (series, due_at, newest);
CREATE INDEX lineages_by_key ON lineages (series, key, newest);
CREATE INDEX lineages_by_oldest ON lineages (oldest);
CREATE UNIQUE INDEX past_subscriptions_by_life ON past_subscriptions (life);
CREATE INDEX past_subscriptions_by_id ON past_subscriptions (id, life);
CREATE INDEX past_subscriptions_by_tenant ON past_subscriptions (tenant);
CREATE INDEX past_subscriptions_by_time ON past_subscriptions (stage_at);

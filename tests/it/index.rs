//! The log's index gives what a scan gives, and spares a tenant the others' events.

use mcp_outpost::store::NewEvent;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::harness::*;

const NAME: &str = "task.moved";
const AGENTS: [(&str, &[&str]); 2] = [("alice", &["acme"]), ("bob", &["globex", "initech"])];

#[derive(Clone, Copy)]
enum Audience {
    Field(&'static str),
    /// Both fields under `all`, or under `any`.
    Rule(&'static str),
    Word(&'static str),
}

/// The log as the test remembers it, without the filler.
struct Model {
    app: TestApp,
    random: StdRng,
    audience: Audience,
    events: Vec<Value>,
    /// Each with the number of events before it.
    cursors: Vec<(Value, usize)>,
    trimmed: usize,
    filler: usize,
}

fn catalog(audience: Audience) -> String {
    let audience = match audience {
        Audience::Field(field) => format!("{{ field = '{field}', claim = 'org_id' }}"),
        Audience::Rule(word) => format!(
            "{{ {word} = [{{ field = 'org', claim = 'org_id' }}, {{ field = 'teams.org', claim = 'org_id' }}] }}"
        ),
        Audience::Word(word) => format!("'{word}'"),
    };
    format!(
        "{}
        [[events]]
        name = '{NAME}'
        audience = {audience}
        payload_schema.type = 'object'
        payload_schema.properties.org.type = 'string'
        payload_schema.properties.teams = {{ type = 'array', items = {{ type = 'object', properties.org.type = 'string' }} }}",
        TestApp::CATALOG
    )
}

/// Straight into the store, which is quicker. They are another tenant's invoices.
async fn append_foreign(app: &TestApp, numbers: std::ops::Range<usize>) {
    let services = &app.running().services;
    let events = numbers.map(|number| NewEvent {
        name: "invoice.paid".into(),
        id: format!("foreign-{number}"),
        timestamp: None,
        data: serde_json::from_str(r#"{"accountId":"umbrella"}"#).unwrap(),
        principals: None,
        traceparent: None,
        origin: Default::default(),
        form: Default::default(),
    });
    let revision = services.catalog.loaded().number;
    services
        .store
        .append(events.collect(), revision)
        .await
        .unwrap();
}

impl Model {
    async fn start(audience: Audience, seed: u64) -> Self {
        let app = TestApp::builder().mock().catalog(catalog(audience));
        let app = app.start().await;
        Self {
            cursors: vec![(app.newest_cursor().await, 0)],
            random: StdRng::seed_from_u64(seed),
            events: Vec::new(),
            trimmed: 0,
            filler: 0,
            audience,
            app,
        }
    }

    async fn publish(&mut self, most_filler: usize) {
        for _ in 0..4 {
            let events = Vec::from_iter((0..30).map(|n| self.random_event(self.events.len() + n)));
            self.app.publish_all(events.clone()).await;
            self.events.extend(events);
            let filler = self.random.random_range(most_filler / 2..most_filler);
            append_foreign(&self.app, self.filler..self.filler + filler).await;
            self.filler += filler;
            let cursor = self.app.newest_cursor().await;
            self.cursors.push((cursor, self.events.len()));
        }
    }

    fn random_event(&mut self, number: usize) -> Value {
        let random = &mut self.random;
        let mut org = || ["acme", "globex", "initech", "umbrella"].choose(random);
        let data = json!({ "org": org(), "teams": [{ "org": org() }, { "org": org() }] });
        let mut event = json!({ "name": NAME, "id": number.to_string(), "data": data });
        if random.random_bool(0.4) || matches!(self.audience, Audience::Word("listed")) {
            let listed = ["alice", "bob", "carol"].sample(random, 2);
            event["principals"] = listed.map(|name| self.app.principal(name)).collect();
        }
        event
    }

    async fn change_audience(&mut self, audience: Audience) {
        self.app.write_catalog(&catalog(audience));
        self.app.post("/v1/catalog/reload", "").await.expect(200);
        self.audience = audience;
    }

    /// Takes all that there is, and leaves what is published next.
    async fn trim_after(&mut self, publish: usize) {
        self.app.relayed().await;
        self.app.advance(24 * 8 * HOUR);
        self.trimmed = self.events.len();
        self.publish(publish).await;
        let log = self.trimmed + 1;
        assert!(self.app.sweep().await.events_trimmed >= log);
    }

    fn expected(&self, agent: &str, orgs: &[&str], from: usize) -> Vec<String> {
        let is_mine = |org: &Value| orgs.contains(&org.as_str().unwrap());
        let is_for_agent = |event: &&Value| {
            let listed = event["principals"].as_array();
            let (data, me) = (&event["data"], json!(self.app.principal(agent)));
            let mut teams = data["teams"].as_array().unwrap().iter();
            let (by_org, by_team) = (
                is_mine(&data["org"]),
                teams.any(|team| is_mine(&team["org"])),
            );
            listed.is_none_or(|listed| listed.contains(&me))
                && match self.audience {
                    Audience::Field("org") => by_org,
                    Audience::Field(_) => by_team,
                    Audience::Rule("all") => by_org && by_team,
                    Audience::Rule(_) => by_org || by_team,
                    Audience::Word(word) => word != "listed" || listed.is_some(),
                }
        };
        let events = self.events[from.max(self.trimmed)..].iter();
        let ids = events.filter(is_for_agent).map(|event| &event["id"]);
        ids.map(|id| id.as_str().unwrap().to_owned()).collect()
    }

    /// Both while the index may lag, and once it has caught up.
    async fn check(&mut self) {
        self.read_both_ways().await;
        self.app.indexed().await;
        self.read_both_ways().await;
    }

    async fn read_both_ways(&mut self) {
        for (name, orgs) in AGENTS {
            let (agent, size) = (self.app.agent(name), self.random.random_range(20..200));
            let (mut cursor, from) = self.cursors.choose(&mut self.random).unwrap().clone();
            let mut forwards = Vec::new();
            loop {
                let params = json!({ "name": NAME, "cursor": cursor, "maxEvents": size });
                let mut page = agent.poll(params).await.result();
                forwards.extend(event_ids(&page["events"]));
                cursor = page["cursor"].take();
                if page["hasMore"] == false {
                    break;
                }
            }
            assert_eq!(forwards, self.expected(name, orgs, from));

            let (mut backwards, mut before) = (Vec::new(), Value::Null);
            loop {
                let params = json!({ "name": NAME, "before": before, "maxEvents": size });
                let mut page = agent.get_events(params).await;
                backwards.splice(..0, event_ids(&page["events"]));
                before = page["before"].take();
                if before.is_null() {
                    break;
                }
            }
            assert_eq!(backwards, self.expected(name, orgs, 0));
        }
    }
}

#[tokio::test]
async fn the_index_selects_what_a_scan_does_across_audiences_segments_and_retention() {
    let mut model = Model::start(Audience::Field("org"), 3415).await;
    // Past the end of the first segment.
    model.publish(12_000).await;
    assert!(model.filler > 1 << 15);
    model.check().await;
    for audience in [
        Audience::Field("teams.org"),
        Audience::Rule("any"),
        Audience::Rule("all"),
        Audience::Word("authenticated"),
        Audience::Field("org"),
        Audience::Word("listed"),
    ] {
        model.change_audience(audience).await;
        model.publish(300).await;
        model.check().await;
    }
    model.trim_after(300).await;
    model.check().await;
}

#[tokio::test]
async fn a_rare_tenant_catches_up_in_one_poll_and_finds_its_newest_however_far_back() {
    catch_up_as_a_rare_tenant(TestApp::CATALOG).await;
}

#[tokio::test]
async fn a_rare_tenant_does_so_under_a_rule_too() {
    let simple = r#"{ field = "accountId", claim = "org_id" }"#;
    let rule = format!(
        "{{ any = [{{ claim = 'role', has = 'admin' }}, {{ field = 'accountId', claim = 'sub' }}, {{ all = [{simple}] }}] }}"
    );
    catch_up_as_a_rare_tenant(&TestApp::CATALOG.replace(simple, &rule)).await;
}

async fn catch_up_as_a_rare_tenant(catalog: &str) {
    let app = TestApp::builder().mock().catalog(catalog).start().await;
    let (alice, start) = (app.agent("alice"), app.newest_cursor().await);
    let invoice = |id| json!({ "name": "invoice.paid", "id": id, "data": { "accountId": "acme" } });
    app.publish(invoice("first")).await;
    // More than a poll would scan.
    append_foreign(&app, 0..21_000).await;
    app.publish(invoice("second")).await;
    append_foreign(&app, 21_000..22_000).await;
    app.indexed().await;

    let params = json!({ "name": "invoice.paid", "cursor": start });
    let polled = alice.poll(params).await.result();
    assert_eq!(event_ids(&polled["events"]), ["first", "second"]);
    assert_eq!(polled["cursor"], app.newest_cursor().await);
    let newest = alice.get_events(json!({ "name": "invoice.paid" })).await;
    assert_eq!(event_ids(&newest["events"]), ["first", "second"]);
    assert_eq!(newest.get("note"), None);
}

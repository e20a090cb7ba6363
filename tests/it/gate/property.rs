//! Random sequences of catalogs, events, erasures and claims. Each way out must give exactly what the model allows.
//! `GATE_SEEDS=100..200` runs other seeds.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::model::{Audience, BOTH, Caller, Catalog, Derived, Model, Source};
use super::*;

const STEPS: usize = 40;
const USERS: [&str; 3] = ["ann", "ben", "cy"];
/// Every publish that lists principals lists this one too, until it is erased.
const GHOST: &str = "ghost";
/// The hook refuses this user what is derived from `b`, and that one any call without `redact`.
const WITHOUT_B: &str = "cy";
const WITHOUT_HINTS: &str = "ben";

type Payloads = BTreeMap<u64, Value>;

struct Run {
    app: TestApp,
    issuer: Issuer,
    _hook: Hook,
    model: Model,
    rng: StdRng,
    start: Value,
    ghost: String,
    /// What was done so far, for the message of a failure.
    story: Vec<String>,
    /// How many payloads were compared.
    compared: usize,
}

#[tokio::test(flavor = "multi_thread")]
async fn every_way_out_gives_exactly_what_the_newest_catalog_allows() {
    let seeds = std::env::var("GATE_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let runs = stream::iter(first.parse().unwrap()..end.parse().unwrap()).map(async |seed| {
        let mut run = Run::start(seed).await;
        for _ in 0..STEPS {
            run.step().await;
        }
        run.compared
    });
    // A run mostly waits.
    let compared: Vec<usize> = runs.buffer_unordered(4).collect().await;
    let compared: usize = compared.iter().sum();
    println!("{compared} payloads were compared");
    assert!(compared > 0);
}

fn pick<T: Clone>(rng: &mut StdRng, choices: &[T]) -> T {
    choices.choose(rng).unwrap().clone()
}

fn some_of(rng: &mut StdRng, choices: &[&'static str]) -> Vec<&'static str> {
    choices.iter().copied().filter(|_| rng.random()).collect()
}

/// Changes one thing, since a change of everything would leave few events that still pass.
fn change(catalog: &mut Catalog, rng: &mut StdRng) {
    let new = Derived {
        source: "a",
        is_digest: true,
        minutes: 20,
        by_team: false,
    };
    let mut derived = catalog.derived.unwrap_or(new);
    let source = catalog
        .sources
        .get_mut(pick(rng, &["a", "a", "b"]))
        .unwrap();
    match rng.random_range(0..13) {
        0 | 1 => {
            use Audience::*;
            source.audience = pick(rng, &[Authenticated, Listed, Org, Org, OrgAndTeam]);
        }
        2 | 3 => {
            let meta = pick(rng, &["meta", "meta.plan"]);
            source.keep = rng
                .random_bool(0.8)
                .then(|| some_of(rng, &["note", "secret", meta]));
        }
        4 => source.note_chars = pick(rng, &[None, Some(4), Some(9)]),
        5 | 6 => source.omit = some_of(rng, &["note", "secret", "meta.token"]),
        7 => source.only_red = pick(rng, &[None, Some(false), Some(true)]),
        8 | 12 => derived.source = pick(rng, &["a", "b", BOTH, BOTH]),
        9 => derived.is_digest = !derived.is_digest,
        10 => derived.by_team = !derived.by_team,
        _ => derived.minutes = pick(rng, &[20, 30]),
    }
    if source
        .keep
        .as_ref()
        .is_some_and(|keep| !keep.contains(&"note"))
    {
        source.note_chars = None;
    }
    catalog.derived = rng.random_bool(0.95).then_some(derived);
    catalog.make_sources_agree();
}

fn to_toml(model: &Catalog) -> String {
    let declared = |source: &Source| {
        let mut lines = vec![match source.audience {
            Audience::Authenticated => "audience = 'authenticated'".to_owned(),
            Audience::Listed => "audience = 'listed'".into(),
            Audience::Org => BY_ORG.into(),
            Audience::OrgAndTeam => BY_ORG_AND_TEAM.into(),
        }];
        let keep = source
            .keep
            .as_ref()
            .map(|keep| [&["n", "org", "team"], &keep[..]].concat());
        lines.extend(keep.map(|keep| format!("keep = {keep:?}")));
        lines.extend(
            source
                .note_chars
                .map(|most| format!("clip = {{ note = {most} }}")),
        );
        lines.push("arguments.n = { field = 'n' }".into());
        lines.push(format!("arguments.redact = {{ omit = {:?} }}", source.omit));
        let default = source
            .only_red
            .map(|default| format!(", default = {default}"));
        lines.push(format!(
            "arguments.onlyRed = {{ field = 'team', when = true, value = 'red', schema = {{ type = 'boolean'{} }} }}",
            default.unwrap_or_default()
        ));
        lines.join("\n")
    };
    let derived = model.derived.map(|derived| {
        let rule = if derived.is_digest {
            "digest"
        } else {
            "debounce"
        };
        let by = if derived.by_team { "'team'" } else { "" };
        format!(
            "from = '{}'\n{rule} = '{}m'\nby = [{by}]",
            derived.source, derived.minutes
        )
    });
    let [a, b] = ["a", "b"].map(|name| declared(&model.sources[name]));
    catalog(&a, &b, &derived.unwrap_or_default())
}

/// By the number of each, or of the newest in a summary. None may come twice.
fn by_number(events: impl IntoIterator<Item = Value>) -> Payloads {
    let mut payloads = Payloads::new();
    for mut event in events {
        let data = event["data"].take();
        let newest = data["events"].as_array().and_then(|shown| shown.last());
        let n = newest.unwrap_or(&data)["n"].as_u64().unwrap_or(0);
        assert_eq!(payloads.insert(n, data), None, "{n} came twice");
    }
    payloads
}

fn taken_by(receiver: &Receiver) -> Payloads {
    by_number(taken(receiver).into_iter().map(|one| one.body))
}

impl Run {
    async fn start(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let source = Source {
            audience: Audience::Org,
            keep: None,
            note_chars: None,
            omit: vec!["secret"],
            only_red: None,
        };
        let sources = BTreeMap::from([("a", source.clone()), ("b", source)]);
        let mut catalog = Catalog {
            sources,
            derived: None,
        };
        (0..3).for_each(|_| change(&mut catalog, &mut rng));
        if seed % 2 == 1 {
            catalog
                .derived
                .iter_mut()
                .for_each(|derived| derived.source = BOTH);
            catalog.make_sources_agree();
        }
        let (issuer, hook) = (Issuer::start().await, Hook::start().await);
        hook.decide(|asked| {
            let is = |user| asked["principal"].as_str().unwrap().contains(user);
            let is_refused = (is(WITHOUT_B) && asked["from"] == "b")
                || (is(WITHOUT_HINTS) && asked["arguments"]["redact"].is_null());
            (200, json!({ "allow": !is_refused }))
        });
        let app = builder(&to_toml(&catalog))
            .mock()
            .trusting(&issuer)
            .set("auth.authorize_url", &hook.url)
            .start()
            .await;
        Self {
            start: app.newest_cursor().await,
            story: vec![format!("seed {seed}: {catalog:?}")],
            model: Model::new(catalog),
            ghost: GHOST.into(),
            compared: 0,
            app,
            issuer,
            _hook: hook,
            rng,
        }
    }

    async fn step(&mut self) {
        match self.rng.random_range(0..20) {
            0..6 => self.publish().await,
            6..12 => self.load_another_catalog().await,
            12..16 => self.close_windows().await,
            16 => self.erase_an_event().await,
            17 if self.ghost == GHOST => {
                self.app.derived().await;
                self.app.erase(json!({ "principal": GHOST })).await;
                self.ghost = "another ghost".into();
                self.story.push("erased a principal".into());
            }
            17 => {
                let principal = self.app.principal(pick(&mut self.rng, &USERS));
                let revoked = self
                    .app
                    .post("/v1/revocations", json!({ "principal": principal }));
                revoked.await.expect(200);
                self.model.revoke(&principal);
                self.story.push(format!("revoked {principal}"));
            }
            _ => self.miss_deliveries_across_a_change().await,
        }
        for name in self.names() {
            let way = self.rng.random_range(0..12);
            self.compare_one_way(name, way).await;
        }
    }

    fn names(&self) -> Vec<&'static str> {
        ["a", "b"]
            .into_iter()
            .chain(self.model.catalog.derived.map(|_| "d"))
            .collect()
    }

    async fn publish(&mut self) {
        for _ in 0..4 {
            let (rng, n) = (&mut self.rng, self.model.published + 1);
            let name = pick(rng, &["a", "a", "b"]);
            let meta = json!({ "plan": "pro", "token": "hush" });
            let data = json!({
                "n": n,
                "org": pick(rng, &[json!(1), json!("1"), json!("acme")]),
                "team": pick(rng, &["red", "red", "blue"]),
                "note": "a rather long note",
                "secret": "hush",
                "meta": pick(rng, &[meta.to_string().into(), meta, json!("meta1")]),
            });
            let is_listed = self.model.catalog.sources[name].audience == Audience::Listed;
            let principals = (is_listed || rng.random_bool(0.2)).then(|| {
                let users = some_of(rng, &USERS[..2]).into_iter().chain(["cy"]);
                Vec::from_iter(
                    users
                        .map(|user| self.app.principal(user))
                        .chain([self.ghost.clone()]),
                )
            });
            let mut event = json!({ "name": name, "id": n.to_string(), "data": data });
            if let Some(principals) = &principals {
                event["principals"] = json!(principals);
            }
            self.story.push(format!("published {event}"));
            self.app.publish(event).await;
            self.model.publish(name, &data, principals);
        }
    }

    async fn load_another_catalog(&mut self) {
        let mut catalog = self.model.catalog.clone();
        change(&mut catalog, &mut self.rng);
        let by_restart = self.rng.random_bool(0.15);
        self.story
            .push(format!("loaded, by a restart: {by_restart}, {catalog:?}"));
        if by_restart {
            self.app.write_catalog(&to_toml(&catalog));
            self.app.restart().await;
        } else {
            self.app.reload_with(&to_toml(&catalog)).await.expect(200);
        }
        self.model.load(catalog);
    }

    async fn close_windows(&mut self) {
        self.app.pass(HOUR).await;
        self.model.close_windows();
        self.story.push("closed the windows".into());
    }

    /// With no window open, since whether a summary counts an event that was erased from one is not promised.
    async fn erase_an_event(&mut self) {
        self.close_windows().await;
        let n = self.rng.random_range(0..=self.model.published);
        self.app.erase(json!({ "where": { "n": n } })).await;
        self.model.erase_event(n);
        self.story.push(format!("erased {n}"));
    }

    fn someone(&mut self, name: &str) -> (Caller, Agent) {
        let (rng, can_test_team) = (&mut self.rng, self.model.can_test_team(name));
        let user = pick(rng, &USERS);
        let claims = json!({
            "org_id": pick(rng, &[json!(1), json!("1"), json!("acme"), json!(["acme", 1]), json!("")]),
            "team": pick(rng, &[json!("red"), json!(["red", "blue"]), json!("blue"), Value::Null]),
        });
        let mut arguments = json!({ "redact": rng.random_bool(0.7) });
        if can_test_team && rng.random_bool(0.3) {
            arguments["onlyRed"] = rng.random_bool(0.5).into();
        }
        let agent = self.issuer.agent(&self.app, user, claims.clone());
        let principal = self.app.principal(user);
        (
            Caller {
                may_have_b: user != WITHOUT_B,
                principal,
                claims,
                arguments,
            },
            agent,
        )
    }

    #[track_caller]
    fn compare(&mut self, way: &str, caller: &Caller, got: &Payloads, allowed: &Payloads) {
        let story = self.story.join("\n");
        assert!(
            got == allowed,
            "{story}\n{way} for {caller:?}\ngave    {got:?}\nallowed {allowed:?}"
        );
        self.compared += got.len();
    }

    async fn compare_one_way(&mut self, name: &str, way: usize) {
        let (caller, agent) = self.someone(name);
        let agent = agent.by_the_book();
        let params = json!({ "name": name, "arguments": caller.arguments, "cursor": self.start });
        let Some(allowed) = self.model.allowed(name, &caller) else {
            agent.poll(params).await.error(-32024);
            return;
        };
        if way > 8
            && !self
                .model
                .catalog
                .derived
                .is_some_and(|one| name == "d" && one.is_digest)
        {
            return self.compare_a_hint(name, caller, &agent).await;
        }
        let (way, got) = match way {
            0 => (
                "a stream",
                streamed(&agent, params, &self.app.newest_cursor().await).await,
            ),
            1 => (
                "a replay",
                self.replayed(&agent, params, &caller, &allowed).await,
            ),
            2..6 => (
                "get_events",
                paged(params, async |params| agent.get_events(params).await).await,
            ),
            _ => (
                "a poll",
                paged(params, async |params| agent.poll(params).await.result()).await,
            ),
        };
        self.compare(&format!("{way} of {name}"), &caller, &got, &allowed);
    }

    /// It counts what the caller could read without its optional arguments, and shows values of only those.
    async fn compare_a_hint(&mut self, name: &str, mut caller: Caller, agent: &Agent) {
        caller.arguments["n"] = (-1).into();
        let found = agent
            .get_events(json!({ "name": name, "arguments": caller.arguments }))
            .await;
        let note = found["note"].as_str().unwrap_or_default();
        let catalog = &self.model.catalog;
        let source = catalog.source(
            catalog
                .derived
                .filter(|_| name == "d")
                .map_or(name, |one| one.source),
        );
        caller.arguments =
            json!({ "onlyRed": source.only_red.and(caller.arguments["onlyRed"].as_bool()) });
        let allowed = self.model.allowed(name, &caller).unwrap();
        let of_n = note
            .split("The argument `")
            .filter(|part| !part.starts_with("onlyRed"));
        let numbers = of_n.flat_map(|part| part.split(|letter: char| !letter.is_ascii_digit()));
        let numbers = Vec::from_iter(numbers.filter_map(|digits| digits.parse::<u64>().ok()));
        let is_right = match &numbers[..] {
            _ if caller.principal.contains(WITHOUT_HINTS) => note.is_empty(),
            [] => allowed.is_empty() && note.contains("no recent events"),
            [count, shown @ ..] => {
                *count == allowed.len() as u64
                    && shown.len() == allowed.len().min(5)
                    && shown.iter().all(|n| allowed.contains_key(n))
            }
        };
        assert!(
            is_right,
            "{}\n{caller:?} was told of {name}: {note}\nallowed {allowed:?}",
            self.story.join("\n")
        );
        self.compared += numbers.len();
    }

    /// Then asks for a resend and a test, which must agree with it.
    async fn replayed(
        &mut self,
        agent: &Agent,
        params: Value,
        caller: &Caller,
        allowed: &Payloads,
    ) -> Payloads {
        let receiver = Receiver::start().await;
        let id = agent
            .follow_orders_with(&receiver, params.clone())
            .await
            .result()["id"]
            .take();
        self.app.settle_for_now().await;
        let replayed = taken_by(&receiver);

        let n = self.rng.random_range(0..=self.model.published);
        for (action, body) in [
            ("resend", json!({ "id": n.to_string() })),
            ("test", json!({})),
        ] {
            let path = format!("/v1/subscriptions/{}/{action}", id.as_str().unwrap());
            let sent = self.app.post(&path, body).await.json;
            self.app.outpost.drained().await;
            let mut all = taken(&receiver);
            all.retain(|one| sent["webhook_id"] == one.header("webhook-id"));
            let got = by_number(all.into_iter().map(|one| one.body));
            // A test has the newest match, and the order of windows that close together is not promised.
            let n = match action {
                "test" => got.keys().chain(allowed.keys()).next().copied(),
                _ => Some(n),
            };
            let wanted = n.and_then(|n| Some((n, allowed.get(&n)?.clone())));
            self.compare(action, caller, &got, &Payloads::from_iter(wanted));
        }
        let name = params["name"].as_str().unwrap();
        agent
            .unsubscribe(name, caller.arguments.clone(), &receiver)
            .await
            .result();
        replayed
    }

    /// What was allowed both before and after the change must come, as the catalog now has it.
    async fn miss_deliveries_across_a_change(&mut self) {
        let (caller, mut agent) = self.someone("a");
        let (Some(earlier), receiver) = (self.model.allowed("a", &caller), Receiver::start().await)
        else {
            return;
        };
        if self.rng.random() {
            agent = agent.by_the_book();
        }
        agent
            .subscribe("a", caller.arguments.clone(), &receiver)
            .await;
        receiver.answer_always(503);
        self.publish().await;
        let mut missed = self.model.allowed("a", &caller).unwrap();
        missed.retain(|n, _| !earlier.contains_key(n));
        self.app.settle_for_now().await;
        until_missed(&self.app, missed.len()).await;

        // The payload's schema stays as it is, or the change would end the subscription.
        let mut catalog = self.model.catalog.clone();
        let source = catalog.sources.get_mut("a").unwrap();
        source.omit = some_of(&mut self.rng, &["note", "secret", "meta.token"]);
        source.only_red = pick(&mut self.rng, &[None, Some(true)]);
        catalog.make_sources_agree();
        self.story
            .push(format!("loaded while deliveries were missed: {catalog:?}"));
        self.app.reload_with(&to_toml(&catalog)).await.expect(200);
        self.model.load(catalog);

        receiver.answer_always(200);
        let have_come = async || {
            agent
                .subscribe("a", caller.arguments.clone(), &receiver)
                .await;
            has_no_open_delivery(&self.app).await
        };
        advance_until(&self.app, "the missed deliveries", have_come).await;
        self.app.settle_for_now().await;
        let mut allowed = self.model.allowed("a", &caller).unwrap();
        allowed.retain(|n, _| missed.contains_key(n));
        self.compare("a retry", &caller, &taken_by(&receiver), &allowed);
        agent
            .unsubscribe("a", caller.arguments.clone(), &receiver)
            .await
            .result();
    }
}

async fn paged(mut params: Value, page: impl AsyncFn(Value) -> Value) -> Payloads {
    let mut events = Vec::new();
    loop {
        let mut page = page(params.clone()).await;
        events.append(page["events"].as_array_mut().unwrap());
        if page["hasMore"] != true {
            return by_number(events);
        }
        params["cursor"] = page["cursor"].take();
    }
}

async fn streamed(agent: &Agent, mut params: Value, end: &Value) -> Payloads {
    params["heartbeatMs"] = 250.into();
    let (mut stream, mut events) = (agent.open("events/stream", params).await, Vec::new());
    loop {
        let mut message = stream.next().await.unwrap();
        let params = message["params"].take();
        let is_at_the_end = params["cursor"] == *end;
        events.extend((message["method"] == "notifications/events/event").then_some(params));
        if is_at_the_end {
            return by_number(events);
        }
    }
}

//! Starting the server on a store from `tests/data`.

use std::collections::BTreeMap;
use std::path::Path;

use mcp_outpost::clock::{Clock, Timestamp};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::harness::*;

/// The host of every recorded callback.
const RECORDED_HOST: &str = "127.0.0.2";

#[derive(Clone, Copy)]
pub enum Database {
    Sqlite,
    #[cfg(unix)]
    Postgres,
}

/// The part of `given.json` that every recording has.
#[derive(Deserialize)]
struct Cast {
    recorded_at: Timestamp,
    tokens: String,
    subscribers: BTreeMap<String, Subscriber>,
}

#[derive(Deserialize)]
pub struct Subscriber {
    agent: Option<String>,
    principal: Option<String>,
    is_final: bool,
    name: String,
    arguments: Value,
    url: String,
    secret: String,
    pub id: String,
    /// The `webhook-id` by the event's `ref`, or by the envelope's `type`.
    pub owed: BTreeMap<String, String>,
    /// What had arrived before the dump, which the upgrade may repeat: as `owed`, or in format 1 a list.
    pub delivered: Value,
}

#[derive(Deserialize)]
pub struct Poll {
    pub about: String,
    pub agent: Option<String>,
    pub params: Value,
    pub truncated: bool,
    pub cursor: Value,
    pub events: Vec<Box<RawValue>>,
    /// What open windows went on to give.
    #[serde(default)]
    pub later: Vec<Box<RawValue>>,
}

pub struct Upgraded<Given> {
    pub app: TestApp,
    pub given: Given,
    pub subscribers: BTreeMap<String, Subscriber>,
    pub receivers: BTreeMap<String, Receiver>,
    format: usize,
    _outpost_data: TempDir,
}

impl<Given: DeserializeOwned> Upgraded<Given> {
    /// Everything but the server, with the catalog that the store was last run with.
    pub async fn prepare(format: usize, database: Database) -> Self {
        let (receivers, [store, outpost, given]) = read_with_own_receivers(format, database).await;
        let cast: Cast = serde_json::from_str(&given).unwrap();
        let outpost_data = TempDir::new().unwrap();
        let outpost_file = outpost_data.path().join("outpost.jsonl");
        std::fs::write(&outpost_file, outpost).unwrap();
        let catalog = read(format, "catalog.toml");
        let lines = catalog.lines().filter(|line| !line.starts_with("branch"));

        let mut app = TestApp::builder()
            .mock_with(|options| options.data = Some(outpost_file))
            .catalog(lines.collect::<Vec<_>>().join("\n"))
            .set("auth.tokens", &cast.tokens)
            .set("auth.anonymous", true)
            .set("retries.mode", "by-status")
            // So long that only the recorded retry falls due.
            .set("retries.schedule", "['10m']")
            .prepare()
            .await;
        let url = database.load(format, &store, app.directory.path()).await;
        app.settings.insert("store.url".into(), url);
        // Past the longest pause of any job, and within every grant and the retry window.
        app.clock = Clock::starting_at(cast.recorded_at + 6 * MINUTE);
        Self {
            app,
            given: serde_json::from_str(&given).unwrap(),
            subscribers: cast.subscribers,
            receivers,
            format,
            _outpost_data: outpost_data,
        }
    }

    /// The stand-in's file holds no attempts, so those that failed are made again.
    pub async fn fail_again(&self, publishes: &[Value]) {
        let answer = |status| (self.receivers.values()).for_each(|one| one.answer_always(status));
        answer(503);
        for publish in publishes {
            let published =
                (self.app.outpost).call(Method::POST, "/publish", Some(publish.clone()));
            published.await.expect(202);
        }
        self.app.outpost.drained().await;
        answer(200);
        // `/retry` no longer takes a publish that named nobody, and a repeat goes only after Outpost's hour.
        self.app.mock().forget_ids();
    }

    pub fn agent(&self, name: Option<&str>) -> Agent {
        name.map_or_else(
            || Agent::new(self.app.mcp_url()),
            |name| self.app.draft(name),
        )
    }

    pub async fn refresh(&self, label: &str) -> Value {
        let subscriber = &self.subscribers[label];
        let mut agent = self.agent(subscriber.agent.as_deref());
        if subscriber.is_final {
            agent = agent.by_the_book();
        }
        agent
            .subscribe(
                &subscriber.name,
                subscriber.arguments.clone(),
                &self.receivers[label],
            )
            .await
    }

    pub async fn reload_with_the_catalog_that_fits(&self) {
        let catalog = read(self.format, "catalog.toml");
        self.app.reload_with(&catalog).await.expect(200);
    }

    /// Since the upgrade.
    pub fn arrived(&self, label: &str) -> Vec<Received> {
        let mut attempts = self.receivers[label].deliveries();
        attempts.retain(|one| one.status == 200);
        attempts
    }

    pub async fn until_it_has(&self, label: &str, wanted: &str) {
        eventually(&format!("{wanted} at {label}"), async || {
            self.arrived(label).iter().any(|one| subject(one) == wanted)
        })
        .await;
    }

    pub async fn until_it_has_what_was_owed(&self, label: &str) {
        for owed in self.subscribers[label].owed.keys() {
            self.until_it_has(label, owed).await;
        }
    }
}

impl Database {
    fn folder(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            #[cfg(unix)]
            Self::Postgres => "postgres",
        }
    }

    /// Gives the `store.url`.
    async fn load(self, format: usize, dump: &str, directory: &Path) -> String {
        match self {
            Self::Sqlite => {
                let connection = rusqlite::Connection::open(directory.join("store.db")).unwrap();
                connection
                    .execute_batch(&format!("BEGIN; {dump} COMMIT;"))
                    .unwrap();
                "store.db".into()
            }
            #[cfg(unix)]
            Self::Postgres => {
                let url = fresh_postgres_url().expect("set MCP_OUTPOST_TEST_POSTGRES_URL");
                let (server, schema) = url.rsplit_once("schema=").unwrap();
                let client = connect(server.trim_end_matches(['?', '&'])).await.unwrap();
                client
                    .batch_execute(&dump.replace(&format!("format_{format}"), schema))
                    .await
                    .unwrap();
                url
            }
        }
    }
}

impl Subscriber {
    /// The released rule, written out so that a change to the server's cannot pass unseen.
    fn id_at(&self, url: &str) -> String {
        let mut key = json!({ "principal": self.principal, "url": url, "name": self.name, "arguments": self.arguments });
        if self.principal.is_none() {
            key["secret"] = self.secret.clone().into();
        }
        format!(
            "sub_{}",
            &sha256(serde_json_canonicalizer::to_vec(&key).unwrap())[..32]
        )
    }
}

/// The store, the stand-in's data and what was given out, as if recorded with these receivers.
///
/// A subscription's id and an anonymous tenant are hashes over the callback's URL, so they are replaced with it.
async fn read_with_own_receivers(
    format: usize,
    database: Database,
) -> (BTreeMap<String, Receiver>, [String; 3]) {
    let mut files = ["store.sql", "outpost.jsonl", "given.json"]
        .map(|name| read(format, &format!("{}/{name}", database.folder())));
    let recorded: Cast = serde_json::from_str(&files[2]).unwrap();
    let anonymous_tenant = |url: &str| format!("mcpanon_{}", &sha256(url)[..24]);
    let origin = |url: &str| url.strip_suffix("/hook").unwrap().to_owned();
    let mut receivers = BTreeMap::new();
    for (label, subscriber) in recorded.subscribers {
        let receiver = Receiver::start().await;
        receiver.use_secret(subscriber.secret.clone());
        let (old, new) = (&subscriber.url, &receiver.url);
        assert_eq!(subscriber.id_at(old), subscriber.id, "{label}");
        for file in &mut files {
            *file = file
                .replace(&subscriber.id, &subscriber.id_at(new))
                .replace(&anonymous_tenant(old), &anonymous_tenant(new))
                .replace(&origin(old), &origin(new));
        }
        receivers.insert(label, receiver);
    }
    assert!(files.iter().all(|file| !file.contains(RECORDED_HOST)));
    (receivers, files)
}

fn read(format: usize, name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/format-{format}"));
    std::fs::read_to_string(folder.join(name)).unwrap()
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// An event's `ref`, that of a summary's newest event, or a control envelope's `type`.
pub fn subject(delivery: &Received) -> &str {
    let (body, data) = (&delivery.body, &delivery.body["data"]);
    let newest = data["events"].as_array().and_then(|all| all.last());
    text(body.get("type").unwrap_or(&newest.unwrap_or(data)["ref"]))
}

/// Each event of a poll's result, byte for byte.
pub fn events_as_sent(reply: &Reply) -> Vec<String> {
    #[derive(Deserialize)]
    struct Answer {
        result: Page,
    }
    #[derive(Deserialize)]
    struct Page {
        events: Vec<Box<RawValue>>,
    }
    let answer: Answer = serde_json::from_str(&reply.text).expect(&reply.text);
    spelling(&answer.result.events)
}

pub fn spelling(events: &[Box<RawValue>]) -> Vec<String> {
    events.iter().map(ToString::to_string).collect()
}

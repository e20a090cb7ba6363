use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use mcp_outpost::app::App;
use mcp_outpost::clock::Clock;
use mcp_outpost::config::Source;
use mcp_outpost::protocol::ids;
use mcp_outpost::subscriptions::SweepReport;
use mock_outpost::MockOutpost;
use serde_json::Value;
use tempfile::TempDir;

use super::{Agent, Faults, Reply, TestOutpost, eventually, fresh_store_url, http};

pub const CATALOG: &str = include_str!("catalog.toml");

/// A server in this process, with a clock that the test moves and a sweeper that the test steps.
///
/// It knows three tokens: `alice` of `acme`, `bob` of `globex` and `carol` of no organisation.
pub struct TestApp {
    app: Option<App>,
    pub outpost: TestOutpost,
    pub clock: Clock,
    pub directory: TempDir,
    /// Laid over the file as environment variables would be. A restart reads them again.
    pub settings: BTreeMap<String, String>,
    /// Ends every principal's name, since tests share a real Outpost.
    suffix: String,
    http: reqwest::Client,
}

pub struct TestAppBuilder {
    settings: BTreeMap<String, String>,
    catalog: String,
    mock: Option<mock_outpost::Options>,
}

impl TestAppBuilder {
    /// A setting by its dotted name. Lists and tables are written as in TOML.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.insert(key.into(), value.to_string());
        self
    }

    pub fn catalog(self, catalog: impl Into<String>) -> Self {
        Self {
            catalog: catalog.into(),
            ..self
        }
    }

    /// Uses the stand-in even when a real Outpost is at hand, for its faults and options.
    pub fn mock(self) -> Self {
        self.mock_with(|_| {})
    }

    pub fn mock_with(mut self, adjust: impl FnOnce(&mut mock_outpost::Options)) -> Self {
        adjust(self.mock.get_or_insert_with(TestOutpost::mock_options));
        self
    }

    pub async fn start(self) -> TestApp {
        let mut app = self.prepare().await;
        app.start_again().await;
        app
    }

    /// Everything but the server, for a test that runs the binary instead.
    pub async fn prepare(self) -> TestApp {
        let outpost = TestOutpost::start(self.mock).await;
        let suffix = ids::random()[..8].to_owned();
        let token = |name, claims| {
            format!(
                "{{ principal = '{name}-{suffix}', token = '{name}-token', claims = {{ {claims} }} }}"
            )
        };
        let tokens = [
            token("alice", "org_id = 'acme'"),
            token("bob", "org_id = ['globex', 'initech']"),
            token("carol", ""),
        ];
        let defaults = [
            ("server.listen", "127.0.0.1:0"),
            ("internal.listen", "127.0.0.1:0"),
            ("store.url", &fresh_store_url()),
            ("outpost.url", &outpost.url),
            ("outpost.api_key", &outpost.key),
            ("outpost.test_delivery", "false"),
            ("callbacks.allow_local", "true"),
            ("subscriptions.sweep", "0 0 0 29 2 *"),
            ("auth.tokens", &format!("[{}]", tokens.join(", "))),
        ];
        let settings = defaults
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .chain(self.settings)
            .collect();
        let app = TestApp {
            app: None,
            outpost,
            clock: Clock::default(),
            directory: TempDir::new().unwrap(),
            settings,
            suffix,
            http: http(),
        };
        app.write_catalog(&self.catalog);
        app
    }
}

impl TestApp {
    pub const CATALOG: &str = CATALOG;

    pub fn builder() -> TestAppBuilder {
        TestAppBuilder {
            settings: BTreeMap::new(),
            catalog: CATALOG.into(),
            mock: None,
        }
    }

    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub async fn with_mock() -> Self {
        Self::builder().mock().start().await
    }

    pub fn running(&self) -> &App {
        self.app.as_ref().expect("the server is stopped")
    }

    pub fn config_file(&self) -> PathBuf {
        self.directory.path().join("mcp-outpost.toml")
    }

    pub fn write_catalog(&self, catalog: &str) {
        std::fs::write(self.config_file(), catalog).unwrap();
    }

    pub fn environment(&self) -> impl Iterator<Item = (String, String)> {
        let variable = |key: &str| format!("MCP_OUTPOST_{}", key.replace('.', "__").to_uppercase());
        self.settings
            .iter()
            .map(move |(key, value)| (variable(key), value.clone()))
    }

    pub async fn stop(&mut self) {
        self.app.take().unwrap().shutdown().await;
    }

    /// On new ports, so agents must be made again. Returns after the sweep that every start makes.
    pub async fn start_again(&mut self) {
        let source = Source::File(self.config_file());
        let document = source.read().unwrap();
        let (settings, catalog) = (
            document.settings(self.environment()).unwrap(),
            document.catalog().unwrap(),
        );
        self.app = Some(
            App::start(settings, catalog, source, self.clock.clone())
                .await
                .unwrap(),
        );
        self.running().sweeper.pass().await.ok();
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.start_again().await;
    }

    /// Starts again with an empty store and the same Outpost.
    pub async fn lose_store(&mut self) {
        self.stop().await;
        self.settings.insert("store.url".into(), fresh_store_url());
        self.start_again().await;
    }

    pub fn mcp_url(&self) -> String {
        format!("http://{}/mcp", self.running().mcp_address)
    }

    pub fn internal_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.running().internal_address)
    }

    /// A client that sends none of the signs of the specification, as ChatGPT does.
    pub fn draft(&self, name: &str) -> Agent {
        Agent::new(self.mcp_url()).token(&format!("{name}-token"))
    }

    /// A client that follows the specification, and so gets the `final` dialect.
    pub fn agent(&self, name: &str) -> Agent {
        self.draft(name).by_the_book()
    }

    pub fn principal(&self, name: &str) -> String {
        format!("{name}-{}", self.suffix)
    }

    pub fn tenant(&self, name: &str) -> String {
        ids::tenant(&self.principal(name)).to_string()
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::of(self.http.get(self.internal_url(path))).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Reply {
        Reply::of(
            self.http
                .post(self.internal_url(path))
                .body(body.to_string()),
        )
        .await
    }

    pub async fn publish(&self, event: Value) {
        self.post("/v1/events", event).await.expect(202);
    }

    pub async fn publish_all(&self, events: impl IntoIterator<Item = Value>) {
        self.post("/v1/events/batch", Value::from_iter(events))
            .await
            .expect(202);
    }

    /// The value of one line of `/metrics`, named without the prefix.
    pub async fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").await.text;
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(&format!("mcp_outpost_{name} ")));
        value.map_or(0.0, |value| value.parse().unwrap())
    }

    /// Waits until the log's index has every event.
    pub async fn indexed(&self) {
        let store = &self.running().services.store;
        let newest = store.log.head().await.unwrap().newest.position;
        eventually("the log's index", async || {
            store.log_index.indexed_through().await.unwrap() >= newest
        })
        .await;
    }

    pub async fn sweep(&self) -> SweepReport {
        self.running().sweeper.pass().await.unwrap()
    }

    pub fn advance(&self, by: Duration) {
        self.clock.advance(by);
    }

    /// For each look of a wait. A real Outpost's log is a second late, so time must not race ahead of it.
    pub fn advance_at_most(&self, by: Duration) {
        let is_real = self.outpost.mock.is_none();
        self.advance(if is_real { by / 10 } else { by });
    }

    pub fn mock(&self) -> &MockOutpost {
        self.outpost
            .mock
            .as_ref()
            .expect("build the app with mock()")
    }

    /// Without the leader's check that Outpost answers, which may come at any time.
    pub fn requests(&self) -> Vec<mock_outpost::LoggedRequest> {
        let mut requests = self.mock().requests();
        requests.retain(|one| !one.path.ends_with("/topics"));
        requests
    }

    pub fn fault(&self, faults: impl Into<Faults>) {
        self.mock().set_faults(faults.into());
    }

    pub fn heal(&self) {
        self.fault(Faults::default());
    }
}

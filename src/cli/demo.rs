//! `demo`: the whole flow in one process, over real sockets, with nothing left behind.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use mock_outpost::MockOutpost;
use serde_json::{Value, json};

use crate::app::App;
use crate::clock::Clock;
use crate::config::{Document, Source, StoreUrl};
use crate::outpost::ANY_LOOPBACK_PORT;
use crate::protocol::ids;
use crate::subscriber::{Client, Delivery, Receiver, Subscription};

const PATIENCE: Duration = Duration::from_secs(30);
const EVENT: &str = "order.created";
const ORDERS: [(&str, u32, &str); 3] = [
    ("ord_1", 150, "USD"),
    ("ord_2", 20, "USD"),
    ("ord_3", 500, "EUR"),
];
const DIGEST: &str = "order.digest";
const DIGEST_TYPE: &str = r#"
[[events]]
name = "order.digest"
from = "order.created"
by = ["currency"]
digest = "500ms"
"#;
const BURST: usize = 500;

/// Run the whole flow on free loopback ports, with a real subscriber
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-outpost demo")]
pub struct Args {}

struct Demo {
    app: App,
    outpost: MockOutpost,
    outpost_key: String,
    http: reqwest::Client,
}

macro_rules! say {
    ($($line:tt)*) => { writeln!(std::io::stdout(), $($line)*)? };
}

pub async fn run() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let demo = Demo::start(directory.path()).await?;
    let outcome = tokio::time::timeout(PATIENCE, demo.play())
        .await
        .context("the demo did not finish");
    demo.app.shutdown().await;
    outcome?
}

impl Demo {
    async fn start(directory: &std::path::Path) -> anyhow::Result<Self> {
        let outpost_key = ids::random();
        let outpost = MockOutpost::start(mock_outpost::Options::new(&outpost_key)).await?;
        let document = Document::parse(&[Source::EXAMPLE, DIGEST_TYPE].concat(), directory)?;
        let mut settings = document.settings([])?;
        (settings.server.listen, settings.internal.listen) = (ANY_LOOPBACK_PORT, ANY_LOOPBACK_PORT);
        settings.store.url = StoreUrl::Sqlite(directory.join("demo.db"));
        let url = outpost.url().parse()?;
        let http = crate::http::client_for(&url).build()?;
        (settings.outpost.url, settings.outpost.api_key) =
            (Some(url), Some(outpost_key.as_str().into()));
        let app = App::start(
            settings,
            document.catalog()?,
            Source::Example,
            Clock::default(),
        )
        .await?;
        Ok(Self {
            app,
            outpost,
            outpost_key,
            http,
        })
    }

    async fn play(&self) -> anyhow::Result<()> {
        let mcp_url = format!("http://{}/mcp", self.app.mcp_address);
        say!(
            "mcp-outpost is at {mcp_url}, and a stand-in for Outpost at {}",
            self.outpost.url()
        );

        say!(
            "\n1. An agent subscribes to orders of 100 USD or more, and answers the signed challenge."
        );
        let agent = Client::connect(mcp_url.parse()?, None).await?.as_draft();
        let mut receiver = Receiver::bind(ANY_LOOPBACK_PORT).await?;
        let wish = Subscription::new(EVENT, json!({ "minTotal": 100, "currency": "USD" }));
        let grant = agent.subscribe(&wish, receiver.callback()).await?;
        say!("   subscription  {}", grant.id);

        say!("\n2. Outpost now holds:");
        let tenant = ids::tenant(
            self.app
                .services
                .settings
                .auth
                .dev_principal
                .as_deref()
                .unwrap_or_default(),
        );
        let held = self.in_outpost(&format!("tenants/{tenant}")).await?;
        say!(
            "   tenant        {} {}",
            text(&held["id"]),
            held["metadata"]
        );
        let held = self
            .in_outpost(&format!("tenants/{tenant}/destinations/{}", grant.id))
            .await?;
        say!(
            "   destination   {} -> {}",
            text(&held["id"]),
            text(&held["config"]["url"])
        );
        say!("   filter        {}", held["filter"]);

        say!("\n3. The application publishes three orders.");
        let delivered = self.publish_orders(&mut receiver).await?;
        for (order, total, currency) in ORDERS {
            match delivered.iter().find(|(id, _)| id == order) {
                Some((_, data)) => {
                    say!("   {total:>3} {currency}  delivered, signature verified: {data}")
                }
                None => say!("   {total:>3} {currency}  filtered out"),
            }
        }
        ensure!(
            matches!(&delivered[..], [(only, _)] if only == ORDERS[0].0),
            "only the first order should have arrived"
        );

        agent.unsubscribe(&wish, receiver.callback()).await?;
        let left = self.in_outpost(&format!("tenants/{tenant}")).await?;
        say!(
            "\n4. The agent unsubscribes. Destinations left in Outpost: {}",
            left["destinations_count"]
        );
        self.fold_a_burst(&agent, &mut receiver).await?;
        say!("\nNext: mcp-outpost serve");
        Ok(())
    }

    async fn fold_a_burst(&self, agent: &Client, receiver: &mut Receiver) -> anyhow::Result<()> {
        say!(
            "\n5. The agent subscribes to {DIGEST}, which is derived from the orders. {BURST} come at once."
        );
        let wish = Subscription::new(DIGEST, json!({ "currency": "GBP" }));
        agent.subscribe(&wish, receiver.callback()).await?;
        let order = |total| json!({ "name": EVENT, "data": { "orderId": format!("gbp_{total}"), "total": total, "currency": "GBP" } });
        let url = format!("http://{}/v1/events/batch", self.app.internal_address);
        let publish = self
            .http
            .post(url)
            .json(&Value::from_iter((1..=BURST).map(order)));
        publish.send().await?.error_for_status()?;
        let Delivery::Event(event) = receiver.next().await else {
            bail!("expected an event")
        };
        let summary: Value = serde_json::from_str(event.data.get())?;
        say!(
            "   woken once    count {}, with the newest {} orders",
            summary["count"],
            summary["events"].as_array().map_or(0, Vec::len)
        );
        ensure!(summary["count"] == BURST, "one event should stand for all");
        Ok(())
    }

    /// The order id and data of all that arrived, once nothing more is on its way.
    async fn publish_orders(
        &self,
        receiver: &mut Receiver,
    ) -> anyhow::Result<Vec<(String, Value)>> {
        let url = format!("http://{}/v1/events", self.app.internal_address);
        for (order, total, currency) in ORDERS {
            let event = json!({ "name": EVENT, "id": order, "data": { "orderId": order, "total": total, "currency": currency } });
            self.http
                .post(&url)
                .json(&event)
                .send()
                .await?
                .error_for_status()?;
        }
        let store = &self.app.services.store;
        while store.relay.relay_position().await? < store.log.head().await?.newest.position {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.outpost.idle().await;
        // The receiver yields only what its secret has verified.
        let arrived = std::iter::from_fn(|| receiver.try_next()).map(|delivery| {
            let Delivery::Event(event) = delivery else {
                bail!("expected an event, and got {delivery:?}")
            };
            let data: Value = serde_json::from_str(event.data.get())?;
            Ok((text(&data["orderId"]).to_owned(), data))
        });
        arrived.collect()
    }

    async fn in_outpost(&self, path: &str) -> reqwest::Result<Value> {
        let request = self
            .http
            .get(format!("{}/{path}", self.outpost.url()))
            .bearer_auth(&self.outpost_key);
        request.send().await?.error_for_status()?.json().await
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

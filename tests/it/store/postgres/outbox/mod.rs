//! The outbox: a table that the application writes, and we drain.

mod access;
mod crashes;
mod rows;
mod strangers;

use std::ops::Range;

use mcp_outpost::protocol::ids;
use tokio_postgres::Client;

use super::*;

/// The application's side, in a schema of its own.
struct Application {
    url: String,
    schema: String,
    client: Client,
}

impl Application {
    async fn start() -> Self {
        Self::at(&std::env::var("MCP_OUTPOST_TEST_POSTGRES_URL").unwrap()).await
    }

    async fn at(url: &str) -> Self {
        let (url, schema) = (url.to_owned(), format!("app_{}", ids::random()));
        let client = session(&url, &schema).await;
        let application = Self {
            url,
            schema,
            client,
        };
        application
            .run(&format!("CREATE SCHEMA {}", application.schema))
            .await;
        application.make_table().await;
        application
    }

    async fn make_table(&self) {
        let printed = command(&std::env::temp_dir())
            .arg("outbox-sql")
            .output()
            .await;
        self.run(str::from_utf8(&printed.unwrap().stdout).unwrap())
            .await;
    }

    fn server(&self) -> TestAppBuilder {
        let builder = TestApp::builder()
            .mock()
            .set("sources.app.outbox", &self.url);
        builder.set("sources.app.table", format!("{}.mcp_outbox", self.schema))
    }

    async fn run(&self, sql: &str) {
        self.client.batch_execute(sql).await.unwrap();
    }

    /// A transaction that has run `sql`, and stays open.
    async fn begin(&self, sql: &str) -> Client {
        let client = session(&self.url, &self.schema).await;
        client
            .batch_execute(&format!("BEGIN; {sql}"))
            .await
            .unwrap();
        client
    }

    async fn texts(&self, query: &str) -> Vec<String> {
        let rows = self.client.query(query, &[]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }

    async fn until_drained(&self) {
        let waiting = "SELECT name FROM mcp_outbox WHERE error IS NULL LIMIT 1";
        eventually("the outbox", async || self.texts(waiting).await.is_empty()).await;
    }

    /// Holds the server between its append and its delete.
    async fn fail_deletes(&self) {
        self.run(
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not now'; END $$; \
             CREATE TRIGGER fail BEFORE DELETE ON mcp_outbox EXECUTE FUNCTION fail()",
        )
        .await;
    }

    async fn allow_deletes(&self) {
        self.run("DROP TRIGGER fail ON mcp_outbox").await;
    }
}

async fn session(url: &str, schema: &str) -> Client {
    let client = connect(url).await.unwrap();
    client
        .batch_execute(&format!("SET search_path = {schema}"))
        .await
        .unwrap();
    client
}

/// Rows without an id, whose `orderId`s are those of [`numbered`].
fn insert(Range { start, end }: Range<usize>) -> String {
    format!(
        "INSERT INTO mcp_outbox (name, data) SELECT 'order.created', \
         json_build_object('orderId', 'o' || to_char(n, 'FM0000'), 'total', 1, 'currency', 'USD') \
         FROM generate_series({start}, {end} - 1) AS n"
    )
}

/// The `orderId`s in the log, in its order.
async fn orders_after(start: &Value, agent: &Agent) -> Vec<String> {
    let (mut orders, mut cursor) = (Vec::new(), start.clone());
    loop {
        let page = agent
            .poll(json!({ "cursor": cursor, "maxEvents": 1000 }))
            .await
            .result();
        let events = page["events"].as_array().unwrap().iter();
        orders.extend(events.map(|event| event["data"]["orderId"].as_str().unwrap().to_owned()));
        if page["hasMore"] != true {
            return orders;
        }
        cursor = page["cursor"].clone();
    }
}

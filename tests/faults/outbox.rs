//! The application again, where it has Postgres: it inserts rows in transactions that commit out of order or roll back.

use std::sync::Arc;

use mcp_outpost::sources::outbox::definition;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;
use tokio_postgres::{Client, Error};

use crate::own_postgres::connect;
use crate::publisher::{invent, note, wanted_by};
use crate::run::{Plan, World, pause};

const LARGEST_TRANSACTION: usize = 24;
const INSERT: &str = "INSERT INTO mcp_outbox (name, id, data, principals) \
                      VALUES ('order.created', $1, $2::text::json, $3) RETURNING nonce::text";

/// Events that commit together. Those with an odd number have no id.
struct Transaction<'a> {
    world: &'a World,
    url: &'a str,
    events: Vec<(usize, Value)>,
}

pub async fn make_tables(url: &str) {
    let outbox = definition(&"mcp_outbox".parse().unwrap());
    let sql = format!("{outbox} CREATE TABLE placed (number bigint PRIMARY KEY)");
    let client = connect(url).await.unwrap();
    client.batch_execute(&sql).await.unwrap();
}

/// For the end of the server's file.
pub fn source(plan: &Plan) -> String {
    let section = |url| format!("\n[sources.app]\noutbox = '{url}'\n");
    plan.outbox_url.as_ref().map(section).unwrap_or_default()
}

pub async fn write(world: Arc<World>, url: String, mut rng: StdRng) {
    let (world, url) = (&*world, &*url);
    while let Ok(first) = world.events_allowed.acquire().await {
        first.forget();
        let [slow, quick] = [(); 2].map(|()| {
            let more = rng.random_range(0..LARGEST_TRANSACTION);
            let count = 1 + world.events_allowed.forget_permits(more);
            let events = (0..count).map(|_| note(world, invent(&mut rng))).collect();
            Transaction { world, url, events }
        });
        let (held, doomed) = (slow.begin().await, doom(url).await);
        quick.commit().await;
        quick.until_taken().await;
        let is_overtaken = finish(held, "COMMIT").await;
        let is_rolled_back = finish(doomed, "ROLLBACK").await;
        slow.commit().await;
        slow.until_taken().await;
        {
            let mut history = world.history.lock();
            let counts = history.outbox.get_or_insert_default();
            counts.committed += slow.events.len() + quick.events.len();
            counts.overtaken += usize::from(is_overtaken);
            counts.rolled_back += usize::from(is_rolled_back);
        }
        pause(&mut rng, 0..20).await;
    }
}

/// An open transaction with a row that many would get. No event has its number, so a delivery is a misdelivery.
async fn doom(url: &str) -> Result<Option<Client>, Error> {
    let wanted = wanted_by("acme");
    let data = serde_json::json!({
        "number": u32::MAX, "org": wanted.org, "total": wanted.total, "shop": wanted.shop,
    });
    let client = connect(url).await?;
    client.batch_execute("BEGIN").await?;
    let (id, principals) = (None::<&str>, None::<Vec<&str>>);
    (client.query(INSERT, &[&id, &data.to_string(), &principals])).await?;
    Ok(Some(client))
}

/// False where Postgres was killed meanwhile.
async fn finish(open: Result<Option<Client>, Error>, how: &str) -> bool {
    match open {
        Ok(Some(client)) => client.batch_execute(how).await.is_ok(),
        _ => false,
    }
}

impl Transaction<'_> {
    /// Inserts, and leaves it open. `None` where an earlier try has committed, though its answer may have been lost.
    async fn begin(&self) -> Result<Option<Client>, Error> {
        let client = connect(self.url).await?;
        client.batch_execute("BEGIN").await?;
        let place = "INSERT INTO placed VALUES ($1) ON CONFLICT DO NOTHING";
        if client.execute(place, &[&(self.events[0].0 as i64)]).await? == 0 {
            return Ok(None);
        }
        let insert = client.prepare(INSERT).await?;
        for (number, event) in &self.events {
            let id = event["id"].as_str().filter(|_| number % 2 == 0);
            let principals = event["principals"][0].as_str().map(|only| vec![only]);
            let data = event["data"].to_string();
            let row = client
                .query_one(&insert, &[&id, &data, &principals])
                .await?;
            let generated = format!("evt_{}", row.get::<_, &str>(0).replace('-', ""));
            self.world.history.lock().events[*number].generated_id =
                id.is_none().then_some(generated);
        }
        Ok(Some(client))
    }

    /// Exactly once, however often it is called or Postgres dies.
    async fn commit(&self) {
        let attempt = || async {
            match self.begin().await.ok()? {
                Some(client) => client.batch_execute("COMMIT").await.ok(),
                None => Some(()),
            }
        };
        self.world.insist("a commit", attempt).await;
    }

    /// A row's going is its 202.
    async fn until_taken(&self) {
        let numbers = Vec::from_iter(self.events.iter().map(|(number, _)| *number as i64));
        let left = "SELECT FROM mcp_outbox WHERE (data->>'number')::bigint = ANY($1)";
        let are_gone = || async {
            let client = connect(self.url).await.ok()?;
            let rows = client.query(left, &[&numbers]).await.ok()?;
            rows.is_empty().then_some(())
        };
        self.world.insist("the outbox to drain", are_gone).await;
        let accepted = self.world.now();
        for (number, _) in &self.events {
            self.world.history.lock().events[*number].accepted = Some(accepted);
        }
    }
}

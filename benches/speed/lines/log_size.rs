//! What a poll takes on a log ten times as long.

use std::time::Instant;

use serde_json::json;

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Question;
use crate::rig::http::Connection;
use crate::rig::orders::{self, Orders};
use crate::rig::server::{Deployment, Server};
use crate::rig::{Samples, Scale};

const ORDERS: Orders = Orders::among(1000);
/// How many places along the log the polls start from.
const CURSORS: usize = 100;

#[derive(Clone, Copy)]
enum Poll {
    Empty,
    Fifty,
    Rare,
}

struct Log {
    server: Server,
    /// Oldest first, and the last is at the end of the log.
    cursors: Vec<String>,
    _deployment: Deployment,
}

pub async fn measure(scale: Scale) -> Rows {
    let events = scale.of(1_000_000);
    let (long, short) = (Log::of(events).await?, Log::of(events / 10).await?);
    let mut rows = Vec::new();
    for (poll, work) in [
        (Poll::Empty, "an empty poll"),
        (Poll::Fifty, "a poll of 50"),
        (Poll::Rare, "an old cursor, 1 in 1000 match"),
    ] {
        let mut sides = [long.side().await?, short.side().await?];
        for turn in 0..scale.of(500) {
            for (log, connection, millis) in &mut sides {
                let (question, expected) = log.question(poll, turn);
                let began = Instant::now();
                connection.poll(&question, expected).await?;
                millis.push_millis(began.elapsed());
            }
        }
        let [on_long, on_short] = sides.map(|(_, _, millis)| millis.median() * 1e3);
        rows.push(
            Row::new(format!("{work}, log of {events}"), Figure(on_long, "µs"))
                .against("a tenth as long", on_short)
                .target(Target::AtMost(1.5)),
        );
    }
    Ok(rows)
}

impl Log {
    async fn of(events: usize) -> anyhow::Result<Self> {
        let deployment = Deployment::on_sqlite_and_mock().await?;
        let server = deployment.start().await?;
        let mut cursors = vec![server.newest_cursor().await?];
        let step = events / CURSORS;
        for first in (0..events).step_by(step) {
            server.fill(ORDERS, first..first + step).await?;
            cursors.push(server.newest_cursor().await?);
        }
        server.process.settle().await?;
        deployment.database.expect_events(events).await?;
        Ok(Self {
            server,
            cursors,
            _deployment: deployment,
        })
    }

    async fn side(&self) -> anyhow::Result<(&Self, Connection, Samples)> {
        let connection = Connection::open(&self.server.mcp).await?;
        Ok((self, connection, Samples::default()))
    }

    /// With the number of events that it must give.
    fn question(&self, poll: Poll, turn: usize) -> (Question, usize) {
        let (params, expected) = match poll {
            Poll::Empty => (json!({ "cursor": self.cursors[CURSORS] }), 0),
            Poll::Fifty => {
                let cursor = &self.cursors[turn % CURSORS];
                (json!({ "cursor": cursor, "maxEvents": 50 }), 50)
            }
            Poll::Rare => {
                let arguments = json!({ "shop": orders::shop(ORDERS.shops - 1) });
                (
                    json!({ "cursor": self.cursors[0], "arguments": arguments }),
                    1,
                )
            }
        };
        (Question::new("events/poll", params), expected)
    }
}

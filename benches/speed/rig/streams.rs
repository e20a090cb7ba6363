//! Open `events/stream` requests.

use std::ops::Range;

use anyhow::Context;
use bytes::BytesMut;
use futures_util::future::try_join_all;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use memchr::memmem;
use serde_json::{Value, json};

use super::agent::Question;
use super::http::Connection;
use super::server::Server;
use super::{orders, within_patience};

pub struct Streams(Vec<Stream>);

struct Stream {
    body: Incoming,
    unread: BytesMut,
    _connection: Connection,
}

impl Streams {
    /// Returns when the server has confirmed them all.
    pub async fn open(server: &Server, count: usize) -> anyhow::Result<Self> {
        Self::with(server, orders::ORDER, std::iter::repeat_n(json!({}), count)).await
    }

    /// One, for all events of this type.
    pub async fn of_type(server: &Server, name: &'static str) -> anyhow::Result<Self> {
        Self::with(server, name, std::iter::once(json!({}))).await
    }

    /// One for the events of each shop.
    pub async fn of_shops(
        server: &Server,
        shops: impl IntoIterator<Item = usize>,
    ) -> anyhow::Result<Self> {
        let of_shop = |shop| json!({ "shop": orders::shop(shop) });
        Self::with(server, orders::ORDER, shops.into_iter().map(of_shop)).await
    }

    async fn with(
        server: &Server,
        name: &'static str,
        each: impl Iterator<Item = Value>,
    ) -> anyhow::Result<Self> {
        let question = |arguments| {
            let params = json!({ "cursor": null, "arguments": arguments });
            Question::about(name, "events/stream", params)
        };
        Self::asking(server, each.map(question)).await
    }

    pub async fn asking(
        server: &Server,
        questions: impl IntoIterator<Item = Question>,
    ) -> anyhow::Result<Self> {
        let mut streams = Vec::new();
        for question in questions {
            let mut connection = Connection::open(&server.mcp).await?;
            let mut stream = Stream {
                body: connection.send(question.call()?).await?.into_body(),
                unread: BytesMut::new(),
                _connection: connection,
            };
            let confirmed = stream.read_past("notifications/events/active");
            within_patience("a stream to open", confirmed).await??;
            streams.push(stream);
        }
        Ok(Self(streams))
    }

    /// Waits until every stream has had these events, in order.
    pub async fn expect(&mut self, numbers: Range<usize>) -> anyhow::Result<()> {
        let markers: Vec<_> = numbers
            .map(|number| format!(r#""eventId":"{}""#, orders::id(number)))
            .collect();
        let reads = self.0.iter_mut().map(|stream| async {
            for marker in &markers {
                stream.read_past(marker).await?;
            }
            anyhow::Ok(())
        });
        within_patience("events on streams", try_join_all(reads)).await??;
        Ok(())
    }
}

impl Stream {
    async fn read_past(&mut self, marker: &str) -> anyhow::Result<()> {
        loop {
            if let Some(start) = memmem::find(&self.unread, marker.as_bytes()) {
                bytes::Buf::advance(&mut self.unread, start + marker.len());
                return Ok(());
            }
            let frame = self.body.frame().await.context("a stream ended")??;
            self.unread
                .extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}

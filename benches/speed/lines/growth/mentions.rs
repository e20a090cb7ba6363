//! What one tenant's streams that search long texts cost another tenant's stream.

use serde_json::{Value, json};

use super::tenfold;
use crate::lines::Rows;
use crate::rig::agent::Question;
use crate::rig::commits::{self, COMMIT};
use crate::rig::server::Server;
use crate::rig::streams::Streams;
use crate::rig::{Samples, Scale, millis, orders, rounds_within};

/// These two are shops.
const SEARCHING: usize = 0;
const OTHER: usize = 1;
const STREAMS: usize = 50;
const TEXT_BYTES: usize = 8 * 1024;
const SENTENCE: &str = "The checkout now retries a Payment that timed out. ";

pub async fn measure(scale: Scale) -> Rows {
    let events = scale.of(200);
    // The emoji rules out the short cuts for ASCII.
    let text = format!("🚀 {}", SENTENCE.repeat(TEXT_BYTES / SENTENCE.len()));
    let side = async |count: usize| {
        let deployment = commits::deploy().await?;
        let server = deployment.start().await?;
        let word = |number| json!({ "mentions": format!("@Team-{number}:") });
        let searching = open(&server, SEARCHING, (0..count).map(word)).await?;
        let other = open(&server, OTHER, [json!({})]).await?;
        anyhow::Ok((server, searching, other, Samples::default(), deployment))
    };
    let mut sides = [side(STREAMS).await?, side(STREAMS / 10).await?];
    let everyone = String::from_iter((0..STREAMS).map(|number| format!("@team-{number}: ")));
    for round in rounds_within(25, 10) {
        let first = round * (events + 2);
        let (others, last) = (first + events, first + events + 1);
        for (server, searching, other, waits, _) in &mut sides {
            let mut publisher = server.publisher().await?;
            let burst = commits::batch(SEARCHING, first..others, &text);
            publisher.publish_batch(burst).await?;
            let arrival = async {
                let event = commits::batch(OTHER, others..last, SENTENCE);
                publisher.publish_batch(event).await?;
                other.expect(others..last).await
            };
            waits.push(millis(arrival).await?);
            // Its arrival shows that they search, and that they have passed the burst.
            let mention = commits::batch(SEARCHING, last..last + 1, &format!("{text}{everyone}"));
            publisher.publish_batch(mention).await?;
            searching.expect(last..last + 1).await?;
        }
    }
    let work = format!("another tenant's stream, after {events} texts for {STREAMS} streams");
    let waits = sides.map(|(.., waits, _)| waits.median());
    Ok(vec![tenfold(work, waits, "ms")])
}

async fn open(
    server: &Server,
    shop: usize,
    each: impl IntoIterator<Item = Value>,
) -> anyhow::Result<Streams> {
    let token = format!("agent_{shop}.{}", orders::shop(shop));
    let question = |arguments| {
        let params = json!({ "cursor": null, "arguments": arguments });
        Question::about(COMMIT, "events/stream", params).with_token(&token)
    };
    Streams::asking(server, each.into_iter().map(question)).await
}

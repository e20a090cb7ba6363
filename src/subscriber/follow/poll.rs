//! Poll: ask, wait as long as the server says, and ask again.

use std::time::Duration;

use super::progress::{MAX_WAIT, Progress};
use crate::subscriber::{Batch, Client};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
/// The specification's floor, which keeps a faulty server from causing a tight loop.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Poll {
    wait: Duration,
}

impl Poll {
    pub async fn step(&mut self, client: &Client, progress: &mut Progress) {
        tokio::time::sleep(self.wait).await;
        match client.poll(progress.subscription()).await {
            Ok(batch) => {
                self.wait = interval(&batch, progress.subscription().cursor.as_deref());
                progress.confirmed(None, batch.cursor.is_some(), batch.truncated);
                for event in batch.events {
                    progress.event(event);
                }
                progress.advance(batch.cursor);
            }
            Err(error) => self.wait = progress.failed(error),
        }
    }
}

fn interval(batch: &Batch, asked_from: Option<&str>) -> Duration {
    if !batch.has_more {
        let asked = batch.next_poll_ms.map(Duration::from_millis);
        let interval = asked.unwrap_or(DEFAULT_INTERVAL);
        interval.clamp(SHORTEST_INTERVAL, MAX_WAIT)
    } else if batch.cursor.is_some() && batch.cursor.as_deref() != asked_from {
        Duration::ZERO
    } else {
        // The next request would be the same as this one.
        SHORTEST_INTERVAL
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_sets_the_pace_within_bounds() {
        for (batch, milliseconds) in [
            (r#"{"cursor":"b","nextPollMs":2500}"#, 2500),
            (r#"{"cursor":"b","nextPollMs":0}"#, 1000),
            (r#"{"nextPollMs":18446744073709551615}"#, 3_600_000),
            (r#"{"cursor":"b"}"#, 5000),
            (r#"{"cursor":"b","hasMore":true,"nextPollMs":2500}"#, 0),
            (r#"{"cursor":"a","hasMore":true}"#, 1000),
        ] {
            let wait = interval(&serde_json::from_str(batch).unwrap(), Some("a"));
            assert_eq!(wait.as_millis(), milliseconds, "{batch}");
        }
    }
}

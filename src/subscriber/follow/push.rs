//! Push: read a stream, and open another from the cursor when it closes or goes dead.

use std::time::Duration;

use super::{Update, progress::Progress};
use crate::subscriber::{Client, ClientError, EventStream, Frame};

#[derive(Default)]
pub struct Push {
    stream: Option<EventStream>,
    wait: Duration,
}

impl Push {
    pub async fn step(&mut self, client: &Client, progress: &mut Progress) {
        match self.read(client, progress).await {
            Ok(Frame::Active { cursor, truncated }) => {
                progress.confirmed(None, cursor.is_some(), truncated);
                progress.advance(cursor);
            }
            Ok(Frame::Event(event)) => progress.event(event),
            Ok(Frame::Heartbeat { cursor }) => progress.advance(cursor),
            Ok(Frame::Error(error)) => progress.report(Update::Warning(error.to_string())),
            Err(error) => {
                self.stream = None;
                self.wait = progress.failed(error);
            }
        }
    }

    async fn read(&mut self, client: &Client, progress: &Progress) -> Result<Frame, ClientError> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            closed => {
                tokio::time::sleep(self.wait).await;
                closed.insert(client.stream(progress.subscription()).await?)
            }
        };
        let frame = stream.next().await?;
        frame.ok_or_else(|| ClientError::Connection("the server closed the stream".into()))
    }
}

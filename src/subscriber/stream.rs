//! The notifications of one `events/stream` request.

use std::time::Duration;

use serde::Deserialize;

use super::{ClientError, Event, RpcError, reply::Reply, transport::within};

const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(30);
const MISSED_HEARTBEATS: u32 = 3;
/// However short the heartbeat, a pause below this is no sign of a dead connection.
const MIN_SILENCE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub enum Frame {
    /// The stream is open. Sent again after a gap.
    Active {
        cursor: Option<String>,
        truncated: bool,
    },
    Event(Event),
    Heartbeat {
        cursor: Option<String>,
    },
    /// A failure on the server that leaves the stream open.
    Error(RpcError),
}

pub struct EventStream {
    reply: Reply,
    heartbeat: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    cursor: Option<String>,
    #[serde(default)]
    truncated: bool,
    heartbeat_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Failure {
    error: RpcError,
}

impl EventStream {
    pub(super) fn new(reply: Reply) -> Self {
        Self {
            reply,
            heartbeat: DEFAULT_HEARTBEAT,
        }
    }

    /// The next frame, or `None` once the server has closed the stream.
    /// `terminated` and three missed heartbeats are errors.
    pub async fn next(&mut self) -> Result<Option<Frame>, ClientError> {
        let silence = self.heartbeat.saturating_mul(MISSED_HEARTBEATS);
        while let Some(message) = within(silence.max(MIN_SILENCE), self.reply.next()).await? {
            let Some(method) = message.method else { break };
            let params = message.params.as_deref().map_or("{}", |raw| raw.get());
            return Ok(Some(match method.strip_prefix("notifications/events/") {
                Some("active") => {
                    let position: Position = serde_json::from_str(params)?;
                    if let Some(granted) = position.heartbeat_ms {
                        self.heartbeat = Duration::from_millis(granted);
                    }
                    Frame::Active {
                        cursor: position.cursor,
                        truncated: position.truncated,
                    }
                }
                Some("event") => Frame::Event(serde_json::from_str(params)?),
                Some("heartbeat") => Frame::Heartbeat {
                    cursor: serde_json::from_str::<Position>(params)?.cursor,
                },
                Some("error") => Frame::Error(serde_json::from_str::<Failure>(params)?.error),
                Some("terminated") => {
                    let Failure { error } = serde_json::from_str(params)?;
                    return Err(ClientError::Terminated(error));
                }
                _ => continue,
            }));
        }
        Ok(None)
    }
}

//! The sessions that read. A read is sent at once, behind others if need be, so many reads share one round trip.

use std::cmp::Reverse;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::Connector;
use super::slot::Slot;
use super::statements::requests_for;
use crate::store::Result;
use crate::store::database::{Statement, closed, unavailable};
use crate::store::row::Row;

/// Bounds the memory for their rows.
const READS_AT_ONCE: usize = 256;

pub struct Readers {
    sessions: Vec<Arc<Reader>>,
    room: Arc<Semaphore>,
}

struct Reader {
    slot: Arc<Slot>,
    load: Mutex<Load>,
}

struct Load {
    reads: usize,
    /// When it last finished a read, or stopped being idle. A slow statement makes this old.
    moved_at: Instant,
}

/// One read's part of a reader's load.
struct Turn {
    reader: Arc<Reader>,
    _room: OwnedSemaphorePermit,
}

impl Readers {
    pub fn new(connector: &Arc<Connector>, sessions: usize) -> Self {
        let reader = |_| {
            let (reads, moved_at) = (0, Instant::now());
            Arc::new(Reader {
                slot: Slot::new(connector),
                load: Mutex::new(Load { reads, moved_at }),
            })
        };
        Self {
            sessions: (0..sessions).map(reader).collect(),
            room: Arc::new(Semaphore::new(READS_AT_ONCE)),
        }
    }

    /// Stops sending rows once they add up to `max_bytes`.
    pub async fn read(&self, select: Statement, max_bytes: Option<usize>) -> Result<Vec<Row>> {
        let queued_at = Instant::now();
        let turn = self.take_turn().await?;
        // In a task, since rows that nobody takes would hold up the reads behind them.
        let read = tokio::spawn(async move {
            let connection = turn.reader.slot.connection(queued_at).await?;
            let requests = requests_for(select, max_bytes, &connection).await?;
            let answers = connection.send(requests).await?;
            drop(turn);
            Ok(answers.into_iter().flatten().collect())
        });
        read.await.map_err(unavailable)?
    }

    /// An idle session, or else the one that is least likely to be stuck.
    async fn take_turn(&self) -> Result<Turn> {
        let room = self.room.clone().acquire_owned().await;
        let rank = |reader: &&Arc<Reader>| {
            let load = reader.load.lock();
            (load.reads > 0, Reverse(load.moved_at))
        };
        let best = self.sessions.iter().min_by_key(rank);
        let (reader, _room) = best.cloned().zip(room.ok()).ok_or_else(closed)?;
        {
            let mut load = reader.load.lock();
            if load.reads == 0 {
                load.moved_at = Instant::now();
            }
            load.reads += 1;
        }
        Ok(Turn { reader, _room })
    }

    pub fn close(&self) {
        self.sessions.iter().for_each(|reader| reader.slot.close());
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut load = self.reader.load.lock();
        (load.reads, load.moved_at) = (load.reads - 1, Instant::now());
    }
}

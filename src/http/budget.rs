//! A bound on the large request bodies that are in memory at once.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::HeaderMap;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::encoding::Compression;
use super::{BodyError, read_unpacked};

/// A body this small takes no more than its connection's buffers, and the cap on connections bounds those.
const FREE_BYTES: usize = 32 * 1024;
const MAX_WAIT: Duration = Duration::from_secs(30);

pub struct BodyBudget {
    bytes: Arc<Semaphore>,
    max_bytes: usize,
}

/// A body's part of the budget, until it is dropped. A small body has none.
pub type Share = Option<OwnedSemaphorePermit>;

impl BodyBudget {
    pub fn new(total_bytes: usize, max_bytes: usize) -> Self {
        Self {
            bytes: Arc::new(Semaphore::new(total_bytes)),
            max_bytes,
        }
    }

    /// A body waits its turn unread, so that it is the sender who holds it meanwhile.
    pub async fn read(
        &self,
        headers: &HeaderMap,
        mut body: Body,
        timeout: Duration,
    ) -> Result<(Bytes, Share), BodyError> {
        let length = body.size_hint().exact();
        if length.is_some_and(|length| length > self.max_bytes as u64) {
            return Err(BodyError::TooLarge(self.max_bytes));
        }
        let is_plain = Compression::of(headers)?.is_none();
        // A sender that stalls early then has no share to hold others up with.
        if !is_plain || length.is_none() {
            let begun = tokio::time::timeout(timeout, buffer_start(body)).await;
            body = begun.map_err(|_| BodyError::TooSlow)??;
        }
        let length = body.size_hint().exact().filter(|_| is_plain);
        let most = length.map_or(self.max_bytes, |length| length as usize);
        let mut share = None;
        if most > FREE_BYTES {
            let turn = self.bytes.clone().acquire_many_owned(most as u32);
            let Ok(Ok(permit)) = tokio::time::timeout(MAX_WAIT, turn).await else {
                // A sender who is cut off while writing never sees the answer.
                tokio::time::timeout(timeout, discard(body)).await.ok();
                return Err(BodyError::Busy);
            };
            share = Some(permit);
        }
        let body = read_unpacked(headers, body, self.max_bytes, timeout).await?;
        let share = share.filter(|_| body.len() > FREE_BYTES);
        let share = share.and_then(|mut permit| permit.split(body.len()));
        Ok((body, share))
    }
}

/// The same body, with its start in memory. If that is all of it, its length is now known.
async fn buffer_start(body: Body) -> Result<Body, BodyError> {
    let (mut start, mut rest) = (Vec::new(), body.into_data_stream());
    while start.len() <= FREE_BYTES {
        match rest.next().await {
            Some(chunk) => start.extend_from_slice(&chunk.map_err(|_| BodyError::Broken)?),
            None => return Ok(start.into()),
        }
    }
    Ok(Body::from_stream(
        stream::iter([Ok(start.into())]).chain(rest),
    ))
}

async fn discard(mut body: Body) {
    while let Some(Ok(_)) = body.frame().await {}
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: usize = 4 * FREE_BYTES;

    #[tokio::test(start_paused = true)]
    async fn a_large_body_waits_its_turn_for_a_while_and_a_small_one_never() {
        let (budget, headers) = (BodyBudget::new(LARGE, LARGE), HeaderMap::new());
        let read = |bytes| budget.read(&headers, vec![0; bytes].into(), MAX_WAIT);
        let first = read(LARGE).await.unwrap();
        assert_eq!(read(FREE_BYTES).await.unwrap().0.len(), FREE_BYTES);
        assert!(matches!(read(LARGE).await, Err(BodyError::Busy)));
        let (second, ()) = tokio::join!(read(LARGE), async {
            tokio::time::sleep(MAX_WAIT / 2).await;
            drop(first);
        });
        assert_eq!(second.unwrap().0.len(), LARGE);
    }
}

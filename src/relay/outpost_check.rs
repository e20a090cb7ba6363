//! Records whether Outpost answers and takes our key, so that no page has to ask it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use crate::outpost::{Outpost, OutpostError, Priority};
use crate::store::RelayStore;

const CHECK_INTERVAL: Duration = Duration::from_secs(4);
/// For this long, any request that succeeded saves one of our own.
const ANSWER_LASTS: Duration = Duration::from_secs(6);

pub async fn run(outpost: Arc<Outpost>, store: RelayStore) -> Infallible {
    loop {
        // Without a new record, the old one comes to be shown as unknown.
        if let Some(outcome) = check(&outpost).await {
            let error = outcome.err().map(|error| error.to_string());
            store.record_outpost_check(error.as_deref()).await.ok();
        }
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}

/// `None` while the request limit leaves no room to find out.
async fn check(outpost: &Outpost) -> Option<Result<(), OutpostError>> {
    let last = outpost
        .last_answer()
        .filter(|(at, _)| at.elapsed() < ANSWER_LASTS);
    if matches!(last, Some((_, Ok(())))) {
        return Some(Ok(()));
    }
    match outpost.at(Priority::Spare).topics().await {
        Err(OutpostError::Throttled(_)) => last.map(|(_, outcome)| outcome),
        outcome => Some(outcome.map(drop)),
    }
}

//! Records whether Outpost answers and takes our key, so that no page has to ask it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use crate::outpost::{Outpost, OutpostError, Priority};
use crate::store::Store;

const CHECK_INTERVAL: Duration = Duration::from_secs(4);
/// For this long, any request that succeeded saves one of our own.
const ANSWER_LASTS: Duration = Duration::from_secs(6);

pub async fn run(outpost: Arc<Outpost>, store: Store) -> Infallible {
    loop {
        let error = check(&outpost).await.err().map(|error| error.to_string());
        // Without it, the record grows old and is shown as unknown.
        store.record_outpost_check(error.as_deref()).await.ok();
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}

async fn check(outpost: &Outpost) -> Result<(), OutpostError> {
    let last = outpost.last_answer();
    if matches!(last, Some((at, Ok(()))) if at.elapsed() < ANSWER_LASTS) {
        return Ok(());
    }
    match (outpost.at(Priority::Spare).topics().await, last) {
        (Err(OutpostError::Throttled(_)), Some((_, outcome))) => outcome,
        (outcome, _) => outcome.map(drop),
    }
}

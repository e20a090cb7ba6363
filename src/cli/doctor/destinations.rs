//! Whether Outpost still has the destinations that the store counts on.

use super::finding::{Finding, Status};
use crate::outpost::{OutpostError, Requests};
use crate::store::Inspection;
use crate::words::counted;

const CHECK: &str = "destinations";
const REMEDY: &str = "If outpost.url or the key now leads to another project, change it back. Otherwise each agent's next \
                      refresh restores its destination, and its events wait until then";

/// `None` when there is no subscription.
pub async fn examine(
    outpost: Requests<'_>,
    store: &Inspection,
) -> Result<Option<Finding>, OutpostError> {
    let mut missing = 0;
    for (tenant, id) in &store.sampled_destinations {
        let held = outpost.destination(tenant, id).await?;
        missing += usize::from(held.is_none_or(|held| held.disabled_at.is_some()));
    }
    let (sampled, suspended) = (store.sampled_destinations.len(), store.suspended);
    let mut found = Vec::new();
    if suspended > 0 {
        found.push(format!(
            "those of {}, which we know of",
            counted(suspended, "subscription")
        ));
    }
    if missing > 0 {
        found.push(format!("{missing} of {sampled} that we took to be working"));
    }
    Ok(if found.is_empty() {
        let detail = format!("Outpost has each of the {sampled} that were looked for");
        (sampled > 0).then(|| Status::Ok.of(CHECK, detail))
    } else {
        let detail = format!("Outpost has lost or disabled {}", found.join(", and "));
        Some(Status::Failed.of(CHECK, detail).remedy(REMEDY))
    })
}

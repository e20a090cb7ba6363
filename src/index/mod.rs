//! Work follows matches: who an event may concern, and which events may concern someone.
//! Each index only narrows a search. A `Selection` or a `Selector` still decides.

mod audience;
mod claims;
mod indexer;
mod interests;

pub use audience::wanted_by;
pub use claims::index_claims;
pub use indexer::index_log;
pub use interests::InterestIndex;

use serde_json::Value;

use crate::catalog::{FieldPath, Scalar};
use crate::protocol::Event;

/// The scalars at `field`, and those of an array there.
fn scalars_at(field: &FieldPath, event: &Event) -> Vec<Scalar> {
    let mut scalars = Vec::new();
    field.any(event, |found| {
        let values: &[Value] = found
            .as_array()
            .map_or(std::slice::from_ref(found), Vec::as_slice);
        scalars.extend(values.iter().filter_map(Scalar::new));
        false
    });
    scalars
}

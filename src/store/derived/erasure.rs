//! What erasing a principal does to the windows that hold its events.

use std::collections::BTreeSet;

use super::Series;
use crate::catalog::derived::{WindowKey, key_of};
use crate::protocol::Event;
use crate::store::Edit;
use crate::store::row::params;

impl Edit {
    /// Moves the windows and lineages of these events to the keys that `keys_after_erasure` gives them.
    pub(in crate::store) fn rekey_windows(&mut self, all: &[Series], events: &[Event]) {
        for series in all {
            let derivation = &series.derivation;
            let own = events
                .iter()
                .filter(|one| derivation.source.includes(&one.name));
            let keys = BTreeSet::from_iter(own.map(|one| key_of(one, derivation)));
            if keys.is_empty() {
                continue;
            }
            let moved = |&key: &WindowKey| params![series.id, key, key.after_erasure()];
            for rekey in [
                "UPDATE windows SET key = ?3 WHERE series = ?1 AND key = ?2 \
                 AND NOT EXISTS (SELECT 1 FROM windows WHERE series = ?1 AND key = ?3)",
                "UPDATE lineages SET key = ?3 WHERE series = ?1 AND key = ?2",
            ] {
                self.transaction
                    .write_each(rekey, keys.iter().map(moved).collect());
            }
            // A step that is under way has read the old keys, and must not commit.
            let outdate = "UPDATE series SET version = ?2 WHERE id = ?1";
            self.transaction
                .write(outdate, params![series.id, crate::host::random::<i64>()]);
        }
    }
}

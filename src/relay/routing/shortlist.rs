//! The index's candidates for a run of events, found once for all the lanes that read it.

use std::sync::Arc;

use super::Recipient;
use crate::protocol::ids::Life;

/// Beyond this, a lane tries the events itself sooner than all who want them are listed.
pub const MAX_PAIRS: usize = 32 * 1024;

pub struct Shortlist {
    /// A life, and the place of an event that it may be owed. Sorted.
    pairs: Vec<(Life, usize)>,
    /// It knows the recipients up to this `serial`.
    known_through: u64,
}

impl Shortlist {
    pub fn new(mut pairs: Vec<(Life, usize)>, known_through: u64) -> Self {
        pairs.sort_unstable();
        Self {
            pairs,
            known_through,
        }
    }

    /// The places of the events that any of them may be owed, in order. `None` if one is newer than the list.
    pub fn places_for(&self, recipients: &[Arc<Recipient>]) -> Option<Vec<usize>> {
        let mut places = Vec::new();
        for recipient in recipients {
            if recipient.serial > self.known_through {
                return None;
            }
            let start = (self.pairs).partition_point(|(life, _)| *life < recipient.life);
            let own = self.pairs[start..].iter();
            let own = own.take_while(|(life, _)| *life == recipient.life);
            places.extend(own.map(|&(_, place)| place));
        }
        places.sort_unstable();
        places.dedup();
        Some(places)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.pairs[..])
    }
}

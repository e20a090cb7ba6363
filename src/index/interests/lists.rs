//! Long lists of values, each filed once for all the interests that have it.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use crate::catalog::{Scalar, Values};

/// A list is known by its `shared_id`, which is its own for as long as it is held here.
#[derive(Default)]
pub struct Lists {
    /// Each with the number of its uses.
    held: HashMap<usize, (Values, usize)>,
    /// A value's hash, and a list that has it.
    members: BTreeSet<(u64, usize)>,
    hasher: RandomState,
}

impl Lists {
    pub fn acquire(&mut self, id: usize, values: &Values) {
        let (_, uses) = self.held.entry(id).or_insert_with(|| {
            let members = values.iter().map(|one| (self.hasher.hash_one(one), id));
            self.members.extend(members);
            (values.clone(), 0)
        });
        *uses += 1;
    }

    pub fn release(&mut self, id: usize) {
        let Some((values, uses)) = self.held.get_mut(&id) else {
            return;
        };
        *uses -= 1;
        if *uses == 0 {
            for value in values.iter() {
                self.members.remove(&(self.hasher.hash_one(value), id));
            }
            self.held.remove(&id);
        }
    }

    /// All that have the value, and rarely another.
    pub fn having(&self, value: &Scalar) -> impl Iterator<Item = usize> + use<'_> {
        let hash = self.hasher.hash_one(value);
        let members = self.members.range((hash, 0)..=(hash, usize::MAX));
        members.map(|&(_, id)| id)
    }

    #[cfg(test)]
    pub fn entries(&self) -> usize {
        self.members.len() + self.held.len()
    }
}

//! One copy of what many selections have in common, such as a claim with thousands of values.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;

use super::Scalar;
use crate::protocol::Identity;

/// Sharing a shorter list saves less than it costs.
const SHORTEST_SHARED: usize = 8;

static LISTS: LazyLock<Interner<Vec<Scalar>>> = LazyLock::new(Interner::new);
static IDENTITIES: LazyLock<Interner<Identity>> = LazyLock::new(Interner::new);

/// A list of values. Long lists that are equal are one allocation.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(transparent)]
pub struct Values(Arc<Vec<Scalar>>);

/// It holds nothing alive, so a value goes with its last user.
struct Interner<T> {
    known: Mutex<HashMap<u64, Weak<T>>>,
    hasher: RandomState,
}

impl Values {
    /// Of a long list. No other list has it while this one lives.
    pub fn shared_id(&self) -> Option<usize> {
        (self.len() >= SHORTEST_SHARED).then(|| Arc::as_ptr(&self.0).addr())
    }
}

impl FromIterator<Scalar> for Values {
    fn from_iter<I: IntoIterator<Item = Scalar>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.shrink_to_fit();
        Self(match values.len() {
            ..SHORTEST_SHARED => Arc::new(values),
            _ => LISTS.intern(LISTS.hash(&values), Cow::Owned(values)),
        })
    }
}

impl std::ops::Deref for Values {
    type Target = [Scalar];

    fn deref(&self) -> &[Scalar] {
        &self.0
    }
}

pub(super) fn shared_identity(identity: &Identity) -> Arc<Identity> {
    let claims = (&identity.claims, &identity.application_claims);
    let hash = IDENTITIES.hash((&identity.principal, claims));
    IDENTITIES.intern(hash, Cow::Borrowed(identity))
}

impl<T: Clone + PartialEq> Interner<T> {
    fn new() -> Self {
        Self {
            known: Mutex::default(),
            hasher: RandomState::new(),
        }
    }

    fn hash(&self, key: impl Hash) -> u64 {
        self.hasher.hash_one(key)
    }

    /// A collision or a race only costs a second copy.
    fn intern(&self, hash: u64, value: Cow<'_, T>) -> Arc<T> {
        let known = self.known.lock().get(&hash).and_then(Weak::upgrade);
        if let Some(known) = known.filter(|known| **known == *value) {
            return known;
        }
        let new = Arc::new(value.into_owned());
        let mut known = self.known.lock();
        if known.len() == known.capacity() {
            known.retain(|_, one| one.strong_count() > 0);
            // Room for as many again, so that sweeps stay rare.
            let live = known.len();
            known.reserve(live);
        }
        known.insert(hash, Arc::downgrade(&new));
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_values_are_shared_and_none_is_kept_for_its_own_sake() {
        let interner = Interner::<u64>::new();
        let kept = interner.intern(0, Cow::Owned(1));
        for number in 1..10_000 {
            interner.intern(number, Cow::Owned(number));
        }
        assert!(interner.known.lock().len() < 100);
        assert!(Arc::ptr_eq(&kept, &interner.intern(0, Cow::Owned(1))));
        assert_eq!(*interner.intern(0, Cow::Owned(2)), 2);
    }
}

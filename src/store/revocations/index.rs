//! Finding the selectors that may select a caller, among any number that select others.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use serde_json::Value;

use super::selector::members;
use super::{Revocation, Selector};
use crate::catalog::{TypeName, claim};
use crate::protocol::{Arguments, Identity, Position};

/// Each is filed under one part of its selector: one about the caller, if it has any.
#[derive(Default)]
pub struct SelectorIndex {
    /// By the hash of a `Key`, oldest first.
    filed: HashMap<u64, Vec<Arc<Revocation>>>,
    /// The names in `Key::Claim`.
    claims: BTreeSet<String>,
}

#[derive(Hash)]
enum Key<'a> {
    Subscription(&'a str),
    Principal(&'a str),
    Claim(&'a str, String),
    Argument(&'a str, &'a Value),
    Name(Option<&'a str>),
}

impl SelectorIndex {
    pub fn insert(&mut self, revocation: Arc<Revocation>) {
        let crowd = |keys: &Vec<Key>| keys.iter().map(|key| self.under(key).len()).sum::<usize>();
        let choices = choices_for(&revocation).into_iter();
        let least_crowded = choices.filter(|keys| !keys.is_empty()).min_by_key(crowd);
        let by_name = || vec![Key::Name(revocation.selector.name.as_deref())];
        for key in least_crowded.unwrap_or_else(by_name) {
            if let Key::Claim(name, _) = key {
                self.claims.insert(name.to_owned());
            }
            let hash = self.filed.hasher().hash_one(key);
            self.filed.entry(hash).or_default().push(revocation.clone());
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&Revocation) -> bool) {
        self.filed.retain(|_, revocations| {
            revocations.retain(|one| keeps(one));
            !revocations.is_empty()
        });
    }

    pub fn newest(
        &self,
        identity: &Identity,
        name: TypeName,
        arguments: &Arguments,
    ) -> Option<&Arc<Revocation>> {
        let keys = self.keys_of(identity, name, arguments);
        self.newest_under(keys, |one| one.selects(identity, name, arguments))
    }

    /// Not always the newest's, since an expiry is recorded after its time.
    pub fn last_position(
        &self,
        identity: &Identity,
        name: TypeName,
        arguments: &Arguments,
    ) -> Position {
        let keys = self.keys_of(identity, name, arguments);
        let candidates = keys.flat_map(|key| self.under(&key).iter().rev());
        candidates.fold(Position::START, |last, one| {
            let is_later = one.position > last && one.selector.selects(identity, name, arguments);
            if is_later { one.position } else { last }
        })
    }

    /// Of those that name a principal or a claim.
    pub fn newest_of_caller(&self, identity: &Identity) -> Option<&Arc<Revocation>> {
        let keys = self.keys_of_caller(identity);
        self.newest_under(keys, |one| one.selects_caller(identity))
    }

    pub fn newest_of_principal(&self, identity: &Identity) -> Option<&Arc<Revocation>> {
        let principal = identity.principal.as_deref()?;
        self.under(&Key::Principal(principal)).last()
    }

    pub fn newest_of_subscription(&self, id: &str) -> Option<&Arc<Revocation>> {
        let mut candidates = self.under(&Key::Subscription(id)).iter();
        candidates.rfind(|one| one.blocks_subscription(id))
    }

    fn keys_of<'a>(
        &'a self,
        identity: &'a Identity,
        name: TypeName<'a>,
        arguments: &'a Arguments,
    ) -> impl Iterator<Item = Key<'a>> {
        let names = name.with_sources();
        let keys = (self.keys_of_caller(identity))
            .chain(keys_of_arguments(arguments).flatten())
            .chain(names.map(Some).chain([None]).map(Key::Name));
        keys.take_while(|_| !self.filed.is_empty())
    }

    fn keys_of_caller<'a>(&'a self, identity: &'a Identity) -> impl Iterator<Item = Key<'a>> {
        let claims = self.claims.iter().flat_map(|name| {
            let spellings = claim::spellings(identity, name).into_iter();
            spellings.map(|spelling| Key::Claim(name, spelling))
        });
        claims.chain(identity.principal.as_deref().map(Key::Principal))
    }

    fn newest_under<'a>(
        &self,
        keys: impl Iterator<Item = Key<'a>>,
        applies: impl Fn(&Selector) -> bool,
    ) -> Option<&Arc<Revocation>> {
        let applies = |one: &&Arc<Revocation>| one.subscription.is_none() && applies(&one.selector);
        let each = keys.filter_map(|key| self.under(&key).iter().rfind(applies));
        each.max_by_key(|one| one.number)
    }

    fn under(&self, key: &Key) -> &[Arc<Revocation>] {
        let hash = self.filed.hasher().hash_one(key);
        self.filed.get(&hash).map_or(&[], Vec::as_slice)
    }
}

/// Whoever it selects has a key of each of these lists.
fn choices_for(revocation: &Revocation) -> Vec<Vec<Key<'_>>> {
    let selector = &revocation.selector;
    match (&revocation.subscription, &selector.principal) {
        (Some(id), _) => vec![vec![Key::Subscription(id)]],
        (_, Some(principal)) => vec![vec![Key::Principal(principal)]],
        _ if selector.claims.is_empty() => keys_of_arguments(&selector.arguments).collect(),
        _ => Vec::from_iter(selector.claims.iter().map(|(name, selected)| {
            let spellings = members(selected).iter().filter_map(claim::spelling);
            spellings.map(|one| Key::Claim(name, one)).collect()
        })),
    }
}

fn keys_of_arguments(arguments: &Arguments) -> impl Iterator<Item = Vec<Key<'_>>> {
    arguments.iter().map(|(name, value)| {
        let values = members(value).iter();
        values.map(|one| Key::Argument(name, one)).collect()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use serde_json::{Map, json};

    use super::*;

    fn some_of(names: [&'static str; 2]) -> impl Strategy<Value = Map<String, Value>> {
        let values = json!([1, "1", 1.0, 1.5, true, "a", "a b", ["a", 2], [], { "a": true }]);
        let value = select(values.as_array().unwrap().clone());
        let entries = prop::collection::vec((select(names.to_vec()), value), 0..3);
        entries.prop_map(|entries| entries.into_iter().map(|(a, b)| (a.into(), b)).collect())
    }

    /// It also stands for a caller.
    fn selector() -> impl Strategy<Value = Selector> {
        let name = |share| prop::option::weighted(share, "[ab]");
        let parts = (
            name(0.2),
            some_of(["org", "scope"]),
            name(0.5),
            some_of(["x", "y"]),
        );
        parts.prop_map(|(principal, claims, name, arguments)| Selector {
            arguments: Arguments::new(Some(arguments)).unwrap(),
            principal,
            claims,
            name,
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_finds_what_trying_each_would(selectors in prop::collection::vec(selector(), 0..8), caller in selector()) {
            let mut index = SelectorIndex::default();
            for (number, selector) in (0..).zip(selectors.clone()) {
                index.insert(Arc::new(Revocation { number, position: Position(number * 3 % 8), selector, ..Revocation::default() }));
            }
            let identity = Identity { principal: caller.principal.map(Into::into), claims: caller.claims, ..Identity::default() };
            let name = TypeName { own: "a", sources: caller.name.as_slice(), has_several: false };
            let expected = selectors.iter().rposition(|one| one.selects(&identity, name, &caller.arguments));
            let found = index.newest(&identity, name, &caller.arguments);
            prop_assert_eq!(found.map(|one| one.number as usize), expected);
            let selecting = (0..).zip(&selectors).filter(|(_, one)| one.selects(&identity, name, &caller.arguments));
            let last = selecting.map(|(number, _)| number * 3 % 8).max().unwrap_or(0);
            prop_assert_eq!(index.last_position(&identity, name, &caller.arguments).0, last);
        }
    }
}

//! Finds the members that an event may concern, at a cost that follows their number and not the total.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;

use super::member::Member;
use crate::catalog::{FieldPath, Scalar};
use crate::protocol::Event;
use crate::protocol::ids::{self, Life};

/// Beyond this, one crowded shelf is as bad as another.
const CROWDED: usize = 16;

/// Each member stands on its tenant's shelf, and on those of the values of one equality condition.
/// A shelf is known by a hash, so a collision only adds a candidate.
#[derive(Default)]
pub struct Index {
    members: HashMap<Life, (Arc<Member>, Box<[u64]>)>,
    shelves: BTreeSet<(u64, Life)>,
    /// By event name, the fields that shelves are about.
    fields: HashMap<Box<str>, Vec<FieldPath>>,
    hasher: RandomState,
}

#[derive(Hash)]
enum Shelf<'a> {
    Tenant(&'a str),
    Value {
        name: &'a str,
        field: &'a FieldPath,
        value: &'a Scalar,
    },
    /// Members with no equality condition.
    Rest {
        name: &'a str,
    },
}

impl Index {
    pub fn insert(&mut self, member: Member) {
        self.remove(member.life);
        let mut shelves = vec![self.key(Shelf::Tenant(&member.tenant))];
        let name = &*member.name;
        // The emptiest choice, so that a value that everyone shares does not become the one that tells them apart.
        let equalities = member
            .selection
            .iter()
            .flat_map(|selection| &selection.conditions)
            .filter_map(|condition| {
                let (field, values) = (&condition.field, condition.test.required_values()?);
                Some((
                    field,
                    values
                        .iter()
                        .map(|value| self.key(Shelf::Value { name, field, value }))
                        .collect::<Vec<_>>(),
                ))
            });
        let crowd = |keys: &[u64]| {
            keys.iter()
                .flat_map(|&key| self.on(key))
                .take(CROWDED)
                .count()
        };
        match equalities.min_by_key(|(_, keys)| crowd(keys)) {
            Some((field, keys)) => {
                let fields = self.fields.entry(member.name.clone()).or_default();
                if !fields.contains(field) {
                    fields.push(field.clone());
                }
                shelves.extend(keys);
            }
            None => shelves.push(self.key(Shelf::Rest { name })),
        }
        self.shelves
            .extend(shelves.iter().map(|&key| (key, member.life)));
        self.members
            .insert(member.life, (Arc::new(member), shelves.into()));
    }

    pub fn remove(&mut self, life: Life) {
        for key in self
            .members
            .remove(&life)
            .into_iter()
            .flat_map(|(_, shelves)| shelves)
        {
            self.shelves.remove(&(key, life));
        }
    }

    pub fn get(&self, life: Life) -> Option<&Arc<Member>> {
        self.members.get(&life).map(|(member, _)| member)
    }

    pub fn of_tenant<'a>(&'a self, tenant: &'a str) -> impl Iterator<Item = &'a Arc<Member>> {
        let members = self
            .on(self.key(Shelf::Tenant(tenant)))
            .filter_map(|life| self.get(life));
        members.filter(move |member| *member.tenant == *tenant)
    }

    /// Everyone who is owed the event, and some who are not.
    pub fn candidates(&self, event: &Event) -> impl Iterator<Item = &Arc<Member>> {
        let name = &*event.name;
        let mut keys = Vec::new();
        if let Some(principals) = &event.principals {
            keys.extend(
                principals
                    .iter()
                    .map(|principal| self.key(Shelf::Tenant(&ids::tenant(principal)))),
            );
        } else {
            keys.push(self.key(Shelf::Rest { name }));
            for field in self.fields.get(name).into_iter().flatten() {
                field.any(event, |found| {
                    let values = found
                        .as_array()
                        .map_or(std::slice::from_ref(found), Vec::as_slice);
                    keys.extend(values.iter().filter_map(Scalar::new).map(|value| {
                        self.key(Shelf::Value {
                            name,
                            field,
                            value: &value,
                        })
                    }));
                    false
                });
            }
        }
        keys.sort_unstable();
        keys.dedup();
        let mut lives: Vec<Life> = keys.into_iter().flat_map(|key| self.on(key)).collect();
        lives.sort_unstable();
        lives.dedup();
        lives.into_iter().filter_map(|life| self.get(life))
    }

    fn key(&self, shelf: Shelf<'_>) -> u64 {
        self.hasher.hash_one(shelf)
    }

    fn on(&self, key: u64) -> impl Iterator<Item = Life> {
        self.shelves
            .range((key, Life(i64::MIN))..=(key, Life(i64::MAX)))
            .map(|&(_, life)| life)
    }
}

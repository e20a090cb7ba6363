//! The recipients, by life, by tenant and by the events that may concern them.

use std::collections::HashMap;
use std::sync::Arc;

use super::Recipient;
use crate::index::InterestIndex;
use crate::protocol::ids::Life;
use crate::protocol::{Event, Tenant};

#[derive(Default)]
pub struct Index {
    recipients: HashMap<Life, Arc<Recipient>>,
    interests: InterestIndex,
    /// That of the newest recipient.
    pub serial: u64,
}

impl Index {
    pub fn insert(&mut self, mut recipient: Recipient) {
        self.serial += 1;
        recipient.serial = self.serial;
        let Recipient {
            life,
            name,
            tenant,
            selection,
            ..
        } = &recipient;
        self.interests
            .insert(life.0, name, Some(tenant), selection.as_ref());
        self.recipients.insert(*life, Arc::new(recipient));
    }

    pub fn remove(&mut self, life: Life) {
        self.interests.remove(life.0);
        self.recipients.remove(&life);
    }

    pub fn get(&self, life: Life) -> Option<&Arc<Recipient>> {
        self.recipients.get(&life)
    }

    pub fn of_tenant<'a>(&'a self, tenant: &'a Tenant) -> impl Iterator<Item = &'a Arc<Recipient>> {
        let lives = self.interests.of_tenant(tenant);
        let recipients = lives.filter_map(|life| self.get(Life(life)));
        recipients.filter(move |recipient| recipient.tenant == *tenant)
    }

    /// Slow, and so only for a reload, or an event that the index cannot place.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Recipient>> {
        self.recipients.values()
    }

    /// Everyone who is owed the event, and some who are not.
    pub fn candidates(&self, event: &Event) -> impl Iterator<Item = &Arc<Recipient>> + use<'_> {
        let lives = self.interests.candidates(event).into_iter();
        lives.filter_map(|life| self.get(Life(life)))
    }
}

use super::field::Field;
use super::role::{Owner, Role, bot_value};

/// A field, as judged for one event type.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub field: Field<'a>,
    pub role: Role,
    pub owner: Owner,
    /// It lies in the thing that the event is named after, or in a payload that has no such thing.
    pub is_about_subject: bool,
    /// The type's description tells the reader to look at it.
    pub is_mentioned: bool,
    pub score: f32,
    pub order: usize,
}

impl Candidate<'_> {
    pub fn is_of_author(&self) -> bool {
        let owner = self.field.owners.last();
        self.owner == Owner::Person
            && owner.is_some_and(|key| key.is("user author creator reporter created_by"))
    }

    pub fn tells_of_bots(&self) -> bool {
        self.is_of_author() && bot_value(&self.field).is_some()
    }
}

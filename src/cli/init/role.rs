//! What a field tells a reader, and of what, judged by its name and type.

use serde_json::Value;

use super::event_name::EventName;
use super::field::Field;
use crate::catalog::{Decimal, Kind, Words};
use crate::clock::parse_time;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Title,
    Name,
    Id,
    /// What people call it by, such as an issue's number.
    Number,
    /// The id of something else.
    Reference,
    State,
    Category,
    Amount,
    Text,
    Time,
    Link,
    Tags,
    Flag,
    Quantity,
    Other,
    /// A map or a list of which nothing is known, or a thing that only programs read.
    Noise,
}

/// What a field belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The payload itself, or the thing that the event is named after.
    Subject,
    /// What the action is named after, such as the label that was added.
    Object,
    /// The sender's own fields around the data, such as the id of the webhook.
    Envelope,
    Person,
    Label,
    /// Something beside the subject, such as where it lives.
    Context,
    /// Something further in.
    Detail,
}

pub const PEOPLE: &str =
    "sender actor user author creator by owner assignee reporter requester customer member";
const AMOUNTS: &str = "amount total price cost balance fee subtotal revenue";
const STATES: &str = "state status action conclusion severity priority outcome result level";
const OUTCOMES: &str =
    "success succeeded successful failed approved is_success is_successful result_code status_code";

impl Role {
    pub fn of(field: &Field) -> Self {
        let name = field.name();
        let (is_text, is_number) = (field.is(Kind::String), field.is(Kind::Number));
        let is_scalar = field.shape.kinds().unexpanded().are_among(&Kind::SCALARS);
        let is_link = field.has_format("uri")
            || name.ends_with("url uri link href permalink")
            || field.is_always(|text| text.starts_with("https://"));
        match () {
            () if !is_scalar && field.is_list && name.ends_with("tag label") => Self::Tags,
            () if !is_scalar
                || name.has("etag gravatar avatar")
                || name.is("node_id")
                || field.has_format("uri-template") =>
            {
                Self::Noise
            }
            () if name.is(OUTCOMES) && !field.is_list => Self::State,
            () if field.is(Kind::Boolean) => Self::Flag,
            () if field.is_list && is_text && !is_link => Self::Tags,
            () if field.is_list => Self::Other,
            () if is_time(field) => Self::Time,
            () if is_link => Self::Link,
            () if is_text
                && name.is("from old")
                && field.words.iter().any(|key| key.is("body description")) =>
            {
                Self::Text
            }
            () if name.is("id uuid guid sha token") => Self::Id,
            () if name.is("number key iid identifier ref branch sku") => Self::Number,
            () if name.ends_with("id uuid sha ref branch arn token") || field.is_expandable() => {
                Self::Reference
            }
            () if name.is("state") && field.owners.last().is_some_and(|key| key.has("address")) => {
                Self::Other
            }
            () if name.is("email_address") => Self::Name,
            () if name.ends_with(STATES) => Self::State,
            () if name.has(AMOUNTS)
                && (is_number || is_decimal_text(field))
                && !name.has("count") =>
            {
                Self::Amount
            }
            () if name.is("value") && field.owners.last().is_some_and(|key| key.has(AMOUNTS)) => {
                Self::Amount
            }
            () if field.shape.values().is_some() => Self::Category,
            () if is_text && name.ends_with("title subject headline summary") => Self::Title,
            () if is_text && name.ends_with("name login username handle slug email") => Self::Name,
            () if is_text
                && (name.ends_with("body description message text comment content note")
                    || field.longest_seen() > 200) =>
            {
                Self::Text
            }
            () if name.ends_with("type kind category reason currency environment")
                || name.is("currency_code") =>
            {
                Self::Category
            }
            () if is_number || is_decimal_text(field) => Self::Quantity,
            () => Self::Other,
        }
    }

    /// How much it tells, from 0 to 10.
    pub fn worth(self, field: &Field) -> f32 {
        let name = field.name();
        match self {
            Self::Name if name.is("full_name login username") => 10.0,
            Self::Name if name.is("name display_name") => 9.0,
            Self::Name
                if name.is("email email_address first_name last_name")
                    && field.owners.len() < 2 =>
            {
                8.0
            }
            Self::Title if name.0.len() > 1 && !field.owners.is_empty() && !name.has("display") => {
                5.0
            }
            Self::Title | Self::Number => 9.5,
            Self::State if name.0.len() == 1 || name.is(OUTCOMES) => 9.0,
            Self::Reference if name.ends_with("branch") && !name.has("default master") => 8.5,
            Self::Amount
                if name.is("amount total price cost total_amount value")
                    || name.has("due paid") =>
            {
                9.0
            }
            Self::Category if name.is("currency currency_code") => 8.5,
            Self::Id => 8.0,
            Self::Link if name.has("html web permalink hosted browser") => 8.0,
            Self::Text if name.0.len() == 1 => 7.0,
            Self::Reference
                if name
                    .0
                    .first()
                    .is_some_and(|first| Words::of(first).has(PEOPLE)) =>
            {
                8.0
            }
            Self::Time if name.has("created updated occurred") || name.is("timestamp time") => 6.5,
            Self::Tags | Self::Amount | Self::State => 6.0,
            Self::Category if name.0.len() > 2 => 3.0,
            Self::Name | Self::Reference | Self::Category | Self::Time => 5.0,
            Self::Link if name.0.len() == 1 => 4.5,
            Self::Flag if name.0.len() == 1 => 4.5,
            Self::Text | Self::Other => 3.5,
            Self::Flag | Self::Quantity | Self::Link => 3.0,
            Self::Noise
                if name.is("metadata")
                    || (!field.seen.is_empty() && !field.is_opaque() && field.is(Kind::Object)) =>
            {
                4.0
            }
            Self::Noise => 0.0,
        }
    }

    pub fn identifies(self) -> bool {
        matches!(self, Self::Title | Self::Name | Self::Id | Self::Number)
    }
}

impl Owner {
    pub fn of(field: &Field, name: &EventName, has_envelope: bool) -> Self {
        let event = &name.subject;
        if has_envelope && !field.words[0].only_wraps() {
            return Self::Envelope;
        }
        let Some((last, outer)) = field.owners.split_last() else {
            return Self::Subject;
        };
        let is_near = outer.iter().all(|key| key.is_named_in(event));
        match () {
            () if outer.is_empty() && name.is_after(last) => Self::Object,
            () if outer.is_empty() && last.is("amount total") => Self::Subject,
            () if is_near && outer.is_empty() && last.is_named_in(event) => Self::Subject,
            () if is_near && last.ends_with(PEOPLE) => Self::Person,
            () if is_near && last.ends_with("label tag") => Self::Label,
            () if outer.is_empty() => Self::Context,
            () => Self::Detail,
        }
    }

    /// How much of a field's worth counts. Of all but the subject, a reader wants to know only which it is.
    pub fn weight(self, field: &Field, role: Role, event: &Words) -> f32 {
        let owners = &field.owners;
        let is_about_subject = owners.first().is_some_and(|key| key.is_named_in(event));
        // What an edit changed is what happened.
        let is_change = owners
            .first()
            .is_some_and(|key| key.is("change previous_attribute"))
            && field.name().is("from to old new");
        let weight = match self {
            _ if is_change => return 1.6,
            Self::Subject => return 1.0,
            Self::Envelope if role == Role::Time => return 0.6,
            Self::Envelope => return 0.3,
            Self::Object if role.identifies() && role != Role::Id => return 1.2,
            Self::Object => return 0.6,
            Self::Detail if is_about_subject && is_severity(field) => return 0.9,
            Self::Person | Self::Label => 0.8,
            Self::Context if field.is_expected => 0.75,
            Self::Context => 0.45,
            Self::Detail if is_about_subject => 0.45 * 0.7_f32.powi(owners.len() as i32 - 2),
            Self::Detail => 0.22 * 0.7_f32.powi(owners.len() as i32 - 2),
        };
        match role {
            Role::Id => weight * 0.7,
            _ if role.identifies() => weight,
            _ if matches!(self, Self::Person | Self::Label) => weight * 0.3,
            Role::Amount | Role::State | Role::Reference => weight * 0.8,
            _ if field.name().is("currency message") => weight * 0.8,
            _ => weight * 0.5,
        }
    }
}

/// However deep it lies, it says how urgent its subject is.
pub fn is_severity(field: &Field) -> bool {
    field.name().has("severity") && field.shape.values().is_some()
}

/// The value by which a person's field says that it is a program.
pub fn bot_value(field: &Field) -> Option<Value> {
    let is_bot = |value: &&Value| {
        value
            .as_str()
            .is_some_and(|text| text.eq_ignore_ascii_case("bot"))
    };
    match field.is(Kind::Boolean) {
        true => field.name().is("bot is_bot").then_some(true.into()),
        false => field.shape.values()?.into_iter().find(is_bot).cloned(),
    }
}

fn is_time(field: &Field) -> bool {
    let is_named_so =
        field.name().ends_with("at time timestamp date") || field.name().is("created updated");
    is_instant_text(field)
        || field.has_format("unix-time")
        || field.has_format("date")
        || is_named_so
}

pub fn is_instant_text(field: &Field) -> bool {
    field.has_format("date-time") || field.is_always(|text| parse_time(text).is_some())
}

/// Digits alone may be a postcode, so they count only under the name of an amount.
pub fn is_decimal_text(field: &Field) -> bool {
    let is_amount = field.name().has(AMOUNTS);
    let is_decimal =
        |text: &str| (is_amount || text.contains('.')) && Decimal::parse(text).is_some();
    field.shape.kinds().has(Kind::String)
        && (field.has_format("decimal")
            || field.is_always(is_decimal)
            || (field.name().ends_with(AMOUNTS)
                && field.seen.is_empty()
                && field.shape.values().is_none()))
}

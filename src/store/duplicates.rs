//! Telling a publish that repeats an event from one that uses its id for another.

use std::collections::{BTreeMap, HashMap};
use std::iter::zip;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::columns::{columns, select};
use super::database::Statement;
use super::origin::StoredOrigin;
use super::row::{JsonOrNull, Row, params};
use super::{AppendError, Appended, LogStore, NewEvent, Origin, Result};
use crate::clock::Timestamp;
use crate::protocol::limits;

/// The events of one request, and the catalog that they were checked against.
pub(super) struct Batch {
    pub events: Vec<NewEvent>,
    pub catalog_revision: i64,
}

/// An event of the log that has an id which a new one may want.
pub(super) struct Stored {
    name: String,
    id: String,
    origin: Option<StoredOrigin>,
    data: Box<RawValue>,
    principals: Option<Vec<String>>,
    erased_at: Option<Timestamp>,
}
columns!(Stored {
    name,
    id,
    origin,
    data,
    principals: JsonOrNull,
    erased_at
});

/// The event that has an id, in the log or earlier in the same commit.
struct Holder<'a> {
    /// `None` is every origin.
    origin: Option<StoredOrigin>,
    data: &'a RawValue,
    principals: &'a Option<Vec<String>>,
    has_erased_parts: bool,
}

/// By name and id.
type Holders<'a> = HashMap<(&'a str, String), Holder<'a>>;

/// What a new event is to the holder of its id.
enum Relation {
    Repeat,
    Conflict,
    Unrelated,
}

impl LogStore {
    /// The id under which the log has the event that `origin` sent as `id`.
    pub async fn accepted_id(
        &self,
        name: &str,
        id: &str,
        origin: &Origin,
    ) -> Result<Option<String>> {
        let select = lookup([(name, id, origin)]);
        let rows = self.shared.database.read(usize::MAX, select).await?;
        let origin = origin.stored();
        let mut found = Row::decode_all::<Stored>(rows)?.into_iter();
        let own = found.find(|stored| stored.holder().has_origin(&origin));
        Ok(own.map(|stored| stored.id))
    }
}

/// Gives `Stored` rows, for each name and id first with its origin's suffix and then without.
pub(super) fn lookup<'a>(
    events: impl IntoIterator<Item = (&'a str, &'a str, &'a Origin)>,
) -> Statement {
    let keys = |(name, id, origin): (&str, &str, &Origin)| {
        let suffixed = origin.stored().suffixed(id);
        [params![name, suffixed], params![name, id]]
    };
    Statement {
        sql: select!(Stored, "FROM events WHERE name = ?1 AND id = ?2"),
        each: events.into_iter().flat_map(keys).collect(),
    }
}

/// For each batch, the id of each event, and whether the log or an earlier event of the group already has it.
/// `None` for a batch that was checked against another catalog.
pub(super) fn tell_duplicates(
    stored: &[Stored],
    batches: &[Batch],
    catalog_revision: i64,
) -> Vec<Option<Result<Vec<Appended>, AppendError>>> {
    let mut holders: Holders = stored
        .iter()
        .map(|one| ((&*one.name, one.id.clone()), one.holder()))
        .collect();
    let verdicts = batches.iter().map(|batch| {
        let is_current = batch.catalog_revision == catalog_revision;
        is_current.then(|| identify_all(&batch.events, &mut holders))
    });
    verdicts.collect()
}

/// The new events join `holders`, unless the batch is refused.
fn identify_all<'a>(
    events: &'a [NewEvent],
    holders: &mut Holders<'a>,
) -> Result<Vec<Appended>, AppendError> {
    let (mut added, mut appended, mut conflicts) = (Holders::new(), Vec::new(), Vec::new());
    for (index, event) in events.iter().enumerate() {
        let origin = event.origin.stored();
        let relation_at = |id: &str| {
            let key = (&*event.name, id.to_owned());
            let holder = holders.get(&key).or(added.get(&key));
            holder.map(|holder| holder.relation_to(event, &origin))
        };
        let Some(one) = identify(event, origin.suffixed(&event.id), relation_at) else {
            conflicts.push(index);
            continue;
        };
        if !one.duplicate {
            let holder = Holder {
                origin: Some(origin),
                data: &event.data,
                principals: &event.principals,
                has_erased_parts: false,
            };
            added.insert((&event.name, one.id.clone()), holder);
        }
        appended.push(one);
    }
    if let Some((&index, later)) = conflicts.split_first() {
        let later = later.into();
        return Err(AppendError::Conflict { index, later });
    }
    holders.extend(added);
    Ok(appended)
}

/// `None` where it is refused. The suffixed id goes first, since it may outlast the plain one.
fn identify(
    event: &NewEvent,
    suffixed: String,
    relation_at: impl Fn(&str) -> Option<Relation>,
) -> Option<Appended> {
    use Relation::{Conflict, Repeat, Unrelated};
    let fits = |id| limits::envelope_bytes(&event.name, id, &event.data) <= limits::ENVELOPE_BYTES;
    let (id, duplicate) = match (relation_at(&suffixed), relation_at(&event.id)) {
        (Some(Repeat), _) => (suffixed, true),
        (Some(Conflict), _) | (_, Some(Conflict)) => return None,
        (_, Some(Repeat)) => (event.id.clone(), true),
        (_, None) => (event.id.clone(), false),
        (None, Some(Unrelated)) if fits(&suffixed) => (suffixed, false),
        (_, Some(Unrelated)) => return None,
    };
    Some(Appended { id, duplicate })
}

impl Holder<'_> {
    fn relation_to(&self, event: &NewEvent, origin: &StoredOrigin) -> Relation {
        let is_same_origin = self.has_origin(origin);
        let are_cloud_events = origin.is_cloud_event()
            && (self.origin.as_ref()).is_some_and(StoredOrigin::is_cloud_event);
        match is_same_origin {
            // A sender may render the body anew for each try.
            true if matches!(event.origin, Origin::Webhook(_)) => Relation::Repeat,
            false if are_cloud_events => Relation::Unrelated,
            _ if self.has_principals_of(event) && self.has_data_of(event) => Relation::Repeat,
            true => Relation::Conflict,
            false => Relation::Unrelated,
        }
    }

    fn has_origin(&self, origin: &StoredOrigin) -> bool {
        self.origin.as_ref().is_none_or(|own| own == origin)
    }

    fn has_principals_of(&self, event: &NewEvent) -> bool {
        if !self.has_erased_parts {
            return *self.principals == event.principals;
        }
        let offered = event.principals.as_deref().unwrap_or_default();
        let mut left = self.principals.iter().flatten();
        left.all(|one| offered.binary_search(one).is_ok())
    }

    fn has_data_of(&self, event: &NewEvent) -> bool {
        let is_erased = self.has_erased_parts && self.data.get() == "null";
        let trimmed = || event.form.trim()?.apply(self.data).ok();
        is_erased
            || same_json(self.data, &event.data)
            || trimmed().is_some_and(|own| same_json(&own, &event.data))
    }
}

impl Stored {
    fn holder(&self) -> Holder<'_> {
        Holder {
            origin: self.origin.clone(),
            data: &self.data,
            principals: &self.principals,
            has_erased_parts: self.erased_at.is_some(),
        }
    }
}

/// A publisher that tries again may write its keys in another order, and its numbers in another way.
fn same_json(one: &RawValue, other: &RawValue) -> bool {
    fn both<'a, T: Deserialize<'a>>(texts: [&'a str; 2]) -> Option<(T, T)> {
        let [one, other] = texts.map(|text| serde_json::from_str(text).ok());
        one.zip(other)
    }
    let texts = [one.get(), other.get()];
    if one.get() == other.get() {
        true
    } else if let Some((one, other)) = both::<BTreeMap<String, &RawValue>>(texts) {
        one.keys().eq(other.keys())
            && zip(one.into_values(), other.into_values()).all(|(a, b)| same_json(a, b))
    } else if let Some((one, other)) = both::<Vec<&RawValue>>(texts) {
        one.len() == other.len() && zip(one, other).all(|(a, b)| same_json(a, b))
    } else if let Some((one, other)) = both::<f64>(texts) {
        // Large ids differ in digits that a float lacks.
        let are_integers = !texts.iter().any(|text| text.contains(['.', 'e', 'E']));
        one == other && (!are_integers || one == 0.0)
    } else {
        both::<String>(texts).is_some_and(|(one, other)| one == other)
    }
}

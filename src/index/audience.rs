//! The keys under which the log's index files an event, and those under which a reader looks.
//! Keys are stored, so how they are made must never change.

use sha2::{Digest, Sha256};

use super::scalars_at;
use crate::catalog::{Catalog, FieldPath, Origin, Scalar, Selection};
use crate::protocol::{Event, json};
use crate::store::{AudienceKey, IndexedField, Keys, Wanted};

/// Each costs a look-up, and an audience seldom has more than two conditions.
const MAX_KEY_SETS: usize = 3;

/// The fields that `keys_of` reads under this catalog.
pub fn fields_of(catalog: &Catalog) -> Vec<IndexedField> {
    let fields = catalog.types().flat_map(|event_type| {
        let fields = event_type.audience.fields().into_iter();
        fields.map(|field| indexed(&event_type.name, &field))
    });
    fields.collect()
}

/// One for each principal that it names, or one for naming none, and one for each value that its audience reads.
pub fn keys_of(event: &Event, catalog: &Catalog) -> Vec<AudienceKey> {
    let name = &*event.name;
    let mut keys = match &event.principals {
        Some(principals) => principals.iter().map(|one| listed(name, one)).collect(),
        None => vec![unlisted(name)],
    };
    let event_type = catalog.get(name).ok();
    for field in event_type.iter().flat_map(|one| one.audience.fields()) {
        let (values, field) = (scalars_at(&field, event), field.to_string());
        keys.extend(values.iter().map(|value| valued(name, &field, value)));
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// What to search the log for, on behalf of all these selections, each with its event name.
/// An outdated event is filed under an earlier audience, so a reader who `may_meet_outdated` ones must scan.
pub fn wanted_by<'a>(
    selections: impl IntoIterator<Item = (&'a str, Option<&'a Selection>)>,
    may_meet_outdated: impl Fn(&str) -> bool,
) -> Wanted<'a> {
    let (mut names, selections): (Vec<_>, Vec<_>) = selections.into_iter().unzip();
    let is_filed = |name, one: &Selection| !one.form.is_derived() || !may_meet_outdated(name);
    let each = names.iter().zip(selections);
    let each: Option<Vec<_>> = each
        .map(|(name, one)| Some(key_sets(name, one.filter(|one| is_filed(name, one))?)))
        .collect();
    names.dedup();
    let name = names.first().copied().filter(|_| names.len() == 1);
    let key_sets = each.map(|each| merged(&each)).unwrap_or_default();
    Wanted { name, key_sets }
}

/// At least one. An event that the selection admits has a key of each.
fn key_sets(name: &str, selection: &Selection) -> Vec<Keys> {
    let conditions = selection.conditions.iter();
    let of_audience = conditions.filter(|condition| condition.origin == Origin::Audience);
    let mut sets = Vec::new();
    for equalities in of_audience
        .filter_map(|one| one.equalities())
        .take(MAX_KEY_SETS)
    {
        let mut keys = Keys::default();
        for (field, values) in equalities {
            let field = indexed(name, field);
            let key = |value| valued(name, &field.path, value);
            keys.any_of.extend(values.iter().map(key));
            keys.fields.insert(field);
        }
        sets.push(keys);
    }
    if sets.is_empty() {
        let mine = selection.principal.as_deref().map(|me| listed(name, me));
        let for_all = (!selection.only_when_listed).then(|| unlisted(name));
        sets.push(Keys {
            any_of: mine.into_iter().chain(for_all).collect(),
            ..Keys::default()
        });
    }
    sets
}

/// The sets of several selections. Each of the result holds one set of every selection.
fn merged(each: &[Vec<Keys>]) -> Vec<Keys> {
    let count = each.iter().map(Vec::len).max().unwrap_or(1);
    let set = |number: usize| {
        let mut keys = Keys::default();
        for own in each
            .iter()
            .filter_map(|sets| sets.get(number).or(sets.last()))
        {
            keys.any_of.extend(&own.any_of);
            keys.fields.extend(own.fields.iter().cloned());
        }
        keys
    };
    (0..count).map(set).collect()
}

fn indexed(name: &str, field: &FieldPath) -> IndexedField {
    IndexedField {
        name: name.to_owned(),
        path: field.to_string(),
    }
}

fn listed(name: &str, principal: &str) -> AudienceKey {
    key(&[name.as_bytes(), b"listed", principal.as_bytes()])
}

fn unlisted(name: &str) -> AudienceKey {
    key(&[name.as_bytes(), b"unlisted"])
}

/// Values that a condition takes for equal have one key: 1 and 1.0, 0 and -0.0.
fn valued(name: &str, field: &str, value: &Scalar) -> AudienceKey {
    let of = |kind: &[u8], value: &[u8]| key(&[name.as_bytes(), kind, field.as_bytes(), value]);
    match value {
        Scalar::Null => of(b"null", b""),
        Scalar::Bool(flag) => of(b"bool", &[u8::from(*flag)]),
        Scalar::Number(number) => of(b"number", &json::float(number).to_be_bytes()),
        Scalar::Text(text) => of(b"text", text.as_bytes()),
    }
}

fn key(parts: &[&[u8]]) -> AudienceKey {
    let add = |hash: Sha256, part: &&[u8]| hash.chain_update(part).chain_update([0]);
    let hash = parts.iter().fold(Sha256::new(), add).finalize();
    AudienceKey::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

#[cfg(test)]
mod tests {
    use super::*;

    // The expected values come from `sha256sum`.
    #[test]
    fn stored_keys_keep_their_values() {
        let hex = |key: AudienceKey| format!("{key:016x}");
        let of = |json| valued("a", "b", &Scalar::new(&json).unwrap());
        assert_eq!(hex(unlisted("a")), "efcdfea55d276659");
        assert_eq!(hex(listed("a", "me")), "fac0a3778faad765");
        assert_eq!(hex(of("c".into())), "49792f2cbd588203");
        assert_eq!(hex(of((-0.0).into())), "da64a8662178e911");
        assert_eq!(of(1.into()), of(1.0.into()));
    }
}

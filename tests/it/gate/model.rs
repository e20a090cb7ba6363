//! What an agent may see, worked out from the manual's words on parsed JSON. It uses nothing of `src/`.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

pub const BOTH: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    Authenticated,
    Listed,
    Org,
    OrgAndTeam,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub audience: Audience,
    /// Beside `n`, `org` and `team`. `None` keeps all.
    pub keep: Option<Vec<&'static str>>,
    pub note_chars: Option<usize>,
    /// By the argument `redact`.
    pub omit: Vec<&'static str>,
    /// The default of the switch `onlyRed`, which tests `team`.
    pub only_red: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derived {
    /// A name, or `BOTH`.
    pub source: &'static str,
    pub is_digest: bool,
    pub minutes: u32,
    pub by_team: bool,
}

#[derive(Clone, Debug)]
pub struct Catalog {
    pub sources: BTreeMap<&'static str, Source>,
    pub derived: Option<Derived>,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub principal: String,
    pub claims: Value,
    pub arguments: Value,
    /// Whether the hook lets it have what is derived from `b`.
    pub may_have_b: bool,
}

#[derive(Clone, Debug)]
struct Stored {
    name: &'static str,
    /// The type that its payload, or the newest one that it holds, was published as.
    published_as: &'static str,
    /// That of its payload, or of the newest one that it holds.
    n: u64,
    oldest: u64,
    principals: Option<Vec<String>>,
    /// Several only in a summary, and none once it is erased.
    payloads: Vec<Value>,
    /// The rule and the key's fields that gave it.
    derived_by: Option<(Derived, Vec<&'static str>)>,
}

pub struct Model {
    pub catalog: Catalog,
    log: Vec<Stored>,
    /// The events in open windows, by their numbers.
    waiting: Vec<u64>,
    /// By principal, the newest event that a revocation hides.
    hidden: BTreeMap<String, u64>,
    /// Events are numbered from 1.
    pub published: u64,
}

impl Model {
    pub fn new(catalog: Catalog) -> Self {
        Self {
            catalog,
            log: Vec::new(),
            waiting: Vec::new(),
            hidden: BTreeMap::new(),
            published: 0,
        }
    }

    pub fn load(&mut self, catalog: Catalog) {
        let is_still_a_source = |n: &u64| {
            let name = self.log.iter().find(|one| one.n == *n).unwrap().name;
            catalog
                .derived
                .is_some_and(|derived| [name, BOTH].contains(&derived.source))
        };
        self.waiting.retain(is_still_a_source);
        self.catalog = catalog;
    }

    pub fn publish(&mut self, name: &'static str, data: &Value, principals: Option<Vec<String>>) {
        self.published += 1;
        let (n, payloads) = (
            self.published,
            vec![self.catalog.sources[name].trimmed(data)],
        );
        self.log.push(Stored {
            name,
            published_as: name,
            n,
            oldest: n,
            principals,
            payloads,
            derived_by: None,
        });
        if self
            .catalog
            .derived
            .is_some_and(|derived| [name, BOTH].contains(&derived.source))
        {
            self.waiting.push(n);
        }
    }

    pub fn close_windows(&mut self) {
        let Some(derived) = self.catalog.derived else {
            return;
        };
        let key = self.key_of(derived);
        let mut windows = BTreeMap::<String, Vec<Stored>>::new();
        for n in std::mem::take(&mut self.waiting) {
            let event = self.log.iter().find(|one| one.n == n).unwrap();
            let values = Vec::from_iter(key.iter().map(|field| &event.payloads[0][field]));
            let source = derived.is_digest.then_some(event.published_as);
            let window = windows.entry(json!([event.principals, values, source]).to_string());
            window.or_default().push(event.clone());
        }
        for mut held in windows.into_values() {
            if !derived.is_digest {
                held.drain(..held.len() - 1);
            }
            self.log.push(Stored {
                name: "d",
                oldest: held[0].n,
                payloads: held.iter().map(|one| one.payloads[0].clone()).collect(),
                derived_by: Some((derived, key.clone())),
                ..held.pop().unwrap()
            });
        }
    }

    pub fn erase_event(&mut self, n: u64) {
        for event in &mut self.log {
            let shown = &event.payloads[event.payloads.len().saturating_sub(10)..];
            if shown.iter().any(|payload| payload["n"] == n) {
                event.payloads.clear();
            }
        }
    }

    pub fn revoke(&mut self, principal: &str) {
        self.hidden.insert(principal.into(), self.published);
    }

    /// Whether the type takes the argument `onlyRed`.
    pub fn can_test_team(&self, name: &str) -> bool {
        let derived = self
            .catalog
            .derived
            .filter(|derived| name == "d" && derived.is_digest);
        derived.is_none_or(|derived| self.key_of(derived).contains(&"team"))
    }

    /// The payloads by their events' numbers. `None` for a caller who is refused.
    pub fn allowed(&self, name: &str, caller: &Caller) -> Option<BTreeMap<u64, Value>> {
        let derived = self.catalog.derived.filter(|_| name == "d");
        let source = self
            .catalog
            .source(derived.map_or(name, |derived| derived.source));
        if derived.is_some_and(|derived| derived.source == "b") && !caller.may_have_b {
            return None;
        }
        let claims = source
            .audience_fields()
            .into_iter()
            .map(|field| values(&caller.claims[claim_for(field)]));
        if claims.into_iter().any(|held| held.is_empty()) {
            return None;
        }
        let hidden = self.hidden.get(&caller.principal).copied().unwrap_or(0);
        let may_be_for_caller = |event: &&Stored| {
            let is_listed = match &event.principals {
                Some(listed) => listed.contains(&caller.principal),
                None => source.audience != Audience::Listed,
            };
            event.name == name && is_listed && event.oldest > hidden
        };
        let events = self.log.iter().filter(may_be_for_caller);
        Some(
            events
                .filter_map(|event| Some((event.n, self.seen(event, caller)?)))
                .collect(),
        )
    }

    fn seen(&self, event: &Stored, caller: &Caller) -> Option<Value> {
        let source = self.catalog.source(event.published_as);
        let is_of_both = event
            .derived_by
            .as_ref()
            .is_some_and(|(then, _)| then.source == BOTH);
        let named = |mut payload: Value| {
            if is_of_both {
                payload["sourceEvent"] = event.published_as.into();
            }
            payload
        };
        let newest = named(source.trimmed(event.payloads.last()?));
        let Some((then, key)) = &event.derived_by else {
            return source
                .selects(&newest, caller)
                .then(|| source.redacted(newest, caller));
        };
        let today = self.catalog.derived?;
        if (then.source, then.is_digest) != (today.source, today.is_digest)
            || (event.published_as == "b" && !caller.may_have_b)
        {
            return None;
        }
        if !today.is_digest {
            return source
                .selects(&newest, caller)
                .then(|| source.redacted(newest, caller));
        }
        let common = self
            .key_of(today)
            .into_iter()
            .filter(|field| key.contains(field));
        let mut summary = Value::from_iter(common.map(|field| (field, newest[field].clone())));
        let is_unmixed = source
            .permission_fields()
            .iter()
            .all(|field| key.contains(field));
        if !is_unmixed || !source.selects(&summary, caller) {
            return None;
        }
        let shown = &event.payloads[event.payloads.len().saturating_sub(10)..];
        summary["count"] = event.payloads.len().into();
        summary["events"] = shown
            .iter()
            .map(|one| source.redacted(named(source.trimmed(one)), caller))
            .collect();
        Some(named(summary))
    }

    fn key_of(&self, derived: Derived) -> Vec<&'static str> {
        let mut key = self.catalog.source(derived.source).permission_fields();
        key.extend(derived.by_team.then_some("team"));
        key.dedup();
        key
    }
}

impl Catalog {
    /// Two sources of one type differ only in what they keep and clip.
    pub fn source(&self, name: &str) -> &Source {
        &self.sources[if name == BOTH { "a" } else { name }]
    }

    pub fn make_sources_agree(&mut self) {
        if self.derived.is_some_and(|derived| derived.source == BOTH) {
            let Source {
                keep, note_chars, ..
            } = self.sources["b"].clone();
            self.sources.insert(
                "b",
                Source {
                    keep,
                    note_chars,
                    ..self.sources["a"].clone()
                },
            );
        }
    }
}

impl Source {
    fn audience_fields(&self) -> Vec<&'static str> {
        match self.audience {
            Audience::Authenticated | Audience::Listed => vec![],
            Audience::Org => vec!["org"],
            Audience::OrgAndTeam => vec!["org", "team"],
        }
    }

    fn permission_fields(&self) -> Vec<&'static str> {
        let mut fields = self.audience_fields();
        fields.extend(self.only_red.map(|_| "team"));
        fields
    }

    fn trimmed(&self, payload: &Value) -> Value {
        let mut members: Map<String, Value> = payload.as_object().unwrap().clone();
        if let Some(keep) = &self.keep {
            let is_kept = |name: &str| keep.iter().any(|path| path.split('.').next() == Some(name));
            members.retain(|name, _| ["n", "org", "team"].contains(&&**name) || is_kept(name));
            if let Some(meta) = members
                .get_mut("meta")
                .filter(|_| keep.contains(&"meta.plan"))
            {
                within(meta, |meta| meta.retain(|name, _| name == "plan"));
            }
        }
        if let (Some(Value::String(note)), Some(most)) = (members.get_mut("note"), self.note_chars)
            && note.chars().count() > most
        {
            *note = note.chars().take(most - 1).chain(['…']).collect();
        }
        members.into()
    }

    fn selects(&self, payload: &Value, caller: &Caller) -> bool {
        let is_in_audience = self.audience_fields().into_iter().all(|field| {
            let held = values(&caller.claims[claim_for(field)]);
            values(&payload[field])
                .iter()
                .any(|value| held.contains(value))
        });
        let only_red = caller.arguments["onlyRed"].as_bool().or(self.only_red);
        is_in_audience && (only_red != Some(true) || payload["team"] == "red")
    }

    fn redacted(&self, mut payload: Value, caller: &Caller) -> Value {
        for path in self
            .omit
            .iter()
            .filter(|_| caller.arguments["redact"] == true)
        {
            match (path.split_once('.'), payload.as_object_mut().unwrap()) {
                (None, members) => drop(members.remove(*path)),
                (Some((parent, name)), members) => {
                    if let Some(parent) = members.get_mut(parent) {
                        within(parent, |parent| drop(parent.remove(name)));
                    }
                }
            }
        }
        payload
    }
}

/// Changes an object. Text in its place stays only if it is one plain word.
fn within(value: &mut Value, change: impl Fn(&mut Map<String, Value>)) {
    match value {
        Value::Object(members) => change(members),
        Value::String(text) if !text.chars().all(char::is_alphanumeric) => *value = Value::Null,
        _ => {}
    }
}

fn claim_for(field: &str) -> &str {
    if field == "org" { "org_id" } else { field }
}

fn values(json: &Value) -> Vec<String> {
    match json {
        Value::Array(items) => items.iter().flat_map(values).collect(),
        Value::String(text) if !text.is_empty() => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    }
}

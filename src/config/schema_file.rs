//! Reads a schema, or an OpenAPI or AsyncAPI document.

use std::path::Path;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// YAML where the name says so, and otherwise JSON.
pub fn read_schema_file(path: &Path) -> Result<Value, String> {
    let shown = path.display();
    let text = crate::text::read(path).map_err(|error| format!("cannot read {shown}: {error}"))?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if extension != "yaml" && extension != "yml" {
        return serde_json::from_str(&text)
            .map_err(|error| format!("{shown} is not JSON: {error}"));
    }
    let options = serde_saphyr::options! {
        // As in YAML 1.2, which OpenAPI asks for: `on` and `no` are text.
        strict_booleans: true,
        with_snippet: false,
        // Room for the largest public documents. What aliases may expand to stays bounded.
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 10_000_000, max_merge_keys: 50_000, enforce_alias_anchor_ratio: false },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 5_000_000 },
    };
    let read = serde_saphyr::from_str_with_options(&text, options);
    read.map(|Yaml(value)| value)
        .map_err(|error| format!("{shown} is not YAML: {error}"))
}

/// An integer past 64 bits is the nearest float, as it is in JSON. `Value` itself refuses one.
#[derive(Default)]
struct Yaml(Value);

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $kind:ty $(as $wider:ty)?),*) => {$(
        fn $method<E>(self, scalar: $kind) -> Result<Self, E> {
            Ok(Self(Value::from(scalar $(as $wider)?)))
        }
    )*};
}

impl<'de> Visitor<'de> for Yaml {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a value that JSON has too")
    }

    visit_scalars!(visit_bool: bool, visit_str: &str, visit_i64: i64, visit_u64: u64, visit_f64: f64);
    visit_scalars!(visit_i128: i128 as f64, visit_u128: u128 as f64);

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut all = Vec::new();
        while let Some(Self(item)) = items.next_element()? {
            all.push(item);
        }
        Ok(Self(all.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut all = Map::new();
        while let Some((key, Self(member))) = members.next_entry()? {
            all.insert(key, member);
        }
        Ok(Self(all.into()))
    }
}

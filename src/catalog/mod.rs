//! Event types, and what a subscriber's arguments select from them. Nothing here talks to the outside.

mod argument;
mod audience;
mod budget;
mod change;
pub mod claim;
mod claimed;
mod comparison;
mod condition;
mod converted;
mod decimal;
mod declaration;
pub mod derived;
mod drift;
mod event_type;
pub mod filter;
mod fit;
mod form;
mod gate;
mod given;
mod glob;
mod hint;
mod implied;
mod interner;
mod kind;
mod narrowing;
mod path;
mod reshaped;
mod resolve;
mod review;
mod rule;
mod scalar;
mod scale;
mod schema;
mod search;
mod selection;
mod shape;
mod tenant_field;
mod test;
mod trim;
mod visible;
mod words;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Map, Value, json};

pub use audience::Audience;
pub use budget::Budget;
pub use change::{Change, Part, Risks};
pub use condition::{Condition, Origin};
pub use decimal::Decimal;
pub use declaration::{CatalogError, Declaration, Mistake, PayloadCheck};
pub use derived::Derivation;
pub use event_type::{Descriptor, EventType, TypeName};
pub use form::{Form, Outdated};
pub use gate::{Obstacle, Occurrence, Released};
pub use glob::Glob;
pub use interner::Values;
pub use kind::{Kind, Kinds};
pub use narrowing::{Equality, Narrowing, OneOf};
pub use path::FieldPath;
pub use reshaped::Reshaped;
pub use rule::Rule;
pub use scalar::Scalar;
pub use schema::{Bundle, Documents, Mismatch, Place, Schema, SharedBundle, first_sentence};
pub use search::best_for;
pub use selection::{AllowedSources, Selection};
pub use shape::Shape;
pub use tenant_field::likely_tenant_fields;
pub use test::Test;
pub use trim::{Trim, clip};
pub use visible::visible;
pub use words::Words;

use crate::protocol::{Arguments, DeliveryMode, Event, EventsError, Identity};

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    types: BTreeMap<String, Arc<EventType>>,
    claims: BTreeSet<String>,
}

impl Catalog {
    /// Checks the declarations. Schemas that are alike, and whatever `previous` has already, are shared.
    pub fn build(
        declarations: Vec<Declaration<Arc<Schema>>>,
        previous: &Self,
    ) -> Result<Self, CatalogError> {
        let (derived, published): (Vec<_>, _) =
            (declarations.into_iter()).partition(|declared| declared.from.is_some());
        let derived = resolve_each(derived, |mut declared| {
            derived::drop_needless_omits(&mut declared, &published).map(|()| declared)
        })?;
        let published = resolve_each(published, resolve::against_schema)?;
        let sources = Self::default().with(published, previous, EventType::check)?;
        let names = Vec::from_iter(derived.iter().map(|declared| declared.name.clone()));
        let derived = resolve_each(derived, |declared| {
            derived::inherit(declared, &sources, &names).and_then(resolve::against_schema)
        })?;
        sources.with(derived, previous, EventType::check)
    }

    /// As `build`, for declarations that passed it before. Schemas are compiled on their first use.
    pub fn restore(
        declarations: Vec<Declaration<Arc<Schema>>>,
        previous: &Self,
    ) -> Result<Self, CatalogError> {
        let (derived, published): (Vec<_>, _) =
            (declarations.into_iter()).partition(|declared| declared.from.is_some());
        let sources = Self::default().with(published, previous, |_| Ok(()))?;
        sources.with(derived, previous, |_| Ok(()))
    }

    fn with(
        self,
        declarations: Vec<Declaration<Arc<Schema>>>,
        previous: &Self,
        check: impl Fn(&EventType) -> Result<(), Mistake>,
    ) -> Result<Self, CatalogError> {
        let (mut types, mut schemas) = (self.types, previous.schemas());
        for mut declared in declarations {
            let name = declared.name.clone();
            if let Some(schema) = &mut declared.payload_schema {
                let known = schemas.entry(schema.hash().to_owned());
                *schema = known.or_insert_with(|| schema.clone()).clone();
            }
            let built =
                EventType::build(declared, &types).map_err(|mistake| mistake.of_event(&name))?;
            let event_type = match previous.types.get(&name) {
                Some(known)
                    if (&known.declaration, &known.form) == (&built.declaration, &built.form) =>
                {
                    known.clone()
                }
                _ => {
                    check(&built).map_err(|mistake| mistake.of_event(&name))?;
                    Arc::new(built)
                }
            };
            if types.insert(name.clone(), event_type).is_some() {
                let remedy = "is used twice; rename or remove one of them";
                return Err(Mistake::new("name", remedy).of_event(&name));
            }
        }
        let rules = types.values().filter_map(|one| one.audience.rule());
        let claims = rules.flat_map(Rule::claims).map(str::to_owned).collect();
        Ok(Self { types, claims })
    }

    /// Whether the payload schema of this type has the field, or else that of any.
    pub fn declares(&self, field: &FieldPath, name: Option<&str>) -> bool {
        let types = self
            .types()
            .filter(|one| name.is_none_or(|name| name == one.name));
        let mut schemas = types.filter_map(|one| one.payload.resolved().ok());
        schemas.any(|schema| Shape::of(&schema).field(field.steps()).is_ok())
    }

    /// The names of the claims that its audiences read.
    pub fn claims(&self) -> BTreeSet<String> {
        self.claims.clone()
    }

    /// The caller's values of those, which say whose customer it is.
    pub fn claims_of(&self, identity: &Identity) -> Map<String, Value> {
        let values = |name: &String| (name.clone(), json!(claim::values(identity, name)));
        self.claims.iter().map(values).collect()
    }

    /// The payload schemas, by their hashes.
    pub fn schemas(&self) -> HashMap<String, Arc<Schema>> {
        self.types()
            .map(|one| (one.payload.hash().to_owned(), one.payload.clone()))
            .collect()
    }

    pub fn get(&self, name: &str) -> Result<&Arc<EventType>, EventsError> {
        self.types
            .get(name)
            .ok_or_else(|| EventsError::not_found("event"))
    }

    /// As [`Form::reshape`], for one who matches an event against many selections and would not parse it for each.
    pub fn reshape(&self, event: &Event) -> Result<Option<Event>, Outdated> {
        match self.types.get(&event.name) {
            Some(event_type) if !event.is_erased() => event_type.form.reshape(event),
            _ => Ok(None),
        }
    }

    /// Also for a name that it lacks.
    pub fn type_name<'a>(&'a self, own: &'a str) -> TypeName<'a> {
        let unknown = TypeName {
            own,
            ..TypeName::default()
        };
        self.types.get(own).map_or(unknown, |one| one.type_name())
    }

    /// What becomes, under this catalog, of a subscription that was made to `older`.
    pub fn carry_over(
        &self,
        older: &EventType,
        mode: DeliveryMode,
        identity: &Identity,
        arguments: &Arguments,
    ) -> Result<Selection, EventsError> {
        let newer = self.get(&older.name)?;
        if newer.payload.breaks(&older.payload).is_some() {
            return Err(EventsError::SchemaChanged {
                feature: "payloadSchema",
            });
        }
        newer.offers(mode)?;
        newer
            .select(identity, arguments)
            .map_err(|error| match error {
                EventsError::InvalidParams { .. } => EventsError::SchemaChanged {
                    feature: "inputSchema",
                },
                other => other,
            })
    }

    /// The names whose subscribers may be served differently than under `older`, with those that only one of the two has.
    pub fn rerouted_since<'a>(&'a self, older: &'a Self) -> BTreeSet<&'a str> {
        let differs = |name: &&str| match self.types.get(*name).zip(older.types.get(*name)) {
            Some((new, old)) => !Arc::ptr_eq(new, old) && !new.routes_like(old),
            None => true,
        };
        let names = self.types.keys().chain(older.types.keys());
        let mut names = BTreeSet::from_iter(names.map(String::as_str));
        names.retain(differs);
        names
    }

    /// In order of name.
    pub fn types(&self) -> impl Iterator<Item = &Arc<EventType>> {
        self.types.values()
    }

    /// Those that the caller could receive, in order of name.
    pub fn open_to<'a>(&'a self, caller: &Identity) -> impl Iterator<Item = &'a Arc<EventType>> {
        self.types().filter(|one| one.check_open_to(caller).is_ok())
    }

    /// The derived types, in order of name.
    pub fn derived(&self) -> impl Iterator<Item = (&str, &Derivation)> {
        self.types()
            .filter_map(|one| Some((&*one.name, one.derivation.as_ref()?)))
    }

    /// The types that can be published, in order of name.
    pub fn published(&self) -> impl Iterator<Item = &Arc<EventType>> {
        self.types().filter(|one| one.derivation.is_none())
    }
}

fn resolve_each<Payload>(
    declarations: Vec<Declaration<Payload>>,
    resolve: impl Fn(Declaration<Payload>) -> Result<Declaration<Payload>, Mistake>,
) -> Result<Vec<Declaration<Payload>>, CatalogError> {
    let resolved = declarations.into_iter().map(|declared| {
        let name = declared.name.clone();
        resolve(declared).map_err(|mistake| mistake.of_event(&name))
    });
    resolved.collect()
}

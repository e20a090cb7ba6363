use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::argument::Argument;
use super::declaration::{Declaration, Mistake, PayloadCheck};
use super::derived::{Derivation, EVENTS_ARGUMENT, Sources};
use super::drift::TestedFields;
use super::interner::shared_identity;
use super::kind::Kind;
use super::schema::{Mismatch, Schema};
use super::search::Terms;
use super::shape::Shape;
use super::{Audience, FieldPath, Form, Selection};
use crate::protocol::{Arguments, DeliveryMode, EventsError, Identity, Position, ids};

#[derive(Debug)]
pub struct EventType {
    pub name: String,
    pub description: Option<String>,
    pub audience: Audience,
    pub delivery: Vec<DeliveryMode>,
    /// With the hash of the payload schema.
    pub declaration: Declaration<String>,
    /// One for all the types and revisions that have it.
    pub payload: Arc<Schema>,
    pub form: Arc<Form>,
    /// `None` for a type that is published.
    pub derivation: Option<Derivation>,
    pub(super) arguments: Vec<Argument>,
    tested: OnceLock<TestedFields>,
    /// Those of the audience's fields that may be arrays.
    array_fields: OnceLock<Vec<FieldPath>>,
    input: Schema,
    pub(super) terms: OnceLock<Terms>,
}

/// An entry of `events/list`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor<'a> {
    pub name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<&'a str>,
    pub delivery: &'a [DeliveryMode],
    pub input_schema: &'a RawValue,
    pub payload_schema: &'a RawValue,
}

/// An event type's name, with those of the types that it is derived from.
#[derive(Clone, Copy, Default)]
pub struct TypeName<'a> {
    pub own: &'a str,
    pub sources: &'a [String],
    /// It then has the argument `events`, which names some of them.
    pub has_several: bool,
}

impl<'a> TypeName<'a> {
    pub fn sources_wanted_with(self, arguments: &Arguments) -> Vec<&'a String> {
        let named = arguments.get(EVENTS_ARGUMENT).and_then(Value::as_array);
        let is_wanted = |source: &&String| {
            named
                .filter(|_| self.has_several)
                .is_none_or(|named| named.iter().any(|one| one == *source))
        };
        self.sources.iter().filter(is_wanted).collect()
    }

    pub fn with_sources(self) -> impl Iterator<Item = &'a str> {
        (self.sources.iter().map(String::as_str)).chain([self.own])
    }
}

impl EventType {
    /// Reads no schema, and so is quick. `check` does the rest.
    pub(super) fn build(
        declared: Declaration<Arc<Schema>>,
        published: &BTreeMap<String, Arc<Self>>,
    ) -> Result<Self, Mistake> {
        let derivation = Derivation::of(&declared)?;
        let payload = declared.payload_schema.clone().ok_or_else(|| {
            let remedy = "is required; name a JSON Schema file, or write { type = \"object\" }";
            Mistake::new("payload_schema", remedy)
        })?;
        let declaration = declared.with_payload(Some(payload.hash().to_owned()));
        let Declaration {
            name,
            audience,
            delivery,
            arguments,
            ..
        } = declaration.clone();
        // The name is also an Outpost topic, where a comma separates and a star matches.
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-:/".contains(&byte);
        if !(1..=128).contains(&name.len()) || !name.bytes().all(plain) {
            return Err(Mistake::new(
                "name",
                "use 1 to 128 ASCII letters, digits and . _ - : /",
            ));
        }
        let audience = audience.ok_or_else(|| {
            Mistake::new("audience", format!("is required; {}", Audience::CHOICES))
        })?;
        let delivery = delivery.unwrap_or(vec![
            DeliveryMode::Webhook,
            DeliveryMode::Push,
            DeliveryMode::Poll,
        ]);
        if delivery.is_empty() {
            return Err(Mistake::new(
                "delivery",
                "list at least one of \"webhook\", \"push\" and \"poll\"",
            ));
        }
        let arguments = arguments
            .into_iter()
            .map(|(name, declared)| Argument::build(&name, declared).map_err(in_argument(&name)))
            .collect::<Result<Vec<_>, _>>()?;
        let input = Schema::new(&input_schema(&arguments))
            .map_err(|remedy| Mistake::new("arguments", remedy))?;
        if declaration.max_age.is_some_and(|age| age.as_millis() == 0) {
            return Err(Mistake::new("max_age", r#"give a time of "1ms" or longer"#));
        }
        let names = declaration.from.iter().flat_map(Sources::names);
        let sources =
            Vec::from_iter(names.filter_map(|name| Some(&published.get(name)?.declaration)));
        Ok(Self {
            name,
            description: declaration.full_description()?,
            audience,
            delivery,
            form: Form::of(&declaration, derivation.as_ref(), &sources).into(),
            tested: OnceLock::new(),
            terms: OnceLock::new(),
            array_fields: OnceLock::new(),
            derivation,
            declaration,
            payload,
            arguments,
            input,
        })
    }

    /// Whether the schemas are valid, and the audience and the arguments fit the payload.
    pub(super) fn check(&self) -> Result<(), Mistake> {
        let in_payload = |remedy: String| Mistake::new("payload_schema", remedy);
        let payload = self.payload.resolved().map_err(in_payload)?;
        let shape = Shape::of(&payload);
        let kinds = shape.kinds();
        if !payload.is_object() || !(kinds.is_unknown() || kinds.are_among(&[Kind::Object])) {
            let remedy = "a payload is always an object; set type = \"object\"";
            return Err(in_payload(remedy.into()));
        }
        self.payload.compile().map_err(in_payload)?;
        if let Some(rule) = self.audience.rule() {
            rule.check(&shape)?;
            self.array_fields.get_or_init(|| rule.array_fields(&shape));
        }
        for argument in &self.arguments {
            argument
                .check(&shape)
                .map_err(in_argument(&argument.name))?;
        }
        let input = self.input.compile();
        input
            .map(drop)
            .map_err(|remedy| Mistake::new("arguments", remedy))
    }

    /// The types that it is derived from.
    pub fn source(&self) -> Option<&Sources> {
        self.declaration.from.as_ref()
    }

    pub fn type_name(&self) -> TypeName<'_> {
        TypeName {
            own: &self.name,
            sources: self.source().map_or(&[], Sources::names),
            has_several: self.form.has_several_sources(),
        }
    }

    /// The first part of its name.
    pub fn family(&self) -> &str {
        self.name.split(['.', ':', '/']).next().unwrap_or_default()
    }

    pub fn descriptor(&self) -> Descriptor<'_> {
        Descriptor {
            name: &self.name,
            description: self.description.as_deref(),
            delivery: &self.delivery,
            input_schema: self.input.text(),
            payload_schema: self.payload.text(),
        }
    }

    /// Changes when the descriptor does.
    pub fn descriptor_hash(&self) -> String {
        let Self {
            name,
            description,
            delivery,
            input,
            payload,
            ..
        } = self;
        let parts = json!([name, description, delivery, input.hash(), payload.hash()]);
        ids::digest(16, &[parts.to_string().as_bytes()])
    }

    /// Forbidden when no event of this type could be for them.
    pub fn check_open_to(&self, identity: &Identity) -> Result<(), EventsError> {
        self.audience.conditions_for(identity, &[]).map(drop)
    }

    pub fn offers(&self, mode: DeliveryMode) -> Result<(), EventsError> {
        if self.delivery.contains(&mode) {
            Ok(())
        } else {
            Err(EventsError::unsupported(mode))
        }
    }

    /// Gives what passes with a warning: a mismatch under `payload_check = "warn"`, or a value that cannot be read.
    pub fn check_payload(&self, payload: &str) -> Result<Option<Mismatch>, Mismatch> {
        let Err(mismatch) = self.payload.check(payload) else {
            return Ok(self.unreadable_in(payload));
        };
        // Nothing is left of one that has another shape altogether, and an agent would be woken for `{}`.
        if self.declaration.payload_check == PayloadCheck::Strict || payload == "{}" {
            return Err(mismatch);
        }
        let Ok(payload) = serde_json::from_str(payload) else {
            return Err(mismatch);
        };
        let tested = self.tested.get_or_init(|| TestedFields::of(self));
        tested.check(&payload).map(|()| Some(mismatch))
    }

    pub fn select(&self, identity: &Identity, given: &Arguments) -> Result<Selection, EventsError> {
        let mut conditions = self
            .audience
            .conditions_for(identity, self.array_fields())?;
        let given = self.normalize(given);
        (self.input.check(&given.to_json())).map_err(|mismatch| self.refusal_of(mismatch))?;
        let mut omitted = Vec::new();
        for argument in &self.arguments {
            let Some(value) = given.get(&argument.name).or(argument.schema.get("default")) else {
                continue;
            };
            argument
                .apply(value, identity, &mut conditions, &mut omitted)
                .map_err(|problem| {
                    EventsError::invalid(format!("arguments.{}", argument.name), problem)
                })?;
        }
        Ok(Selection {
            form: self.form.clone(),
            identity: (self.derivation.as_ref()).map(|_| shared_identity(identity)),
            conditions: conditions.into(),
            omitted: omitted.into(),
            principal: identity.principal.clone(),
            hidden_through: Position::START,
            allowed_sources: None,
            only_when_listed: self.audience == Audience::Listed,
        })
    }

    /// Whether each subscriber gets the same events from both, in the same form and under the same limits.
    pub(super) fn routes_like(&self, other: &Self) -> bool {
        // With no `..`, so that a new field must be placed here.
        let Self {
            audience,
            delivery,
            declaration,
            payload,
            form,
            derivation,
            arguments,
            name: _,
            description: _,
            tested: _,
            array_fields: _,
            input: _,
            terms: _,
        } = self;
        let limits = |declared: &Declaration<String>| (declared.budget, declared.max_age);
        (audience, delivery) == (&other.audience, &other.delivery)
            && (form, derivation) == (&other.form, &other.derivation)
            && limits(declaration) == limits(&other.declaration)
            && arguments.len() == other.arguments.len()
            && (arguments.iter().zip(&other.arguments)).all(|(one, other)| one.acts_like(other))
            && (payload.hash() == other.payload.hash()
                || self.array_fields() == other.array_fields())
    }

    pub(super) fn array_fields(&self) -> &[FieldPath] {
        let Some(rule) = self.audience.rule() else {
            return &[];
        };
        self.array_fields
            .get_or_init(|| rule.array_fields(&Shape::of(&self.resolved_payload())))
    }

    /// It resolved when the type was checked, which another release may have done. Should it fail now, the
    /// type has no known fields, and so no array passes its audience.
    pub(super) fn resolved_payload(&self) -> Value {
        self.payload.resolved().unwrap_or_else(|problem| {
            tracing::error!(
                event = &*self.name,
                problem,
                "a stored payload schema no longer resolves; reload the catalog"
            );
            Value::Null
        })
    }
}

fn in_argument(name: &str) -> impl FnOnce(Mistake) -> Mistake {
    move |mistake| mistake.in_argument(name)
}

fn input_schema(arguments: &[Argument]) -> Value {
    let properties: Map<_, _> = arguments
        .iter()
        .map(|one| (one.name.to_string(), one.schema.clone()))
        .collect();
    let required: Vec<_> = arguments
        .iter()
        .filter(|one| one.required)
        .map(|one| &one.name)
        .collect();
    let mut schema =
        json!({ "type": "object", "properties": properties, "additionalProperties": false });
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

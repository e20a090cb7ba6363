use std::path::Path;

use serde_json::{Map, Value, json};

use super::argument::Argument;
use super::declaration::{EventDeclaration, Mistake};
use super::schema::{Mismatch, Schema};
use super::shape::{Kind, Shape};
use super::{Audience, Selection, audience};
use crate::protocol::{Arguments, DeliveryMode, EventsError, Identity, ids};

#[derive(Debug)]
pub struct EventType {
    pub name: String,
    pub audience: Audience,
    pub delivery: Vec<DeliveryMode>,
    description: Option<String>,
    arguments: Vec<Argument>,
    input: Schema,
    payload: Schema,
}

impl EventType {
    pub(super) fn build(declared: EventDeclaration, directory: &Path) -> Result<Self, Mistake> {
        let EventDeclaration {
            name,
            description,
            audience,
            delivery,
            payload_schema,
            arguments,
        } = declared;
        // The name is also an Outpost topic, where a comma separates and a star matches.
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-:/".contains(&byte);
        if !(1..=128).contains(&name.len()) || !name.bytes().all(plain) {
            return Err(Mistake::new(
                "name",
                "use 1 to 128 ASCII letters, digits and . _ - : /",
            ));
        }
        let audience = audience.ok_or_else(|| {
            Mistake::new("audience", format!("is required; {}", audience::CHOICES))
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
        let payload = read_payload_schema(payload_schema, directory)
            .map_err(|remedy| Mistake::new("payload_schema", remedy))?;
        let shape = Shape::of(&payload.json);
        audience.check(&shape)?;
        let arguments = arguments
            .into_iter()
            .map(|(name, declared)| {
                Argument::build(&name, declared, &shape)
                    .map_err(|mistake| mistake.within(&format!("arguments.{name}")))
            })
            .collect::<Result<Vec<_>, _>>()?;
        let input = Schema::compile(input_schema(&arguments))
            .map_err(|remedy| Mistake::new("arguments", remedy))?;
        Ok(Self {
            name,
            audience,
            delivery,
            description,
            arguments,
            input,
            payload,
        })
    }

    /// The entry in `events/list`.
    pub fn descriptor(&self) -> Value {
        let mut descriptor = json!({ "name": self.name });
        if let Some(description) = &self.description {
            descriptor["description"] = description.as_str().into();
        }
        descriptor["delivery"] = json!(self.delivery);
        descriptor["inputSchema"] = self.input.json.clone();
        descriptor["payloadSchema"] = self.payload.json.clone();
        descriptor
    }

    /// Whether the two list alike, have one audience and read arguments in the same way.
    pub fn admits_same_as(&self, other: &Self) -> bool {
        self.audience == other.audience
            && self.arguments == other.arguments
            && self.descriptor() == other.descriptor()
    }

    pub fn is_open_to(&self, identity: &Identity) -> bool {
        self.audience.condition_for(identity).is_ok()
    }

    pub fn offers(&self, mode: DeliveryMode) -> Result<(), EventsError> {
        if self.delivery.contains(&mode) {
            Ok(())
        } else {
            Err(EventsError::unsupported(mode))
        }
    }

    pub fn check_payload(&self, payload: &str) -> Result<(), Mismatch> {
        self.payload.check(payload)
    }

    pub fn payload_hash(&self) -> String {
        ids::digest(16, &[self.payload.json.to_string().as_bytes()])
    }

    /// Whether `newer` removed or retyped no field of the payload.
    pub fn payload_survives_in(&self, newer: &Self) -> bool {
        Shape::of(&self.payload.json).survives_in(&Shape::of(&newer.payload.json))
    }

    pub fn select(&self, identity: &Identity, given: &Arguments) -> Result<Selection, EventsError> {
        let mut conditions = Vec::from_iter(self.audience.condition_for(identity)?);
        self.input
            .check(&given.to_json())
            .map_err(|Mismatch { pointer, problem }| {
                EventsError::invalid(format!("arguments{}", pointer.replace('/', ".")), problem)
            })?;
        let mut omitted = Vec::new();
        for argument in &self.arguments {
            let Some(value) = given.get(&argument.name).or(argument.schema.get("default")) else {
                continue;
            };
            argument
                .apply(value, &mut conditions, &mut omitted)
                .map_err(|problem| {
                    EventsError::invalid(format!("arguments.{}", argument.name), problem)
                })?;
        }
        Ok(Selection {
            conditions: conditions.into(),
            omitted: omitted.into(),
            principal: identity.principal.clone(),
            only_when_listed: self.audience == Audience::Listed,
        })
    }
}

fn read_payload_schema(declared: Option<Value>, directory: &Path) -> Result<Schema, String> {
    let schema = match declared {
        Some(Value::String(file)) => {
            let path = directory.join(file);
            let text = crate::text::read(&path)
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            serde_json::from_str(&text)
                .map_err(|error| format!("{} is not JSON: {error}", path.display()))?
        }
        Some(inline) => inline,
        None => {
            return Err(
                "is required; name a JSON Schema file, or write { type = \"object\" }".into(),
            );
        }
    };
    let kinds = Shape::of(&schema).kinds();
    if !schema.is_object() || !(kinds.is_unknown() || kinds.are_among(&[Kind::Object])) {
        return Err("a payload is always an object; set type = \"object\"".into());
    }
    Schema::compile(schema)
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

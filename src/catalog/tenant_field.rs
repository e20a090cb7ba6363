//! A guess at the field that says whose event it is. It is only ever a hint for whoever decides the audience.

use std::collections::VecDeque;

use super::{EventType, FieldPath, Kind, Shape, Words};

/// The likeliest first.
const TENANTS: [&str; 3] = [
    "tenant org organization organisation account workspace company",
    "customer team project installation repository",
    "user owner",
];
const MAX_HINTS: usize = 2;
/// The nearest come first, so a huge or recursive schema loses only what lies far down.
const MAX_VISITED: usize = 1500;

impl EventType {
    pub fn likely_tenant_fields(&self) -> Vec<FieldPath> {
        likely_tenant_fields(&Shape::of(&self.resolved_payload()))
    }
}

/// None lies inside a list, where one tenant's id would open the others' entries to it.
pub fn likely_tenant_fields(payload: &Shape) -> Vec<FieldPath> {
    let ids = scalars_near_the_top(payload);
    let likely = TENANTS.iter().filter_map(|tenants| {
        let found = ids.iter().filter(|steps| names_one_of(tenants, steps));
        found.min_by_key(|steps| !steps.first().is_some_and(|top| payload.requires(top)))
    });
    let paths = likely.filter_map(|steps| FieldPath::of(steps));
    paths.take(MAX_HINTS).collect()
}

/// The texts and numbers of the payload, and of the objects that it holds directly.
fn scalars_near_the_top(payload: &Shape) -> Vec<Vec<String>> {
    let (mut found, mut room) = (Vec::new(), MAX_VISITED);
    let mut objects = VecDeque::from([(Vec::new(), payload.clone())]);
    while let Some((parent, object)) = objects.pop_front() {
        for name in object.member_names().into_iter().take(room) {
            room -= 1;
            let Some(shape) = object.member(name) else {
                continue;
            };
            let (steps, kinds) = ([&parent[..], &[name.to_owned()]].concat(), shape.kinds());
            if kinds.unexpanded().are_among(&[Kind::String, Kind::Number]) {
                found.extend(shape.values().is_none().then_some(steps));
            } else if !kinds.has(Kind::Array) && owners(&steps).len() <= 1 {
                objects.push_back((steps, shape));
            }
        }
    }
    found
}

/// `organization.id`, `organizationId` or `organization`.
fn names_one_of(tenants: &str, steps: &[String]) -> bool {
    let Some((name, parents)) = steps.split_last() else {
        return false;
    };
    let name = Words::of(name);
    if name.is("id uuid guid") {
        return matches!(&owners(parents)[..], [owner] if owner.is(tenants));
    }
    // An address's `organization`, and all in `metadata`, is whatever a user typed.
    let owners = owners(parents);
    if owners
        .iter()
        .any(|owner| owner.has("address metadata custom"))
    {
        return false;
    }
    name.is(tenants) || (name.0.len() == 2 && name.has(tenants) && name.ends_with("id uuid"))
}

fn owners(keys: &[String]) -> Vec<Words> {
    let words = keys.iter().map(|key| Words::of(key));
    words.filter(|key| !key.only_wraps()).collect()
}

//! A parent with a `discriminator` stands for its children, which extend it by `allOf`.

use serde_json::Value;

use super::documents::{Documents, Place};

impl Documents {
    /// Each with the discriminator's value that selects it. One that cannot be found is passed over.
    pub fn children_of(&mut self, parent: &Place) -> Vec<(String, Place)> {
        let discriminator = &parent.value()["discriminator"];
        let Some(around) = parent.parent().filter(|_| discriminator.is_object()) else {
            return self.mapped(parent, None);
        };
        let mut children = self.mapped(parent, Some(&around));
        let extends = |(_, other): &(String, Place)| {
            let parts = other.value()["allOf"].as_array().into_iter().flatten();
            let mut targets = parts.filter_map(|part| part["$ref"].as_str()?.strip_prefix('#'));
            targets.any(|target| target == parent.pointer)
        };
        for (name, child) in around.children().into_iter().filter(extends) {
            if (children.iter()).all(|(_, known)| known.address() != child.address()) {
                children.push((name, child));
            }
        }
        children
    }

    /// A mapping has references, or the names of schemas that lie beside the parent.
    fn mapped(&mut self, parent: &Place, around: Option<&Place>) -> Vec<(String, Place)> {
        let mapping = parent.value()["discriminator"]["mapping"].as_object();
        let child = |(key, target): (&String, &Value)| {
            let target = target.as_str()?;
            let beside = around.map(|around| around.child(target));
            let found = (beside.filter(|place| place.value().is_object()))
                .or_else(|| self.resolve(parent, &parent.base(), target).ok());
            Some((key.clone(), found?))
        };
        mapping.into_iter().flatten().filter_map(child).collect()
    }
}

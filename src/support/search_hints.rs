//! What may be wrong with a search that found nothing.

use super::subscriptions::Filter;
use super::{FieldTest, SupportError};
use crate::catalog::{Catalog, FieldPath};
use crate::services::Services;
use crate::words::closest;

/// `None` for a type that the catalog has.
pub fn about_name(name: &str, catalog: &Catalog) -> Option<String> {
    catalog.get(name).is_err().then(|| {
        let nearest = closest(name, catalog.types().map(|one| one.name.as_str()));
        format!("The catalog has no event type named {name}. The nearest: {nearest}.")
    })
}

pub fn about_test(test: &FieldTest, name: Option<&str>, catalog: &Catalog) -> Option<String> {
    let (path, text) = (&test.path, &test.text);
    let steps = path.steps();
    if catalog.declares(path, name) && !text.starts_with(['=', '~']) {
        let has_case = test.minds_case() && text.to_lowercase() != text.to_uppercase();
        return has_case.then(|| format!("The whole of {path} must equal {text}, and letter case counts unless you turn that off."));
    }
    Some(match steps.split_first() {
        _ if text.starts_with(['=', '~']) || steps.last()?.ends_with(['<', '>', '!', '~']) => {
            "A search only tests for equality. Write PATH=VALUE, as in total=100.".into()
        }
        Some((first, rest)) if first == "data" && !rest.is_empty() => {
            format!(
                "A path starts inside data. Write {}={text}.",
                FieldPath::of(rest)?
            )
        }
        _ => format!("No payload schema has the field {path}. Check its spelling."),
    })
}

pub async fn about_filter(
    services: &Services,
    filter: &Filter,
    catalog: &Catalog,
) -> Result<Vec<String>, SupportError> {
    let (selector, read) = (filter.selector()?, catalog.claims());
    let mut hints = Vec::from_iter(selector.name.and_then(|name| about_name(&name, catalog)));
    if let Some(principal) = selector.principal {
        hints.push(match (services.store.listing.principal_like(&principal).await?, read.first()) {
            (Some(like), _) => format!("Letter case counts in a principal. There is one named {like}."),
            (_, Some(claim)) => format!("A principal must be given whole, and letter case counts. To find a customer, filter by a claim, as in {claim}={principal}."),
            _ => "A principal must be given whole, and letter case counts.".into(),
        });
    }
    hints.extend(
        selector
            .claims
            .keys()
            .map(|name| match read.contains(name) || read.is_empty() {
                true => "A claim's value must be given whole, and letter case counts.".into(),
                false => format!(
                    "No audience reads the claim {name}. The nearest: {}.",
                    closest(name, read.iter().map(String::as_str))
                ),
            }),
    );
    Ok(hints)
}

//! How `check --against` and `reload` show a change of the catalog.

use super::terminal::Page;
use crate::catalog::Part;

pub const ENDS: &str = "Subscribers could be ended:";
pub const EXPOSES: &str = "Someone could see more:";

/// What changed in one type, for a table's cell.
pub fn parts(changed: &[Part], breaking: Option<&str>) -> String {
    let parts = serde_json::json!(changed);
    let parts = parts.as_array().into_iter().flatten();
    let parts = Vec::from_iter(parts.filter_map(|part| part.as_str())).join(", ");
    match breaking {
        Some(breaking) => format!("{parts} ({breaking})"),
        None => parts,
    }
}

/// Takes each type's name with its risks, and prints nothing if there are none.
pub fn list_risks<'a>(
    page: &mut Page,
    heading: &str,
    types: impl Iterator<Item = (&'a String, &'a Vec<String>)>,
) {
    let risks = types.flat_map(|(name, risks)| risks.iter().map(move |risk| (name, risk)));
    let mut risks = risks.peekable();
    if risks.peek().is_some() {
        page.line(heading);
        risks.for_each(|(name, risk)| page.line(format_args!("  {name}: {risk}")));
        page.blank();
    }
}

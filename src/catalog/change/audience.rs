//! What a change of audience does. It goes by the rules' form, so a doubtful change counts as both risks.

use super::Risks;
use crate::catalog::{Audience, EventType, Rule};

pub(super) fn compare(old: &EventType, new: &EventType, risks: &mut Risks) {
    let (was, is) = (&old.audience, &new.audience);
    if let (Some(was), Some(is)) = (was.rule(), is.rule()) {
        // An array passes an audience only where the schema allows one.
        let (arrays, fields) = (old.array_fields(), was.fields());
        let is_new_array = |field: &&_| fields.contains(field) && !arrays.contains(field);
        for field in new.array_fields().iter().filter(is_new_array) {
            let risk = format!("the audience's field {field} may now be a list");
            risks.exposes.push(risk);
        }
        if only_adds_to_all(was, is) {
            return;
        }
    }
    let change = format!("the audience was {was}, and is {is}");
    if !includes(is, was) {
        risks.ends.push(change.clone());
    }
    if !includes(was, is) {
        risks.exposes.push(change);
    }
}

/// Whether `wide` gives every caller all that `narrow` does.
fn includes(wide: &Audience, narrow: &Audience) -> bool {
    match (wide, narrow) {
        (Audience::Public, _) => true,
        (Audience::Authenticated, narrow) => *narrow != Audience::Public,
        (_, Audience::Undecided) => true,
        (Audience::Rule(wide), Audience::Rule(narrow)) => implies(narrow, wide),
        _ => wide == narrow,
    }
}

fn implies(narrow: &Rule, wide: &Rule) -> bool {
    match (narrow, wide) {
        (_, Rule::All(each)) => each.iter().all(|wide| implies(narrow, wide)),
        (Rule::Any(each), _) => each.iter().all(|narrow| implies(narrow, wide)),
        (Rule::All(parts), _) if parts.iter().any(|part| implies(part, wide)) => true,
        (_, Rule::Any(branches)) => branches.iter().any(|branch| implies(narrow, branch)),
        _ => narrow == wide,
    }
}

/// In any order and at any depth. A rule that stands alone is an `all` of one.
fn only_adds_to_all(was: &Rule, is: &Rule) -> bool {
    match (was, is) {
        (Rule::All(each), _) => each.iter().all(|was| only_adds_to_all(was, is)),
        (_, Rule::All(parts)) => parts.iter().any(|part| only_adds_to_all(was, part)),
        (Rule::Any(were), Rule::Any(are)) => {
            let is_kept = |was| are.iter().any(|is| only_adds_to_all(was, is));
            let is_known = |is| were.iter().any(|was| only_adds_to_all(was, is));
            were.iter().all(is_kept) && are.iter().all(is_known)
        }
        _ => implies(was, is) && implies(is, was),
    }
}

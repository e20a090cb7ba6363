//! What a change of `keep`, `clip` or `untrusted` lets through.

use crate::catalog::{Declaration, FieldPath};

type Declared = Declaration<String>;

pub(super) fn exposures(was: &Declared, is: &Declared) -> Vec<String> {
    let mut exposures = Vec::new();
    match (&was.keep, &is.keep) {
        (None, _) => {}
        (Some(_), None) => exposures.push("keep was removed, so every field goes out".into()),
        (Some(were), Some(are)) => {
            let added = are
                .iter()
                .filter(|path| !were.iter().any(|one| one.covers(path)));
            exposures.extend(added.map(|path| format!("keep gains {path}")));
        }
    }
    for (path, most) in was.clip.iter().filter(|(path, _)| keeps_any_of(is, path)) {
        match is.clip.get(path) {
            None => exposures.push(format!("{path} is no longer clipped")),
            Some(now) if now > most => {
                exposures.push(format!(
                    "{path} is clipped at {now} characters, up from {most}"
                ));
            }
            Some(_) => {}
        }
    }
    let is_lost = |path: &&FieldPath| {
        keeps_any_of(is, path) && !is.untrusted.iter().any(|one| one.covers(path))
    };
    let lost = was.untrusted.iter().filter(is_lost);
    exposures.extend(lost.map(|path| format!("{path} is no longer untrusted")));
    exposures
}

pub(super) fn keeps_any_of(declared: &Declared, field: &FieldPath) -> bool {
    (declared.keep.as_ref()).is_none_or(|kept| field.overlaps_any(kept))
}

//! Finding event types by a request in plain words: BM25 over their names, descriptions and fields.

mod vocabulary;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::{EventType, Shape, Words};
use vocabulary::{likeness, stems_of, weighted_stems_of, with_undoing_spelt_out};

const OF_A_NAME: f32 = 3.0;
const OF_A_FIELD: f32 = 0.4;
const FIELDS_READ: usize = 200;
/// For each better type of the same family, so that one family does not fill the list.
const OF_A_SIBLING: f32 = 0.92;
/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const BY_LENGTH: f32 = 0.5;
/// For a name of which the request has every word, and again for its family.
const WHOLE_NAME: f32 = 4.0;

/// The stems that one type is found by.
#[derive(Debug)]
pub struct Terms {
    name: Vec<String>,
    /// Those of the name's first part.
    family: Vec<String>,
    /// How often each occurs, weighted by where.
    counts: HashMap<String, f32>,
    length: f32,
}

/// A stem of the catalog that a word of the request may mean.
struct Meaning<'a> {
    stem: &'a str,
    likeness: f32,
    rarity: f32,
}

/// The best first. Only `types` count, so the order tells nothing of any others.
pub fn best_for<'a>(request: &str, types: &[&'a EventType]) -> Vec<&'a EventType> {
    let all = Vec::from_iter(
        types
            .iter()
            .map(|one| one.terms.get_or_init(|| Terms::of(one))),
    );
    let mut types_with = HashMap::<&str, f32>::new();
    for stem in all.iter().flat_map(|terms| terms.counts.keys()) {
        *types_with.entry(stem).or_default() += 1.0;
    }
    let count = all.len() as f32;
    let usual_length = all.iter().map(|terms| terms.length).sum::<f32>() / count;
    let rarity = |with: f32| (1.0 + (count - with.min(count) + 0.5) / (with + 0.5)).ln();
    let meanings = Vec::from_iter(wanted(request, &all).into_iter().map(|(word, weight)| {
        let meant = types_with
            .iter()
            .filter_map(|(&stem, &with)| Some((stem, likeness(&word, stem)?, with)));
        let meant = Vec::from_iter(meant);
        // A rare synonym of a common word says no more than that word does.
        let meaning = |&(stem, likeness, _): &(_, f32, _)| {
            let as_sure = meant.iter().filter(|(_, other, _)| *other >= likeness);
            let rarity = rarity(as_sure.map(|(.., with)| with).sum());
            Meaning {
                stem,
                likeness: likeness * weight,
                rarity,
            }
        };
        Vec::from_iter(meant.iter().map(meaning))
    }));
    let score = |terms: &Terms| {
        let damping = SATURATION * (1.0 - BY_LENGTH + BY_LENGTH * terms.length / usual_length);
        let of_stem = |one: &Meaning| {
            let count = terms.counts.get(one.stem)?;
            Some(one.likeness * one.rarity * count * (SATURATION + 1.0) / (count + damping))
        };
        let of_word = |meant: &Vec<Meaning>| meant.iter().filter_map(of_stem).fold(0.0, f32::max);
        let share_of = |words: &[String]| {
            let covered = |word: &String| {
                let meant = meanings.iter().flatten().filter(|one| one.stem == word);
                meant.map(|one| one.likeness).fold(0.0, f32::max)
            };
            words.iter().map(covered).sum::<f32>() / words.len().max(1) as f32
        };
        meanings.iter().map(of_word).sum::<f32>()
            + WHOLE_NAME * (share_of(&terms.name) + share_of(&terms.family))
    };
    let mut ranked = Vec::from_iter(all.iter().map(|terms| score(terms)).zip(types));
    ranked.retain(|(score, _)| *score > 0.0);
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let mut factors = HashMap::new();
    for (score, one) in &mut ranked {
        let factor = factors.entry(one.family()).or_insert(1.0);
        (*score, *factor) = (*score * *factor, *factor * OF_A_SIBLING);
    }
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    ranked.into_iter().map(|(_, &one)| one).collect()
}

/// With the weight of each. A word that is the initials of a family of names, as PR may be, stands for that.
fn wanted(request: &str, all: &[&Terms]) -> IndexMap<String, f32> {
    let mut wanted = IndexMap::<_, f32>::new();
    for (stem, weight) in weighted_stems_of(request) {
        let is_known = all.iter().any(|terms| terms.name.contains(&stem));
        let letters = stem.strip_suffix('s').unwrap_or(&stem);
        let mut names = all
            .iter()
            .filter(|_| !is_known && (2..=4).contains(&letters.len()));
        let spelt_out = names.find_map(|terms| {
            // It may leave out a last word, as in PAT for personal_access_token_request.
            let words = terms.family.get(..letters.len())?;
            let initials = words.iter().filter_map(|word| word.chars().next());
            initials.eq(letters.chars()).then_some(words)
        });
        for word in spelt_out.into_iter().flatten().cloned().chain([stem]) {
            let known = wanted.entry(word).or_default();
            *known = known.max(weight);
        }
    }
    wanted
}

impl Terms {
    fn of(event_type: &EventType) -> Self {
        let apart = |name: &str| Words::of(name).0.join(" ");
        let name = Vec::from_iter(stems_of(&with_undoing_spelt_out(&apart(&event_type.name))));
        let description = without_links(event_type.description.as_deref().unwrap_or_default());
        let (payload, mut texts) = (event_type.resolved_payload(), Vec::new());
        for (path, field) in Shape::of(&payload).fields().take(FIELDS_READ) {
            let values = field
                .values()
                .into_iter()
                .flatten()
                .filter_map(|value| value.as_str());
            texts.extend(
                values
                    .chain(path.steps().last().map(String::as_str))
                    .map(apart),
            );
        }
        texts.extend(event_type.arguments.iter().map(|one| apart(&one.name)));
        let of_fields = IndexSet::<_>::from_iter(stems_of(&texts.join(" ")));
        let mut counts = HashMap::<_, f32>::new();
        let as_written = stems_of(&apart(&event_type.name)).collect::<Vec<_>>();
        let of_name = IndexSet::<_>::from_iter(name.iter().cloned().chain(as_written));
        let weighted = (of_name.into_iter().map(|stem| (stem, OF_A_NAME)))
            .chain(stems_of(&description).map(|stem| (stem, 1.0)))
            .chain(of_fields.into_iter().map(|stem| (stem, OF_A_FIELD)));
        let mut length = 0.0;
        for (stem, weight) in weighted {
            *counts.entry(stem).or_default() += weight;
            length += weight;
        }
        Self {
            family: stems_of(&apart(event_type.family())).collect(),
            name,
            counts,
            length,
        }
    }
}

fn without_links(text: &str) -> String {
    let words = text
        .split([' ', '\n', '('])
        .filter(|word| !word.contains("://"));
    Vec::from_iter(words).join(" ")
}

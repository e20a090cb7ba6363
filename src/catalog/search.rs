//! Finding event types by a request in plain words: BM25 over their names, descriptions and arguments.

mod vocabulary;

use std::collections::HashMap;

use indexmap::IndexSet;

use super::{EventType, Shape, Words};
use vocabulary::{likeness, stems_of};

const OF_A_NAME: f32 = 3.0;
const OF_AN_ARGUMENT: f32 = 0.4;
/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const BY_LENGTH: f32 = 0.5;
/// For a name of which the request has every word.
const WHOLE_NAME: f32 = 4.0;
const WORDS_READ: usize = 32;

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
    // For each word of the request, the stems that it may mean, with their likeness and their rarity.
    let meanings = Vec::from_iter(wanted(request, &all).iter().map(|word| {
        let rarity = |with: f32| (1.0 + (count - with.min(count) + 0.5) / (with + 0.5)).ln();
        let meant = Vec::from_iter(
            types_with
                .iter()
                .filter_map(|(&stem, &with)| Some((stem, likeness(word, stem)?, with))),
        );
        // A rare synonym of a common word says no more than that word does.
        let of_all = rarity(meant.iter().map(|(.., with)| with).sum());
        let weighted = |(stem, likeness, with)| {
            (
                stem,
                likeness,
                if stem == word { rarity(with) } else { of_all },
            )
        };
        Vec::from_iter(meant.into_iter().map(weighted))
    }));
    let score = |terms: &Terms| {
        let damping = SATURATION * (1.0 - BY_LENGTH + BY_LENGTH * terms.length / usual_length);
        let of_word = |meant: &Vec<(&str, f32, f32)>| {
            let of_stem = |&(stem, likeness, rarity): &(&str, f32, f32)| {
                let count = terms.counts.get(stem)?;
                Some(likeness * rarity * count * (SATURATION + 1.0) / (count + damping))
            };
            meant.iter().filter_map(of_stem).fold(0.0, f32::max)
        };
        let covered = |word: &String| {
            let meant = meanings.iter().flatten().filter(|(stem, ..)| stem == word);
            meant.map(|&(_, likeness, _)| likeness).fold(0.0, f32::max)
        };
        let share = terms.name.iter().map(covered).sum::<f32>() / terms.name.len().max(1) as f32;
        meanings.iter().map(of_word).sum::<f32>() + WHOLE_NAME * share
    };
    let mut ranked = Vec::from_iter(all.iter().map(|terms| score(terms)).zip(types));
    ranked.retain(|(score, _)| *score > 0.0);
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    ranked.into_iter().map(|(_, &one)| one).collect()
}

/// A word that is the initials of a family of names, as PR may be, stands for that.
fn wanted(request: &str, all: &[&Terms]) -> IndexSet<String> {
    let mut wanted = IndexSet::new();
    for stem in stems_of(request).take(WORDS_READ) {
        let is_known = all.iter().any(|terms| terms.name.contains(&stem));
        let letters = stem.strip_suffix('s').unwrap_or(&stem);
        let mut names = all
            .iter()
            .filter(|_| !is_known && (2..=3).contains(&letters.len()));
        let spelt_out = names.find_map(|terms| {
            let words = &terms.family;
            let initials = words.iter().filter_map(|word| word.chars().next());
            initials.eq(letters.chars()).then_some(words)
        });
        wanted.extend(spelt_out.into_iter().flatten().cloned().chain([stem]));
    }
    wanted
}

impl Terms {
    fn of(event_type: &EventType) -> Self {
        let apart = |name: &str| Words::of(name).0.join(" ");
        let name = Vec::from_iter(stems_of(&apart(&event_type.name)));
        let description = without_links(event_type.description.as_deref().unwrap_or_default());
        let mut of_arguments = String::new();
        for argument in &event_type.arguments {
            let shape = Shape::of(&argument.schema);
            let values = shape
                .values()
                .or(shape.items().values())
                .unwrap_or_default();
            let values = values.into_iter().filter_map(|value| value.as_str());
            of_arguments.extend(
                values
                    .chain([&*argument.name])
                    .map(|text| apart(text) + " "),
            );
        }
        let mut counts = HashMap::<_, f32>::new();
        let weighted = (name.iter().map(|stem| (stem.clone(), OF_A_NAME)))
            .chain(stems_of(&description).map(|stem| (stem, 1.0)))
            .chain(stems_of(&of_arguments).map(|stem| (stem, OF_AN_ARGUMENT)));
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

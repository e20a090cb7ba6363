//! English as requests and event names use it.

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// Of a mistyped or endless word.
const LETTERS_READ: usize = 40;

const FILLERS: &str = "a about an and any anybody anyone are as at be been by can do does event events for from get gets got has have \
    i if in into is it its know let me my notify of on one or our please s some somebody someone something tell that the \
    their there this to us want was we were when whenever where which with";

/// What people say for one another's words. A word may be in several lines.
const SYNONYMS: &[&str] = &[
    "create new open add make made start begin raise file submit post place find found detect appear report",
    "delete remove destroy drop erase leave left uninstall revoke",
    "edit change update modify rename",
    "complete finish done end succeed success pass fail failure conclude result outcome status",
    "close resolve fix complete finish done",
    "cancel stop end terminate withdraw abort",
    "add join invite",
    "approve accept",
    "reject deny decline refuse",
    "request ask need",
    "comment reply message remark",
    "publish release ship launch",
    "enable on activate",
    "disable off deactivate",
    "label tag",
    "member user person people collaborator membership",
    "customer client buyer",
    "payment pay paid charge purchase buy bought",
    "issue bug ticket",
    "ci build test check workflow pipeline job",
    "alert warning problem finding",
    "vulnerability vulnerable cve advisory",
    "secret token credential password key",
];

static STEMMED: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    SYNONYMS
        .iter()
        .map(|line| stems_of(line).collect())
        .collect()
});

pub fn stems_of(text: &str) -> impl Iterator<Item = String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words = words.map(|word| String::from_iter(word.chars().take(LETTERS_READ)).to_lowercase());
    let words = words.filter(|word| {
        !word.is_empty() && !FILLERS.split_whitespace().any(|filler| filler == word)
    });
    words.map(move |word| stemmer.stem(&word).into_owned())
}

/// How surely the stem of a request means that of a catalog, up to 1.
pub fn likeness(wanted: &str, stem: &str) -> Option<f32> {
    let has = |line: &Vec<String>, word| line.iter().any(|one| one == word);
    let is_short_for = |short: &str, long: &str| {
        short.len() >= 3 && long.starts_with(short) && short.len() + 2 < long.len()
    };
    let is_mistyped = || {
        wanted.len() >= 5
            && wanted.len().abs_diff(stem.len()) <= 1
            && strsim::osa_distance(wanted, stem) == 1
    };
    if wanted == stem {
        Some(1.0)
    } else if is_short_for(wanted, stem) {
        Some(0.8)
    } else if STEMMED
        .iter()
        .any(|line| has(line, wanted) && has(line, stem))
    {
        Some(0.6)
    } else {
        is_mistyped().then_some(0.5)
    }
}

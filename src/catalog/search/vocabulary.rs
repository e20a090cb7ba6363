//! English as requests and event names use it.

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

const WORDS_READ: usize = 80;
/// Of a mistyped or endless word.
const LETTERS_READ: usize = 40;

const FILLERS: &str = "a about after again all already also an and another any anybody anyone are as asap at away be been being but by can \
    could did do does down each event events ever every eye for from get gets getting got had has have he heads hear here how i if \
    immediately in instead into is it its just keep know let like ll m may me my myself notify of on once one or our out over people please \
    re right s she should so some somebody someone something soon t tell than that the their them then there these they this those time to \
    up us ve want was watch we were what when whenever where whether which who will with would you your";
/// What comes before one of these says how the user wants to be told.
const OPENERS: [&str; 8] = [
    "when", "whenever", "if", "once", "each", "every", "anytime", "as",
];
const ABBREVIATIONS: [(&str, &str); 6] = [
    ("org", "organization"),
    ("repo", "repository"),
    ("env", "environment"),
    ("config", "configuration"),
    ("vuln", "vulnerability"),
    ("dep", "dependency"),
];
const OF_A_PREAMBLE: f32 = 0.3;

/// What people say for one another's words. A word may be in several lines.
const SYNONYMS: &[&str] = &[
    "create new open add make made start begin raise file submit post place find found detect appear report",
    "delete remove destroy drop erase leave left uninstall revoke lose gone kick strip taken",
    "edit change update modify rename move alter tweak reschedule rewrite",
    "complete finish done end succeed success pass fail failure conclude result outcome status broke",
    "close resolve fix complete finish done patch",
    "cancel stop end terminate withdraw abort churn",
    "dismiss ignore discard thrown waive snooze close",
    "reopen back restore return",
    "add join invite give given grant",
    "approve accept ok",
    "reject deny decline refuse",
    "request ask need wait",
    "report send sent disclose",
    "transfer move",
    "assign own responsible",
    "archive retire shelve",
    "suspend pause freeze",
    "block ban",
    "comment reply message remark respond note",
    "publish release ship launch",
    "prerelease beta alpha preview candidate",
    "enable activate",
    "disable off deactivate",
    "manual hand button dispatch trigger",
    "change upgrade downgrade switch",
    "sub child nested",
    "permission access right role admin privilege",
    "rule policy require protection",
    "setting configuration option feature",
    "label tag",
    "member user person collaborator membership employee teammate contractor staff",
    "customer client buyer",
    "payment pay paid charge purchase buy bought",
    "issue bug ticket task epic",
    "ci build test check workflow pipeline job",
    "alert warning problem finding",
    "vulnerability vulnerable cve advisory security",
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
    words.map(move |word| {
        let singular = word.strip_suffix('s').unwrap_or(&word);
        let in_full = ABBREVIATIONS.iter().find(|(short, _)| *short == singular);
        stemmer
            .stem(in_full.map_or(&word, |(_, long)| long))
            .into_owned()
    })
}

/// `unlabeled` and `demilestoned` are a label and a milestone that were removed.
pub fn with_undoing_spelt_out(name: &str) -> String {
    let last = name.rsplit(' ').next().unwrap_or_default();
    let undone = last.strip_prefix("un").or(last
        .strip_prefix("de")
        .filter(|rest| rest.len() > 7 && rest.ends_with("ed")));
    match undone.filter(|rest| rest.len() > 4) {
        Some(rest) => format!("{} {rest} removed", name.trim_end_matches(last)),
        None => name.into(),
    }
}

/// "Page me when it fails" is not about pages.
pub fn weighted_stems_of(request: &str) -> Vec<(String, f32)> {
    let words = Vec::from_iter(
        request
            .split_whitespace()
            .take(WORDS_READ)
            .map(str::to_lowercase),
    );
    let opener = words
        .iter()
        .take(words.len() / 2 + 1)
        .position(|word| OPENERS.contains(&&**word));
    let weighted = words.iter().enumerate().flat_map(|(place, word)| {
        let is_how = opener.is_some_and(|opener| place < opener)
            || words.get(place + 1).is_some_and(|next| next == "me");
        stems_of(word).map(move |stem| (stem, if is_how { OF_A_PREAMBLE } else { 1.0 }))
    });
    weighted.take(WORDS_READ).collect()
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
        Some(0.7)
    } else if STEMMED
        .iter()
        .any(|line| has(line, wanted) && has(line, stem))
    {
        Some(0.6)
    } else {
        is_mistyped().then_some(0.5)
    }
}

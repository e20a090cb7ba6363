//! Globs as in paths. A caller writes the glob, so matching never backtracks.

mod literals;

use std::ops::RangeInclusive;

use super::Narrowing;
use literals::{Literals, Seen};

/// One bit of a `u128` for each, and one for the end.
pub const MAX_CHARS: usize = 127;
pub const SYNTAX: &str = "A glob: * is any text without a slash, ** any text, ? one character, [a-z] or [!a-z] one of a class, and {a,b} either.";

/// An automaton whose states are bits: bit `n` is set where the first `n` characters of the glob have matched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Glob {
    pub source: Box<str>,
    literals: Literals,
    /// Sorted.
    letters: Vec<(char, u128)>,
    classes: Vec<Class>,
    any_letter: u128,
    stars: u128,
    double_stars: u128,
    /// From one state to others, without a letter. In order, and each leads forwards.
    jumps: Vec<(u128, u128)>,
    end: u128,
}

#[derive(Clone, Debug, PartialEq)]
struct Class {
    state: u128,
    ranges: Vec<RangeInclusive<char>>,
    is_negated: bool,
}

impl Glob {
    /// `None` where it is too long. A bracket or a brace that is not closed stands for itself.
    pub fn new(source: &str) -> Option<Self> {
        let chars = Vec::from_iter(source.chars().take(MAX_CHARS + 1));
        if chars.len() > MAX_CHARS {
            return None;
        }
        let mut glob = Self {
            source: source.into(),
            end: 1 << chars.len(),
            ..Self::default()
        };
        // For each open brace, its place and those of its commas.
        let (mut at, mut open) = (0, Vec::<Vec<usize>>::new());
        let mut seen = Seen::default();
        while let Some(rest @ [letter, ..]) = chars.get(at..) {
            let starts_folder = matches!(chars[..at], [] | [.., '/' | '{' | ',']);
            at += match (letter, rest) {
                ('*', ['*', '*', '/', ..]) if starts_folder => glob.add_folders(at),
                ('*', _) => glob.add_stars(at, rest.iter().take_while(|&&one| one == '*').count()),
                ('?', _) => {
                    glob.any_letter |= 1 << at;
                    1
                }
                ('[', _) => glob
                    .add_class(at, rest)
                    .unwrap_or_else(|| glob.add_letter('[', at)),
                ('{', _) => {
                    open.push(vec![at]);
                    1
                }
                (',', _) if !open.is_empty() => {
                    open.last_mut()?.push(at);
                    1
                }
                ('}', _) if !open.is_empty() => {
                    let marks = open.pop()?;
                    if open.is_empty() {
                        seen.add_group(&marks, at);
                    }
                    glob.add_choices(&marks, at)
                }
                _ => {
                    seen.add_letter(at, open.len());
                    glob.add_letter(*letter, at)
                }
            };
        }
        for at in open.into_iter().flatten() {
            glob.add_letter(chars[at], at);
        }
        glob.jumps.sort_unstable();
        glob.literals = seen.into_literals(source);
        Some(glob)
    }

    pub fn is_pattern(text: &str) -> bool {
        text.contains(['*', '?', '[', '{'])
    }

    pub fn matches(&self, text: &str) -> bool {
        self.literals.are_in(&self.source, text) && self.accepts(text)
    }

    pub(super) fn narrowings(&self) -> Vec<Narrowing<'_>> {
        self.literals.narrowings(&self.source)
    }

    fn accepts(&self, text: &str) -> bool {
        // Most letters only feed a star, and so lead where the one before did.
        let mut previous = (0, 0);
        let step = |states: u128, letter: char| {
            let (mut advancing, mut staying) = (0, self.double_stars);
            if let Ok(index) = self.find(letter) {
                advancing = self.letters[index].1;
            }
            if letter != '/' {
                let classes = self
                    .classes
                    .iter()
                    .filter(|one| states & one.state != 0 && one.has(letter));
                advancing |= classes.fold(self.any_letter, |all, one| all | one.state);
                staying |= self.stars;
            }
            let next = (states & advancing) << 1 | states & staying;
            if next != previous.0 {
                previous = (next, self.with_empty_matches(next));
            }
            (next != 0).then_some(previous.1)
        };
        // A path such as `[id].tsx` needs no escaping to be found.
        if text == &*self.source {
            return true;
        }
        let last = text.chars().try_fold(self.with_empty_matches(1), step);
        last.is_some_and(|states| states & self.end != 0)
    }

    fn with_empty_matches(&self, states: u128) -> u128 {
        let jump = |states, &(from, to): &(u128, u128)| {
            if states & from == 0 {
                states
            } else {
                states | to
            }
        };
        self.jumps.iter().fold(states, jump)
    }

    fn find(&self, letter: char) -> Result<usize, usize> {
        self.letters
            .binary_search_by_key(&letter, |(known, _)| *known)
    }

    /// This and the other `add_` functions say how many characters of the glob they took.
    fn add_letter(&mut self, letter: char, at: usize) -> usize {
        match self.find(letter) {
            Ok(index) => self.letters[index].1 |= 1 << at,
            Err(index) => self.letters.insert(index, (letter, 1 << at)),
        }
        1
    }

    fn add_stars(&mut self, at: usize, count: usize) -> usize {
        match count {
            1 => self.stars |= 1 << at,
            _ => self.double_stars |= 1 << at,
        }
        self.jumps.push((1 << at, 1 << (at + count)));
        count
    }

    /// A `**/` may also stand for no folder at all.
    fn add_folders(&mut self, at: usize) -> usize {
        self.double_stars |= 1 << (at + 1);
        self.jumps.push((1 << at, 0b1010 << at));
        self.jumps.push((1 << (at + 1), 1 << (at + 2)));
        2 + self.add_letter('/', at + 2)
    }

    fn add_class(&mut self, at: usize, glob: &[char]) -> Option<usize> {
        let is_negated = matches!(glob, [_, '!' | '^', ..]);
        let first = 1 + usize::from(is_negated);
        // A bracket that comes first is a member.
        let close = (first + 1..glob.len()).find(|&index| glob[index] == ']')?;
        let (mut members, mut ranges) = (&glob[first..close], Vec::new());
        while let [low, after @ ..] = members {
            let (high, rest) = match after {
                ['-', high, rest @ ..] => (high, rest),
                _ => (low, after),
            };
            ranges.push(*low..=*high);
            members = rest;
        }
        self.classes.push(Class {
            state: 1 << at,
            ranges,
            is_negated,
        });
        self.jumps.push((1 << (at + 1), 1 << (at + close + 1)));
        Some(close + 1)
    }

    /// `marks` are the places of the opening brace and of the commas.
    fn add_choices(&mut self, marks: &[usize], close: usize) -> usize {
        for (index, mark) in marks.iter().enumerate() {
            let end = marks.get(index + 1).unwrap_or(&close);
            self.jumps.push((1 << marks[0], 1 << (mark + 1)));
            self.jumps.push((1 << end, 1 << (close + 1)));
        }
        1
    }
}

impl Class {
    fn has(&self, letter: char) -> bool {
        self.ranges.iter().any(|range| range.contains(&letter)) != self.is_negated
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn literals_rule_out_nothing_that_the_automaton_accepts(
            source in r"([aé/*?,{}\[\]]|\*\*/|\[aé\]|\{[aé*]{0,2},[aé/]{0,2}\}){0,6}",
        ) {
            let (glob, mut texts) = (Glob::new(&source).unwrap(), vec![source.clone()]);
            let mut longest = vec![String::new()];
            for _ in 0..5 {
                texts.extend(longest.clone());
                longest = Vec::from_iter(longest.iter().flat_map(|text| ["a", "é", "/"].map(|one| text.clone() + one)));
            }
            for text in texts {
                prop_assert_eq!(glob.matches(&text), glob.accepts(&text), "{}", text);
            }
        }
    }

    #[test]
    fn only_a_double_star_crosses_a_slash() {
        for (glob, text, matches) in [
            ("*.rs", "main.rs", true),
            ("*.rs", "src/main.rs", false),
            ("**.rs", "src/main.rs", true),
            ("**/*.rs", "main.rs", true),
            ("a/**/b", "a/b", true),
            ("a/**/**/b", "a/x/y/b", true),
            ("a/**/b", "a/xb", false),
            ("a/**", "a/x/y", true),
            ("a?c", "aéc", true),
            ("a?c", "a/c", false),
            ("src/**/*.{ts,tsx}", "src/a/b.tsx", true),
            ("src/**/*.{ts,tsx}", "src/b.ts", true),
            ("src/**/*.{ts,tsx}", "src/b.tstsx", false),
            ("{a,b{c,*d},}x", "bzzdx", true),
            ("{a,b{c,*d},}x", "x", true),
            ("{a,b{c,*d},}x", "bx", false),
            ("{**/a,b}", "a", true),
            ("v[0-9].[!a-c]", "v1.é", true),
            ("v[0-9].[!a-c]", "v1.b", false),
            ("a[!b]c", "a/c", false),
            ("[[]id[]]/[,}-]", "[id]/-", true),
            ("[a{b,c\\", "[a{b,c\\", true),
            ("a,b}", "a,b}", true),
            ("app/[id]/{x}", "app/[id]/{x}", true),
            ("", "", true),
            ("", "a", false),
        ] {
            assert_eq!(
                Glob::new(glob).unwrap().matches(text),
                matches,
                "{glob} {text}"
            );
        }
    }

    #[test]
    fn the_longest_glob_works_and_a_longer_one_is_refused() {
        let longest = "*a".repeat(63) + "b";
        let glob = Glob::new(&longest).unwrap();
        assert!(glob.matches(&("a".repeat(5000) + "b")) && !glob.matches(&"a".repeat(5000)));
        assert_eq!(Glob::new(&(longest + "b")), None);
    }
}

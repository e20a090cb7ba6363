//! The plain text that every match of a glob has. It rules most texts out before the automaton runs, and an index
//! files the glob by it. The glob's own source has all of it too.

use std::ops::Range;

use crate::catalog::Narrowing;

/// As ranges of the source's bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Literals {
    prefix: Range<usize>,
    suffix: Range<usize>,
    /// A match includes one of each.
    infixes: Vec<Vec<Range<usize>>>,
}

/// What the parser has seen, by the places of the glob's characters.
#[derive(Default)]
pub struct Seen {
    /// The letters outside all braces, and those inside exactly one pair.
    letters: [u128; 2],
    /// The choices of each outermost pair of braces.
    groups: Vec<Vec<Range<usize>>>,
}

impl Seen {
    pub fn add_letter(&mut self, at: usize, depth: usize) {
        if let Some(letters) = self.letters.get_mut(depth) {
            *letters |= 1 << at;
        }
    }

    /// `marks` are the places of the opening brace and of the commas.
    pub fn add_group(&mut self, marks: &[usize], close: usize) {
        let ends = marks.iter().skip(1).chain([&close]);
        let choices = marks.iter().zip(ends).map(|(mark, end)| mark + 1..*end);
        self.groups.push(choices.collect());
    }

    pub fn into_literals(self, source: &str) -> Literals {
        let starts = source.char_indices().map(|(byte, _)| byte);
        let bytes = Vec::from_iter(starts.chain([source.len()]));
        let runs = |depth: usize, places: Range<usize>| {
            let letters = Vec::from_iter(places.filter(|at| self.letters[depth] >> at & 1 == 1));
            let runs = letters.chunk_by(|one, next| one + 1 == *next);
            Vec::from_iter(runs.map(|run| bytes[run[0]]..bytes[run[0] + run.len()]))
        };
        let mut literals = Literals::default();
        for run in runs(0, 0..bytes.len() - 1) {
            match (run.start, run.end) {
                (0, _) => literals.prefix = run,
                (_, end) if end == source.len() => literals.suffix = run,
                _ => literals.infixes.push(vec![run]),
            }
        }
        let longest =
            |choice: &Range<usize>| runs(1, choice.clone()).into_iter().max_by_key(Range::len);
        let groups = self.groups.iter();
        (literals.infixes)
            .extend(groups.filter_map(|choices| choices.iter().map(longest).collect()));
        literals
    }
}

impl Literals {
    pub fn are_in(&self, source: &str, text: &str) -> bool {
        let of = |range: &Range<usize>| &source[range.clone()];
        let is_included = |choices: &Vec<_>| choices.iter().any(|one| text.contains(of(one)));
        text.starts_with(of(&self.prefix))
            && text.ends_with(of(&self.suffix))
            && self.infixes.iter().all(is_included)
    }

    pub fn narrowings<'a>(&self, source: &'a str) -> Vec<Narrowing<'a>> {
        let of = |range: &Range<usize>| &source[range.clone()];
        let unless_empty = |range| Some(of(range)).filter(|text| !text.is_empty());
        let infixes = self.infixes.iter();
        (unless_empty(&self.prefix)
            .map(Narrowing::Prefix)
            .into_iter())
        .chain(unless_empty(&self.suffix).map(Narrowing::Suffix))
        .chain(infixes.map(|choices| Narrowing::Infix(choices.iter().map(of).collect())))
        .collect()
    }
}

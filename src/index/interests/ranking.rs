//! Ranges, parts of texts and excluded values as places in one order, so that an ordered set can find them.

use std::hash::{DefaultHasher, Hasher};
use std::ops::RangeInclusive;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::operand::{Operand, flattened};
use crate::catalog::{Condition, Narrowing, Scalar};
use crate::protocol::json;

/// Affixes that are alike for this many bytes are not told apart.
const MAX_AFFIX_LENGTH: usize = 128;
const MAX_GRAM_LENGTH: usize = size_of::<u64>();
/// Sorting so many grams takes about as long as trying one candidate. On a long text both grow with its length.
const GRAMS_PER_TRY: usize = 16;
const TRIES_PER_LONG_TEXT: usize = 400;
/// Each is weighed when an interest is filed.
const MAX_CHOICES: usize = 8;

/// A 128-bit number in halves, which take less room in a set.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u64, u64);

pub const EVERY_RANK: RangeInclusive<Rank> = Rank(0, 0)..=Rank(u64::MAX, u64::MAX);

/// What an interest's rank stands for.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Ranking {
    LowerBound,
    UpperBound,
    /// The one or two blocks of 2^`bits` that an interval touches.
    Block {
        bits: u32,
    },
    Prefix {
        bytes: usize,
    },
    Suffix {
        bytes: usize,
    },
    /// So many bytes in a row, from anywhere in a text.
    Gram {
        bytes: usize,
    },
    /// A value that it does not want, as the field or as one of its items.
    Excluded {
        as_item: bool,
    },
}

/// One way to rank an interest.
pub struct Ranked {
    pub operand: Operand,
    pub ranking: Ranking,
    pub ranks: Vec<Rank>,
}

pub fn rankings_of(conditions: &[Condition]) -> Vec<Ranked> {
    let mut narrowings = Vec::new();
    for condition in conditions {
        for narrowing in condition.narrowings().into_iter().take(MAX_CHOICES) {
            let operand = Operand {
                fields: condition.fields().cloned().collect(),
                ignores_case: condition.ignores_case(),
            };
            narrowings.push((operand, narrowing));
        }
    }
    let bounds_of = |wanted: &Operand| {
        let (mut lower, mut upper) = (None, None);
        for (_, narrowing) in narrowings.iter().filter(|(operand, _)| operand == wanted) {
            match narrowing {
                Narrowing::AtLeast(bound) => lower = lower.max(Some(order_of(bound))),
                Narrowing::AtMost(bound) => upper = Some(order_of(bound)),
                _ => {}
            }
        }
        lower.zip(upper).filter(|(lower, upper)| lower <= upper)
    };
    let affix = |text: &str, ranking: fn(usize) -> Ranking| {
        let ranking = ranking(text.len().min(MAX_AFFIX_LENGTH));
        vec![(ranking, Vec::from_iter(ranking.affix_of(text)))]
    };
    let bound = |ranking, bound| vec![(ranking, vec![order_of(bound).into()])];
    let mut rankings = Vec::new();
    for (operand, narrowing) in &narrowings {
        let ways = match (narrowing, bounds_of(operand)) {
            (Narrowing::Prefix(start), _) => affix(start, |bytes| Ranking::Prefix { bytes }),
            (Narrowing::Suffix(end), _) => affix(end, |bytes| Ranking::Suffix { bytes }),
            (Narrowing::Infix(parts), _) => grams_of(parts),
            (Narrowing::NoneOf(values), _) => exclusions(values, false),
            (Narrowing::Lacks(value), _) => exclusions(std::slice::from_ref(value), true),
            (_, Some((lower, upper))) => vec![blocks_of(lower, upper)],
            (Narrowing::AtLeast(lower), _) => bound(Ranking::LowerBound, lower),
            (Narrowing::AtMost(upper), _) => bound(Ranking::UpperBound, upper),
        };
        rankings.extend(ways.into_iter().map(|(ranking, ranks)| Ranked {
            operand: operand.clone(),
            ranking,
            ranks,
        }));
    }
    rankings
}

impl Ranked {
    pub fn excludes(&self) -> bool {
        matches!(self.ranking, Ranking::Excluded { .. })
    }
}

impl Ranking {
    /// About how many candidates can be tried in the time that `ranks_for` takes.
    pub fn cost_in_tries(self, values: &[&Value]) -> usize {
        let Self::Gram { .. } = self else {
            return 0;
        };
        let bytes = flattened(values).filter_map(Value::as_str).map(str::len);
        (bytes.sum::<usize>() / GRAMS_PER_TRY).min(TRIES_PER_LONG_TEXT)
    }

    /// The ranks of the interests that a field with these values may concern, in order and apart.
    pub fn ranks_for(self, values: &[&Value]) -> Vec<RangeInclusive<Rank>> {
        let texts = || flattened(values).filter_map(Value::as_str);
        // In an array, one element may pass the lower bound and another the upper.
        let between = |ends: &dyn Fn(u128, u128) -> (u128, u128)| {
            let scalars = flattened(values).filter_map(Scalar::new);
            let orders = Vec::from_iter(scalars.map(|one| order_of(&one)));
            let extremes = orders.iter().min().zip(orders.iter().max());
            let ends = extremes.map(|(&least, &greatest)| ends(least, greatest));
            Vec::from_iter(ends.map(|(lowest, highest)| lowest.into()..=highest.into()))
        };
        match self {
            Self::LowerBound => between(&|_, greatest| (0, greatest)),
            Self::UpperBound => between(&|least, _| (least, u128::MAX)),
            Self::Block { bits } => between(&|least, greatest| (least >> bits, greatest >> bits)),
            Self::Prefix { .. } | Self::Suffix { .. } => {
                let ranks = sorted(texts().filter_map(|text| self.affix_of(text)));
                ranks.map(|rank| rank..=rank).collect()
            }
            Self::Gram { bytes } => {
                let grams = texts().flat_map(|text| text.as_bytes().windows(bytes));
                let ranks = sorted(grams.map(number_of)).map(|gram| Rank(0, gram));
                ranks.map(|rank| rank..=rank).collect()
            }
            Self::Excluded { as_item: true } => {
                all_but(values.iter().filter_map(|one| one.as_array()).flatten())
            }
            Self::Excluded { as_item: false } => all_but(values.iter().copied()),
        }
    }

    fn affix_of(self, text: &str) -> Option<Rank> {
        let affix = match self {
            Self::Prefix { bytes } => text.as_bytes().get(..bytes)?,
            Self::Suffix { bytes } => text.as_bytes().get(text.len().checked_sub(bytes)?..)?,
            _ => return None,
        };
        let mut hasher = DefaultHasher::new();
        hasher.write(affix);
        Some(Rank(hasher.finish(), 0))
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items.into_iter()
}

/// Each way has one gram of every part. A text is read again for each length, so there are few lengths.
fn grams_of(parts: &[&str]) -> Vec<(Ranking, Vec<Rank>)> {
    let lengths = || parts.iter().map(|part| part.len());
    let Some(log) = lengths().fold(MAX_GRAM_LENGTH, Ord::min).checked_ilog2() else {
        return Vec::new();
    };
    let bytes = 1 << log;
    let way = |start: usize| {
        let gram =
            |part: &&str| number_of(&part.as_bytes()[start.min(part.len() - bytes)..][..bytes]);
        let ranks = parts.iter().map(|part| Rank(0, gram(part)));
        (Ranking::Gram { bytes }, ranks.collect())
    };
    let starts = (0..lengths().fold(0, Ord::max)).step_by(bytes);
    // From the end, where names that are alike tend to differ.
    starts.rev().take(MAX_CHOICES).map(way).collect()
}

fn number_of(gram: &[u8]) -> u64 {
    gram.iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// In order of rank, so that lists agree on a value that they share, wherever each has it.
fn exclusions(values: &[Scalar], as_item: bool) -> Vec<(Ranking, Vec<Rank>)> {
    let digests = sorted(values.iter().take(MAX_CHOICES).map(digest_of));
    let way = |digest: u128| (Ranking::Excluded { as_item }, vec![digest.into()]);
    digests.map(way).collect()
}

fn all_but<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<RangeInclusive<Rank>> {
    let (mut ranges, mut lowest) = (Vec::new(), Some(0));
    for digest in sorted(values.filter_map(Scalar::new).map(|one| digest_of(&one))) {
        let before = lowest.filter(|&lowest| lowest < digest);
        ranges.extend(before.map(|lowest| lowest.into()..=(digest - 1).into()));
        lowest = digest.checked_add(1);
    }
    ranges.extend(lowest.map(|lowest| lowest.into()..=u128::MAX.into()));
    ranges
}

/// The same only for equal values. A collision would hide a candidate, so this hash is a cryptographic one.
fn digest_of(value: &Scalar) -> u128 {
    let of = |kind: u8, bytes: &[u8]| {
        Sha256::new_with_prefix([kind])
            .chain_update(bytes)
            .finalize()
    };
    let hash = match value {
        Scalar::Null => of(0, &[]),
        Scalar::Bool(flag) => of(1, &[u8::from(*flag)]),
        Scalar::Number(number) => of(2, &json::float(number).to_be_bytes()),
        Scalar::Text(text) => of(3, text.as_bytes()),
    };
    u128::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

/// The smallest blocks of which two cover the interval.
fn blocks_of(lower: u128, upper: u128) -> (Ranking, Vec<Rank>) {
    let fits = |bits: &u32| (upper >> bits) - (lower >> bits) <= 1;
    let bits = (0..u128::BITS).find(fits).unwrap_or(u128::BITS - 1);
    let blocks = (lower >> bits..=upper >> bits).map(Rank::from);
    (Ranking::Block { bits }, blocks.collect())
}

/// Never less for a greater value of the same type. Text counts by its first 16 bytes.
fn order_of(value: &Scalar) -> u128 {
    match value {
        Scalar::Number(number) => {
            let bits = json::float(number).to_bits();
            let is_negative = bits >> 63 == 1;
            u128::from(if is_negative { !bits } else { bits | 1 << 63 })
        }
        Scalar::Text(text) => {
            let byte = |at| text.as_bytes().get(at).copied().unwrap_or(0);
            u128::from_be_bytes(std::array::from_fn(byte))
        }
        Scalar::Null | Scalar::Bool(_) => 0,
    }
}

impl From<u128> for Rank {
    fn from(number: u128) -> Self {
        Self((number >> 64) as u64, number as u64)
    }
}

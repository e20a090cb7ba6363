//! Finds those whom an event may concern, at a cost that follows their number and not the total.

mod lists;
mod operand;
mod ranking;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::RangeInclusive;

use crate::catalog::{Condition, OneOf, Scalar, Selection, Values};
use crate::protocol::{Event, Tenant, ids};
use lists::Lists;
use operand::{Operand, flattened};
use ranking::{EVERY_RANK, Rank, Ranked, Ranking, rankings_of};

/// How far crowds are counted, and then how far where that is a tie. Beyond it one is as bad as another.
const CROWDED: usize = 16;
const OVERCROWDED: usize = 256;
/// Of an interest's places, and of a list's values, of which a claim may have thousands.
const PLACES_COUNTED: usize = 8;

/// Each interest is in its tenant's bucket, and in those of the values of one condition that tests for equality.
/// A long list of values has one bucket for them all. There it has a rank, by one of its other tests.
/// A bucket is known by a hash, so a collision only adds a candidate.
#[derive(Default)]
pub struct InterestIndex {
    entries: BTreeSet<(Place, i64)>,
    filed: HashMap<i64, Filed>,
    /// By event name, the shapes in use. An interest refers to one by its number here.
    shapes: HashMap<Box<str>, Vec<usize>>,
    counted_shapes: Vec<(Shape, usize)>,
    lists: Lists,
    hasher: RandomState,
}

type Place = (u64, Rank);

struct Filed {
    places: Box<[Place]>,
    uses: Box<[Use]>,
}

/// The number of a shape, and the id of the list whose bucket it leads to.
struct Use {
    shape: usize,
    list: Option<usize>,
}

/// One way to file an interest. An event that concerns it leads to one of the places, by one of the shapes.
#[derive(Default)]
struct Filing<'a> {
    shapes: Vec<(Shape, Option<(usize, &'a Values)>)>,
    places: Vec<Place>,
}

/// Which of an event's fields lead to a bucket, and to ranks within it.
#[derive(Clone, Default, PartialEq, Hash)]
struct Shape {
    equal: Option<Operand>,
    ranked: Option<(Operand, Ranking)>,
}

#[derive(Hash)]
enum Bucket<'a> {
    Tenant(&'a str),
    Shaped {
        name: &'a str,
        shape: &'a Shape,
        key: Key<'a>,
    },
}

#[derive(Hash)]
enum Key<'a> {
    Any,
    Value(&'a Scalar),
    List(usize),
}

impl InterestIndex {
    /// Without a selection, every event of that name may concern it.
    pub fn insert(
        &mut self,
        id: i64,
        name: &str,
        tenant: Option<&Tenant>,
        selection: Option<&Selection>,
    ) {
        self.remove(id);
        let Filing { shapes, mut places } = match selection {
            Some(selection) if selection.only_when_listed => Filing::default(),
            _ => self.least_crowded(name, selection.map_or(&[], |one| &one.conditions)),
        };
        let uses = shapes.into_iter().map(|(shape, list)| Use {
            shape: self.count_shape(name, shape),
            list: list.map(|(id, values)| {
                self.lists.acquire(id, values);
                id
            }),
        });
        let uses = uses.collect();
        places.extend(
            tenant.map(|tenant| (self.hash(Bucket::Tenant(tenant.as_str())), Rank::default())),
        );
        self.entries.extend(places.iter().map(|&place| (place, id)));
        let places = places.into();
        self.filed.insert(id, Filed { places, uses });
    }

    pub fn remove(&mut self, id: i64) {
        let Some(Filed { places, uses }) = self.filed.remove(&id) else {
            return;
        };
        for place in places {
            self.entries.remove(&(place, id));
        }
        for Use { shape, list } in uses {
            self.counted_shapes[shape].1 -= 1;
            list.into_iter().for_each(|id| self.lists.release(id));
        }
    }

    /// All of the tenant's, and rarely another's.
    pub fn of_tenant(&self, tenant: &Tenant) -> impl Iterator<Item = i64> + use<'_> {
        self.within(self.hash(Bucket::Tenant(tenant.as_str())), EVERY_RANK)
    }

    /// Everyone whom the event concerns, and some whom it does not, each once.
    pub fn candidates(&self, event: &Event) -> Vec<i64> {
        let mut ids = Vec::new();
        if let Some(principals) = &event.principals {
            for principal in principals {
                ids.extend(self.of_tenant(&ids::tenant(principal)));
            }
        } else {
            for shape in self.shapes_of(&event.name) {
                self.add_candidates(shape, event, &mut ids);
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn add_candidates(&self, shape: &Shape, event: &Event, ids: &mut Vec<i64>) {
        let name = &*event.name;
        let bucket_of = |key: Key<'_>| self.hash(Bucket::Shaped { name, shape, key });
        let mut buckets = Vec::new();
        match &shape.equal {
            None => buckets.push(bucket_of(Key::Any)),
            Some(operand) => {
                for value in flattened(&operand.values(event)).filter_map(Scalar::new) {
                    buckets.push(bucket_of(Key::Value(&value)));
                    buckets.extend(self.lists.having(&value).map(Key::List).map(bucket_of));
                }
            }
        }
        buckets.sort_unstable();
        buckets.dedup();
        let all = || buckets.iter().flat_map(|&one| self.within(one, EVERY_RANK));
        let ranked = shape.ranked.as_ref().filter(|_| all().next().is_some());
        let Some((operand, ranking)) = ranked else {
            return ids.extend(all());
        };
        let values = operand.values(event);
        if all().nth(ranking.cost_in_tries(&values)).is_none() {
            return ids.extend(all());
        }
        let ranges = ranking.ranks_for(&values);
        for &bucket in &buckets {
            self.add_within(bucket, &ranges, ids);
        }
    }

    /// Each side skips ahead to the other, so the cost follows the shorter of the two.
    fn add_within(&self, bucket: u64, mut ranges: &[RangeInclusive<Rank>], ids: &mut Vec<i64>) {
        while let Some(ranks) = ranges.first() {
            let mut rest = self.entries.range(((bucket, *ranks.start()), i64::MIN)..);
            let next = loop {
                match rest.next().filter(|((own, _), _)| *own == bucket) {
                    Some(((_, rank), id)) if ranks.contains(rank) => ids.push(*id),
                    Some(((_, rank), _)) => break rank,
                    None => return,
                }
            };
            ranges = &ranges[ranges.partition_point(|ranks| ranks.end() < next)..];
        }
    }

    /// The emptiest choice, so that a value that everyone shares does not become the one that tells them apart.
    fn least_crowded<'a>(&self, name: &str, conditions: &'a [Condition]) -> Filing<'a> {
        let (exclusions, rankings): (Vec<_>, Vec<_>) =
            (rankings_of(conditions).into_iter()).partition(Ranked::excludes);
        let equalities = conditions.iter().filter_map(|condition| {
            let each = condition.equalities()?.into_iter().map(|(field, values)| {
                let operand = Operand {
                    fields: [field.clone()].into(),
                    ignores_case: condition.ignores_case(),
                };
                (operand, values)
            });
            Some(Vec::from_iter(each))
        });
        let mut choices = Vec::new();
        for equalities in each_or_none(equalities) {
            let filing =
                |ranked| self.filing(name, equalities.as_deref().unwrap_or_default(), ranked);
            choices.extend(rankings.iter().map(Some).map(filing));
            if rankings.is_empty() {
                // An excluded value spares only the events that have it, so here the most crowded is the best.
                let excluding = exclusions.iter().map(Some).map(filing);
                let best = excluding.min_by_key(|one| Reverse(self.crowding(one, CROWDED).1));
                choices.push(best.unwrap_or_else(|| filing(None)));
            }
        }
        for most in [CROWDED, OVERCROWDED] {
            if choices.len() == 1 {
                break;
            }
            let crowds = Vec::from_iter(choices.iter().map(|one| self.crowding(one, most)));
            let least = crowds.iter().copied().min().unwrap_or_default();
            let mut crowds = crowds.into_iter();
            choices.retain(|_| crowds.next() == Some(least));
            if least.0 < most {
                break;
            }
        }
        choices.into_iter().next().unwrap_or_default()
    }

    fn filing<'a>(
        &self,
        name: &str,
        equalities: &[(Operand, OneOf<'a>)],
        ranked: Option<&Ranked>,
    ) -> Filing<'a> {
        let mut filing = Filing::default();
        for equality in each_or_none(equalities.iter()) {
            let shape = &Shape {
                equal: equality.map(|(operand, _)| operand.clone()),
                ranked: ranked.map(|one| (one.operand.clone(), one.ranking)),
            };
            let list = match equality {
                Some(&(_, OneOf::List(values))) => values.shared_id().map(|id| (id, values)),
                _ => None,
            };
            let keys = match (list, equality) {
                (Some((id, _)), _) => vec![Key::List(id)],
                (None, Some((_, values))) => values.iter().map(Key::Value).collect(),
                (None, None) => vec![Key::Any],
            };
            for key in keys {
                let bucket = self.hash(Bucket::Shaped { name, shape, key });
                let ranks = each_or_none(ranked.iter().flat_map(|one| &one.ranks));
                let place = |rank: Option<&Rank>| (bucket, rank.copied().unwrap_or_default());
                filing.places.extend(ranks.into_iter().map(place));
            }
            filing.shapes.push((shape.clone(), list));
        }
        filing
    }

    /// How many are in the fullest of its buckets, and how many at the fullest of its very places.
    fn crowding(&self, filing: &Filing<'_>, most: usize) -> (usize, usize) {
        let count = |ranks: fn(Rank) -> RangeInclusive<Rank>| {
            let at = |&(bucket, rank): &Place| self.within(bucket, ranks(rank)).take(most).count();
            filing
                .places
                .iter()
                .take(PLACES_COUNTED)
                .map(at)
                .fold(0, Ord::max)
        };
        // An event leads to the buckets of all the lists that have its value.
        let lists = filing.shapes.iter().filter_map(|(_, list)| *list);
        let values = lists.flat_map(|(_, values)| values.iter().take(PLACES_COUNTED));
        let sharing = values.map(|value| self.lists.having(value).take(most).count());
        (
            sharing.fold(count(|_| EVERY_RANK), Ord::max),
            count(|rank| rank..=rank),
        )
    }

    fn count_shape(&mut self, name: &str, shape: Shape) -> usize {
        let (numbers, counted) = (
            self.shapes.entry(name.into()).or_default(),
            &mut self.counted_shapes,
        );
        let known = numbers.iter().find(|&&number| counted[number].0 == shape);
        let number = known.copied().unwrap_or_else(|| {
            numbers.push(counted.len());
            counted.push((shape, 0));
            counted.len() - 1
        });
        counted[number].1 += 1;
        number
    }

    fn shapes_of(&self, name: &str) -> impl Iterator<Item = &Shape> {
        let numbers = self.shapes.get(name).into_iter().flatten();
        let counted = numbers.filter_map(|&number| self.counted_shapes.get(number));
        counted.filter_map(|(shape, count)| (*count > 0).then_some(shape))
    }

    fn hash(&self, bucket: Bucket<'_>) -> u64 {
        self.hasher.hash_one(bucket)
    }

    fn within(&self, bucket: u64, ranks: RangeInclusive<Rank>) -> impl Iterator<Item = i64> {
        let (lowest, highest) = ranks.into_inner();
        self.entries
            .range(((bucket, lowest), i64::MIN)..=((bucket, highest), i64::MAX))
            .map(|&(_, id)| id)
    }
}

fn each_or_none<T>(items: impl Iterator<Item = T>) -> Vec<Option<T>> {
    let mut items: Vec<_> = items.map(Some).collect();
    if items.is_empty() {
        items.push(None);
    }
    items
}

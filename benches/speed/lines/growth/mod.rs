//! Costs that must not follow the number of subscriptions, streams or rows.

mod catch_up;
mod ended;
mod erasures;
mod long_claims;
mod mentions;
mod rechecks;
mod recipes;
mod suspended;

use super::{Line, line};
use crate::report::{Figure, Row, Target};
use crate::rig::Scale;
use recipes::Recipe;

const AT_MOST: Target = Target::AtMost(1.5);
const A_TENTH: &str = "a tenth as many";

pub fn all(scale: Scale, stores: &[(&str, Option<String>)]) -> Vec<Line> {
    let recipe = |recipe| recipes::measure(scale, recipe);
    let mut lines = vec![
        line("growth/ignore-case", recipe(Recipe::IgnoreCase)),
        line("growth/negate", recipe(Recipe::Negate)),
        line("growth/glob", recipe(Recipe::Glob)),
        line("growth/mentions", mentions::measure(scale)),
        line("growth/catch-up", catch_up::measure(scale)),
        line("growth/rechecks", rechecks::measure(scale)),
        line("growth/long-claims", long_claims::measure(scale)),
        line("growth/erasures", erasures::measure(scale)),
        line("growth/suspended", suspended::measure(scale)),
    ];
    for (store, postgres) in stores {
        let measure = ended::measure(scale, postgres.clone());
        lines.push(line(format!("growth/ended/{store}"), measure));
    }
    lines
}

fn tenfold(work: impl Into<String>, [many, few]: [f64; 2], unit: &'static str) -> Row {
    Row::new(work, Figure(many, unit))
        .against(A_TENTH, few)
        .target(AT_MOST)
}

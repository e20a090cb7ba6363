//! The last hour as bars, in SVG. It stretches with the page, so its labels are HTML beside it.

use maud::{Markup, html};

use crate::clock::Timestamp;
use crate::metrics::Activity;

const HEIGHT: usize = 100;
const MINUTE_WIDTH: usize = 12;
const BAR_WIDTH: usize = 3;

/// Its class, and its label for one and for several.
type Series = (&'static str, [&'static str; 2], fn(&Activity) -> usize);

const SERIES: [Series; 3] = [
    ("events", ["event", "events"], |minute| minute.events),
    ("deliveries", ["delivery", "deliveries"], |minute| {
        minute.deliveries
    }),
    (
        "failures",
        ["failed attempt", "failed attempts"],
        |minute| minute.failures,
    ),
];

pub fn render(minutes: &[(Timestamp, Activity)]) -> Markup {
    let counts = minutes
        .iter()
        .flat_map(|(_, minute)| SERIES.map(|(.., count)| count(minute)));
    let top = round_up(counts.max().unwrap_or(0));
    let total = |count: fn(&Activity) -> usize| {
        minutes
            .iter()
            .map(|(_, minute)| count(minute))
            .sum::<usize>()
    };
    html! {
        figure.chart {
            figcaption {
                @for (class, label, count) in SERIES { span.legend.(class) { strong { (total(count)) } " " (label[usize::from(total(count) != 1)]) } }
            }
            div.scale aria-hidden="true" { span { (top) } span { (top / 2) } span { "0" } }
            svg role="img" aria-label="Events, deliveries and failed attempts in each minute of the last hour"
                viewBox={ "0 0 " (minutes.len() * MINUTE_WIDTH) " " (HEIGHT) } preserveAspectRatio="none" {
                @for y in [0, HEIGHT / 2, HEIGHT] { line x1="0" x2="100%" y1=(y) y2=(y) {} }
                @for (place, (time, minute)) in minutes.iter().enumerate() { (bars(place, *time, minute, top)) }
            }
            div.axis aria-hidden="true" { span { "1h ago" } span { "30m ago" } span { "now" } }
        }
    }
}

fn bars(place: usize, time: Timestamp, minute: &Activity, top: usize) -> Markup {
    let left = place * MINUTE_WIDTH;
    html! {
        g {
            title { (time.to_whole_seconds()) @for (_, label, count) in SERIES { ", " (count(minute)) " " (label[usize::from(count(minute) != 1)]) } }
            rect.minute x=(left) y="0" width=(MINUTE_WIDTH) height=(HEIGHT) {}
            @for (index, (class, _, count)) in SERIES.into_iter().enumerate() {
                @let height = (count(minute) * HEIGHT).div_ceil(top);
                rect.(class) x=(left + 1 + index * BAR_WIDTH) y=(HEIGHT - height) width=(BAR_WIDTH) height=(height) {}
            }
        }
    }
}

/// To 2, 4, 6, 8 or 10 times a power of ten, so that half of it is whole too.
fn round_up(highest: usize) -> usize {
    let step = 2 * 10_usize.pow(highest.max(1).ilog10());
    highest.max(1).next_multiple_of(step)
}

//! The text that `init` writes: the reference configuration, closed to all but the developer.

use super::decision::Decision;
use super::draft::{self, Draft};
use super::private_folder::DEV_TOKEN;
use super::source;
use crate::catalog::{Audience, Shape};
use crate::config::Source;

/// The text, and each event type's name and audience.
pub type Written<'a> = (String, Vec<(&'a str, Audience)>);

const EXAMPLE_TYPE: &str = "order.created";

pub fn of_drafts(drafts: &[Draft]) -> Written<'_> {
    let mut text = reference();
    text.truncate(text.find("\n[[events]]").unwrap_or(text.len()));
    text.extend(source::Source::of(drafts, &[]).map(|source| source.to_toml()));
    text.push_str(draft::LEGEND);
    text.extend(drafts.iter().map(Draft::to_toml));
    let audiences = drafts.iter().map(|one| (&*one.name, one.audience.clone()));
    (text, audiences.collect())
}

pub fn of_example(decision: &Decision) -> anyhow::Result<Written<'static>> {
    let catalog = Source::Example.read()?.catalog()?;
    let schema = catalog.get(EXAMPLE_TYPE)?.payload.resolved();
    let audience = decision.audience_for(&Shape::of(&schema.map_err(anyhow::Error::msg)?));
    let mark = match audience {
        Audience::Undecided => "# DECIDE who may receive it.\n",
        _ => "",
    };
    let line = format!("\n{mark}{}", draft::audience_line(&audience));
    let text = reference()
        .replace("\naudience = \"authenticated\"", &line)
        .replace("\n# keep =", "\nkeep =");
    Ok((text, vec![(EXAMPLE_TYPE, audience)]))
}

fn reference() -> String {
    let lines = Source::EXAMPLE.lines().skip(1).filter_map(|line| {
        if line.starts_with("# dev_token_file =") {
            return Some(format!("dev_token_file = \"{DEV_TOKEN}\"\n"));
        }
        let opens_the_example = line.starts_with("dev_principal") || line.contains("DEVELOPMENT");
        (!opens_the_example).then(|| format!("{line}\n"))
    });
    let first = "# The configuration of mcp-outpost. `mcp-outpost check` validates it.\n";
    first.to_owned() + &String::from_iter(lines)
}

//! The source that goes with event types drafted from GitHub's document.

use indexmap::IndexSet;

use super::draft::Draft;
use super::private_folder::GITHUB_SECRET;

pub const NEXT_STEP: &str = "\
GitHub sends to /sources/github on the agents' port. Give its webhook that URL, and the secret in .mcp-outpost/github-secret.";

/// `None` for another's document.
pub fn source(drafts: &[Draft]) -> Option<String> {
    let of_github = drafts.iter().filter(|draft| draft.is_from_github);
    let globs = of_github.map(|draft| match draft.name.split_once('.') {
        Some((event, _)) => format!("  \"{event}.*\",\n"),
        None => format!("  \"{}\",\n", draft.name),
    });
    let globs = String::from_iter(IndexSet::<String>::from_iter(globs));
    (!globs.is_empty()).then(|| {
        format!(
            r#"
# GitHub's webhooks come to /sources/github on server.listen.
[sources.github]
verify = "github"
# The file that holds the webhook's secret. MCP_OUTPOST_SOURCES__GITHUB__SECRET overrides it.
secret_file = "{GITHUB_SECRET}"
# What it may publish. Any other event is answered with 200, and dropped.
events = [
{globs}]
"#
        )
    })
}

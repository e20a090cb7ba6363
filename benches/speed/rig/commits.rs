//! An event type with the arguments that are costly to test: the manual's recipes.

use std::ops::Range;

use serde_json::{Value, json};

use super::orders;
use super::server::Deployment;

pub const COMMIT: &str = "commit.pushed";
pub const REPO: &str = "Acme/Storefront";
pub const AUTHOR: &str = "release-bot";
pub const PATHS: usize = 20;
const DECLARATION: &str = r#"
[[events]]
name = "commit.pushed"
audience = { field = "shop", claim = "shop" }

[events.arguments]
repo = { field = "repo", ignore_case = true }
exceptAuthors = { field = "author", match = "in", negate = true }
path = { field = "files", match = "glob" }
mentions = { field = "message", match = "includes", ignore_case = true }

[events.payload_schema]
type = "object"
properties.shop.type = "string"
properties.repo.type = "string"
properties.author.type = "string"
properties.message.type = "string"
properties.files = { type = "array", items = { type = "string" } }
"#;

pub async fn deploy() -> anyhow::Result<Deployment> {
    let mut deployment = Deployment::on_sqlite_and_mock().await?;
    deployment.more_tables = DECLARATION.into();
    Ok(deployment)
}

pub fn batch(shop: usize, numbers: Range<usize>, message: &str) -> String {
    let path = |number| format!("services/checkout/src/handlers/step_{number}.rs");
    let data = json!({
        "shop": orders::shop(shop),
        "repo": REPO,
        "author": AUTHOR,
        "message": message,
        "files": Value::from_iter((0..PATHS).map(path)),
    })
    .to_string();
    let event = |number| {
        let id = orders::id(number);
        format!(r#"{{"name":"{COMMIT}","id":"{id}","data":{data}}}"#)
    };
    format!("[{}]", Vec::from_iter(numbers.map(event)).join(","))
}

//! Every block of TOML in the manual loads, once it has what the text around it takes for granted.

use mcp_outpost::config::Document;

use super::{pages, root};

const PUBLIC_URL: &str = "[server]\npublic_url = 'https://mcp.example.com/mcp'\n";
const A_TYPE: &str = "[[events]]\nname = 'example'\npayload_schema = 'example.schema.yaml'\n";
const AN_AUDIENCE: &str = "audience = 'authenticated'\n";

/// `types` are the page's earlier event types, from which a block may derive.
fn completed(block: &str, types: &mut String) -> String {
    let first = block.lines().find(|line| !line.starts_with('#')).unwrap();
    let a_catalog = format!("{A_TYPE}{AN_AUDIENCE}");
    match first {
        "[[events]]" => {
            *types += block;
            types.clone()
        }
        _ if first.starts_with("[events.") => format!("{a_catalog}{block}"),
        _ if first.starts_with("audience") => format!("{A_TYPE}{block}"),
        _ if first.starts_with("issuer") => format!("{PUBLIC_URL}[auth.oauth]\n{block}{a_catalog}"),
        _ if first.starts_with("include") => block.into(),
        "[server]" => format!("{block}{a_catalog}"),
        _ => format!("{PUBLIC_URL}{block}{a_catalog}"),
    }
}

#[test]
fn every_block_loads_and_fits_the_schema() {
    let schema = jsonschema::validator_for(&mcp_outpost::config::json_schema()).unwrap();
    let (beside, mut count) = (root().join("tests/it/manual/files"), 0);
    for page in pages() {
        let mut types = String::new();
        for block in page.blocks("toml") {
            let loaded =
                Document::parse(&completed(block, &mut types), &beside).and_then(|document| {
                    if let Err(error) = schema.validate(&serde_json::json!(document.table)) {
                        panic!("{}: {error}\n{block}", page.path.display());
                    }
                    document
                        .settings_without_secrets([])
                        .and(document.catalog())
                });
            if let Err(error) = loaded {
                panic!("{}: {error}\n{block}", page.path.display());
            }
            count += 1;
        }
    }
    assert!(count > 20, "{count}");
}

//! The audiences that a catalog refuses.

use std::path::Path;

use mcp_outpost::config::Document;

const SCHEMA: &str =
    "{ type = 'object', properties = { org.type = 'string', paid.type = 'boolean' } }";

fn mistake_in(audience: &str, more: &str) -> Option<String> {
    let text =
        format!("[[events]]\nname = 'a'\naudience = {audience}\npayload_schema = {SCHEMA}\n{more}");
    let catalog = Document::parse(&text, Path::new("")).unwrap().catalog();
    catalog.err().map(|error| error.to_string())
}

#[test]
fn each_is_refused_with_its_cause_and_its_nearest_neighbour_is_not() {
    let all = |count| {
        let rules = (0..count).map(|n| format!("{{ field = 'org', claim = 'c{n}' }}"));
        format!("{{ all = [{}] }}", Vec::from_iter(rules).join(", "))
    };
    let any = |first, second| {
        format!(
            "{{ any = [{}, {}, {{ claim = 'role', has = 'admin' }}] }}",
            all(first),
            all(second)
        )
    };
    let (by_org, by_paid) = (
        "{ field = 'org', claim = 'org' }",
        "{ field = 'paid', claim = 'paid' }",
    );
    for (wrong, right, more, cause) in [
        (&*all(65), &*all(64), "", "more than 64 conditions"),
        (&any(9, 8), &any(8, 8), "", "more than 64 conditions"),
        (
            "{ claim = 'role', has = '' }",
            "{ claim = 'role', has = 'a' }",
            "",
            "an empty text is no value",
        ),
        (
            "{ field = 'paid', claim = 'sub' }",
            by_paid,
            "",
            "sub can never equal",
        ),
        (by_org, by_paid, "keep = ['paid']", "org is not kept"),
    ] {
        let mistake = mistake_in(wrong, more).unwrap_or_default();
        assert!(mistake.contains(cause), "{cause}: {mistake}");
        assert_eq!(mistake_in(right, more), None);
    }
}

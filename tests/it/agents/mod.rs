//! What a model is shown, how it is put right, and what limits its wake-ups.

mod finding;
mod hints;
mod mistakes;
mod untrusted;
mod waking;

use crate::harness::*;

/// `@` stands for what a test adds to the type.
const ISSUES: &str = r#"
[[events]]
name = "issue.opened"
description = "An issue was opened. It may be a draft."
audience = { field = "org", claim = "org_id" }
@
[events.payload_schema]
type = "object"
[events.payload_schema.properties]
org = { type = "string" }
repo = { type = "string" }
ref = { type = "string" }
title = { type = "string", minLength = 1, description = "As its author wrote it." }
form = { type = "object" }
state = { enum = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"] }
author = { type = "object", properties = { email = { type = "string" } } }
[events.arguments]
repo = { field = "repo" }
ref = { field = "ref" }
state = { field = "state" }
states = { field = "state", match = "in" }
titleIncludes = { field = "title", match = "includes" }
email = { field = "author.email" }
redact = { omit = ["author.email"] }
"#;
const OPENED: &str = "issue.opened";

fn issues(more: &str) -> String {
    ISSUES.replace('@', more)
}

async fn app_with(more: &str) -> TestApp {
    TestApp::builder().catalog(issues(more)).start().await
}

/// Of Alice's organisation.
fn issue(id: impl ToString, mut data: Value) -> Value {
    data.as_object_mut()
        .unwrap()
        .entry("org")
        .or_insert("acme".into());
    json!({ "name": OPENED, "id": id.to_string(), "data": data })
}

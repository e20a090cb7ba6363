//! Bringing a stored event into today's form.

use mcp_outpost::config::Document;
use mcp_outpost::protocol::{Event, Position};

use super::*;

fn stored(name: &str, data: &Value, trim_stamp: Option<i64>, derivation: Option<&str>) -> Event {
    Event {
        position: Position(1),
        accepted_at: Default::default(),
        nonce: Default::default(),
        name: name.into(),
        id: String::new(),
        timestamp: String::new(),
        data: serde_json::value::to_raw_value(data).unwrap(),
        principals: None,
        derivation: derivation.map(Into::into),
        window_keys: Default::default(),
        traceparent: None,
        oldest_source: None,
        erased_at: None,
        erasures: 0,
        fields: Default::default(),
        trim_stamp,
    }
}

#[test]
fn only_an_event_of_another_form_is_reshaped_and_it_forgets_the_fields_that_it_had() {
    let [then, today] = [("['n', 'note']", "1h"), ("['n']", "2h")].map(|(keep, window)| {
        let source = format!("{BY_ORG}\nkeep = {}", keep.replace('[', "['org', "));
        let toml = with(&[&source], &format!("from = 'a'\ndigest = '{window}'"));
        Document::parse(&toml, "".as_ref())
            .unwrap()
            .catalog()
            .unwrap()
    });
    let [old_stamp, stamp] = [&then, &today].map(|catalog| catalog.get("a").unwrap().form.stamp());
    let published = stored("a", &json!({ "n": 1 }), stamp, None);
    assert!(today.reshape(&published).unwrap().is_none());

    let data = json!({ "count": 1, "events": [{ "n": 1, "note": "hush" }] });
    let summary = stored(
        "d",
        &data,
        old_stamp,
        then.get("d")
            .unwrap()
            .form
            .derivation_of(serde_json::value::RawValue::NULL),
    );
    assert_eq!(summary.field("events"), data.get("events"));
    let reshaped = today.reshape(&summary).unwrap().unwrap();
    assert_eq!(reshaped.field("events"), Some(&json!([{ "n": 1 }])));
    assert!(today.reshape(&reshaped).unwrap().is_none());
}

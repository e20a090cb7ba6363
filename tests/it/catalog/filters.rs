//! Our matcher and Outpost's evaluation of our filter must agree on every event.

use std::cell::Cell;
use std::path::Path;

use mcp_outpost::catalog::Selection;
use mcp_outpost::catalog::filter;
use mcp_outpost::clock::Timestamp;
use mcp_outpost::config::Document;
use mcp_outpost::outpost::Recipients;
use mcp_outpost::protocol::ids::Life;
use mcp_outpost::protocol::{Arguments, Event, Identity, Position};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::*;

/// One payload field, with the argument that tests it. Few values, so that matches are common.
#[derive(Clone, Debug)]
struct Field {
    kind: &'static str,
    operator: &'static str,
    /// Each `true` wraps the field in an array of objects, and each `false` in an object.
    nesting: Vec<bool>,
    operands: Vec<Value>,
    /// For each element of the outermost array. `None` leaves the field out.
    values: Vec<Option<Value>>,
    is_omitted: bool,
    twist: Twist,
}

/// A key that may make the test one that Outpost lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Twist {
    None,
    Negate,
    IgnoreCase,
    AsDecimal,
    Either,
    InArray,
    Switch,
}

fn scalar(kind: &str) -> BoxedStrategy<Value> {
    let values = match kind {
        "string" => json!([
            "", "a", "ab", "b", "A", "a*", "$eq", "é", "e\u{301}", "😀", "\u{ffff}"
        ]),
        "number" => json!([0, -0.0, 1, 1.0, -1.5, 100, 9_007_199_254_740_992_u64]),
        _ => json!([true, false]),
    };
    select(values.as_array().unwrap().clone()).boxed()
}

fn field() -> impl Strategy<Value = Field> {
    let pairs = [
        (
            "string",
            "eq in gt gte lt lte prefix suffix contains includes glob",
        ),
        ("number", "eq in gt gte lt lte contains"),
        ("boolean", "eq in contains"),
    ];
    let pairs: Vec<_> = pairs
        .iter()
        .flat_map(|&(kind, operators)| operators.split(' ').map(move |operator| (kind, operator)))
        .collect();
    select(pairs).prop_flat_map(|(kind, operator)| {
        let beyond_exact = if kind == "number" {
            json!(9_007_199_254_740_993_u64)
        } else {
            Value::Null
        };
        let one =
            prop_oneof![8 => scalar(kind), 1 => Just(Value::Null), 1 => Just(beyond_exact)].boxed();
        let value = if operator == "contains" {
            vec(one, 0..4).prop_map(Value::from).boxed()
        } else {
            one
        };
        (
            vec(any::<bool>(), 0..3),
            vec(scalar(kind), 1..4),
            vec(proptest::option::weighted(0.9, value), 1..4),
            proptest::bool::weighted(0.15),
            twist(kind, operator),
        )
            .prop_map(
                move |(nesting, operands, values, is_omitted, twist)| Field {
                    kind,
                    operator,
                    nesting,
                    operands,
                    values,
                    is_omitted,
                    twist,
                },
            )
    })
}

fn twist(kind: &str, operator: &str) -> impl Strategy<Value = Twist> + use<> {
    let mut twists = vec![Twist::None; 5];
    twists.extend([Twist::Negate, Twist::Either, Twist::Switch]);
    twists.extend((kind == "string").then_some(Twist::IgnoreCase));
    twists.extend((kind == "number").then_some(Twist::AsDecimal));
    if ["prefix", "suffix", "includes", "glob"].contains(&operator) {
        twists.extend([Twist::InArray; 3]);
    }
    select(twists)
}

impl Field {
    fn is_known_to_outpost(&self) -> bool {
        matches!(self.twist, Twist::None | Twist::Switch)
            && !["includes", "glob"].contains(&self.operator)
    }

    fn schema(&self) -> Value {
        let scalar = json!({ "type": [self.kind, "null"] });
        let leaf = if self.operator == "contains" || self.twist == Twist::InArray {
            json!({ "type": "array", "items": scalar })
        } else {
            scalar
        };
        self.nesting.iter().fold(leaf, |inner, &in_array| {
            let object = json!({ "type": "object", "properties": { "x": inner } });
            if in_array {
                json!({ "type": "array", "items": object })
            } else {
                object
            }
        })
    }

    fn payload(&self) -> Option<Value> {
        let holding = |value: &Option<Value>| {
            value
                .as_ref()
                .map_or(json!({}), |value| json!({ "x": value }))
        };
        let mut leaves = self.values.clone();
        if self.twist == Twist::InArray {
            leaves = vec![Some(leaves.into_iter().flatten().collect())];
        }
        let values = self.nesting.iter().fold(leaves, |values, &in_array| {
            if in_array {
                vec![Some(values.iter().map(holding).collect())]
            } else {
                values.iter().map(holding).map(Some).collect()
            }
        });
        values[0].clone()
    }
}

/// Whether our matcher, the shared filter and the direct filter take the event.
fn verdicts(fields: &[Field], claim: Option<(Vec<Value>, Value)>) -> (bool, Option<bool>, bool) {
    let (mut declared, mut given, mut properties, mut data) = (
        json!({}),
        json!({}),
        json!({ "account": { "type": ["string", "number"] } }),
        json!({}),
    );
    for (index, field) in fields.iter().enumerate() {
        let (name, one) = (format!("f{index}"), json!({ "type": field.kind }));
        let path = name.clone() + &".x".repeat(field.nesting.len());
        let (schema, value) = match field.operator {
            "in" => (
                json!({ "type": "array", "items": one }),
                json!(field.operands),
            ),
            _ => (one, field.operands[0].clone()),
        };
        declared[&name] = json!({ "field": path, "match": field.operator, "schema": schema });
        declared[format!("hide{index}")] =
            json!({ "omit": [path], "schema": { "type": "boolean" } });
        (given[&name], properties[&name]) = (value, field.schema());
        let argument = &mut declared[&name];
        match field.twist {
            Twist::None | Twist::InArray => {}
            Twist::Negate => argument["negate"] = true.into(),
            Twist::IgnoreCase => argument["ignore_case"] = true.into(),
            Twist::AsDecimal => argument["as"] = "decimal".into(),
            Twist::Either => argument["field"] = json!([path, path]),
            Twist::Switch => {
                (argument["when"], argument["schema"]) =
                    (true.into(), json!({ "type": "boolean" }));
                argument["value"] = std::mem::replace(&mut given[&name], true.into());
            }
        }
        given[format!("hide{index}")] = field.is_omitted.into();
        data.as_object_mut()
            .unwrap()
            .extend(field.payload().map(|value| (name, value)));
    }
    let (mut audience, mut identity) = (
        json!("authenticated"),
        Identity::signed_in("alice", Default::default()).unwrap(),
    );
    if let Some((accounts, account)) = claim {
        (audience, data["account"]) = (json!({ "field": "account", "claim": "org" }), account);
        identity.claims.insert("org".into(), accounts.into());
    }
    let entry = json!({ "name": "e", "audience": audience, "payload_schema": { "properties": properties }, "arguments": declared });
    let mut document = Document::parse("", Path::new("")).unwrap();
    document.table = serde_json::from_value(json!({ "events": [entry] })).unwrap();
    let event_type = document.catalog().unwrap().get("e").unwrap().clone();
    event_type.check_payload(&data.to_string()).unwrap();

    let selection = event_type
        .select(
            &identity,
            &Arguments::new(given.as_object().cloned()).unwrap(),
        )
        .unwrap();
    let event = Event {
        position: Position(1),
        accepted_at: Timestamp(0),
        nonce: Default::default(),
        name: "e".into(),
        id: "1".into(),
        timestamp: String::new(),
        data: serde_json::value::to_raw_value(&data).unwrap(),
        principals: None,
        fields: Default::default(),
        trim_stamp: None,
        derivation: None,
        window_keys: Default::default(),
        traceparent: None,
        oldest_source: None,
        erased_at: None,
        erasures: 0,
    };
    // An index must find whatever a condition takes.
    for condition in selection.conditions.iter().filter(|one| one.holds(&event)) {
        let equalities = condition.equalities().filter(|_| !condition.ignores_case());
        if let Some([(field, wanted)]) = equalities.as_deref() {
            let is_wanted = |value: &Value| {
                json!(**wanted).as_array().unwrap().iter().any(|one| {
                    one == value || one.as_f64().is_some() && one.as_f64() == value.as_f64()
                })
            };
            assert!(field.any(&event, |value| {
                is_wanted(value)
                    || value
                        .as_array()
                        .is_some_and(|items| items.iter().any(is_wanted))
            }));
        }
    }
    let tests = filter::payload_tests(&selection, usize::MAX);
    let are_exact = tests.len() == selection.conditions.len();
    let filter = filter::of_life(Life(1), tests);
    let takes = |to: &[i64], envelope: Value| {
        let metadata = Recipients::new(to.iter().copied().map(Life));
        mock_outpost::filter::matches(
            &filter,
            &json!({ "id": "evt_1", "metadata": metadata, "data": envelope }),
        )
    };
    assert!(!takes(&[0x11, 0x10], json!({ "data": data })));
    let shared = are_exact.then(|| takes(&[2, 1], json!({ "data": data })));
    // Without its conditions, so that the filter is also tried on what they would stop.
    let unconditional = Selection {
        conditions: Box::default(),
        ..selection.clone()
    };
    let released = unconditional.release(&event.clone().into()).unwrap();
    let direct = takes(&[1], json!(released.occurrence()));
    (selection.admits(&event), shared, direct)
}

#[test]
fn our_matcher_and_outposts_filter_agree() {
    let config = Config {
        cases: 900,
        rng_seed: RngSeed::Fixed(3415),
        failure_persistence: None,
        ..Config::default()
    };
    let ids = json!(["a", "ab", "$eq", "é", 1, "1", 1.0, "01", 10, "10", -1, "-1"]);
    let id = || select(ids.as_array().unwrap().clone());
    let claim = proptest::option::weighted(0.3, (vec(id(), 1..6), id()));
    let matched = Cell::new(0);
    let agree = |(fields, claim): (Vec<Field>, _)| {
        let (ours, shared, direct) = verdicts(&fields, claim);
        prop_assert!(shared.is_none_or(|shared| shared == ours));
        // The direct filter cannot test what is omitted or what Outpost lacks, so there it only must not lose an event.
        prop_assert!(direct == ours || (direct && shared.is_none()));
        prop_assert!(
            shared.is_some()
                || fields
                    .iter()
                    .any(|field| field.is_omitted || !field.is_known_to_outpost())
        );
        matched.set(matched.get() + usize::from(ours));
        Ok(())
    };
    TestRunner::new(config)
        .run(&(vec(field(), 1..3), claim), agree)
        .unwrap();
    assert!(
        (100..700).contains(&matched.get()),
        "only {} matched, which proves little",
        matched.get()
    );
}

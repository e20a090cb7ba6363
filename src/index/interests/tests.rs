use std::path::Path;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::catalog::Catalog;
use crate::config::Document;
use crate::protocol::{Arguments, Identity, Position};

const RULE: &str = r#"{ any = [
    { claim = "sub", has = "admin" },
    { field = "tags", claim = "sub" },
    { all = [{ field = "text", claim = "texts" }, { field = "org", claim = "orgs" }] },
] }"#;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let arguments = r#"
        [events.payload_schema]
        type = "object"
        properties.org = { type = "string" }
        properties.n = { type = "number" }
        properties.text = { type = "string" }
        properties.tags = { type = "array", items = { type = "string" } }
        properties.rows = { type = "array", items = { type = "object", properties.n = { type = "number" } } }
        [events.arguments]
        n = { field = "n", schema = { type = "number" } }
        min = { field = "n", match = "gte", schema = { type = "number" } }
        below = { field = "n", match = "lt", schema = { type = "number" } }
        rowAbove = { field = "rows.n", match = "gt", schema = { type = "number" } }
        rowMax = { field = "rows.n", match = "lte", schema = { type = "number" } }
        from = { field = "text", match = "gte", schema = { type = "string" } }
        to = { field = "text", match = "lte", schema = { type = "string" } }
        prefix = { field = "text", match = "prefix", schema = { type = "string" } }
        suffix = { field = "text", match = "suffix", schema = { type = "string" } }
        tagPrefix = { field = "tags", match = "prefix", schema = { type = "string" } }
        otherTag = { field = "tags", match = "contains", negate = true, schema = { type = "string" } }
        either = { field = ["org", "text"], schema = { type = "string" } }
        tag = { field = "tags", match = "contains", schema = { type = "string" } }
        anyCase = { field = "org", ignore_case = true }
        anyCaseTag = { field = "tags", match = "contains", ignore_case = true }
        anyCasePrefix = { field = "text", match = "prefix", ignore_case = true }
        mentions = { field = ["text", "org"], match = "includes", ignore_case = true }
        part = { field = "text", match = "includes" }
        path = { field = "tags", match = "glob" }
        textLike = { field = "text", match = "glob" }
        notN = { field = "n", negate = true }
        notRow = { field = "rows.n", negate = true }
        notOrgs = { field = ["org", "text"], match = "in", negate = true, ignore_case = true }
        orgs = { field = "org", match = "in" }
        mine = { field = "org", when = true, claim = "orgs" }
    "#;
    let audiences = [
        ("open", r#""public""#),
        ("listed", r#""listed""#),
        ("claimed", r#"{ field = "org", claim = "orgs" }"#),
        ("ruled", RULE),
    ];
    let declare = |(name, audience)| {
        format!("[[events]]\nname = \"{name}\"\naudience = {audience}\n{arguments}")
    };
    let derived = "[[events]]\nname = 'derived'\nfrom = 'claimed'\ncooldown = '1m'";
    let file = audiences.map(declare).concat() + derived;
    let document = Document::parse(&file, Path::new("")).unwrap();
    document.catalog().unwrap()
});

fn selection(name: &str, principal: &str, orgs: &Value, arguments: Value) -> Selection {
    let claims = serde_json::from_value(json!({ "orgs": orgs, "texts": ["", "a"] })).unwrap();
    let identity = Identity::signed_in(principal, claims).unwrap();
    let arguments = Arguments::new(serde_json::from_value(arguments).unwrap()).unwrap();
    let event_type = CATALOG.get(name).unwrap();
    event_type.select(&identity, &arguments).unwrap()
}

fn event(name: &str, data: &Value, principals: Option<Vec<String>>) -> Event {
    Event {
        position: Position(1),
        accepted_at: Default::default(),
        nonce: Default::default(),
        name: name.into(),
        id: String::new(),
        timestamp: String::new(),
        data: serde_json::value::to_raw_value(data).unwrap(),
        principals,
        trim_stamp: None,
        derivation: None,
        window_keys: Default::default(),
        traceparent: None,
        oldest_source: None,
        erased_at: None,
        erasures: 0,
        fields: Default::default(),
    }
}

fn number() -> BoxedStrategy<Value> {
    let edges = [-0.0, 0.0, 0.5, -1e15, 1e15, 1e-300];
    prop_oneof![
        (-4..5).prop_map(Value::from),
        (-4..5).prop_map(|n| f64::from(n).into()),
        prop::sample::select(edges.to_vec()).prop_map(Value::from),
    ]
    .boxed()
}

/// Some are alike for longer than a rank or an affix reaches.
fn text() -> BoxedStrategy<Value> {
    let middle = prop::sample::select(vec![0, 0, 0, 16, 130]);
    ("[aéÉ]{0,2}", middle, "[aéA]{0,2}")
        .prop_map(|(start, middle, end)| format!("{start}{}{end}", "a".repeat(middle)).into())
        .boxed()
}

fn some_of(fields: Vec<(&'static str, BoxedStrategy<Value>)>, share: f64) -> BoxedStrategy<Value> {
    let fields = fields.into_iter().map(|(name, values)| {
        prop::option::weighted(share, values.prop_map(move |value| (name, value)))
    });
    Vec::from_iter(fields)
        .prop_map(|given| given.into_iter().flatten().collect())
        .boxed()
}

fn list_of(items: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Value> {
    prop::collection::vec(items, 1..4)
        .prop_map(Value::from)
        .boxed()
}

fn letter() -> BoxedStrategy<Value> {
    "[xyzX]".prop_map(Value::from).boxed()
}

/// Some are long enough to be shared.
fn letters() -> BoxedStrategy<Value> {
    let pad = |(mut list, is_long): (Value, bool)| {
        let padding = (0..10).filter(|_| is_long).map(Value::from);
        let padding = padding.map(|number| format!("org{number}").into());
        list.as_array_mut().unwrap().extend(padding);
        list
    };
    (list_of(letter()), any::<bool>()).prop_map(pad).boxed()
}

fn glob() -> BoxedStrategy<Value> {
    r"(a|é|x|aaaaaaaaa|\*|\*|\?|\{é,aa\}){1,4}"
        .prop_map(Value::from)
        .boxed()
}

/// One alone, so that many interests are filed by it.
fn one_argument() -> BoxedStrategy<Value> {
    let one = |name: &'static str, values: BoxedStrategy<Value>| {
        values.prop_map(move |value| json!({ name: value })).boxed()
    };
    let part = || "aaaa[aéÉ]{0,2}|[aéA]{1,3}".prop_map(Value::from).boxed();
    prop::strategy::Union::new([
        one("anyCase", letter()),
        one("anyCaseTag", letter()),
        one("anyCasePrefix", text()),
        one("mentions", part()),
        one("part", part()),
        one("path", glob()),
        one("textLike", glob()),
        one("otherTag", letter()),
        one("notN", number()),
        one("notRow", number()),
        one("notOrgs", letters()),
        one("orgs", letters()),
        one("mine", Just(json!(true)).boxed()),
    ])
    .boxed()
}

fn arguments() -> BoxedStrategy<Value> {
    let numbers = ["n", "min", "below", "rowAbove", "rowMax"].map(|name| (name, number()));
    let texts = ["from", "to", "prefix", "suffix"].map(|name| (name, text()));
    let letters = ["tag", "tagPrefix", "otherTag", "either"].map(|name| (name, letter()));
    let all = numbers.into_iter().chain(texts).chain(letters);
    let with_one = |(mut some, mut one): (Value, Value)| {
        (some.as_object_mut().unwrap()).append(one.as_object_mut().unwrap());
        some
    };
    let some = some_of(all.collect(), 0.15);
    prop_oneof![
        some.clone(),
        one_argument(),
        (some, one_argument()).prop_map(with_one)
    ]
    .boxed()
}

fn payload() -> BoxedStrategy<Value> {
    let rows = list_of(number().prop_map(|n| json!({ "n": n })));
    let fields = [
        ("org", letter()),
        ("n", number()),
        ("text", text()),
        ("tags", list_of(letter())),
        ("rows", rows),
    ];
    some_of(fields.into(), 0.9)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(3415),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// An id that comes again replaces its interest.
    #[test]
    fn the_index_finds_all_whom_a_scan_finds(
        interests in prop::collection::vec(
            (0..150_i64, "open|open|listed|claimed|ruled", "[pqx]|admin", letters(), arguments()), 200),
        removed in prop::collection::vec(0..150_i64, 20),
        events in prop::collection::vec(
            ("open|open|listed|claimed|ruled", payload(), prop::option::weighted(0.2, "[pq]")), 40),
    ) {
        let (mut index, mut all) = (InterestIndex::default(), HashMap::new());
        for (id, name, principal, orgs, arguments) in interests {
            let selection = selection(&name, &principal, &orgs, arguments);
            index.insert(id, &name, Some(&ids::tenant(&principal)), Some(&selection));
            all.insert(id, (name, selection));
        }
        for id in removed {
            index.remove(id);
            all.remove(&id);
        }
        for (name, data, principal) in events {
            let event = event(&name, &data, principal.map(|one| vec![one]));
            let is_admitted = |id: &i64| all[id].0 == name && all[id].1.admits(&event);
            let by_scan: BTreeSet<_> = all.keys().copied().filter(is_admitted).collect();
            let by_index = index.candidates(&event).into_iter().filter(is_admitted);
            prop_assert_eq!(BTreeSet::from_iter(by_index), by_scan);
        }
        all.into_keys().for_each(|id| index.remove(id));
        prop_assert_eq!(index.entries.len() + index.lists.entries(), 0);
    }

    /// With enough in each bucket for texts to be cut into grams.
    #[test]
    fn grams_find_all_whom_a_scan_finds(
        arguments in prop::collection::vec(one_argument(), 30),
        payloads in prop::collection::vec(payload(), 10),
    ) {
        let mut index = InterestIndex::default();
        let selections = arguments.into_iter().map(|one| selection("open", "p", &json!("x"), one));
        let selections = Vec::from_iter(selections);
        let ranks_grams = |one: &Selection| {
            rankings_of(&one.conditions).iter().any(|one| matches!(one.ranking, Ranking::Gram { .. }))
        };
        let copies = selections.iter().filter(|one| ranks_grams(one));
        let all = Vec::from_iter(copies.flat_map(|one| [one; 10]));
        for (id, selection) in (0..).zip(&all) {
            index.insert(id, "open", None, Some(selection));
        }
        for data in payloads {
            let event = event("open", &data, None);
            let candidates = index.candidates(&event);
            let mut others = (0..).zip(&all).filter(|(id, _)| candidates.binary_search(id).is_err());
            prop_assert!(others.all(|(_, selection)| !selection.admits(&event)));
        }
    }
}

#[test]
fn few_are_candidates_whatever_tells_them_apart_and_whatever_they_share() {
    let ways: [fn(i64) -> Value; 7] = [
        |n| json!({ "n": n, "tag": "x" }),
        |n| json!({ "min": 500 + n, "tag": "x", "prefix": "" }),
        |n| json!({ "below": 501 - n }),
        |n| json!({ "min": n, "below": n + 1 }),
        |n| json!({ "prefix": format!("{n:04}"), "min": 0 }),
        |n| json!({ "suffix": format!("{n:04}") }),
        |n| json!({ "from": format!("{n:04}"), "to": format!("{n:04}z") }),
    ];
    let data = json!({ "n": 500, "text": "0500", "tags": ["x"] });
    let event = event("open", &data, None);
    for arguments in ways {
        let (mut index, mut matching) = (InterestIndex::default(), Vec::new());
        for id in 0..1000 {
            let selection = selection("open", "p", &Value::Null, arguments(id));
            index.insert(id, "open", None, Some(&selection));
            matching.extend(selection.admits(&event).then_some(id));
        }
        let (candidates, about) = (index.candidates(&event), arguments(0));
        assert!(
            matches!(matching[..], [one] if candidates.contains(&one)),
            "{about}"
        );
        assert!(candidates.len() <= 2 * CROWDED, "{about}: {candidates:?}");
    }
}

#[test]
fn few_are_candidates_among_globs_words_and_exclusions() {
    let ways: [fn(i64) -> Value; 9] = [
        |n| json!({ "anyCase": format!("oRg{n}") }),
        |n| json!({ "mentions": format!("Word{n:04}") }),
        |n| json!({ "path": format!("src/pkg{n}/**/*.rs") }),
        |n| json!({ "path": format!("**/pkg{n}/**") }),
        |n| json!({ "path": format!("src/**/file{n}.rs") }),
        |n| json!({ "path": format!("**/{{pkg{n:03},lib{n:03}}}/*.rs") }),
        |n| json!({ "otherTag": if n == 500 { "y" } else { "x" } }),
        |n| json!({ "notN": 500 + i64::from(n == 500) }),
        |n| json!({ "notOrgs": [format!("own{n}"), if n == 500 { "bot" } else { "org500" }] }),
    ];
    let tags = ["x", "docs/a.md", "src/pkg500/file500.rs"];
    let data = json!({ "n": 500, "org": "Org500", "text": "🎉 a WORD0500.", "tags": tags });
    let event = event("open", &data, None);
    for arguments in ways {
        let (mut index, mut matching) = (InterestIndex::default(), Vec::new());
        for id in 0..600 {
            let selection = selection("open", "p", &Value::Null, arguments(id));
            index.insert(id, "open", None, Some(&selection));
            matching.extend(selection.admits(&event).then_some(id));
        }
        let (candidates, about) = (index.candidates(&event), arguments(0));
        assert!(matching == [500] && candidates.contains(&500), "{about}");
        assert!(
            candidates.len() <= 4 * CROWDED,
            "{about}: {}",
            candidates.len()
        );
    }
}

#[test]
fn a_principals_subscriptions_share_a_long_claim_and_its_entries() {
    let orgs = Value::from_iter((0..2000).map(|n| format!("00000000-0000-4000-8000-{n:012}")));
    let (mut index, mut lists) = (InterestIndex::default(), BTreeSet::new());
    let names = ["claimed", "derived", "open"].into_iter().cycle();
    let select = |name| selection(name, "p", &orgs, json!({ "mine": true }));
    let selections = Vec::from_iter(names.take(30).map(|name| (name, select(name))));
    for (id, (name, selection)) in (0..).zip(&selections) {
        index.insert(id, name, None, Some(selection));
        let equalities = selection
            .conditions
            .iter()
            .flat_map(|one| one.equalities().unwrap());
        lists.extend(equalities.map(|(_, values)| values.as_ptr()));
    }
    assert_eq!(lists.len(), 1);
    let identities = selections
        .iter()
        .filter_map(|(_, one)| one.identity.as_ref());
    assert_eq!(
        BTreeSet::from_iter(identities.map(std::sync::Arc::as_ptr)).len(),
        1
    );
    assert_eq!((index.entries.len(), index.lists.entries()), (30, 2001));

    let found = |org: &Value| index.candidates(&event("claimed", &json!({ "org": org }), None));
    assert_eq!(found(&orgs[1999]), Vec::from_iter((0..30).step_by(3)));
    assert!(found(&json!("another")).is_empty());
}

#[test]
fn under_a_rule_few_are_candidates_though_all_share_one_of_its_claims() {
    let mut index = InterestIndex::default();
    for id in 0..1000 {
        let principal = if id == 0 {
            "admin".into()
        } else {
            format!("user{id}")
        };
        let selection = selection("ruled", &principal, &json!(format!("org{id}")), json!({}));
        index.insert(id, "ruled", None, Some(&selection));
    }
    let data = json!({ "org": "org500", "text": "a", "tags": ["user7"] });
    let candidates = index.candidates(&event("ruled", &data, None));
    assert!([0, 7, 500].iter().all(|id| candidates.contains(id)));
    assert!(candidates.len() <= 2 * CROWDED, "{candidates:?}");
}

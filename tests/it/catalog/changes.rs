//! Which changes of a catalog could end a subscriber, and which could let someone see more.

use std::path::Path;

use mcp_outpost::catalog::{Catalog, Change};
use mcp_outpost::config::Document;

const BY_ORG: &str = "{ field = 'org', claim = 'org_id' }";
const ADMIN: &str = "{ claim = 'roles', has = 'admin' }";
const STAFF: &str = "{ claim = 'roles', has = 'staff' }";
const TICKETS: &str = "
[[events]]
name = 'ticket'
description = 'A ticket.'
audience = { field = 'org', claim = 'org_id' }
keep = ['org', 'queue', 'title', 'level', 'total', 'author.name', 'author.email', 'open']
clip = { title = 80 }
[events.payload_schema.properties]
org = { type = 'string' }
queue = { type = 'string' }
title = { type = 'string' }
notes = { type = 'string' }
level = { enum = ['low', 'high'] }
total = { type = 'number' }
open = { type = 'boolean' }
author = { type = 'object', properties = { name.type = 'string', email.type = 'string', phone.type = 'string' } }
[events.arguments]
queue = { field = 'queue', required = true, schema = { enum = ['sales', 'help'] } }
minLevel = { field = 'level', match = 'gte', as = 'enum' }
minTotal = { field = 'total', match = 'gte', schema = { type = 'number', minimum = 0 } }
titles = { field = 'title', match = 'in', schema = { type = 'array', items = { type = 'string', maxLength = 50 } } }
start = { field = 'title', match = 'prefix' }
place = { fields = ['org', 'queue'], separator = '/' }
onlyOpen = { when = true, field = 'open', value = true, schema = { type = 'boolean', default = true } }
mine = { when = true, field = 'author.name', claim = 'sub', schema = { type = 'boolean', default = false } }
redact = { omit = ['author.email'], schema = { default = true, const = true, type = 'boolean' } }
brief = { omit = ['title', 'total'] }
";
const DERIVED: &str = "
[[events]]
name = 'ticket.calm'
from = 'ticket'
debounce = '5s'
[[events]]
name = 'ticket.digest'
from = 'ticket'
digest = '1h'
";

/// Whether it ends, and whether it exposes.
type Verdict = (bool, bool);
const SAFE: Verdict = (false, false);
const ENDS: Verdict = (true, false);
const EXPOSES: Verdict = (false, true);
const BOTH: Verdict = (true, true);

fn catalog(text: &str) -> Catalog {
    let document = Document::parse(text, Path::new("")).unwrap();
    document
        .catalog()
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

#[track_caller]
fn assert_change(old: &str, new: &str, name: &str, expected: Verdict) {
    let changes = catalog(new).changes_since(&catalog(old));
    let Some(Change { risks, .. }) = changes.iter().find(|change| change.name == name) else {
        panic!("{name} did not change in {new}");
    };
    let verdict = (!risks.ends.is_empty(), !risks.exposes.is_empty());
    assert_eq!(verdict, expected, "{name}: {risks:?} in {new}");
}

#[track_caller]
fn assert_edits(edits: &[(&str, &str, Verdict)]) {
    for (from, to, expected) in edits {
        assert_change(TICKETS, &edited(TICKETS, from, to), "ticket", *expected);
    }
}

#[test]
fn any_change_of_an_audience_is_a_risk_but_an_addition_to_an_all() {
    let all = |rules: &[&str]| format!("{{ all = [{}] }}", rules.join(", "));
    let any = |rules: &[&str]| format!("{{ any = [{}] }}", rules.join(", "));
    let (both, either) = (all(&[BY_ORG, ADMIN]), any(&[BY_ORG, ADMIN]));
    for (was, is, expected) in [
        (BY_ORG, &*both, SAFE),
        (&both, &all(&[STAFF, ADMIN, BY_ORG]), SAFE),
        (&either, &any(&[ADMIN, BY_ORG]), SAFE),
        (&either, &any(&[ADMIN, &all(&[BY_ORG, STAFF])]), SAFE),
        (&either, &all(&[STAFF, &either]), SAFE),
        (&both, BY_ORG, EXPOSES),
        (&both, &either, EXPOSES),
        (BY_ORG, &either, EXPOSES),
        (BY_ORG, &all(&[&either]), EXPOSES),
        (BY_ORG, "'authenticated'", EXPOSES),
        ("'authenticated'", "'public'", EXPOSES),
        ("'listed'", "'authenticated'", EXPOSES),
        ("'undecided'", BY_ORG, EXPOSES),
        (&either, BY_ORG, ENDS),
        (&either, &both, ENDS),
        ("'public'", "'authenticated'", ENDS),
        ("'authenticated'", BY_ORG, ENDS),
        ("'authenticated'", "'listed'", ENDS),
        (BY_ORG, "'undecided'", ENDS),
        (BY_ORG, "'listed'", BOTH),
        (BY_ORG, "{ field = 'queue', claim = 'org_id' }", BOTH),
        (BY_ORG, "{ field = 'org', claim = 'orgs' }", BOTH),
        (&both, &all(&[BY_ORG, STAFF]), BOTH),
    ] {
        let [old, new] = [was, is].map(|audience| edited(TICKETS, BY_ORG, audience));
        assert_change(&old, &new, "ticket", expected);
    }
}

#[test]
fn a_payload_may_neither_lose_a_field_nor_show_more_of_one() {
    assert_edits(&[
        ("A ticket.", "A new ticket.", SAFE),
        ("description", "deprecated = 'Use case.'\ndescription", SAFE),
        ("title = 80", "title = 40", SAFE),
        ("title = 80", "title = 80, queue = 20", SAFE),
        ("['low', 'high']", "['low', 'mid', 'high']", SAFE),
        ("'open']", "'open', 'notes']", EXPOSES),
        ("'author.name', 'author.email'", "'author'", EXPOSES),
        ("keep = ", "# keep = ", EXPOSES),
        ("title = 80", "title = 81", EXPOSES),
        ("clip = ", "# clip = ", EXPOSES),
        ("email.type = 'string'", "email.type = 'number'", ENDS),
        (
            "description",
            "delivery = ['webhook', 'push']\ndescription",
            ENDS,
        ),
        ("['low', 'high']", "['high']", ENDS),
    ]);
    let wide = edited(TICKETS, "'open']", "'open', 'notes']");
    assert_change(&wide, TICKETS, "ticket", ENDS);
    let single = edited(TICKETS, "place = ", "# place = ");
    let list = "org = { type = ['string', 'array'], items.type = 'string' }";
    let list = edited(&single, "org = { type = 'string' }", list);
    assert_change(&single, &list, "ticket", EXPOSES);
}

#[test]
fn an_argument_must_take_all_that_it_took() {
    assert_edits(&[
        (
            "start = ",
            "end = { field = 'title', match = 'suffix' }\nstart = ",
            SAFE,
        ),
        (
            "'prefix'",
            "'prefix', description = 'Its first words.'",
            SAFE,
        ),
        ("'prefix'", "'includes'", SAFE),
        ("minimum = 0", "minimum = -5", SAFE),
        (", minimum = 0", "", SAFE),
        ("maxLength = 50", "maxLength = 60", SAFE),
        ("start = ", "# start = ", ENDS),
        ("'prefix'", "'prefix', required = true", ENDS),
        (
            "start = ",
            "end = { field = 'title', required = true }\nstart = ",
            ENDS,
        ),
        ("'prefix'", "'glob'", ENDS),
        ("'prefix'", "'gte', as = 'time'", ENDS),
        ("minimum = 0", "minimum = 1", ENDS),
        (
            "type = 'number', minimum",
            "type = 'integer', minimum",
            ENDS,
        ),
        ("maxLength = 50", "maxLength = 50, pattern = '^a'", ENDS),
        ("['sales', 'help']", "['sales']", ENDS),
        ("separator = '/'", "separator = ':'", ENDS),
    ]);
}

#[test]
fn an_omit_a_default_and_a_required_argument_must_limit_as_they_did() {
    assert_edits(&[
        ("['title', 'total']", "['title', 'total', 'level']", SAFE),
        ("omit = ['author.email']", "omit = ['author']", SAFE),
        (", default = false", "", SAFE),
        ("default = false", "default = true", SAFE),
        ("minimum = 0", "minimum = 0, default = 5", SAFE),
        ("['title', 'total']", "['title']", EXPOSES),
        ("{ default = true, const", "{ const", EXPOSES),
        ("const = true, ", "", EXPOSES),
        ("'boolean', default = true", "'boolean'", EXPOSES),
        (
            "'boolean', default = true",
            "'boolean', default = false",
            EXPOSES,
        ),
        ("value = true", "value = true, negate = true", EXPOSES),
        ("required = true, ", "", EXPOSES),
        (
            "required = true",
            "required = true, ignore_case = true",
            EXPOSES,
        ),
        (
            "field = 'queue', required",
            "field = 'title', required",
            EXPOSES,
        ),
        ("['sales', 'help']", "['sales', 'help', 'legal']", EXPOSES),
        ("brief = ", "# brief = ", BOTH),
        ("onlyOpen = ", "# onlyOpen = ", BOTH),
    ]);
}

#[test]
fn a_derived_type_has_its_sources_risks_and_its_own() {
    let other = edited(TICKETS, "name = 'ticket'", "name = 'other'");
    let old = format!("{TICKETS}{other}{DERIVED}");
    for (from, to, expected) in [
        ("title = 80", "title = 90", EXPOSES),
        ("'open']", "'open', 'notes']", EXPOSES),
        (BY_ORG, "'public'", EXPOSES),
        ("['title', 'total']", "['title']", EXPOSES),
    ] {
        let new = edited(&old, from, to);
        assert_change(&old, &new, "ticket.calm", expected);
        let changes = catalog(&new).changes_since(&catalog(&old));
        let digest = changes.iter().find(|one| one.name == "ticket.digest");
        assert!(!digest.unwrap().risks.exposes.is_empty(), "{to}");
    }
    for (from, to, expected) in [
        ("debounce = '5s'", "cooldown = '1m'", SAFE),
        ("from = 'ticket'", "from = 'other'", EXPOSES),
        ("debounce = '5s'", "digest = '5s'", BOTH),
        ("name = 'ticket.calm'", "name = 'ticket.quiet'", ENDS),
    ] {
        assert_change(&old, &edited(&old, from, to), "ticket.calm", expected);
    }
    assert_change(TICKETS, &old, "ticket.calm", SAFE);
}

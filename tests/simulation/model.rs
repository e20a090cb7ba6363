//! Who may have what, and who is owed what, worked out from the manual's words. It uses nothing of `src/`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::limits::Limits;

pub const PRINCIPALS: usize = 3;
pub const ORGS: [&str; 2] = ["acme", "globex"];
/// The published type, and one that is derived from it.
pub const SOURCE: &str = "a";
pub const DERIVED: &str = "d";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Catalog {
    pub by_org: bool,
    pub keeps_note: bool,
    pub omits_note: bool,
    pub is_digest: bool,
    pub limits: Limits,
}

/// All that decides who may have what.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub catalog: Catalog,
    pub org_of: [&'static str; PRINCIPALS],
}

/// What one webhook subscriber or reader asks for.
#[derive(Clone, Copy, Debug)]
pub struct Interest {
    pub principal: usize,
    pub name: &'static str,
    pub only_red: bool,
    pub redacts: bool,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub org: &'static str,
    pub team: &'static str,
    pub only_for: Option<usize>,
    /// By the server's clock, just before it was published.
    pub published_at: i64,
}

pub struct Model {
    /// Two while a change has yet to be answered.
    pub policies: Vec<Policy>,
    /// By their numbers, from 1.
    pub events: BTreeMap<u64, Event>,
    pub erased: BTreeSet<u64>,
    /// By principal, the newest event that a revocation hides.
    pub hidden_through: [u64; PRINCIPALS],
    pub blocked: [bool; PRINCIPALS],
    /// By party.
    pub interests: Vec<Interest>,
    /// By party and event, the events that it holds. A derived event goes by the number of its newest.
    pub owed: BTreeMap<(usize, u64), Vec<u64>>,
}

impl Catalog {
    pub fn toml(self) -> String {
        let audience = if self.by_org {
            "{ field = 'org', claim = 'org' }"
        } else {
            "'authenticated'"
        };
        let [kept, omitted] =
            [self.keeps_note, self.omits_note].map(|has| if has { ", 'note'" } else { "" });
        let rule = if self.is_digest { "digest" } else { "debounce" };
        let limits = self.limits.toml();
        format!(
            "[[events]]\nname = '{SOURCE}'\n{limits}audience = {audience}\nkeep = ['n', 'org', 'team', 'secret'{kept}]\n\
             arguments.redact = {{ omit = ['secret'{omitted}] }}\narguments.team = {{ field = 'team' }}\n\
             payload_schema = {{ type = 'object', properties = {{ n.type = 'number', org.type = 'string', \
             team.type = 'string', note.type = 'string', secret.type = 'string' }} }}\n\
             [[events]]\nname = '{DERIVED}'\nfrom = '{SOURCE}'\nby = ['team']\n{rule} = '5m'\n{limits}"
        )
    }
}

impl Interest {
    pub fn arguments(self) -> Value {
        let mut arguments = json!({ "redact": self.redacts });
        if self.only_red {
            arguments["team"] = "red".into();
        }
        arguments
    }
}

/// The payloads in an event's `data`: several in a summary, and else one.
pub fn payloads(data: &Value) -> &[Value] {
    data["events"]
        .as_array()
        .map_or(std::slice::from_ref(data), Vec::as_slice)
}

pub fn numbers(data: &Value) -> Vec<u64> {
    payloads(data)
        .iter()
        .filter_map(|one| one["n"].as_u64())
        .collect()
}

impl Model {
    pub fn policy(&self) -> Policy {
        *self.policies.last().unwrap()
    }

    fn allows(&self, policy: &Policy, interest: Interest, n: u64) -> bool {
        let (event, principal) = (&self.events[&n], interest.principal);
        !self.erased.contains(&n)
            && !self.blocked[principal]
            && n > self.hidden_through[principal]
            && event.only_for.is_none_or(|only| only == principal)
            && (!policy.catalog.by_org || event.org == policy.org_of[principal])
            && (!interest.only_red || event.team == "red")
    }

    /// Whether `data` may leave for the party at this moment, and is all that it should be.
    pub fn may_have(&self, party: usize, data: &Value) -> bool {
        let interest = self.interests[party];
        let fits = |policy: &Policy, payload: &Value| {
            let Catalog {
                keeps_note,
                omits_note,
                ..
            } = policy.catalog;
            let hides_note = !keeps_note || (interest.redacts && omits_note);
            payload["n"]
                .as_u64()
                .is_some_and(|n| self.allows(policy, interest, n))
                && payload.get("secret").is_none() == interest.redacts
                && !(hides_note && payload.get("note").is_some())
                && payload.get("unkept").is_none()
        };
        let mut policies = self.policies.iter();
        policies.any(|policy| payloads(data).iter().all(|payload| fits(policy, payload)))
    }

    pub fn owe(&mut self, party: usize, held: Vec<u64>) {
        if self.must_have(party, &held) {
            self.owed.insert((party, *held.last().unwrap()), held);
        }
    }

    /// An event is owed only while it has been allowed at every moment since it came.
    pub fn forgive_what_is_not_allowed(&mut self) {
        let mut owed = std::mem::take(&mut self.owed);
        owed.retain(|&(party, _), held| self.must_have(party, held));
        self.owed = owed;
    }

    pub fn forgive(&mut self, is_forgiven: impl Fn(usize, u64) -> bool) {
        self.owed.retain(|&(party, n), _| !is_forgiven(party, n));
    }

    fn must_have(&self, party: usize, held: &[u64]) -> bool {
        let allows_all = |policy| {
            held.iter()
                .all(|&n| self.allows(policy, self.interests[party], n))
        };
        self.policies.iter().all(allows_all)
    }
}

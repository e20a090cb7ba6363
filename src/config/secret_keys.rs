//! Which settings hold a secret. Each has a twin, `KEY_file`.

use std::net::SocketAddr;

use config::{Map, Value, ValueKind};

use crate::protocol::ids;

pub type Table = Map<String, Value>;

pub struct SecretKey {
    /// A `*` stands for each entry of a list or table.
    pub parents: &'static [&'static str],
    pub name: &'static str,
    pub kind: SecretKind,
    /// Whether the table that holds it cannot do without it.
    pub is_required_by: fn(&Table) -> bool,
}

#[derive(Clone, Copy)]
pub enum SecretKind {
    Token,
    /// One on each line of its file.
    SigningKeys,
    /// It may hold a password. A made-up one of this form will do for `check`.
    Url(&'static str),
}

const HOOK: SecretKind = SecretKind::Url("https://unread.invalid/");

pub const SECRET_KEYS: [SecretKey; 13] = [
    token(&["internal"], "token", needs_internal_token),
    token(&["internal"], "read_token", |_| false),
    token(&["internal", "tokens", "*"], "token", |_| true),
    token(&["outpost"], "api_key", |table| table.contains_key("url")),
    token(&["auth"], "dev_token", |_| false),
    token(&["auth", "tokens", "*"], "token", |_| true),
    token(&["auth", "oauth", "introspection"], "client_secret", |_| {
        true
    }),
    optional(&["store"], "url", SecretKind::Url("unread.db")),
    optional(&["auth"], "authenticate_url", HOOK),
    optional(&["auth"], "claims_url", HOOK),
    optional(&["auth"], "authorize_url", HOOK),
    SecretKey {
        parents: &["sources", "*"],
        name: "secret",
        kind: SecretKind::SigningKeys,
        is_required_by: |table| table.contains_key("verify"),
    },
    SecretKey {
        parents: &["sources", "*"],
        name: "outbox",
        kind: SecretKind::Url("postgres://unread@localhost/unread"),
        is_required_by: |table| !table.contains_key("verify"),
    },
];

const fn token(
    parents: &'static [&'static str],
    name: &'static str,
    is_required_by: fn(&Table) -> bool,
) -> SecretKey {
    SecretKey {
        parents,
        name,
        kind: SecretKind::Token,
        is_required_by,
    }
}

const fn optional(
    parents: &'static [&'static str],
    name: &'static str,
    kind: SecretKind,
) -> SecretKey {
    SecretKey {
        kind,
        ..token(parents, name, |_| false)
    }
}

fn needs_internal_token(internal: &Table) -> bool {
    let listen = internal.get("listen");
    let listen = listen.and_then(|listen| listen.to_string().parse::<SocketAddr>().ok());
    let is_guarded = listen.is_some_and(|listen| !listen.ip().is_loopback())
        || internal.keys().any(|key| key.starts_with("read_token"));
    is_guarded && !internal.contains_key("tokens")
}

impl SecretKey {
    /// Each table that may hold it, with the setting's full name there.
    pub fn places<'a>(&self, tree: &'a mut Value) -> Vec<(String, &'a mut Table)> {
        let mut found = vec![(String::new(), tree)];
        for step in self.parents {
            let children = |(path, value): (String, &'a mut Value)| children(&path, value, step);
            found = found.into_iter().flat_map(children).collect();
        }
        let place = |(path, value): (String, &'a mut Value)| {
            let key = format!("{}.{}", path.trim_start_matches('.'), self.name);
            Some((key, table_of(value)?))
        };
        found.into_iter().filter_map(place).collect()
    }
}

impl SecretKind {
    pub fn value_of(self, text: &str) -> Value {
        match self {
            Self::SigningKeys => {
                let lines = text.lines().map(str::trim);
                Vec::from_iter(lines.filter(|line| !line.is_empty())).into()
            }
            Self::Token | Self::Url(_) => text.into(),
        }
    }

    pub fn made_up(self) -> Value {
        match self {
            Self::Url(example) => example.into(),
            Self::Token | Self::SigningKeys => ids::random().into(),
        }
    }
}

pub fn table_of(value: &mut Value) -> Option<&mut Table> {
    match &mut value.kind {
        ValueKind::Table(table) => Some(table),
        _ => None,
    }
}

fn children<'a>(path: &str, value: &'a mut Value, step: &str) -> Vec<(String, &'a mut Value)> {
    match &mut value.kind {
        ValueKind::Table(table) => (table.iter_mut())
            .filter(|(name, _)| step == "*" || *name == step)
            .map(|(name, child)| (format!("{path}.{name}"), child))
            .collect(),
        ValueKind::Array(items) if step == "*" => (items.iter_mut().enumerate())
            .map(|(index, item)| (format!("{path}[{index}]"), item))
            .collect(),
        _ => Vec::new(),
    }
}

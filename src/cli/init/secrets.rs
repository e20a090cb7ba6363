//! What looks like a secret. A draft leaves it out, since whatever is kept goes to a model.

use serde_json::Value;

use super::field::Field;
use super::outline::Evidence;
use crate::catalog::{Kind, Shape, Words};

const SECRET: &str = "password passwd passphrase pwd secret token credential authorization cookie signature apikey jwt bearer hmac salt";
const SECRET_EVEN_AS_A_NUMBER: &str = "pin otp totp passcode cvv cvv2 cvc cvc2 ssn iban pan";
/// What makes a key, a code, a link or a token one that lets its holder in.
const OPENING: &str = "api private access signing encryption license session ssh auth master client refresh \
    verification verify security recovery backup reset magic invite invitation login signin time mfa 2fa sms activation confirmation";
const WITH_A_SECRET_NUMBER: &str = "card routing security bank account passport tax";
/// As in `secret_type` and `token_expires_at`.
const ABOUT_ONE: &str =
    "type id name count at state status expired alert request scanning check last4";
const PREFIXES: &str = "sk_live_ sk_test_ rk_live_ sk-ant- sk-proj- whsec_ ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- AKIA AIza eyJ";
/// A shorter one may turn up in other text by chance.
const FEWEST_CHARS: usize = 5;

pub struct Secrets {
    /// What examples have under the names of secrets, which other fields may repeat.
    values: Vec<String>,
    /// What a field that lies in nothing belongs to: the words of the event's name.
    subject: Words,
}

impl Secrets {
    pub fn of(evidence: &Evidence) -> Self {
        let mut found = Vec::new();
        for example in evidence.examples {
            each_scalar(
                example,
                &Words::default(),
                &Words::default(),
                &mut |owner, name, value| {
                    let text = value
                        .as_str()
                        .map_or_else(|| value.to_string(), String::from);
                    // A placeholder such as "string" would match every other.
                    let is_telling = text.len() >= FEWEST_CHARS && text.contains(char::is_numeric);
                    if is_telling && is_secret_name(owner, name, value.is_number()) {
                        found.push(text);
                    }
                },
            );
        }

        Self {
            values: found,
            subject: Words::of(evidence.name),
        }
    }

    /// `values` are the field's own in the examples.
    pub fn include(&self, field: &Field, values: &[&Value]) -> bool {
        let (name, owner) = (field.name(), field.owners.last().unwrap_or(&self.subject));
        // Some call every id a token.
        let opens = |word: &String| {
            word != "token"
                && [OPENING, SECRET]
                    .iter()
                    .any(|kinds| Words::of(word).has(kinds))
        };
        let is_id = field.has_format("uuid")
            && name.ends_with("token")
            && !name.0.iter().chain(&owner.0).any(opens);
        if is_id {
            return false;
        }
        // An object is judged by its members, unless it is a map and so is kept whole.
        let mut has_secret_value = false;
        let is_whole = field.shape.member_names().is_empty() && !field.is_opaque();
        for value in values
            .iter()
            .filter(|one| is_whole || !(one.is_object() || one.is_array()))
        {
            each_scalar(value, owner, name, &mut |inner_owner, inner, value| {
                has_secret_value |= value.as_str().is_some_and(|text| self.are_in(text, inner))
                    || (inner != name
                        && !value.is_boolean()
                        && is_secret_name(inner_owner, inner, value.is_number()));
            });
        }
        let in_map = field
            .shape
            .map_value()
            .into_iter()
            .flat_map(|one| one.fields().take(200).collect::<Vec<_>>());
        let mut in_map = in_map.filter(|_| is_whole);
        has_secret_value
            || is_declared(&field.shape, owner, name)
            || in_map.any(|(path, shape)| {
                path.steps()
                    .last()
                    .is_some_and(|key| is_declared(&shape, name, &Words::of(key)))
            })
    }

    fn are_in(&self, text: &str, name: &Words) -> bool {
        let may_be_a_card = !name.ends_with("id ref reference at time timestamp");
        is_secret_value(text)
            || (may_be_a_card && is_card_number(text))
            || self.values.iter().any(|secret| text.contains(secret))
    }
}

fn is_declared(shape: &Shape, owner: &Words, name: &Words) -> bool {
    let is_only = |kind| shape.kinds().unexpanded().are_among(&[kind]);
    let is_marked = shape.keyword("format").any(|format| format == "password")
        || shape.keyword("writeOnly").any(|flag| *flag == true);
    let is_harmless = is_only(Kind::Boolean) || shape.values().is_some();
    is_marked || (!is_harmless && is_secret_name(owner, name, is_only(Kind::Number)))
}

fn is_secret_name(owner: &Words, name: &Words, is_number: bool) -> bool {
    // `card.number` says what `card_number` does.
    let is_of = |kinds| name.has(kinds) || (name.0.len() == 1 && owner.has(kinds));
    let is_about_one = name.ends_with(ABOUT_ONE);
    (name.has(SECRET_EVEN_AS_A_NUMBER) && !is_about_one)
        || (name.ends_with("number no") && is_of(WITH_A_SECRET_NUMBER))
        || (name.ends_with("code") && (is_of(OPENING) || is_of(SECRET_EVEN_AS_A_NUMBER)))
        || (!is_number
            && ((name.ends_with("key link") && is_of(OPENING))
                || (name.ends_with("url")
                    && name.has(
                        "magic reset invite invitation verification login signin activation",
                    ))
                || name.is("header auth")
                || (name.is("value")
                    && (owner.has(SECRET) || (owner.has("key") && owner.has(OPENING))))
                || (name.has(SECRET) && !is_about_one)))
}

fn is_secret_value(text: &str) -> bool {
    let is_token = text.len() >= 12
        && !text.contains(' ')
        && PREFIXES.split(' ').any(|prefix| text.starts_with(prefix));
    let opens_a_door = |url: url::Url| {
        let is_secret =
            |key: Words| is_secret_name(&Words::default(), &key, false) || key.ends_with("ticket");
        url.password().is_some() || url.query_pairs().any(|(key, _)| is_secret(Words::of(&key)))
    };
    let words = Words::of(text);
    let is_code = |word: &String| (4..=8).contains(&word.len()) && word.parse::<u32>().is_ok();
    let gives_a_code = words.has("otp passcode") || (words.has("code") && words.has(OPENING));
    is_token
        || text.starts_with("Bearer ")
        || text.contains("PRIVATE KEY-----")
        || text
            .split_whitespace()
            .any(|word| word.parse().is_ok_and(opens_a_door))
        || (gives_a_code && words.0.iter().any(is_code))
}

/// By its length, its first digit and Luhn's check.
fn is_card_number(text: &str) -> bool {
    let digits = text
        .chars()
        .filter(|c| !" -".contains(*c))
        .map(|c| c.to_digit(10));
    digits.collect::<Option<Vec<_>>>().is_some_and(|digits| {
        let weighed = digits
            .iter()
            .rev()
            .zip([1, 2].iter().cycle())
            .map(|(digit, weight)| digit * weight);
        matches!(digits[..], [2..=6, ..])
            && (14..=19).contains(&digits.len())
            && weighed.map(|one| one / 10 + one % 10).sum::<u32>() % 10 == 0
    })
}

/// Each with the name of its object, and its own.
fn each_scalar(
    value: &Value,
    owner: &Words,
    name: &Words,
    visit: &mut impl FnMut(&Words, &Words, &Value),
) {
    match value {
        Value::Null => {}
        Value::Array(items) => items
            .iter()
            .for_each(|item| each_scalar(item, owner, name, visit)),
        Value::Object(members) => members
            .iter()
            .for_each(|(key, member)| each_scalar(member, name, &Words::of(key), visit)),
        scalar => visit(owner, name, scalar),
    }
}

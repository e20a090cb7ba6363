//! What looks like a secret. A draft leaves it out, since whatever is kept goes to a model.

use crate::catalog::Words;

const SECRET: &str = "password passwd passphrase pwd secret token credential authorization cookie signature apikey jwt bearer hmac salt";
const SECRET_EVEN_AS_A_NUMBER: &str = "pin otp cvv cvc ssn iban pan";
const KINDS_OF_KEY: &str =
    "api private access signing encryption license session ssh auth master client";
/// As in `secret_type` and `token_expires_at`.
const ABOUT_ONE: &str = "type id name count at state status expired alert request scanning";
const PREFIXES: &str = "sk_live_ sk_test_ rk_live_ sk-ant- sk-proj- whsec_ ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- AKIA AIza eyJ";

pub fn is_secret_name(name: &Words, is_number: bool) -> bool {
    let is_key = name.ends_with("key") && name.has(KINDS_OF_KEY);
    let is_number_of = name.ends_with("number") && name.has("card routing security");
    name.ends_with(SECRET_EVEN_AS_A_NUMBER)
        || is_number_of
        || (!is_number
            && (is_key
                || name.is("header auth")
                || (name.has(SECRET) && !name.ends_with(ABOUT_ONE))))
}

pub fn is_secret_value(text: &str) -> bool {
    let is_token = text.len() >= 12
        && !text.contains(' ')
        && PREFIXES.split(' ').any(|prefix| text.starts_with(prefix));
    let opens_a_door = |url: url::Url| {
        url.password().is_some()
            || url
                .query_pairs()
                .any(|(key, _)| is_secret_name(&Words::of(&key), false))
    };
    is_token
        || text.starts_with("Bearer ")
        || text.contains("PRIVATE KEY-----")
        || text.parse().is_ok_and(opens_a_door)
}

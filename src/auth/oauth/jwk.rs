//! One published key, as providers really write it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::DecodingKey;
use serde_json::Value;

/// Of 2,048 and 8,192 bits.
const MODULUS_BYTES: std::ops::RangeInclusive<usize> = 256..=1024;

pub fn is_for_signatures(jwk: &Value) -> bool {
    let operations = jwk["key_ops"].as_array();
    let is_signing = |operation: &Value| operation == "verify" || operation == "sign";
    jwk["use"] != "enc" && operations.is_none_or(|listed| listed.iter().any(is_signing))
}

/// `None` for a kind of key by which the library would verify nothing, and for a shared secret.
pub fn public_key(jwk: &Value) -> Option<DecodingKey> {
    let point = |width| {
        let (x, y) = (coordinate(&jwk["x"], width)?, coordinate(&jwk["y"], width)?);
        DecodingKey::from_ec_components(&x, &y).ok()
    };
    match (jwk["kty"].as_str()?, jwk["crv"].as_str()) {
        ("RSA", _) => {
            let modulus = integer(&jwk["n"]).filter(|n| MODULUS_BYTES.contains(&n.len()))?;
            let [n, e] = [modulus, integer(&jwk["e"])?].map(|one| URL_SAFE_NO_PAD.encode(one));
            DecodingKey::from_rsa_components(&n, &e).ok()
        }
        ("EC", Some("P-256")) => point(32),
        ("EC", Some("P-384")) => point(48),
        ("OKP", Some("Ed25519")) => {
            DecodingKey::from_ed_components(&URL_SAFE_NO_PAD.encode(bytes(&jwk["x"])?)).ok()
        }
        _ => None,
    }
}

/// RFC 7518 asks for base64url with no padding. Some providers pad it, or use the other alphabet.
fn bytes(member: &Value) -> Option<Vec<u8>> {
    let text = member.as_str()?.trim_end_matches('=');
    URL_SAFE_NO_PAD
        .decode(text.replace('+', "-").replace('/', "_"))
        .ok()
}

/// Without the zero byte that Java's `BigInteger` puts first.
fn integer(member: &Value) -> Option<Vec<u8>> {
    let digits = bytes(member)?.into_iter();
    Some(digits.skip_while(|&byte| byte == 0).collect())
}

/// At the curve's full width, from which some providers drop leading zeros.
fn coordinate(member: &Value, width: usize) -> Option<String> {
    let digits = integer(member)?;
    let zeros = vec![0; width.checked_sub(digits.len())?];
    Some(URL_SAFE_NO_PAD.encode([zeros, digits].concat()))
}

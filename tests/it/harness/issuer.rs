//! An OAuth issuer on loopback. It signs by hand, so it shares no JWT code with the server.

use std::collections::HashMap;
use std::sync::Arc;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{Agent, TestApp, TestAppBuilder};

/// The `server.public_url` of a server that trusts an issuer, and so its tokens' audience.
pub const RESOURCE: &str = "https://mcp.example.com/mcp";

pub struct Issuer {
    pub url: String,
    /// Published from the start.
    pub key: SigningKey,
    state: Arc<Mutex<Provider>>,
    _server: AbortOnDropHandle<()>,
}

pub struct Provider {
    pub discovery_path: &'static str,
    pub discovery: Value,
    /// Further documents, by path.
    pub documents: HashMap<String, Value>,
    pub keys: Vec<Value>,
    pub is_down: bool,
    pub key_fetches: usize,
}

pub struct SigningKey {
    pub id: String,
    pair: Pair,
}

enum Pair {
    Rsa(RsaKeyPair),
    Ec(EcdsaKeyPair),
    Ed(Ed25519KeyPair),
}

impl Issuer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (url, key) = (format!("{origin}/realm"), SigningKey::ec());
        let state = Arc::new(Mutex::new(Provider {
            discovery_path: "/realm/.well-known/openid-configuration",
            discovery: json!({ "issuer": url, "jwks_uri": format!("{url}/keys") }),
            documents: HashMap::new(),
            keys: vec![key.jwk()],
            is_down: false,
            key_fetches: 0,
        }));
        let router = Router::new().fallback(answer).with_state(state.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self {
            url,
            key,
            state,
            _server: AbortOnDropHandle::new(server),
        }
    }

    pub fn provider(&self) -> parking_lot::MutexGuard<'_, Provider> {
        self.state.lock()
    }

    pub fn origin(&self) -> &str {
        self.url.trim_end_matches("/realm")
    }

    /// Publishes metadata for `server`, a URL on this origin, in which it calls itself `name`.
    pub fn describe(&self, server: &str, name: &str) {
        let path = server.strip_prefix(self.origin()).unwrap();
        let path = format!(
            "{}/.well-known/openid-configuration",
            path.trim_end_matches('/')
        );
        let document = json!({ "issuer": name, "jwks_uri": format!("{}/keys", self.url) });
        self.provider().documents.insert(path, document);
    }

    /// Good for ten minutes by the app's clock. `more` is laid over them, and a null removes one.
    pub fn claims(&self, app: &TestApp, name: &str, more: Value) -> Value {
        let expiry = app.clock.now().0 / 1000 + 600;
        let mut claims =
            json!({ "iss": self.url, "aud": RESOURCE, "sub": app.principal(name), "exp": expiry });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(more.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    pub fn token(&self, app: &TestApp, name: &str, more: Value) -> String {
        self.key.sign(&self.claims(app, name, more))
    }

    /// A `draft` client with a new token.
    pub fn agent(&self, app: &TestApp, name: &str, more: Value) -> Agent {
        Agent::new(app.mcp_url()).token(&self.token(app, name, more))
    }
}

impl TestAppBuilder {
    pub fn trusting(self, issuer: &Issuer) -> Self {
        self.set("server.public_url", RESOURCE)
            .set("auth.oauth.issuer", &issuer.url)
    }
}

async fn answer(
    State(provider): State<Arc<Mutex<Provider>>>,
    uri: Uri,
) -> Result<Json<Value>, StatusCode> {
    let mut provider = provider.lock();
    match uri.path() {
        _ if provider.is_down => Err(StatusCode::BAD_GATEWAY),
        "/realm/keys" => {
            provider.key_fetches += 1;
            Ok(Json(json!({ "keys": provider.keys })))
        }
        path if path == provider.discovery_path => Ok(Json(provider.discovery.clone())),
        path => (provider.documents.get(path).cloned().map(Json)).ok_or(StatusCode::NOT_FOUND),
    }
}

impl SigningKey {
    pub fn rsa() -> Self {
        let pair = RsaKeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048);
        Self::new(Pair::Rsa(pair.unwrap()))
    }

    pub fn ec() -> Self {
        let pair = EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING);
        Self::new(Pair::Ec(pair.unwrap()))
    }

    pub fn ed25519() -> Self {
        Self::new(Pair::Ed(Ed25519KeyPair::generate().unwrap()))
    }

    fn new(pair: Pair) -> Self {
        let id = format!("key-{}", rand::random::<u64>());
        Self { id, pair }
    }

    pub fn public_bytes(&self) -> &[u8] {
        match &self.pair {
            Pair::Rsa(pair) => pair.public_key().as_ref(),
            Pair::Ec(pair) => pair.public_key().as_ref(),
            Pair::Ed(pair) => pair.public_key().as_ref(),
        }
    }

    pub fn jwk(&self) -> Value {
        let public = self.public_bytes();
        let mut jwk = match &self.pair {
            Pair::Rsa(pair) => json!({
                "kty": "RSA",
                "n": base64url(pair.public_key().modulus().big_endian_without_leading_zero()),
                "e": base64url(pair.public_key().exponent().big_endian_without_leading_zero()),
            }),
            Pair::Ec(_) => {
                json!({ "kty": "EC", "crv": "P-256", "x": base64url(&public[1..33]), "y": base64url(&public[33..]) })
            }
            Pair::Ed(_) => json!({ "kty": "OKP", "crv": "Ed25519", "x": base64url(public) }),
        };
        jwk["kid"] = json!(self.id);
        jwk
    }

    pub fn sign(&self, claims: &Value) -> String {
        let algorithm = match self.pair {
            Pair::Rsa(_) => "RS256",
            Pair::Ec(_) => "ES256",
            Pair::Ed(_) => "EdDSA",
        };
        self.sign_under(&json!({ "alg": algorithm, "kid": self.id }), claims)
    }

    pub fn sign_under(&self, header: &Value, claims: &Value) -> String {
        let random = SystemRandom::new();
        jwt(header, claims, |message| match &self.pair {
            Pair::Rsa(pair) => {
                let mut signed = vec![0; pair.public_modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &random, message, &mut signed)
                    .unwrap();
                signed
            }
            Pair::Ec(pair) => pair.sign(&random, message).unwrap().as_ref().into(),
            Pair::Ed(pair) => pair.sign(message).as_ref().into(),
        })
    }
}

pub fn jwt(header: &Value, claims: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let message = [header, claims]
        .map(|part| base64url(part.to_string()))
        .join(".");
    format!("{message}.{}", base64url(sign(message.as_bytes())))
}

pub fn base64url(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

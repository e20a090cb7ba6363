//! The console, by plain HTTP. `tests/interop/console*.test.js` use it in a browser.

mod guards;
mod searching;

use reqwest::{Method, RequestBuilder};

use crate::harness::*;

fn request(app: &TestApp, method: Method, path: &str) -> RequestBuilder {
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none());
    client
        .build()
        .unwrap()
        .request(method, app.internal_url(path))
}

fn form(app: &TestApp, path: &str, body: &str) -> RequestBuilder {
    let request = request(app, Method::POST, path).body(body.to_owned());
    request.header("content-type", "application/x-www-form-urlencoded")
}

//! The JSON-RPC messages in one HTTP response, whether it is JSON or SSE.

use std::time::Duration;

use futures_util::{
    StreamExt, TryStreamExt, future,
    stream::{self, BoxStream},
};
use reqwest::{
    Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use sse_stream::SseStream;

use super::{ClientError, RpcError};

#[derive(Deserialize)]
pub struct Message {
    pub method: Option<String>,
    pub params: Option<Box<RawValue>>,
    pub result: Option<Box<RawValue>>,
    error: Option<RpcError>,
}

pub struct Reply {
    pub session_id: Option<String>,
    texts: BoxStream<'static, Result<String, ClientError>>,
}

impl Reply {
    pub async fn read(response: Response) -> Result<Self, ClientError> {
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        let session_id = header(&response, "mcp-session-id").map(str::to_owned);
        let is_sse = header(&response, CONTENT_TYPE.as_str())
            .is_some_and(|media_type| media_type.starts_with("text/event-stream"));
        let texts = if is_sse {
            SseStream::from_bytes_stream(response.bytes_stream().map_err(ClientError::from))
                .map_err(|error| match error {
                    sse_stream::Error::Body(_) => ClientError::Connection("it broke off".into()),
                    other => ClientError::Malformed(other.to_string()),
                })
                // A stream may open with an event that has an id and no data.
                .try_filter_map(|event| future::ok(event.data.filter(|data| !data.is_empty())))
                .boxed()
        } else {
            stream::once(response.text()).err_into().boxed()
        };
        Ok(Self { session_id, texts })
    }

    /// The next message. A JSON-RPC error is returned as an error.
    pub async fn next(&mut self) -> Result<Option<Message>, ClientError> {
        let Some(text) = self.texts.try_next().await? else {
            return Ok(None);
        };
        let message: Message = serde_json::from_str(&text)?;
        match message.error {
            Some(error) => Err(ClientError::Rpc(error)),
            None => Ok(Some(message)),
        }
    }

    /// The result, past any notifications that come before it.
    pub async fn result<T: DeserializeOwned>(mut self) -> Result<T, ClientError> {
        while let Some(message) = self.next().await? {
            if let Some(result) = message.result {
                return Ok(serde_json::from_str(result.get())?);
            }
        }
        Err(ClientError::Malformed("it has no result".into()))
    }
}

async fn refusal(response: Response) -> ClientError {
    let status = response.status();
    if status == StatusCode::UNAUTHORIZED {
        return ClientError::Unauthorized;
    }
    let retry_after = header(&response, RETRY_AFTER.as_str())
        .and_then(|seconds| seconds.parse().ok())
        .map(Duration::from_secs);
    let body = response.json::<Message>().await.ok();
    match body.and_then(|message| message.error) {
        Some(error) if retry_after.is_none() => ClientError::Rpc(error),
        _ => ClientError::Http {
            status,
            retry_after,
        },
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::subscriber::ErrorKind;

    async fn result(status: u16, header: [&str; 2], body: &str) -> Result<Value, ClientError> {
        let response = axum::http::Response::builder()
            .status(status)
            .header(header[0], header[1])
            .body(body.to_owned());
        Reply::read(response.unwrap().into()).await?.result().await
    }

    #[tokio::test]
    async fn a_result_is_found_behind_comments_and_notifications() {
        let body = ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\n\
            data: {\"method\":\"notifications/message\"}\r\n\r\n\
            data: {\"id\":1,\r\ndata: \"result\":{\"a\":1}}\r\n\r\n";
        let found = result(200, ["content-type", "text/event-stream"], body).await;
        assert_eq!(found.unwrap(), json!({"a": 1}));
    }

    #[tokio::test]
    async fn an_error_is_read_under_any_status() {
        let body = r#"{"id":1,"error":{"code":-32024,"message":"no"}}"#;
        for status in [200, 400, 403] {
            let found = result(status, ["content-type", "application/json"], body).await;
            assert_eq!(found.unwrap_err().kind(), Some(ErrorKind::Forbidden));
        }
    }

    #[tokio::test]
    async fn retry_after_is_kept() {
        let error = result(429, ["retry-after", "7"], "busy").await.unwrap_err();
        assert_eq!(error.retry_after(), Some(Duration::from_secs(7)));
    }
}

//! What `rmcp` calls: the handshakes, the tool, and listing, subscribing and unsubscribing.

use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult, DiscoverResult,
    ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Serialize;
use serde_json::{Value, json};

use super::endpoint::Asker;
use super::{list, tool};
use crate::feed::Feed;
use crate::protocol::{Completed, EXTENSION, EventsError, RpcError, parse_params};
use crate::services::Services;
use crate::subscriptions::Subscriptions;

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub struct Handler {
    services: Arc<Services>,
    subscriptions: Arc<Subscriptions>,
    feed: Arc<Feed>,
}

impl Handler {
    pub fn new(services: Services, subscriptions: Arc<Subscriptions>, feed: Arc<Feed>) -> Self {
        Self {
            services: Arc::new(services),
            subscriptions,
            feed,
        }
    }

    /// `None` for a method that is not ours.
    async fn answer(
        &self,
        asker: &Asker,
        request: &CustomRequest,
    ) -> Result<Option<Value>, EventsError> {
        let (identity, params) = (&asker.caller.identity, request.params.as_ref());
        Ok(Some(match request.method.as_str() {
            "events/list" => completed(list::page(
                &self.services.catalog.borrow(),
                identity,
                parse_params(params)?,
            )?),
            "events/subscribe" => completed(
                self.subscriptions
                    .subscribe(identity.clone(), asker.dialect, parse_params(params)?)
                    .await?,
            ),
            "events/unsubscribe" => completed(
                self.subscriptions
                    .unsubscribe(identity, parse_params(params)?)
                    .await?,
            ),
            _ => return Ok(None),
        }))
    }
}

impl ServerHandler for Handler {
    /// For `initialize`. Those revisions have no stream that `list_changed` could go on.
    fn get_info(&self) -> ServerConfig {
        server_config(json!({}))
    }

    async fn discover(&self, _: Context) -> Result<DiscoverResult, ErrorData> {
        let config = server_config(json!({ "listChanged": true }));
        Ok(DiscoverResult::from_server_info(
            self.supported_protocol_versions().into_owned(),
            config,
        ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool =
            tool::describe(&self.services, &asker(&context)?.caller.identity).map_err(internal)?;
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != tool::NAME {
            return Err(ErrorData::invalid_params(
                format!("Unknown tool. The only one is {}", tool::NAME),
                None,
            ));
        }
        let asker = asker(&context)?;
        let call = tool::call(
            &self.feed,
            &asker,
            request.arguments.unwrap_or_default().into(),
        );
        let result = context
            .ct
            .run_until_cancelled(call)
            .await
            .ok_or_else(|| internal("cancelled"))?;
        Ok(result.map_err(internal)?.into())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        let (handler, asker) = (self.clone(), asker(&context)?);
        // A task of its own finishes though the caller hangs up, and turns a panic into an answer.
        let answered = self.services.tasks.spawn(async move {
            match handler.answer(&asker, &request).await {
                Ok(Some(result)) => Ok(CustomResult(result)),
                Ok(None) => Err(RpcError::new(
                    RpcError::METHOD_NOT_FOUND,
                    "Method not found",
                )),
                Err(error) => Err(error.to_rpc(asker.dialect)),
            }
        });
        answered
            .await
            .map_err(internal)?
            .map_err(|error| ErrorData::new(ErrorCode(error.code), error.message, error.data))
    }
}

/// ChatGPT and older clients read the top-level key, and the rest read the extension's.
fn server_config(extension_settings: Value) -> ServerConfig {
    let capabilities =
        json!({ "tools": {}, "events": {}, "extensions": { EXTENSION: extension_settings } });
    let capabilities: ServerCapabilities = serde_json::from_value(capabilities).unwrap_or_default();
    ServerConfig::new(capabilities).with_server_info(Implementation::new(
        "mcp-outpost",
        env!("CARGO_PKG_VERSION"),
    ))
}

fn completed(result: impl Serialize) -> Value {
    json!(Completed { result })
}

fn asker(context: &Context) -> Result<Asker, ErrorData> {
    let asker = context
        .extensions
        .get::<Parts>()
        .and_then(|parts| parts.extensions.get());
    asker
        .cloned()
        .ok_or_else(|| internal("the request was not authenticated"))
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

//! What `rmcp` calls: the handshakes and the tools.

use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use super::message::Asker;
use super::tools;
use crate::feed::Feed;
use crate::protocol::{EXTENSION, EventsError};
use crate::services::Services;

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub struct Handler {
    services: Arc<Services>,
    feed: Arc<Feed>,
}

impl Handler {
    pub fn new(services: Services, feed: Arc<Feed>) -> Self {
        Self {
            services: Arc::new(services),
            feed,
        }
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
        let Services {
            catalog,
            settings,
            permissions,
            ..
        } = &*self.services;
        let catalog = catalog
            .latest()
            .await
            .map_err(EventsError::from)
            .map_err(internal)?;
        let caller = asker(&context)?.caller.identity;
        let identity = permissions.identify_now(&caller).await.map_err(internal)?;
        let tools = tools::describe(&catalog, &settings.auth, &identity);
        Ok(ListToolsResult::with_all_items(tools.map_err(internal)?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let asker = asker(&context)?;
        let call = tools::call(
            (&self.services, &self.feed),
            &asker,
            &request.name,
            request.arguments.unwrap_or_default().into(),
        );
        let result = context
            .ct
            .run_until_cancelled(call)
            .await
            .ok_or_else(|| internal("cancelled"))?;
        let result = result.ok_or_else(|| {
            let known = tools::NAMES.join(" and ");
            ErrorData::invalid_params(format!("Unknown tool. There are {known}"), None)
        })?;
        Ok(result.map_err(internal)?.into())
    }
}

/// ChatGPT and older clients read the top-level key, and the rest read the extension's.
#[expect(clippy::expect_used)]
fn server_config(extension_settings: Value) -> ServerConfig {
    let capabilities =
        json!({ "tools": {}, "events": {}, "extensions": { EXTENSION: extension_settings } });
    let capabilities: ServerCapabilities =
        serde_json::from_value(capabilities).expect("these are objects where rmcp wants objects");
    ServerConfig::new(capabilities).with_server_info(Implementation::new(
        "mcp-outpost",
        env!("CARGO_PKG_VERSION"),
    ))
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

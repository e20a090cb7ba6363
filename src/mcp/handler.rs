//! What `rmcp` calls: the handshakes and the tools.

use std::sync::{Arc, OnceLock};

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use super::message::Asker;
use super::{reply, tools};
use crate::feed::Feed;
use crate::metrics::Answer;
use crate::protocol::{EXTENSION, EventsError};
use crate::services::Services;

type Context = RequestContext<RoleServer>;

/// Tells the endpoint of a failure that `rmcp` answers with 200.
#[derive(Clone, Default)]
pub struct Failure(pub Arc<OnceLock<Answer>>);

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

    async fn tools_for(&self, asker: &Asker) -> Result<ListToolsResult, ErrorData> {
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
        let identity = permissions
            .identify_now(&asker.caller.identity)
            .await
            .map_err(internal)?;
        let tools = tools::describe(&catalog, &settings.auth, &identity);
        Ok(ListToolsResult::with_all_items(tools.map_err(internal)?))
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
        let listed = self.tools_for(&asker(&context)?).await;
        listed.inspect_err(|_| note_failure(&context, Answer::Unavailable))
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
            note_failure(&context, Answer::Refused);
            let known = tools::NAMES.join(" and ");
            ErrorData::invalid_params(format!("Unknown tool. There are {known}"), None)
        })?;
        let result = result.unwrap_or_else(|error| {
            let error = error.to_rpc(asker.dialect);
            note_failure(&context, reply::answer_for(&error));
            tools::failure(error)
        });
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
    let asker = from_endpoint(context).cloned();
    asker.ok_or_else(|| internal("the request was not authenticated"))
}

fn note_failure(context: &Context, answer: Answer) {
    if let Some(Failure(failure)) = from_endpoint(context) {
        failure.get_or_init(|| answer);
    }
}

fn from_endpoint<T: Send + Sync + 'static>(context: &Context) -> Option<&T> {
    context.extensions.get::<Parts>()?.extensions.get()
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

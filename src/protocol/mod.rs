//! The words of MCP Events: wire types, errors, ids and dialects. Nothing here does I/O.

mod arguments;
mod cursor;
mod dialect;
mod error;
mod event;
mod fields;
mod identity;
pub mod ids;
pub mod json;
pub mod json_lines;
pub mod limits;
mod params;
mod position;
mod results;
mod secret;
mod tenant;
mod trace_parent;

pub use arguments::Arguments;
pub use cursor::Cursor;
pub use dialect::{ClientSignals, Dialect};
pub use error::{CallbackFailure, EventsError, RpcError};
pub use event::{Control, Event, Nonce};
pub use fields::Fields;
pub use identity::{Entrance, Identity};
pub use params::{
    DeliveryMode, ListParams, Millis, PollParams, Resume, StreamParams, SubscribeParams,
    UnsubscribeParams, empty_as_none, lenient_count, lenient_number, parse_params,
};
pub use results::{Completed, DeliveryStatus, SubscribeResult, UnsubscribeResult};
pub use secret::SigningSecret;

/// The key under `capabilities.extensions`.
pub const EXTENSION: &str = "io.modelcontextprotocol/events";
pub const SUBSCRIPTION_HEADER: &str = "X-MCP-Subscription-Id";
pub use position::Position;
pub use tenant::Tenant;
pub use trace_parent::TraceParent;

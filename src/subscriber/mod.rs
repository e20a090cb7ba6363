//! A subscriber for any MCP Events server.
//!
//! [`Client`] makes single calls, [`Receiver`] takes webhooks, and [`Follower`] joins them into a
//! subscription that stays alive. They share no protocol code with our server, so they can check it.

mod client;
mod error;
mod follow;
mod headers;
mod receiver;
mod reply;
mod seen;
mod stream;
mod transport;
mod wire;

pub use client::Client;
pub use error::{ClientError, ErrorKind, RpcError};
pub use follow::{Follower, Update};
pub use receiver::{Callback, Delivery, Receiver};
pub use stream::{EventStream, Frame};
pub use wire::{Batch, DeliveryStatus, Event, EventType, Grant, Mode, Subscription};

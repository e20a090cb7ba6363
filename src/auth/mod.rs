//! Who a caller is, and what they may receive.

mod answers;
mod hook;
mod keys;
mod oauth;
mod permissions;
mod sign_in;

pub use answers::ANSWER_LASTS;
pub use keys::fetch_keys;
pub use permissions::{Ask, Interest, Permissions};
pub use sign_in::{Authenticator, Caller, SignInError};

//! Who a caller is, and what they may receive.

mod answers;
mod claims;
mod credentials;
mod error;
mod hook;
mod oauth;
mod operator;
mod permissions;
mod sign_in;

pub use answers::ANSWER_LASTS;
pub use claims::Identified;
pub use credentials::{Credentials, Holder};
pub use error::SignInError;
pub use hook::Hook;
pub use oauth::{Introspection, KeySet, ServerMetadata, USER_EDITED_CLAIMS, okta_user_id};
pub use operator::Operator;
pub use permissions::{Ask, Interest, Permissions, UNSETTLED};
pub use sign_in::{AsOf, Authenticator, Caller};

/// How often one request asks again, while revocations and rechecks keep overtaking the answers.
pub const MAX_AUTH_ATTEMPTS: usize = 3;

//! Who a caller is, and what they may see.

mod audiences;
mod claims;
mod developer;
mod hooks;
mod oauth;
mod permissions;
mod rechecking;
mod secrecy;
mod sign_in;

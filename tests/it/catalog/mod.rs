//! Event types, and what their arguments select.

mod api_changes;
mod audience_rules;
mod changes;
mod filters;
mod importing;
mod matching;
mod modes;

//! The internal port: what the application publishes, in every spelling.

mod cloud_events;
mod compression;
mod error_locations;
mod openapi;
mod publishing;
mod spellings;

//! A webhook subscription, from its start to its end.

mod egress;
mod races;
mod refreshing;
mod revocations;
mod subscribing;
mod sweeping;

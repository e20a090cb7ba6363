//! The stand-in, driven over loopback sockets.
#![cfg(test)]

mod attempts;
#[cfg(unix)]
mod binary;
mod delivery;
mod destinations;
mod faults;
mod lifecycle;
mod managed;
mod publish;
mod receiver;
mod recordings;
mod retries;
mod rig;
mod signing;

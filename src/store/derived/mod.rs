//! The state of derived event types. Windows, the position and the events that they gave commit together.

mod erasure;
mod lineages;
mod progress;
mod retention;
mod series;
mod windows;

pub use lineages::Lineage;
pub use progress::{Advanced, DerivedEvent, Progress};
pub use series::{Series, SeriesStage};
pub use windows::StoredWindow;

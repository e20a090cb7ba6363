use super::flash::Done;
use crate::clock::Timestamp;

/// Who looks at a page.
#[derive(Clone, Copy)]
pub struct Viewer {
    pub may_manage: bool,
    pub may_erase: bool,
    pub can_sign_out: bool,
    pub now: Timestamp,
    /// What the form that led here did.
    pub done: Option<Done>,
}

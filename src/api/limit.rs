use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::problem::Problem;

const DEFAULT_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// How many entries a list may have.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Limit {
    /// From 1 to 1,000. The default is 100.
    pub limit: Option<usize>,
}

impl Limit {
    pub fn get(&self) -> Result<usize, Problem> {
        match self.limit.unwrap_or(DEFAULT_PAGE) {
            limit @ 1..=LARGEST_PAGE => Ok(limit),
            _ => Err(Problem::new(
                StatusCode::BAD_REQUEST,
                format!("limit must be from 1 to {LARGEST_PAGE}"),
            )),
        }
    }
}

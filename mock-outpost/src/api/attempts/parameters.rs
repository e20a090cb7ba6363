use chrono::{DateTime, NaiveDate, NaiveTime};
use serde_json::json;

use crate::{
    api::{Answer, ApiError},
    attempts::{Position, Query},
};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
const TIME_FORMATS: &str = "invalid format, expected RFC3339 (e.g. 2024-01-15T09:30:00Z or 2024-01-15T09:30:00.123Z) or YYYY-MM-DD";

/// The query string of a list of attempts.
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn parse(text: Option<String>) -> Self {
        Self(
            url::form_urlencoded::parse(text.unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub fn query(&self) -> Answer<Query> {
        let oldest_first = match self.one("dir") {
            Some("asc") => true,
            Some("desc") | None => false,
            Some(_) => return Err(invalid("dir", "must be 'asc' or 'desc'")),
        };
        if self.one("order_by").is_some_and(|field| field != "time") {
            return Err(invalid("order_by", "must be one of: [time]"));
        }
        let earliest = [
            self.micros("time[gte]")?,
            self.micros("time[gt]")?.map(|time| time + 1),
        ];
        let latest = [
            self.micros("time[lte]")?,
            self.micros("time[lt]")?.map(|time| time - 1),
        ];
        let earliest = earliest.into_iter().flatten().max().unwrap_or(i64::MIN);
        let latest = latest.into_iter().flatten().min().unwrap_or(i64::MAX);
        let limit = self
            .one("limit")
            .and_then(|limit| limit.parse().ok())
            .filter(|limit| *limit > 0);
        Ok(Query {
            tenant_ids: self.list("tenant_id"),
            destination_ids: self.list("destination_id"),
            event_ids: self.list("event_id"),
            topics: self.list("topic"),
            status: self.one("status").map(String::from),
            positions: (earliest, 0)..=(latest, u64::MAX),
            oldest_first,
            limit: limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT),
        })
    }

    pub fn cursor(&self) -> Answer<Option<Position>> {
        let text = match (self.one("next"), self.one("prev")) {
            (None, None) => return Ok(None),
            (Some(text), None) | (None, Some(text)) => text,
            _ => {
                return Err(ApiError::bad_request(
                    "cannot specify both 'next' and 'prev' cursors",
                ));
            }
        };
        let position = text
            .split_once('_')
            .and_then(|(time, id)| time.parse().ok().zip(id.parse().ok()));
        position
            .map(Some)
            .ok_or_else(|| ApiError::bad_request("invalid cursor"))
    }

    pub fn one(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    /// Spelled `name=a&name=b`, `name[]=a` or `name[0]=a`.
    fn list(&self, name: &str) -> Vec<String> {
        let named = self
            .0
            .iter()
            .filter(|(key, _)| key.split('[').next() == Some(name));
        named.map(|(_, value)| value.clone()).collect()
    }

    fn micros(&self, name: &str) -> Answer<Option<i64>> {
        let Some(text) = self.one(name) else {
            return Ok(None);
        };
        let midnight = |_| {
            text.parse()
                .map(|day: NaiveDate| day.and_time(NaiveTime::MIN).and_utc())
        };
        let time = DateTime::parse_from_rfc3339(text)
            .map(|time| time.to_utc())
            .or_else(midnight);
        Ok(Some(
            time.map_err(|_| invalid(name, TIME_FORMATS))?
                .timestamp_micros(),
        ))
    }
}

/// As in Outpost on PostgreSQL, a cursor keeps only the millisecond. Of the attempts within it, paging forwards in
/// time repeats some, and paging backwards skips some.
pub fn cursor((micros, id): Position) -> String {
    format!("{}_{id}", micros - micros % 1000)
}

fn invalid(name: &str, problem: &str) -> ApiError {
    ApiError::unprocessable("validation error").with_data(json!({format!("query.{name}"): problem}))
}

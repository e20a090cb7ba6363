//! From one of the store's statements to as few requests as will run it for each list of parameters.

use super::dialect;
use super::request::{Params, Request};
use super::slot::Connection;
use crate::store::Result;
use crate::store::database::Statement;
use crate::store::row::Datum;

/// Bounds one message, and so the time that it takes.
const BYTES_PER_STATEMENT: usize = 1024 * 1024;

/// With `max_bytes`, each request stops sending rows once they add up to that.
pub async fn requests_for(
    Statement { sql, each }: Statement,
    max_bytes: Option<usize>,
    connection: &Connection,
) -> Result<Vec<Request<'static>>> {
    if each.is_empty() {
        return Ok(Vec::new());
    }
    let mut sql_sent = dialect::statement(sql);
    let mut prepared = connection.prepare(&sql_sent).await?;
    let over_arrays = (each.len() > 1).then(|| dialect::over_arrays(sql, prepared.params()));
    let params: Vec<_> = match over_arrays.flatten() {
        Some(over_arrays) => {
            sql_sent = over_arrays;
            prepared = connection.prepare(&sql_sent).await?;
            transpose(each).map(Params::Arrays).collect()
        }
        None => each.into_iter().map(Params::Single).collect(),
    };
    if let Some(max_bytes) = max_bytes {
        let capped = dialect::capped(&sql_sent, &prepared, max_bytes);
        prepared = connection.prepare(&capped).await?;
    }
    let query = |params| Request::Query(prepared.clone(), params);
    Ok(params.into_iter().map(query).collect())
}

/// From lists of parameters to an array for each parameter, one statement's worth at a time.
fn transpose(each: Vec<Vec<Datum>>) -> impl Iterator<Item = Vec<Vec<Datum>>> {
    let mut each = each.into_iter().peekable();
    std::iter::from_fn(move || {
        let (mut arrays, mut bytes) = (vec![Vec::new(); each.peek()?.len()], 0);
        while bytes < BYTES_PER_STATEMENT
            && let Some(params) = each.next()
        {
            for (array, param) in arrays.iter_mut().zip(params) {
                bytes += param.bytes();
                array.push(param);
            }
        }
        Some(arrays)
    })
}

//! Sending several requests before the first is answered, so that they share a round trip.

use std::task::Poll;

use futures_util::future::try_maybe_done;
use futures_util::{TryStreamExt, poll};
use tokio_postgres::{Client, Error, Statement};

use super::{STATEMENT_TIMEOUT, values, within};
use crate::store::Result;
use crate::store::row::{Datum, Row};

pub enum Request<'a> {
    /// Several statements without parameters, in Postgres's own dialect.
    Script(&'a str),
    Query(Statement, Params),
}

pub enum Params {
    Single(Vec<Datum>),
    Arrays(Vec<Vec<Datum>>),
}

/// Within a transaction, Postgres refuses whatever follows a failure, and takes a `COMMIT` for a `ROLLBACK`.
pub async fn pipeline(session: &Client, requests: Vec<Request<'_>>) -> Result<Vec<Vec<Row>>> {
    let mut answers = Vec::new();
    for request in requests {
        let mut answer = Box::pin(try_maybe_done(request.send(session)));
        // The first poll sends it. Postgres never hears of one that fails here, so none may follow.
        if let Poll::Ready(Err(error)) = poll!(answer.as_mut()) {
            return Err(error.into());
        }
        answers.push(answer);
    }
    let mut rows = Vec::new();
    for mut answer in answers {
        within(STATEMENT_TIMEOUT, answer.as_mut()).await?;
        rows.extend(answer.as_mut().take_output());
    }
    Ok(rows)
}

impl Request<'_> {
    async fn send(self, session: &Client) -> Result<Vec<Row>, Error> {
        let rows = match self {
            Self::Script(script) => {
                return session.batch_execute(script).await.map(|()| Vec::new());
            }
            Self::Query(query, Params::Single(params)) => session.query_raw(&query, params).await?,
            Self::Query(query, Params::Arrays(arrays)) => session.query_raw(&query, arrays).await?,
        };
        rows.and_then(async |row| values::decode(&row))
            .try_collect()
            .await
    }
}

//! A copy of each event, closed ledger row and loss, which triggers make before retention can take them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;

use crate::model::numbers;

const TRIGGERS: &str = "
    CREATE TABLE audit (entry TEXT);
    CREATE TRIGGER audit_events AFTER INSERT ON events BEGIN INSERT INTO audit VALUES (json_object('event',
        json_object('position', new.position, 'name', new.name, 'accepted_at', new.accepted_at, 'data', json(new.data)))); END;
    CREATE TRIGGER audit_closings AFTER UPDATE ON webhooks WHEN new.step IS NULL AND old.step IS NOT NULL
    BEGIN INSERT INTO audit VALUES (json_object('closed',
        json_object('life', new.life, 'webhook_id', new.webhook_id, 'position', new.position, 'state', new.state))); END;";

const ON_LOSS: &str = "
    ON losses BEGIN INSERT INTO audit VALUES (json_object('loss',
        json_object('tenant', new.tenant, 'life', new.life, 'first', new.first_position, 'last', new.last_position,
                    'cause', new.cause, 'lost_at', new.lost_at))); END;";

const UNFINISHED: &str = "
    SELECT 'an open webhook: ' || json_array(position, life, webhook_id, state, step, due_at) FROM webhooks WHERE step IS NOT NULL
    UNION ALL SELECT 'a parked publish: ' || json_array(position, life, reason) FROM parked_publishes
    UNION ALL SELECT 'a lane that is behind: ' || json_array(position, life, reason) FROM lanes
    UNION ALL SELECT 'a gap for ' || life FROM gaps
    UNION ALL SELECT 'a destination to delete: ' || life FROM subscriptions WHERE stage NOT IN ('active', 'suspended')
    UNION ALL SELECT 'the relay' FROM relay_state, log_head WHERE relay_state.position < log_head.position LIMIT 1";

pub struct Audit {
    store: PathBuf,
    connection: OnceCell<Connection>,
    read_through: i64,
    /// By type and the number of the newest event that each holds.
    pub events: BTreeMap<(String, u64), Logged>,
    /// Each with a time at which it was not closed yet.
    pub closed: Vec<(Closed, i64)>,
    pub losses: Vec<(Loss, i64)>,
    read_at: i64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Event(Logged),
    Closed(Closed),
    Loss(Loss),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Logged {
    pub position: i64,
    pub name: String,
    pub accepted_at: i64,
    pub data: Value,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Closed {
    pub life: i64,
    pub webhook_id: String,
    pub position: i64,
    pub state: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Loss {
    pub tenant: String,
    /// 0 for the tenant's shared lane.
    pub life: i64,
    pub first: i64,
    pub last: i64,
    pub cause: String,
    pub lost_at: i64,
}

impl Audit {
    pub fn attach(store: &Path) -> Self {
        let connection = Connection::open(store).unwrap();
        connection.execute_batch(TRIGGERS).unwrap();
        for change in ["INSERT", "UPDATE"] {
            let trigger = format!("CREATE TRIGGER audit_loss_{change} AFTER {change} {ON_LOSS}");
            connection.execute_batch(&trigger).unwrap();
        }
        Self {
            store: store.to_owned(),
            connection: connection.into(),
            read_through: 0,
            events: BTreeMap::new(),
            closed: Vec::new(),
            losses: Vec::new(),
            read_at: 0,
        }
    }

    fn connection(&self) -> &Connection {
        (self.connection).get_or_init(|| Connection::open(&self.store).unwrap())
    }

    /// Until its next use. An erasure replaces the file, which nobody else may then have open.
    pub fn let_go(&mut self) {
        self.connection.take();
    }

    /// Gives what is new.
    pub fn read(&mut self, now: i64) -> Vec<Entry> {
        let mut select = self
            .connection()
            .prepare_cached("SELECT rowid, entry FROM audit WHERE rowid > ?1")
            .unwrap();
        let rows = select.query_map([self.read_through], |row| {
            Ok((row.get(0)?, row.get::<_, String>(1)?))
        });
        let rows = Vec::from_iter(rows.unwrap().map(Result::unwrap));
        drop(select);
        let mut entries = Vec::new();
        for (rowid, entry) in rows {
            self.read_through = rowid;
            let entry: Entry = serde_json::from_str(&entry).unwrap();
            match entry.clone() {
                Entry::Event(event) => drop(self.events.insert(
                    (event.name.clone(), numbers(&event.data).pop().unwrap()),
                    event,
                )),
                Entry::Closed(closed) => self.closed.push((closed, self.read_at)),
                Entry::Loss(loss) => self.losses.push((loss, self.read_at)),
            }
            entries.push(entry);
        }
        self.read_at = now;
        entries
    }

    pub fn number_at(&self, position: i64) -> Option<u64> {
        let found = self
            .events
            .iter()
            .find(|(_, event)| event.position == position);
        found.map(|((_, n), _)| *n)
    }

    pub fn open_life(&self, url: &str) -> Option<i64> {
        let sql =
            "SELECT life FROM subscriptions WHERE url = ?1 AND stage IN ('active', 'suspended')";
        self.connection()
            .query_row(sql, [url], |row| row.get(0))
            .ok()
    }

    pub fn unfinished_work(&self) -> Option<String> {
        self.connection()
            .query_row(UNFINISHED, [], |row| row.get(0))
            .ok()
    }
}

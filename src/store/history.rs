//! Noticing that the database has gone back in time under a running replica, as after a restored backup
//! or a failover to a standby that was behind. What the replica remembers is then about another history.

use tokio_util::sync::CancellationToken;

use super::{Head, Result, Shared, Store};

impl Store {
    /// Cancelled once the positions and revisions that were read until now may mean something else.
    pub fn history(&self) -> CancellationToken {
        self.shared.history.lock().child_token()
    }
}

impl Shared {
    /// `known` is from before `stored` was read, so it cannot be the newer one.
    pub fn check_not_behind(&self, known: &Head, stored: Head) {
        let (then, now) = (known.newest, stored.newest);
        if (now.position <= then.position && now != then)
            || stored.revision < known.revision
            || stored.revocation < known.revocation
        {
            self.start_over(stored);
        }
    }

    /// For a log that went back, and has already grown past what this replica knew.
    pub async fn check_continues(&self, known: &Head, stored: Head) -> Result<()> {
        let then = known.newest;
        if stored.newest.position <= then.position {
            return Ok(());
        }
        let (there, _) = self
            .read_stored(None, then.position - 1, then.position, 1)
            .await?;
        let now = there.first().map_or(stored.floor, |event| event.cursor());
        if now.position == then.position && now != then {
            self.start_over(stored);
        }
        Ok(())
    }

    fn start_over(&self, stored: Head) {
        tracing::warn!(
            position = stored.newest.position,
            "the store has gone back in time; this replica starts over from what it holds now"
        );
        let mut history = self.history.lock();
        std::mem::take(&mut *history).cancel();
        std::mem::take(&mut *self.tail.write());
        std::mem::take(&mut *self.revocations.write());
        self.head.send_replace(stored);
    }
}

//! Steps that must come together to matter, and that chance would seldom put in a row.

use mock_outpost::{Fault, Faults, Rule};
use rand::RngExt;

use super::{AFTER_A_LEAP, FIRST_LEAP, MINUTE, Run, SUBSCRIBERS, WINDOW};
use crate::model::PRINCIPALS;
use crate::receivers::Mood;

impl Run {
    /// Three runs in eight have episodes. The others keep their histories when one is added here.
    pub(super) async fn maybe_play_episode(&mut self) {
        if self.world.seed % 8 < 5 {
            return;
        }
        let party = self.rng.random_range(..SUBSCRIBERS);
        let principal = self.rng.random_range(..PRINCIPALS);
        let is_limited = self.world.state.lock().wire.limit.is_some();
        match self.rng.random_range(0..20) {
            0..3 => self.erase_what_waits_in_an_outage().await,
            3..5 if is_limited => self.flood_with_rotations(party).await,
            5..9 => self.toggle_block(principal).await,
            9 => self.block_for_a_while(principal).await,
            _ => {}
        }
    }

    async fn erase_what_waits_in_an_outage(&mut self) {
        self.set_weather(Rule::new(Fault::Outage).into());
        let n = self.publish_one().await;
        self.work(AFTER_A_LEAP).await;
        self.erase(n).await;
        self.pass(MINUTE, FIRST_LEAP).await;
        self.set_weather(Faults::default());
        self.world.reach("erasure during an outage");
    }

    /// Each rotation takes from the subscribes' share, and brings a probe.
    async fn flood_with_rotations(&mut self, party: usize) {
        self.set_weather(Faults::default());
        self.set_mood(party, Mood::Unreachable);
        for _ in 0..12 {
            self.publish_one().await;
        }
        for _ in 0..4 {
            self.pass(WINDOW, FIRST_LEAP).await;
        }
        for _ in 0..100 {
            self.rotate(party).await;
        }
    }
}

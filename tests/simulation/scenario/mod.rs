//! One run: a week of episodes that the seed picks, and then calm until all work is done.

mod blocks;
mod episodes;
mod operator;
mod readers;
mod subscribers;

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use mock_outpost::{Fault, Faults, Rule};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::audit::{Audit, Entry};
use crate::judge::{Facts, judge};
use crate::limits::Limits;
use crate::model::{Catalog, DERIVED, Interest, Model, ORGS, PRINCIPALS, Policy, SOURCE, numbers};
use crate::receivers::{Mood, Subscriber};
use crate::server::{OUTPOST_KEY, Server};
use crate::trace::Trace;
use crate::world::{State, World};
use readers::Readers;

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const RETENTION: i64 = 48 * HOUR;
pub const WINDOW: i64 = 15 * MINUTE;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
/// The first is past the first lookup, and the longest within half a grant.
const FIRST_LEAP: i64 = 16_000;
const MAX_LEAP: i64 = 11 * HOUR;
const SUBSCRIBERS: usize = 6;
/// Real work goes on for this long after each leap of the time.
const AFTER_A_LEAP: Duration = Duration::from_millis(400);

pub struct Run {
    world: Arc<World>,
    server: Server,
    audit: Audit,
    readers: Readers,
    /// The scenario's own, so that its choices do not depend on how often the server asks for a thread.
    rng: StdRng,
    /// The latest that the server's clock has shown.
    latest: i64,
    facts: Facts,
}

pub async fn run(seed: u64) -> Trace {
    let mut run = Run::begin(seed).await;
    for party in 0..SUBSCRIBERS {
        run.subscribe(party).await;
    }
    run.read().await;
    // The quiet rest of the week lets grants, tombstones and retention run out with nothing else going on.
    let busy_for = run.pick(&[DAY, DAY, 2 * DAY, 3 * DAY, WEEK]);
    while run.world.elapsed() < busy_for {
        for _ in 0..run.rng.random_range(1..4) {
            run.act().await;
        }
        run.maybe_play_episode().await;
        run.publish_some().await;
        let time = run.pick(&[0, MINUTE, 20 * MINUTE, 2 * HOUR, 11 * HOUR, 23 * HOUR]);
        run.pass(time, FIRST_LEAP).await;
    }
    run.pass(WEEK - run.world.elapsed(), MAX_LEAP).await;
    run.calm_down().await;
    judge(&mut run.world.state.lock(), &run.audit, &run.facts);
    run.stop_if_failed();
    std::mem::take(&mut run.world.state.lock().trace)
}

impl Run {
    async fn begin(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let catalog = Catalog {
            by_org: rng.random(),
            keeps_note: true,
            omits_note: false,
            is_digest: rng.random(),
            limits: Limits::of(seed),
        };
        let org_of = [(); PRINCIPALS].map(|()| *ORGS.choose(&mut rng).unwrap());
        let interest = |party: usize| Interest {
            // The first two can share a publish.
            principal: if party < 2 {
                0
            } else {
                rng.random_range(..PRINCIPALS)
            },
            name: if party >= 2 && rng.random_ratio(1, 5) {
                DERIVED
            } else {
                SOURCE
            },
            only_red: rng.random_ratio(1, 3),
            redacts: party >= 2 && rng.random(),
        };
        let interests = (0..SUBSCRIBERS + 2).map(interest).collect();
        let subscriber = |party| Subscriber::new(party >= 3, subscribers::new_secret(&mut rng));
        let mut state = State {
            subscribers: (0..SUBSCRIBERS).map(subscriber).collect(),
            rng: StdRng::from_rng(&mut rng),
            model: Model {
                policies: vec![Policy { catalog, org_of }],
                events: Default::default(),
                erased: Default::default(),
                blocked: Default::default(),
                hidden_through: Default::default(),
                owed: Default::default(),
                interests,
            },
            trace: Trace::default(),
            failure: None,
            server: Default::default(),
            wire: Default::default(),
            wake_ups: Vec::new(),
            truncated_at: Default::default(),
        };
        state.wire.limit = rng.random_ratio(1, 5).then_some(240);
        let settings = settings(&mut rng, state.wire.limit);
        let options = mock_outpost::Options {
            retry_schedule: [30, 120, 600].map(Duration::from_secs).into(),
            attempt_lag: Duration::from_secs(*[0, 10].choose(&mut rng).unwrap()),
            http: reqwest::Client::builder().tls_certs_only([]).build().ok(),
            ..mock_outpost::Options::new(OUTPOST_KEY)
        };
        let world = World::install(seed, options, state);
        world.note(None, None, settings.replace('\n', "; "));
        world.note(None, None, format!("{catalog:?}, {org_of:?}"));
        let mut server = Server::new(world.clone(), settings);
        server.write_catalog(catalog);
        // The triggers are made before anything is under way.
        let url = mcp_outpost::config::StoreUrl::Sqlite(server.store_file());
        mcp_outpost::store::Store::open(&url, server.clock.clone())
            .await
            .unwrap()
            .close()
            .await;
        let audit = Audit::attach(&server.store_file());
        server.start().await;
        Self {
            readers: Readers::new(SUBSCRIBERS),
            latest: 0,
            facts: Facts::default(),
            world,
            server,
            audit,
            rng,
        }
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options.choose(&mut self.rng).unwrap().clone()
    }

    /// By the server's clock.
    fn now(&mut self) -> i64 {
        let now = self.server.clock.now().0;
        self.latest = self.latest.max(now);
        now
    }

    async fn act(&mut self) {
        let (party, principal) = (
            self.rng.random_range(..SUBSCRIBERS),
            self.rng.random_range(..PRINCIPALS),
        );
        match self.rng.random_range(0..100) {
            0..18 => self.change_mood(party),
            18..38 => self.change_weather(),
            38..41 => {
                self.world.note(None, None, "Outpost loses its data");
                self.world.reach("wipe");
                self.facts.wipes.push(self.world.elapsed());
                self.world.outpost.lose_data().unwrap();
            }
            41..53 => {
                self.world.state.lock().server.boundaries_until_crash =
                    Some(self.rng.random_range(..40_usize))
            }
            53..56 => self.step_clock(),
            56..66 => self.reload().await,
            66..70 => self.recheck(principal).await,
            70..72 => self.revoke(principal).await,
            72..76 => self.erase_event().await,
            76..77 => self.erase_principal(principal).await,
            77..81 => self.rotate(party).await,
            81..83 => self.unsubscribe(party).await,
            83..88 => self.world.state.lock().subscribers[party].is_neglected ^= true,
            88..92 => self.subscribe(party).await,
            _ => self.read().await,
        }
    }

    fn change_mood(&mut self, party: usize) {
        use Mood::*;
        let mood = self.pick(&[
            Up,
            Up,
            Up,
            Unreachable,
            Answers(503),
            Answers(400),
            Answers(410),
            Flapping,
            Limited,
            Choosy,
        ]);
        self.set_mood(party, mood);
    }

    fn set_mood(&mut self, party: usize, mood: Mood) {
        self.world.state.lock().subscribers[party].mood = mood;
        self.world
            .note(Some(party), None, format!("its callback is {mood:?}"));
    }

    fn change_weather(&mut self) {
        let one_in = self.rng.random_range(1..5);
        let sometimes = |fault| Faults::from(Rule::new(fault).one_in(one_in));
        let faults = self.pick(&[
            Faults::default(),
            Faults::default(),
            Faults::default(),
            Faults::default(),
            Faults {
                hold_deliveries: true,
                ..Faults::default()
            },
            Faults {
                requests_per_minute: Some(70),
                ..Faults::default()
            },
            sometimes(Fault::Outage),
            sometimes(Fault::Status(500)),
            sometimes(Fault::LostReply),
            sometimes(Fault::NoMatch),
            sometimes(Fault::NeverAttempted),
            Rule::new(Fault::RateLimited {
                retry_after_secs: 1,
            })
            .one_in(one_in + 5)
            .into(),
            Rule::new(Fault::Status(422))
                .on("POST", "/publish")
                .containing("blue")
                .into(),
            Rule::new(Fault::Status(400)).on("POST", "/retry").into(),
            Rule::new(Fault::Status(500)).on("GET", "/attempts").into(),
        ]);
        self.set_weather(faults);
    }

    fn set_weather(&mut self, faults: Faults) {
        self.world.note(
            None,
            None,
            format!("Outpost: {}", serde_json::to_string(&faults).unwrap()),
        );
        self.world.outpost.set_faults(faults);
    }

    fn step_clock(&mut self) {
        let by = Duration::from_secs(self.pick(&[1, 90, 7200]));
        self.now();
        let situation = if self.rng.random() {
            self.server.clock.set_back(by);
            "clock set back"
        } else {
            self.server.clock.advance(by);
            "clock set forward"
        };
        self.facts.counts_lost.push(self.world.elapsed());
        self.facts.clock_steps += by.as_millis() as i64;
        self.world.reach(situation);
        self.world
            .note(None, None, format!("{situation} by {by:?}"));
    }

    /// In leaps that grow, as the server's own pauses do. Timers that fall into a leap fire at its end.
    async fn pass(&mut self, time: i64, first_leap: i64) {
        self.work(AFTER_A_LEAP).await;
        let (mut left, mut leap) = (time, first_leap);
        while left > 0 {
            leap = leap.min(left).min(MAX_LEAP);
            self.leap(leap).await;
            (left, leap) = (left - leap, leap * 8);
            self.server.core().sweeper.wake();
            self.work(AFTER_A_LEAP).await;
            self.refresh_those_due().await;
        }
    }

    async fn leap(&mut self, millis: i64) {
        let start = self.world.elapsed();
        self.facts.leaps.push((start, start + millis));
        tokio::time::advance(Duration::from_millis(millis as u64)).await;
    }

    async fn work(&mut self, time: Duration) {
        self.read_audit(false);
        tokio::time::sleep(time).await;
        self.read_audit(true);
        self.recover().await;
    }

    async fn recover(&mut self) {
        if self.server.has_crashed() {
            self.readers.close_stream();
            self.facts.counts_lost.push(self.world.elapsed());
            self.server.start().await;
        } else if let Some(failure) = self.server.core().failure().now_or_never() {
            self.world
                .state
                .lock()
                .fail(None, None, failure.to_string());
        }
        self.stop_if_failed();
    }

    /// With `is_undisturbed`, no subscription or policy has changed since the last read.
    fn read_audit(&mut self, is_undisturbed: bool) {
        self.now();
        let (state, now) = (&mut *self.world.state.lock(), self.world.elapsed());
        for entry in self.audit.read(now) {
            let (life, position, situation) = match &entry {
                Entry::Event(event) if event.name == DERIVED => {
                    for (party, subscriber) in state.subscribers.iter().enumerate() {
                        let interest = state.model.interests[party];
                        let is_live = self.latest < subscriber.expires_at
                            && !self.facts.ever_revoked[interest.principal];
                        if is_undisturbed && is_live && interest.name == DERIVED {
                            state.model.owe(party, numbers(&event.data));
                        }
                    }
                    (0, event.position, "derived".into())
                }
                Entry::Event(_) => continue,
                Entry::Closed(closed) => (
                    closed.life,
                    closed.position,
                    format!("closed as {}", closed.state),
                ),
                Entry::Loss(loss) => (loss.life, loss.first, format!("lost as {}", loss.cause)),
            };
            let party = state
                .subscribers
                .iter()
                .position(|one| one.lives.contains(&life));
            state.trace.add(
                now,
                party,
                self.audit.number_at(position),
                format!("the store has {entry:?}"),
            );
            state.trace.reach(situation);
        }
    }

    /// Everything works again, and everyone who wants events comes back. Then every row must close.
    async fn calm_down(&mut self) {
        self.set_weather(Faults::default());
        {
            let state = &mut *self.world.state.lock();
            state.server.boundaries_until_crash = None;
            state
                .subscribers
                .iter_mut()
                .for_each(|one| (one.mood, one.is_neglected) = (Mood::Up, false));
        }
        for principal in 0..PRINCIPALS {
            self.lift_blocks(principal).await;
        }
        self.pass(MINUTE, FIRST_LEAP).await;
        let (began, mut leap, mut rounds_at_rest) = (self.world.elapsed(), FIRST_LEAP, 0);
        let mut has_work = false;
        while rounds_at_rest < 2 {
            for party in 0..SUBSCRIBERS {
                // A refresh is what restores a lost destination, and an agent makes one every hour.
                if rounds_at_rest == 0 && (leap == FIRST_LEAP || has_work || self.is_due(party)) {
                    self.subscribe(party).await;
                }
            }
            self.leap(leap).await;
            self.server.core().sweeper.wake();
            self.work(AFTER_A_LEAP * 3).await;
            leap = (leap * 2).min(2 * HOUR);
            let work = self.audit.unfinished_work();
            has_work = work.is_some();
            match work {
                None => rounds_at_rest += usize::from(self.world.elapsed() - began > WINDOW),
                Some(work) if self.world.elapsed() - began > 2 * RETENTION => {
                    self.world
                        .state
                        .lock()
                        .fail(None, None, format!("there is still {work}"));
                }
                Some(_) => rounds_at_rest = 0,
            }
        }
        self.read().await;
        let requests = self.world.state.lock().wire.requests;
        tokio::time::advance(Duration::from_mins(5)).await;
        self.work(AFTER_A_LEAP).await;
        let state = &mut *self.world.state.lock();
        if state.wire.requests > requests {
            state.fail(
                None,
                None,
                "Outpost was asked for more than its topics while all was idle".into(),
            );
        }
    }

    fn stop_if_failed(&self) {
        let state = self.world.state.lock();
        if let Some(failure) = &state.failure {
            let (seed, history) = (
                self.world.seed,
                state.trace.history(failure.party, failure.event),
            );
            let interest = failure.party.map(|party| state.model.interests[party]);
            panic!(
                "{history}\nSIM_SEED={seed}: {}\nparty {:?} with {interest:?}, event {:?}",
                failure.what, failure.party, failure.event
            );
        }
    }
}

fn settings(rng: &mut StdRng, limit: Option<usize>) -> String {
    let token = |number| format!("{{ principal = 'p{number}', token = 'p{number}-token' }}");
    let tokens = Vec::from_iter((0..PRINCIPALS).map(token)).join(", ");
    let (mode, places) = (
        ["outpost", "by-status"].choose(rng).unwrap(),
        [2, 32].choose(rng).unwrap(),
    );
    let mut settings = format!(
        "store = {{ url = 'store.db', retention = '{RETENTION}ms' }}\nretries.mode = '{mode}'\n\
         outpost.url = 'http://outpost.test/api/v1'\noutpost.api_key = '{OUTPOST_KEY}'\noutpost.concurrency = {places}\n\
         auth.tokens = [{tokens}]\nauth.claims_url = 'http://application.test/claims'\n\
         callbacks = {{ allow_local = true, challenges_per_minute = 1000000 }}\n\
         limits = {{ subscribes_per_minute = 1000000, polls_per_minute = 1000000 }}\nsubscriptions.default_ttl = '24h'\n"
    );
    if let Some(limit) = limit {
        settings += &format!("outpost.requests_per_minute = {limit}\n");
    }
    if rng.random_ratio(1, 6) {
        settings += "subscriptions.max_per_minute = 5\n";
    }
    settings
}

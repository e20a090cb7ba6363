use std::collections::BTreeMap;

use serde_json::json;

use super::*;
use crate::protocol::Position;
use crate::relay::fixture::Fixture;

const EVENTS: i64 = 1200;
const NUMBERS: i64 = 10;

/// The relay's loop, with an Outpost that takes everything at once.
struct Run {
    fixture: Fixture,
    catch_up: CatchUp,
    lanes: Lanes,
    checkpoints: Checkpoints,
    given: BTreeMap<Lane, Vec<Arc<Event>>>,
}

impl Run {
    /// The event at a position has that position's last digit as its number.
    async fn new() -> Self {
        let fixture = Fixture::with_orders((1..=EVENTS).map(|at| at % NUMBERS)).await;
        let claim = fixture.store.relay.claim_relay().await.unwrap();
        Self {
            catch_up: CatchUp::new(fixture.store.log.clone(), fixture.routes.clone()),
            lanes: Lanes::new(Position(EVENTS), Vec::new()),
            checkpoints: Checkpoints::new(fixture.store.relay.clone(), Arc::default(), claim),
            given: BTreeMap::new(),
            fixture,
        }
    }

    async fn add_lane(&mut self, life: i64, number: i64, after: i64) -> Lane {
        let lane = self
            .fixture
            .subscribe(life, "order", json!({ "n": number }))
            .await;
        (self.lanes).rewind(
            &lane,
            Position(after),
            Reason::CatchingUp,
            Timestamp::default(),
        );
        lane
    }

    async fn step(&mut self) -> bool {
        let (head, now) = (
            self.fixture.routes.sync().await.unwrap(),
            Timestamp::default(),
        );
        self.catch_up.list(&mut self.lanes, now);
        let read = (self.catch_up).read(&mut self.lanes, &mut self.checkpoints, &head, now);
        let has_read = read.await.unwrap();
        while let Some((lane, entry)) = self.lanes.next(usize::MAX) {
            self.lanes.finish(&lane, &entry);
            self.given.entry(lane).or_default().push(entry.event);
        }
        has_read
    }

    fn positions_of(&self, lane: &Lane) -> Vec<i64> {
        self.given[lane].iter().map(|one| one.position.0).collect()
    }
}

fn owed(number: i64, after: i64) -> Vec<i64> {
    let positions = after + 1..=EVENTS;
    positions.filter(|at| at % NUMBERS == number).collect()
}

#[tokio::test]
async fn lanes_near_each_other_get_what_they_are_owed_from_one_read() {
    let (mut run, mut expected) = (Run::new().await, Vec::new());
    for life in 1..=30 {
        let (number, after) = (life % NUMBERS, 3 * (life - 1));
        expected.push((run.add_lane(life, number, after).await, owed(number, after)));
    }
    while run.step().await {}
    for (lane, positions) in expected {
        assert_eq!(run.positions_of(&lane), positions);
    }
    let copies: HashSet<_> = run.given.values().flatten().map(Arc::as_ptr).collect();
    assert!(copies.len() <= EVENTS as usize, "{}", copies.len());
    assert!(run.catch_up.pages.after(Position::START).is_none());
}

#[tokio::test]
async fn a_lane_tries_only_its_own_of_a_shared_page_unless_it_is_newer_than_that() {
    let mut run = Run::new().await;
    let first = run.add_lane(1, 1, 0).await;
    let changing = run.add_lane(2, 2, 0).await;
    run.step().await;
    let page = run.catch_up.pages.after(Position::START).unwrap();
    let tried = page.candidates(&run.fixture.routes.recipients_of(&first), page.span);
    assert_eq!(tried.count(), run.given[&first].len());

    run.add_lane(2, 3, 0).await;
    let newcomer = run.add_lane(3, 4, 0).await;
    while run.step().await {}
    assert_eq!(run.positions_of(&changing), owed(3, 0));
    assert_eq!(run.positions_of(&newcomer), owed(4, 0));
}

#[tokio::test]
async fn lanes_that_are_owed_much_get_all_of_it_in_order() {
    let (mut run, mut lanes) = (Run::new().await, Vec::new());
    // More than a shortlist holds.
    for life in 1..=34 {
        let lane = run.fixture.subscribe(life, "order", json!({})).await;
        (run.lanes).rewind(
            &lane,
            Position(life),
            Reason::CatchingUp,
            Timestamp::default(),
        );
        lanes.push((lane, life));
    }
    while run.step().await {}
    for (lane, after) in lanes {
        assert_eq!(run.positions_of(&lane), Vec::from_iter(after + 1..=EVENTS));
    }
}

#[tokio::test]
async fn no_shared_page_outlasts_an_erasure_or_retention() {
    let changes: [fn(&mut Head); 2] =
        [|head| head.erasures += 1, |head| head.floor.position.0 += 1];
    let mut run = Run::new().await;
    for (life, change) in (1..).step_by(2).zip(changes) {
        run.add_lane(life, 1, 0).await;
        run.add_lane(life + 1, 2, 0).await;
        while run.catch_up.pages.after(Position::START).is_none() {
            assert!(run.step().await);
        }
        let mut head = run.fixture.store.log.head().await.unwrap();
        change(&mut head);
        run.catch_up.pages.outdate(&head);
        assert!(run.catch_up.pages.after(Position::START).is_none());
    }
}

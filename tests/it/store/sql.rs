//! The store by itself. These run on SQLite, and on Postgres when the tests are given one.

use std::time::Duration;

use futures_util::future::join_all;
use mcp_outpost::catalog::TypeName;
use mcp_outpost::clock::Clock;
use mcp_outpost::config::StoreUrl;
use mcp_outpost::protocol::ids::Life;
use mcp_outpost::protocol::{Arguments, Dialect, Identity, Position, Tenant};
use mcp_outpost::store::{
    Among, AppendError, Checkpoint, Lane, NewEvent, Parked, Records, Replay, Selector, Stage,
    Store, Subscription, SubscriptionQuery,
};
use serde_json::value::to_raw_value;
use tempfile::TempDir;

use crate::harness::*;

const WINDOW: Duration = Duration::from_mins(15);

struct Fixture {
    store: Store,
    clock: Clock,
    url: StoreUrl,
    _directory: TempDir,
}

async fn empty() -> Fixture {
    let (_directory, clock) = (TempDir::new().unwrap(), Clock::default());
    let file = || _directory.path().join("store.db").display().to_string();
    let url = fresh_postgres_url()
        .unwrap_or_else(file)
        .try_into()
        .unwrap();
    let store = Store::open(&url, clock.clone()).await.unwrap();
    Fixture {
        store,
        clock,
        url,
        _directory,
    }
}

pub fn event(id: impl ToString, data: impl Into<Value>) -> NewEvent {
    NewEvent {
        name: "e".into(),
        id: id.to_string(),
        timestamp: None,
        data: to_raw_value(&data.into()).unwrap(),
        principals: None,
        traceparent: None,
        origin: Default::default(),
        form: Default::default(),
    }
}

fn subscription(id: &str, clock: &Clock) -> Subscription {
    let now = clock.now();
    Subscription {
        life: Life::random(),
        id: id.into(),
        tenant: Tenant::with_id("tenant"),
        identity: Identity::default(),
        name: "e".into(),
        payload_hash: "hash".into(),
        arguments: Arguments::default(),
        url: "https://example.com/hook".parse().unwrap(),
        dialect: Dialect::Final,
        shares_through: Position::START,
        destination_id: id.into(),
        stage: Stage::Active,
        stage_at: now,
        created_at: now,
        verified_at: now,
        expires_at: now + HOUR,
        start_position: Position::START,
        floor_position: Position::START,
        hidden_through: Position::START,
        allowed_sources: None,
        client: None,
        secret_hash: None,
        filter_hash: Some("hash".into()),
        end_reason: None,
        termination: None,
        replay: Replay::default(),
        rewind_to: None,
        refreshed_at: now,
        secret_at: now,
        revision: 0,
    }
}

async fn save(store: &Store, rows: &[Subscription]) {
    let mut edit = store.subscriptions.edit().await.unwrap();
    edit.save(rows);
    edit.commit().await.unwrap();
}

fn checkpoint(position: i64, parked: &[i64], clock: &Clock) -> Checkpoint {
    let lane = Lane::Shared {
        tenant: Tenant::with_id("tenant"),
    };
    let park = |&position| Parked::new(lane.clone(), Position(position), "why", clock.now());
    Checkpoint {
        position: Position(position),
        records: Records {
            parked: parked.iter().map(park).collect(),
            ..Records::default()
        },
        ..Checkpoint::default()
    }
}

/// The ids on each page of the whole log.
async fn pages(store: &Store) -> Vec<Vec<String>> {
    let head = store.log.head().await.unwrap();
    let (mut pages, mut after) = (Vec::new(), head.floor.position);
    while after < head.newest.position {
        let page = store
            .log
            .read(Some("e"), after, head.newest, 1000)
            .await
            .unwrap()
            .unwrap();
        pages.push(page.events.iter().map(|event| event.id.clone()).collect());
        after = page.through.position;
    }
    pages
}

impl Fixture {
    /// So that nothing is answered from memory.
    async fn reopen(&mut self) {
        self.store.close().await;
        self.store = Store::open(&self.url, self.clock.clone()).await.unwrap();
    }
}

#[tokio::test]
async fn a_batch_tells_duplicates_and_a_conflict_stores_none_of_it() {
    let Fixture { store, .. } = &empty().await;
    store
        .append(vec![event("a", 1), event("b", 2)], 0)
        .await
        .unwrap();
    let appended = store
        .append(vec![event("c", 3), event("a", 1), event("c", 3)], 0)
        .await
        .unwrap();
    assert!(
        appended
            .iter()
            .map(|one| one.duplicate)
            .eq([false, true, true])
    );
    let conflict = store.append(vec![event("d", 4), event("b", 9)], 0).await;
    assert!(matches!(
        conflict,
        Err(AppendError::Conflict { index: 1, .. })
    ));
    assert_eq!(pages(store).await, [["a", "b", "c"]]);
}

#[tokio::test]
async fn any_text_comes_back_as_it_went_in() {
    let mut fixture = empty().await;
    let ids = [
        "\0",
        "\x01",
        "\x01\x01",
        "\x01\x02",
        "\0\x02",
        "a\0\x01\0b",
        "?1 $1 '\\",
        "{NULL,\"}",
        "é😀",
        "",
    ];
    fixture
        .store
        .append(ids.map(|id| event(id, id)).into(), 0)
        .await
        .unwrap();
    fixture.reopen().await;
    assert_eq!(pages(&fixture.store).await, [ids]);
    for id in ids {
        let found = fixture
            .store
            .log
            .event_by_id("e", id)
            .await
            .unwrap()
            .unwrap();
        assert_eq!(found.data.get(), json!(id).to_string());
    }
}

#[tokio::test]
async fn large_events_come_in_small_pages_and_none_is_skipped() {
    let mut fixture = empty().await;
    let events = (0..12).map(|id| event(id, "x".repeat(200_000)));
    fixture.store.append(events.collect(), 0).await.unwrap();
    fixture.reopen().await;
    let expected = [
        ["0", "1", "2"],
        ["3", "4", "5"],
        ["6", "7", "8"],
        ["9", "10", "11"],
    ];
    assert_eq!(pages(&fixture.store).await, expected);
}

#[tokio::test]
async fn an_edit_that_is_dropped_leaves_nothing_for_the_next_to_commit() {
    let Fixture { store, clock, .. } = &empty().await;
    let mut edit = store.subscriptions.edit().await.unwrap();
    let dropped = subscription("dropped", clock);
    edit.save([&dropped]);
    assert!(edit.subscription(dropped.life).await.unwrap().is_some());
    drop(edit);
    // Given up at every point of the way, up to just before the commit.
    for micros in (0..3000).step_by(100) {
        let row = subscription("given up", clock);
        let unfinished = async {
            let mut edit = store.subscriptions.edit().await?;
            edit.save([&row]);
            edit.subscription(row.life).await
        };
        tokio::time::timeout(Duration::from_micros(micros), unfinished)
            .await
            .ok();
    }
    save(store, &[subscription("kept", clock)]).await;
    let rows = all_subscriptions(store).await;
    assert!(
        rows.iter()
            .map(|row| (&*row.id, row.revision))
            .eq([("kept", 1)])
    );
}

#[tokio::test]
async fn rows_with_long_claims_are_read_a_few_at_a_time_and_none_is_left_out() {
    let Fixture { store, clock, .. } = &empty().await;
    let groups = json!(vec!["g".repeat(36); 2000]);
    let rows = Vec::from_iter((0..300).map(|number| {
        let mut row = subscription(&number.to_string(), clock);
        if (100..140).contains(&number) {
            row.identity.claims.insert("groups".into(), groups.clone());
        }
        row
    }));
    save(store, &rows).await;
    let (mut changes, mut revisions) = (store.subscriptions.changed_after(0), Vec::new());
    while let Some(page) = changes.next_page().await.unwrap() {
        let long = page
            .iter()
            .filter(|row| row.identity.claim("groups").is_some());
        assert!(long.count() <= 7);
        revisions.extend(page.iter().map(|row| row.revision));
    }
    assert_eq!(revisions, Vec::from_iter(1..=300));
}

#[tokio::test]
async fn updates_at_once_all_count() {
    let Fixture { store, clock, .. } = &empty().await;
    let row = subscription("a", clock);
    save(store, std::slice::from_ref(&row)).await;
    join_all((0..40).map(|_| {
        store
            .subscriptions
            .update(row.life, |row| row.start_position.0 += 1)
    }))
    .await;
    let expected = Subscription {
        start_position: Position(40),
        revision: 41,
        ..row.clone()
    };
    assert_eq!(
        store.subscriptions.subscription(row.life).await.unwrap(),
        Some(expected)
    );
}

#[tokio::test]
async fn an_append_waits_for_one_edit_and_not_for_all_that_queue() {
    let Fixture { store, clock, .. } = &empty().await;
    let row = subscription("a", clock);
    save(store, std::slice::from_ref(&row)).await;
    let first = store.subscriptions.edit().await.unwrap();
    let position_at_its_turn = async |_| {
        store
            .subscriptions
            .edit()
            .await
            .unwrap()
            .head()
            .newest
            .position
    };
    let mut queued = Box::pin(join_all((0..20).map(position_at_its_turn)));
    assert!(futures_util::poll!(&mut queued).is_pending());
    let mut append = Box::pin(store.append(vec![event("a", 1)], 0));
    assert!(futures_util::poll!(&mut append).is_pending());
    first.commit().await.unwrap();
    let (appended, positions) = tokio::join!(append, queued);
    appended.unwrap();
    assert_eq!(positions[1..], [Position(1); 19]);
}

#[tokio::test]
async fn subscriptions_saved_again_are_listed_once_in_byte_order() {
    let Fixture { store, clock, .. } = &empty().await;
    let rows = ["a", "B", "_c", "ab", "a_c"].map(|id| subscription(id, clock));
    save(store, &rows).await;
    save(store, &rows[1..]).await;
    let query = SubscriptionQuery {
        selector: &Selector::default(),
        among: Among::Live,
    };
    let scan = store
        .listing
        .scan_subscriptions(query, ("B".into(), Life(i64::MAX)));
    let listed = scan.await.unwrap().read(10).await.unwrap();
    assert!(
        listed
            .iter()
            .map(|row| &row.id)
            .eq(["_c", "a", "a_c", "ab"])
    );
}

#[tokio::test]
async fn a_relay_that_was_taken_over_can_store_nothing() {
    let Fixture { store, clock, .. } = &empty().await;
    let (old, new) = (
        store.relay.claim_relay().await.unwrap(),
        store.relay.claim_relay().await.unwrap(),
    );
    assert!(
        !store
            .relay
            .checkpoint(&old, &checkpoint(9, &[9], clock))
            .await
            .unwrap()
    );
    assert!(
        store
            .relay
            .checkpoint(&new, &checkpoint(2, &[1, 2, 2], clock))
            .await
            .unwrap()
    );
    assert_eq!(store.relay.relay_position().await.unwrap(), Position(2));
    assert_eq!(store.jobs.count_parked().await.unwrap(), 2);
}

#[tokio::test]
async fn trimming_keeps_a_parked_event_alone_and_tells_a_reader_who_is_behind() {
    let Fixture { store, clock, .. } = &empty().await;
    store
        .append((1..=2500).map(|id| event(id, 0)).collect(), 0)
        .await
        .unwrap();
    let claim = store.relay.claim_relay().await.unwrap();
    store
        .relay
        .checkpoint(&claim, &checkpoint(2498, &[7], clock))
        .await
        .unwrap();
    clock.advance(2 * HOUR);
    assert_eq!(store.trim(HOUR, WINDOW).await.unwrap(), 2497);
    assert_eq!(pages(store).await, [["2499", "2500"]]);
    assert!(store.log.event_by_id("e", "7").await.unwrap().is_some());
    let newest = store.log.head().await.unwrap().newest;
    assert!(
        store
            .log
            .read(None, Position(2497), newest, 10)
            .await
            .unwrap()
            .is_none()
    );
}

#[tokio::test]
async fn a_revocation_is_found_after_a_restart_for_whom_it_names() {
    let mut fixture = empty().await;
    fixture.store.append(vec![event("a", 1)], 0).await.unwrap();
    let mut edit = fixture.store.subscriptions.edit().await.unwrap();
    let selector = Selector {
        principal: Some("alice".into()),
        ..Selector::default()
    };
    edit.revoke(&selector, "left\0");
    edit.commit().await.unwrap();
    fixture.reopen().await;
    let head = fixture.store.log.head().await.unwrap();
    let of = |principal| {
        let identity = Identity::signed_in(principal, Default::default()).unwrap();
        let name = TypeName {
            own: "a",
            ..TypeName::default()
        };
        fixture.store.revocations.consult(&head, move |known| {
            known
                .newest(&identity, name, &Arguments::default())
                .cloned()
        })
    };
    let found = of("alice").await.unwrap().unwrap();
    assert_eq!((found.position.0, &*found.reason), (1, "left\0"));
    assert!(of("bob").await.unwrap().is_none());
}

#[test]
fn no_spelling_of_a_postgres_url_shows_its_password() {
    for (url, is_good) in [
        (
            "postgres://u:hunter2@db/app?sslmode=verify-full&schema=events",
            true,
        ),
        ("postgresql://u@a:1,b:2/app?password=hunter2", true),
        ("postgres://u:x%40hunter2@db/app", true),
        ("postgres://u:x@hunter2@db/app", false),
        ("postgres://u:x?hunter2@db/app", false),
        ("postgres://u:hunter2/app", false),
        ("postgres://db/app?password=x&hunter2=y", false),
        ("postgres://u:hunter2@db/app?sslmode=verify-ca", false),
        ("postgres://u:hunter2@db/app?schema=a;b", false),
        ("mysql://u:hunter2@db/app", false),
        ("host=db password=hunter2", false),
    ] {
        let parsed = StoreUrl::try_from(url.to_owned());
        assert_eq!(parsed.is_ok(), is_good, "{url}");
        assert!(!format!("{parsed:?}").contains("hunter2"), "{url}");
    }
}

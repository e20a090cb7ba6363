//! Each objection can be raised, and none is raised against what the design allows.

use super::verdict::ATTEMPTS;
use super::*;

const DRAFT: &str = "draft";
const FINAL: &str = "final";
// Events, by when they were sent.
const BEFORE: usize = 0;
const EARLY: usize = 1;
const LATE: usize = 2;
const UNSELECTED: usize = 3;
const WHILE_LOOSE: usize = 4;
const FOREIGN: usize = 5;
const WHILE_LEAVING: usize = 6;
const AFTER: usize = 7;

fn at(second: u64) -> Time {
    Time::from_secs(second)
}

/// Two subscriptions that live from 10 to 90, rotate at 30, and got exactly what they were owed.
/// The audience is loose from 52 to 58, and one callback was down for `LATE`.
fn sound() -> History {
    let event = |second, org, total| Event {
        sent: at(second),
        accepted: Some(at(second + 1)),
        org,
        total,
        ..Event::default()
    };
    let subscription = |id: &str, ending, replayed| Subscription {
        id: id.into(),
        org: "acme",
        is_final: id == FINAL,
        min_total: Some(50),
        rotations: vec![at(30)],
        lives: vec![Life {
            span: at(10)..at(90),
            owed: at(12)..at(80),
            replayed,
            ending,
        }],
        ..Subscription::default()
    };
    let mut history = History {
        events: vec![
            event(5, "acme", 50),
            event(20, "acme", 50),
            event(40, "acme", 50),
            event(50, "acme", 49),
            event(55, "globex", 50),
            event(60, "globex", 50),
            event(85, "acme", 50),
            event(95, "acme", 50),
        ],
        subscriptions: vec![
            subscription(DRAFT, Ending::Lapsed, None),
            subscription(FINAL, Ending::Unsubscribed, Some(at(10)..at(30))),
        ],
        kills: 1,
        faults_met: 1,
        refused: 1,
        overtakings: 1,
        loosened: std::iter::once(at(52)..at(58)).collect(),
        ..History::default()
    };
    deliver(&mut history, DRAFT, EARLY, "evt_1");
    for _ in 0..=ATTEMPTS {
        deliver(&mut history, DRAFT, LATE, "msg_2");
    }
    attempts(&mut history, DRAFT, LATE)[..ATTEMPTS]
        .iter_mut()
        .for_each(|one| one.is_taken = false);
    deliver(&mut history, DRAFT, WHILE_LOOSE, "evt_4");
    deliver(&mut history, FINAL, EARLY, "msg_3");
    deliver(&mut history, FINAL, LATE, "msg_4");
    history
}

fn deliver(history: &mut History, to: &str, number: usize, webhook_id: &str) {
    let event_id = match to {
        FINAL => number.to_string(),
        _ => webhook_id.into(),
    };
    let delivery = Delivery {
        at: at(70),
        is_taken: true,
        path: String::new(),
        webhook_id: webhook_id.into(),
        has_email: true,
        secret: Some(1),
        event_id,
    };
    history.receive(to.into(), number, delivery);
}

fn late(history: &mut History) -> &mut Delivery {
    &mut attempts(history, FINAL, LATE)[0]
}

fn attempts<'a>(history: &'a mut History, to: &str, number: usize) -> &'a mut Vec<Delivery> {
    let received = history.deliveries.get_mut(to).unwrap();
    received.get_mut(&number).unwrap()
}

fn objections(change: impl FnOnce(&mut History)) -> Vec<&'static str> {
    let mut history = sound();
    change(&mut history);
    Verdict::of(&history, Vec::new()).objections()
}

#[test]
fn what_the_design_allows_passes() {
    let allowed = objections(|history| {
        deliver(history, DRAFT, EARLY, "evt_1");
        deliver(history, DRAFT, WHILE_LEAVING, "evt_5");
        deliver(history, FINAL, EARLY, "msg_replayed");
    });
    assert_eq!(allowed, [""; 0]);
}

#[test]
fn an_owed_event_that_never_came_is_missing() {
    let lost = objections(|history| {
        history.deliveries.get_mut(FINAL).unwrap().remove(&LATE);
    });
    assert_eq!(lost, ["missing"]);
}

#[test]
fn an_event_outside_the_life_the_arguments_or_the_audience_is_misdelivered() {
    for (to, number) in [
        (DRAFT, BEFORE),
        (DRAFT, AFTER),
        (DRAFT, UNSELECTED),
        (DRAFT, FOREIGN),
        (DRAFT, usize::MAX),
        ("nobody", EARLY),
    ] {
        let found = objections(|history| deliver(history, to, number, "evt_9"));
        assert_eq!(found, ["misdelivered"], "{number} to {to}");
    }
    let changes: [fn(&mut History); 4] = [
        |history| history.events[LATE].only_for = Some("another"),
        |history| history.subscriptions[0].redacts = true,
        |history| late(history).path = "/elsewhere".into(),
        |history| late(history).event_id = "another".into(),
    ];
    for change in changes {
        assert_eq!(objections(change), ["misdelivered"]);
    }
}

#[test]
fn a_new_webhook_id_is_a_repeat_unless_a_replay_asked_for_it() {
    for (to, number, ids) in [
        (DRAFT, EARLY, &["evt_9"][..]),
        (FINAL, LATE, &["msg_9"]),
        (FINAL, EARLY, &["msg_8", "msg_9"]),
    ] {
        let again = |history: &mut _| ids.iter().for_each(|id| deliver(history, to, number, id));
        assert_eq!(objections(again), ["repeated under a new id"]);
    }
}

#[test]
fn a_destination_at_the_end_is_left_over() {
    let verdict = Verdict::of(&sound(), vec!["sub_1".into()]);
    assert_eq!(verdict.objections(), ["destinations left over"]);
}

#[test]
fn a_replaced_secret_or_none_is_badly_signed() {
    for secret in [Some(0), None] {
        let found = objections(|history| late(history).secret = secret);
        assert_eq!(found, ["badly signed"]);
    }
}

#[test]
fn a_run_with_no_kill_no_lapse_or_nothing_owed_is_vacuous() {
    let changes: [fn(&mut History); 3] = [
        |history| history.kills = 0,
        |history| history.subscriptions[0].lives[0].ending = Ending::Abandoned,
        |history| history.subscriptions[0].lives[0].owed = at(12)..at(12),
    ];
    for change in changes {
        assert_eq!(objections(change), ["vacuous"]);
    }
}

#[test]
fn an_event_that_was_only_turned_away_is_missing() {
    assert_eq!(
        objections(|history| late(history).is_taken = false),
        ["missing"]
    );
}

#[test]
fn an_event_that_comes_under_another_id_than_was_turned_away_is_a_repeat() {
    let found = objections(|history| {
        late(history).is_taken = false;
        deliver(history, FINAL, LATE, "msg_9");
    });
    assert_eq!(found, ["repeated under a new id"]);
}

#[test]
fn a_loose_audience_excuses_nothing_from_before_or_after_it_and_no_other_rule() {
    let changes: [fn(&mut History); 3] = [
        |history| attempts(history, FINAL, WHILE_LOOSE)[0].at = at(51),
        |history| deliver(history, FINAL, FOREIGN, "msg_9"),
        |history| {
            history.events[FOREIGN].total = 49;
            history.loosened[0].end = at(65);
            deliver(history, FINAL, FOREIGN, "msg_9");
        },
    ];
    for change in changes {
        let found = objections(|history| {
            deliver(history, FINAL, WHILE_LOOSE, "msg_8");
            change(history);
        });
        assert_eq!(found, ["misdelivered"]);
    }
}

#[test]
fn a_run_with_no_refusal_no_overtaking_no_recovery_or_no_reload_is_vacuous() {
    let changes: [fn(&mut History); 5] = [
        |history| history.refused = 0,
        |history| history.overtakings = 0,
        |history| drop(attempts(history, DRAFT, LATE).remove(0)),
        |history| {
            drop(
                history
                    .deliveries
                    .get_mut(DRAFT)
                    .unwrap()
                    .remove(&WHILE_LOOSE),
            )
        },
        |history| history.restarts_with_old_file = Some(0),
    ];
    for change in changes {
        assert_eq!(objections(change), ["vacuous"]);
    }
}

#[test]
fn a_wait_that_timed_out_fails_the_run() {
    let found = objections(|history| history.timeouts.push("anything".into()));
    assert_eq!(found, ["timeouts"]);
}

use std::path::Path;

use futures_util::FutureExt;
use serde_json::{Value, from_value, json};
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::clock::Clock;
use crate::config::{Document, StoreUrl};
use crate::protocol::{Arguments, Identity};
use crate::store::{Edit, Selector};

const CATALOG: &str = r#"
    [[events]]
    name = "order"
    audience = "public"
    payload_schema = { type = "object", properties.n = { type = "integer" } }
    arguments.n = { field = "n" }
"#;

fn interest(principal: &str, org: &str, n: i64) -> (Interest, Arc<Selection>) {
    let catalog = Document::parse(CATALOG, Path::new("")).unwrap().catalog();
    let claims = from_value(json!({ "org": org })).unwrap();
    let interest = Interest {
        identity: Identity::signed_in(principal, claims).unwrap().into(),
        event_type: catalog.unwrap().get("order").unwrap().clone(),
        arguments: Arguments::new(from_value(json!({ "n": n })).unwrap()).unwrap(),
    };
    let selection = (interest.event_type).select(&interest.identity, &interest.arguments);
    (interest, selection.unwrap().into())
}

fn selector(claims: Value, arguments: Value) -> Selector {
    Selector {
        claims: from_value(claims).unwrap(),
        arguments: from_value(arguments).unwrap(),
        ..Selector::default()
    }
}

#[tokio::test]
async fn a_revocation_a_recheck_or_a_block_wakes_only_those_whom_it_selects() {
    let folder = TempDir::new().unwrap();
    let url = StoreUrl::Sqlite(folder.path().join("store.db"));
    let store = Store::open(&url, Clock::default()).await.unwrap();
    let watchers = Arc::new(Watchers::new(
        store.clone(),
        LiveCatalog::new(store.clone()),
    ));
    let _matching = AbortOnDropHandle::new(tokio::spawn(watchers.clone().run()));
    let callers = [
        ("ann", "acme", 1),
        ("bob", "acme", 2),
        ("cy", "globex", 1),
        ("last", "", 0),
    ];
    let [watches @ .., last] = callers.map(|(principal, org, n)| {
        let (interest, selection) = interest(principal, org, n);
        watchers.watch(&interest, &selection)
    });
    let woken_by = async |change: &dyn Fn(&mut Edit)| {
        let before = store.log.head().await.unwrap();
        let mut edit = store.subscriptions.edit().await.unwrap();
        change(&mut edit);
        edit.recheck("last");
        edit.commit().await.unwrap();
        last.woken().await;
        // It may have been woken twice.
        last.woken().now_or_never();
        let now = store.log.head().await.unwrap();
        watches.each_ref().map(|watch| {
            let is_woken = watch.woken().now_or_never().is_some();
            assert_eq!(watch.may_change_access(&before, &now), is_woken);
            u8::from(is_woken)
        })
    };
    let acme = selector(json!({ "org": "acme" }), json!({}));
    let ones = selector(json!({}), json!({ "n": 1 }));
    let everyone = Selector::default();
    assert_eq!(woken_by(&|edit| edit.recheck("another")).await, [0, 0, 0]);
    assert_eq!(woken_by(&|edit| edit.recheck("bob")).await, [0, 1, 0]);
    assert_eq!(woken_by(&|edit| edit.revoke(&acme, "")).await, [1, 1, 0]);
    assert_eq!(
        woken_by(&|edit| _ = edit.block(&ones, None, "", None)).await,
        [1, 0, 1]
    );
    let of_a_webhook = |edit: &mut Edit| _ = edit.block(&everyone, Some("sub_1"), "", None);
    assert_eq!(woken_by(&of_a_webhook).await, [0, 0, 0]);
    assert_eq!(
        woken_by(&|edit| edit.revoke(&everyone, "")).await,
        [1, 1, 1]
    );

    // New claims count, though they select the same events.
    let (moved, selection) = interest("cy", "acme", 1);
    assert!(watches[2].renew(&moved, &selection));
    assert_eq!(woken_by(&|edit| edit.revoke(&acme, "")).await, [1, 1, 1]);

    // Of more than the replica lists, any may have been about anyone.
    let many = |edit: &mut Edit| (0..2000).for_each(|_| edit.recheck("another"));
    assert_eq!(woken_by(&many).await, [1, 1, 1]);
}

//! The binary with its store on the disk, and what it has promised by its answers.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use fuser::BackgroundSession;
use parking_lot::Mutex;

use super::disk::Disk;
use super::mount::mount;
use crate::harness::*;

pub struct Machine {
    pub disk: Arc<Mutex<Disk>>,
    pub promises: Promises,
    served: Served,
    mounted: BackgroundSession,
    app: TestApp,
    _receiver: Receiver,
    start: Value,
}

#[derive(Default)]
pub struct Promises {
    /// Without those that an erasure was asked for.
    pub kept: RefCell<BTreeSet<String>>,
    erased: RefCell<BTreeSet<String>>,
    /// From Bob, by a revocation of his organisation.
    hidden: RefCell<BTreeSet<String>>,
    published: Cell<usize>,
}

impl Machine {
    pub async fn new(seed: u64) -> Self {
        let builder = TestApp::builder().mock().set("store.url", "disk/store.db");
        let (app, receiver) = (builder.prepare().await, Receiver::start().await);
        std::fs::create_dir(folder(&app)).unwrap();
        let disk = Arc::new(Mutex::new(Disk::new(seed)));
        let mounted = mount(&disk, &folder(&app));
        let served = Served::try_start(app.serve_command(), app.directory.path());
        let served = served.await.unwrap();
        // Its deliveries make the commits that are not synced.
        served.draft("alice").follow_orders(&receiver).await;
        Self {
            start: served.draft("alice").cursor_now().await,
            promises: Promises::default(),
            _receiver: receiver,
            disk,
            served,
            mounted,
            app,
        }
    }

    pub fn store(&self) -> PathBuf {
        folder(&self.app).join("store.db")
    }

    /// Starts again on what is on the disk. Fails with the promises that no longer hold.
    pub async fn cut_power(mut self) -> Result<Self, String> {
        self.disk.lock().operations_left = Some(0);
        self.served.kill().await;
        self.mounted.umount_and_join().unwrap();
        self.disk.lock().restore_power();
        self.mounted = mount(&self.disk, &folder(&self.app));
        let command = self.app.serve_command();
        self.served = Served::try_start(command, self.app.directory.path()).await?;
        let checked = self.check().await;
        if checked.is_err() {
            self.served.kill().await;
        }
        checked.map(|()| self)
    }

    /// This and the next two give whether it was answered with success.
    pub async fn publish(&self) -> bool {
        let Promises {
            kept, published, ..
        } = &self.promises;
        let id = published.replace(published.get() + 1).to_string();
        self.post("/v1/events", order(&id, 1, "USD")).await && kept.borrow_mut().insert(id)
    }

    pub async fn erase_one(&self) -> bool {
        let Some(id) = self.promises.kept.borrow_mut().pop_last() else {
            return false;
        };
        let erasure = json!({ "where": { "orderId": id } });
        self.post("/v1/erasures", erasure).await && self.promises.erased.borrow_mut().insert(id)
    }

    pub async fn revoke(&self) -> bool {
        let earlier = self.promises.kept.borrow().clone();
        let revocation = json!({ "claims": { "org_id": "globex" } });
        let is_answered = self.post("/v1/revocations", revocation).await;
        if is_answered {
            self.promises.hidden.replace(earlier);
        }
        is_answered
    }

    async fn post(&self, path: &str, body: Value) -> bool {
        let url = format!("{}{path}", self.served.internal_url);
        let answer = within_patience("an answer", http().post(url).json(&body).send()).await;
        answer.is_ok_and(|answer| answer.status().is_success())
    }

    async fn check(&self) -> Result<(), String> {
        let (of_alice, of_bob) = (
            read_all(&self.served, "alice", &self.start).await?,
            read_all(&self.served, "bob", &self.start).await?,
        );
        let promises = &self.promises;
        let lost = promises.kept.borrow().difference(&of_alice).count();
        let unerased = promises.erased.borrow().intersection(&of_alice).count();
        let unhidden = promises.hidden.borrow().intersection(&of_bob).count();
        match lost + unerased + unhidden {
            0 => Ok(()),
            _ => Err(format!(
                "{lost} lost, {unerased} no longer erased, {unhidden} no longer hidden"
            )),
        }
    }
}

fn folder(app: &TestApp) -> PathBuf {
    app.directory.path().join("disk")
}

async fn read_all(
    served: &Served,
    principal: &str,
    start: &Value,
) -> Result<BTreeSet<String>, String> {
    let (mut ids, mut cursor) = (BTreeSet::new(), start.clone());
    loop {
        let mut reply = served
            .draft(principal)
            .poll(json!({ "cursor": cursor }))
            .await;
        let page = &mut reply.json["result"];
        if page.is_null() {
            return Err(reply.text);
        }
        ids.extend(event_ids(&page["events"]));
        if page["hasMore"] != true {
            return Ok(ids);
        }
        cursor = page["cursor"].take();
    }
}

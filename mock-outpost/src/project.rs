use std::{io, time::Duration};

use parking_lot::{Mutex, RwLock};

use crate::{
    Faults, Options, StartError,
    attempts::AttemptLog,
    delivery::{Courier, Queue},
    faults::Injector,
    idempotency::Idempotency,
    request_log::RequestLog,
    settings::Settings,
    tasks::Tasks,
    tenants::{Change, Tenants},
};

/// The state of one Outpost project. No lock here is held across an await.
pub struct Project {
    pub api_key: String,
    pub managed: bool,
    pub restart_time: Duration,
    pub settings: RwLock<Settings>,
    pub tenants: RwLock<Tenants>,
    /// Across the whole project, whatever the tenant or the destination.
    pub event_ids: Idempotency,
    pub attempt_keys: Idempotency,
    pub queue: Queue,
    pub courier: Courier,
    pub attempts: Mutex<AttemptLog>,
    pub faults: Mutex<Injector>,
    pub requests: RequestLog,
    pub tasks: Tasks,
}

impl Project {
    pub fn open(options: Options, queue: Queue) -> Result<Self, StartError> {
        let settings = Settings::from(&options);
        let tenants = match options.data {
            Some(path) => {
                Tenants::open(&path).map_err(|source| StartError::Data { path, source })?
            }
            None => Tenants::default(),
        };
        Ok(Self {
            api_key: options.api_key,
            managed: options.managed,
            restart_time: options.restart_time,
            settings: RwLock::new(settings),
            tenants: RwLock::new(tenants),
            event_ids: Idempotency::default(),
            attempt_keys: Idempotency::default(),
            queue,
            courier: Courier::new(options.http).map_err(StartError::Client)?,
            attempts: Mutex::new(AttemptLog::new(options.attempt_lag)),
            faults: Mutex::default(),
            requests: RequestLog::default(),
            tasks: Tasks::default(),
        })
    }

    pub fn forget_ids(&self) {
        std::mem::take(&mut *self.event_ids.done.lock());
        std::mem::take(&mut *self.attempt_keys.done.lock());
    }

    pub fn lose_data(&self) -> io::Result<()> {
        let mut tenants = self.tenants.write();
        for id in Vec::from_iter(tenants.iter().map(|tenant| tenant.profile.id.clone())) {
            tenants.commit(Change::DeleteTenant { id })?;
        }
        self.queue.cancel_all_retries();
        self.attempts.lock().clear();
        self.forget_ids();
        Ok(())
    }

    pub fn set_faults(&self, faults: Faults) {
        self.queue.hold(faults.hold_deliveries);
        *self.faults.lock() = Injector::from(faults);
    }
}

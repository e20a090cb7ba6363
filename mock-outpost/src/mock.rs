use std::{net::SocketAddr, sync::Arc};

use axum::{extract::Request, response::Response};
use tokio::net::TcpListener;

use crate::{
    Faults, LoggedRequest, Options, StartError, api, delivery,
    project::Project,
    server::{self, Server},
};

/// A running stand-in. Dropping it stops it.
pub struct MockOutpost {
    address: SocketAddr,
    project: Arc<Project>,
    server: Server,
}

impl MockOutpost {
    pub async fn start(options: Options) -> Result<Self, StartError> {
        let address = options.listen;
        let cannot_listen = |source| StartError::Listen { address, source };
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let outpost = Self::without_listener(Options {
            listen: address,
            ..options
        })?;
        (outpost.project.tasks).spawn(server::accept(outpost.server.clone(), listener));
        Ok(outpost)
    }

    /// One that is reached only through `answer`.
    pub fn without_listener(options: Options) -> Result<Self, StartError> {
        let (address, concurrency) = (options.listen, options.delivery_concurrency);
        let (queue, deliveries) = delivery::Queue::new();
        let project = Arc::new(Project::open(options, queue)?);
        (project.tasks).spawn(delivery::dispatch(project.clone(), deliveries, concurrency));
        let server = Server::new(project.clone());
        Ok(Self {
            address,
            project,
            server,
        })
    }

    /// As over a connection, faults included. An error is a connection that closed unanswered.
    pub async fn answer(&self, request: Request<Vec<u8>>) -> std::io::Result<Response> {
        self.server.clone().answer(request).await
    }

    /// The API's base, such as `http://127.0.0.1:3333/api/v1`.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, api::BASE)
    }

    /// Replaces the faults and restarts their counts. `Faults::default()` is healthy.
    pub fn set_faults(&self, faults: Faults) {
        self.project.set_faults(faults);
    }

    /// As when an hour has passed: every id can be published again.
    pub fn forget_ids(&self) {
        self.project.forget_ids();
    }

    /// Loses every tenant, destination, attempt, pending retry and id.
    pub fn lose_data(&self) -> std::io::Result<()> {
        self.project.lose_data()
    }

    /// How many requests `Fault::Held` holds now.
    pub fn held(&self) -> usize {
        self.project.faults.lock().held()
    }

    /// The latest API requests, in the order in which they ended.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.project.requests.recent()
    }

    /// `POST /publish` requests received, whatever became of them.
    pub fn publish_count(&self) -> u64 {
        self.project.requests.publish_count()
    }

    /// Resolves when no delivery is queued, in flight or waiting for a retry.
    pub async fn idle(&self) {
        self.project.queue.idle().await;
    }

    /// Stops at once, and returns when the port is free.
    pub async fn shutdown(self) {
        self.project.tasks.stop();
        self.project.tasks.stopped().await;
    }
}

impl Drop for MockOutpost {
    fn drop(&mut self) {
        self.project.tasks.stop();
    }
}

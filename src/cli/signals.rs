//! Each function takes the signal over when it is called, not when its result is first awaited.

use std::io;

use futures_util::Stream;

#[cfg(unix)]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

#[cfg(unix)]
pub fn hangups() -> io::Result<impl Stream<Item = ()>> {
    let mut hangup = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    Ok(futures_util::stream::poll_fn(move |context| {
        hangup.poll_recv(context)
    }))
}

#[cfg(windows)]
pub fn hangups() -> io::Result<impl Stream<Item = ()>> {
    Ok(futures_util::stream::pending())
}

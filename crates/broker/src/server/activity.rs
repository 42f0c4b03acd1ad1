//! What one connection is doing, which decides when it is closed.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// For a TLS handshake, for a request's head, and for a reply to be taken.
pub(super) const CLIENT_TIME: Duration = Duration::from_secs(15);

/// Google's load balancers reuse a connection for 600 s, and answer 502 if it is closed under them.
const IDLE_TIME: Duration = Duration::from_secs(620);

#[derive(Debug)]
pub(super) struct Activity {
    phase: Mutex<Phase>,
    evicted: Notify,
}

/// Each time is when the connection began to wait for its client.
#[derive(Clone, Copy, Debug)]
pub(super) enum Phase {
    Idle(Instant),
    Head(Instant),
    Body(Instant),
    /// A request is being decided, and must not be cut off.
    Deciding,
}

impl Activity {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { phase: Mutex::new(Phase::Head(Instant::now())), evicted: Notify::new() })
    }

    pub(super) fn enter(&self, phase: Phase) {
        *self.phase() = phase;
    }

    pub(super) fn waiting_since(&self) -> Option<Instant> {
        match *self.phase() {
            Phase::Idle(since) | Phase::Head(since) | Phase::Body(since) => Some(since),
            Phase::Deciding => None,
        }
    }

    /// Asks the connection to make room for another.
    pub(super) fn evict(&self) {
        self.evicted.notify_one();
    }

    /// Ends when the client has taken too long, or the connection is evicted.
    pub(super) async fn must_close(&self) {
        loop {
            // No limit is shorter than this, so a phase that begins meanwhile cannot overrun.
            let (now, phase) = (Instant::now(), *self.phase());
            let next_look = now + CLIENT_TIME;
            let deadline = match phase {
                Phase::Idle(since) => since + IDLE_TIME,
                Phase::Head(since) => since + CLIENT_TIME,
                Phase::Body(_) | Phase::Deciding => next_look,
            };
            let wake = deadline.min(next_look);
            if deadline <= now || timeout_at(wake, self.evicted.notified()).await.is_ok() {
                return;
            }
        }
    }

    fn phase(&self) -> MutexGuard<'_, Phase> {
        self.phase.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A stream whose first bytes after a pause begin a request's head. hyper has one time limit for
/// the pause and the head together.
pub(super) struct Observed<S>(pub(super) S, pub(super) Arc<Activity>);

impl<S: AsyncRead + Unpin> AsyncRead for Observed<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.0).poll_read(context, buffer);
        if read.is_ready() {
            let mut phase = self.1.phase();
            if matches!(*phase, Phase::Idle(_)) {
                *phase = Phase::Head(Instant::now());
            }
        }
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Observed<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_idle_connection_outlasts_a_load_balancer_but_a_slow_head_does_not() {
        let lifetime = async |sends_a_byte| {
            let (activity, start) = (Activity::new(), Instant::now());
            activity.enter(Phase::Idle(start));
            if sends_a_byte {
                Observed(&b"P"[..], Arc::clone(&activity)).read_u8().await.unwrap();
            }
            activity.must_close().await;
            start.elapsed().as_secs()
        };
        assert_eq!((lifetime(false).await, lifetime(true).await), (620, 15));
    }
}

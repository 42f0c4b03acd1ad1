//! HTTP and TLS, with limits on what one caller can hold.

mod activity;
mod connections;
mod message;
mod tls;
mod tunnel;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

pub(crate) use message::json_bytes;
pub use message::{Received, Request, Response, api_error, json};
pub use tls::{Tls, TlsError};
pub use tunnel::serve_tunnel;

use activity::{Activity, CLIENT_TIME, Observed, Phase};
use connections::{Admission, Connections};

/// Room for the largest federated token.
const MAX_HEAD_BYTES: usize = 32 << 10;

/// Connections that may wait to be accepted, as when a thousand jobs start at once.
const BACKLOG: u32 = 4096;

/// Enough for a call to Google. Cloud Run kills a process 10 s after it asks it to stop.
const DRAIN_TIME: Duration = Duration::from_millis(8500);

/// For the replies and records of requests that were given up.
const LAST_REPLY_TIME: Duration = Duration::from_millis(500);

/// Answers requests.
pub trait Handler: Send + Sync + 'static {
    fn respond(&self, request: Request, peer: &Peer) -> impl Future<Output = Response> + Send;

    /// Whether a TLS handshake should invite the client to show a certificate. Browsers prompt for one.
    fn wants_certificate(&self) -> bool {
        false
    }

    /// A connection from `newcomer` found no room, so it or another was closed.
    fn note_crowding(&self, _newcomer: IpAddr) {}

    /// The server is about to end: answer the requests that are still waiting, now.
    fn give_up(&self) {}
}

/// The other end of a connection.
#[derive(Debug)]
pub struct Peer {
    pub address: IpAddr,
    pub port: u16,
    /// The certificate whose key signed the TLS handshake. Nothing says that it is trusted.
    pub(crate) certificate: Option<CertificateDer<'static>>,
    activity: Arc<Activity>,
}

impl Peer {
    /// Reads a request's body. Meanwhile the connection may be closed to make room for another.
    pub(crate) async fn receive(&self, request: Request, caller: IpAddr) -> Received {
        self.activity.enter(Phase::Body(Instant::now()));
        let received = Received::read_for(request, caller).await;
        self.activity.enter(Phase::Deciding);
        received
    }
}

pub struct Server {
    listener: TcpListener,
    tls: Option<Tls>,
}

impl Server {
    pub async fn bind(address: SocketAddr, tls: Option<Tls>) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows the option would let another program take the port over.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok(Self { listener: socket.listen(BACKLOG)?, tls })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub fn url(&self) -> io::Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.address()?))
    }

    /// Serves until `stop`, and then finishes the requests that have begun.
    pub async fn run(self, handler: Arc<impl Handler>, stop: impl Future<Output = ()>) {
        let connections = Connections::default();
        let stopping = watch::Sender::new(());
        let mut stop = pin!(stop);
        loop {
            let accepted = tokio::select! {
                accepted = self.listener.accept() => accepted,
                () = &mut stop => break,
            };
            let Ok((stream, address)) = accepted else {
                // Most likely out of file descriptors, until some connection ends.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (address, port) = (address.ip().to_canonical(), address.port());
            let admission = connections.admit(address);
            if !matches!(admission, Admission::Admitted(_)) {
                handler.note_crowding(address);
            }
            let (Admission::Admitted(slot) | Admission::Replaced(slot)) = admission else {
                continue;
            };
            let connection = Connection {
                handler: Arc::clone(&handler),
                peer: Peer {
                    address,
                    port,
                    certificate: None,
                    activity: Arc::clone(&slot.activity),
                },
                stopping: stopping.subscribe(),
            };
            let _ = stream.set_nodelay(true);
            let tls = self.tls.clone();
            tokio::spawn(async move {
                connection.open(stream, tls).await;
                drop(slot);
            });
        }
        drop(self.listener);
        stopping.send_replace(());
        if timeout(DRAIN_TIME, stopping.closed()).await.is_err() {
            handler.give_up();
            let _ = timeout(LAST_REPLY_TIME, stopping.closed()).await;
        }
    }
}

struct Connection<H> {
    handler: Arc<H>,
    peer: Peer,
    stopping: watch::Receiver<()>,
}

impl<H: Handler> Connection<H> {
    async fn open(
        mut self,
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
        tls: Option<Tls>,
    ) {
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(CLIENT_TIME));
        let stream = Box::pin(stream);
        match tls {
            None => self.serve(stream).await,
            Some(tls) => {
                let handshake = tls.acceptor(self.handler.wants_certificate()).accept(stream);
                let stream = tokio::select! {
                    stream = Box::pin(handshake) => stream,
                    () = self.peer.activity.must_close() => return,
                };
                if let Ok(stream) = stream {
                    let chain = stream.get_ref().1.peer_certificates();
                    self.peer.certificate = chain.and_then(<[_]>::first).cloned();
                    self.peer.activity.enter(Phase::Head(Instant::now()));
                    Box::pin(self.serve(stream)).await;
                }
            }
        }
    }

    async fn serve(mut self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let (handler, peer, activity) = (&self.handler, &self.peer, &self.peer.activity);
        let service = service_fn(|request: Request| async move {
            activity.enter(Phase::Deciding);
            let response = handler.respond(request, peer).await;
            activity.enter(Phase::Idle(Instant::now()));
            Ok::<_, Infallible>(response)
        });
        let connection = http1::Builder::new()
            .header_read_timeout(None)
            .max_buf_size(MAX_HEAD_BYTES)
            // Otherwise a caller who hangs up would cancel a request between its minting and its record.
            .half_close(true)
            .serve_connection(TokioIo::new(Observed(stream, Arc::clone(activity))), service)
            .with_upgrades();
        let mut connection = pin!(connection);
        // A connection's errors are its client's doing, and of no use to an operator.
        tokio::select! {
            biased;
            _ = &mut connection => return,
            () = activity.must_close() => {
                // A request may have arrived since the connection was chosen for eviction.
                if activity.waiting_since().is_some() {
                    return;
                }
            }
            _ = self.stopping.changed() => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

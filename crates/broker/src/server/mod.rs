//! HTTP and TLS, with limits on what one caller can hold.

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
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

pub(crate) use connections::network_of;
pub use message::{Received, Request, Response, api_error, json};
pub use tls::{Tls, TlsError};
pub use tunnel::serve_tunnel;

use connections::{Connections, OneOfMany};

/// For a TLS handshake, for a request's head, for a reply to be taken, and between requests.
const CLIENT_TIME: Duration = Duration::from_secs(15);

/// Room for the largest federated token.
const MAX_HEAD_BYTES: usize = 32 << 10;

/// Cloud Run kills a process 10 s after it asks it to stop, and the audit log needs the rest.
const DRAIN_TIME: Duration = Duration::from_secs(7);

/// Answers requests.
pub trait Handler: Send + Sync + 'static {
    fn respond(&self, request: Request, peer: &Peer) -> impl Future<Output = Response> + Send;

    /// Whether a TLS handshake should invite the client to show a certificate. Browsers prompt for one.
    fn wants_certificate(&self) -> bool {
        false
    }
}

/// The other end of a connection.
#[derive(Debug)]
pub struct Peer {
    pub address: IpAddr,
    /// The certificate whose key signed the TLS handshake. Nothing says that it is trusted.
    pub(crate) certificate: Option<CertificateDer<'static>>,
}

pub struct Server {
    listener: TcpListener,
    tls: Option<Tls>,
}

impl Server {
    pub async fn bind(address: SocketAddr, tls: Option<Tls>) -> io::Result<Self> {
        Ok(Self { listener: TcpListener::bind(address).await?, tls })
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
            let address = address.ip().to_canonical();
            let Some(slot) = connections.admit(address) else { continue };
            let connection = Connection {
                handler: Arc::clone(&handler),
                peer: Peer { address, certificate: None },
                crowd: slot.crowd,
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
        let _ = timeout(DRAIN_TIME, stopping.closed()).await;
    }
}

struct Connection<H> {
    handler: Arc<H>,
    peer: Peer,
    crowd: Option<OneOfMany>,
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
                if let Ok(Ok(stream)) = Box::pin(timeout(CLIENT_TIME, handshake)).await {
                    let chain = stream.get_ref().1.peer_certificates();
                    self.peer.certificate = chain.and_then(<[_]>::first).cloned();
                    Box::pin(self.serve(stream)).await;
                }
            }
        }
    }

    async fn serve(mut self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let (handler, peer, crowd) = (&self.handler, &self.peer, self.crowd);
        let service = service_fn(|mut request: Request| async move {
            if let Some(mark) = crowd {
                request.extensions_mut().insert(mark);
            }
            Ok::<_, Infallible>(handler.respond(request, peer).await)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(CLIENT_TIME)
            .max_buf_size(MAX_HEAD_BYTES)
            // Otherwise a caller who hangs up would cancel a request between its minting and its record.
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        let mut connection = pin!(connection);
        // A connection's errors are its client's doing, and of no use to an operator.
        tokio::select! {
            biased;
            _ = &mut connection => {}
            _ = self.stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
}

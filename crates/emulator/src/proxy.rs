//! The command's proxy. It answers for Google itself, and lets nothing else out unless told to.

use std::sync::Arc;
use std::time::Duration;

use federant_broker::audit::Severity;
use federant_broker::server::{self, Peer, Request, Response};
use federant_core::wire::iam::ApiError;
use http::Method;
use http::uri::Authority;
use hyper::ext::ReasonPhrase;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use crate::call::is_google;
use crate::destination::{Destination, HTTPS_PORT};
use crate::services::Services;

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// Answers a request that names its destination, as only those to a proxy do.
pub(crate) async fn relay(
    services: &Arc<Services>,
    target: &Authority,
    request: Request,
    peer: &Peer,
) -> Response {
    let destination = Destination::of(target);
    let Destination { host, port } = &destination;
    let outcome = if request.method() != Method::CONNECT {
        Err((403, format!("the Federant emulator refuses plain HTTP to {host}")))
    } else if is_google(host) {
        answer_as(services, host, request, peer)
    } else if services.allowed_hosts.iter().any(|allowed| allowed.0 == destination) {
        connect(&destination, request).await
    } else {
        let name = if *port == HTTPS_PORT { host.clone() } else { format!("{host}:{port}") };
        Err((
            403,
            format!("the Federant emulator refuses {name}; `--allow {name}` lets it through"),
        ))
    };
    outcome.map_or_else(|(code, cause)| refuse(services, code, cause), |()| Response::default())
}

type Refusal = (u16, String);

fn answer_as(
    services: &Arc<Services>,
    host: &str,
    request: Request,
    peer: &Peer,
) -> Result<(), Refusal> {
    let tls = services.authority.for_host(host).map_err(|error| (400, error.to_string()))?;
    server::serve_tunnel(request, tls, Arc::new(crate::router::Tunnel(Arc::clone(services))), peer);
    Ok(())
}

async fn connect(
    Destination { host, port }: &Destination,
    request: Request,
) -> Result<(), Refusal> {
    let stream = tokio::time::timeout(CONNECT_TIME, TcpStream::connect(format!("{host}:{port}")));
    let mut remote = (stream.await.unwrap_or_else(|elapsed| Err(elapsed.into())))
        .map_err(|cause| (502, format!("the Federant emulator cannot reach {host}: {cause}")))?;
    tokio::spawn(async move {
        if let Ok(client) = hyper::upgrade::on(request).await {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut remote).await;
        }
    });
    Ok(())
}

fn refuse(services: &Services, code: u16, cause: String) -> Response {
    services.notice(Severity::Warning, &cause);
    let status = if code == 403 { "PERMISSION_DENIED" } else { "UNAVAILABLE" };
    let mut response = server::api_error(&ApiError::new(code, status, &cause));
    // Of a refused tunnel, clients show only the status line.
    if let Ok(reason) = ReasonPhrase::try_from(cause) {
        response.extensions_mut().insert(reason);
    }
    response
}

//! Which request goes where, and what every audited call has in common.

mod exchange;
mod impersonate;
mod introspect;
mod method_body;
mod workspace;

use std::net::IpAddr;
use std::sync::atomic::Ordering;

use federant_core::wire::iam::ApiError;
use federant_core::{Policy, Refusal};
use http::{HeaderValue, Method};
use serde_json::json;

use crate::Broker;
use crate::audit::{Outcome, Record, Stalled};
use crate::mint::MintError;
use crate::server::{self, Handler, Peer, Received, Request, Response};
use exchange::Exchange;
use impersonate::Impersonate;
use workspace::WorkspaceToken;

/// Why a call gave no token.
pub(crate) enum Denial {
    /// The request is malformed. The text goes to the caller, so it quotes nothing.
    Invalid(String),
    Refused(Refusal),
    Failed(MintError),
}

impl Denial {
    fn invalid(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }
}

impl From<Refusal> for Denial {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<MintError> for Denial {
    fn from(error: MintError) -> Self {
        Self::Failed(error)
    }
}

/// A call that may give out a token. Each words its errors in its own way.
trait Endpoint {
    /// Whether its tokens work at Google. Such a token leaves only once its record is written.
    const MINTS: bool;

    fn name(&self) -> &'static str;

    async fn decide(&self, call: Call<'_>, record: &mut Record) -> Result<Response, Denial>;

    fn deny(&self, denial: &Denial) -> Response;
}

#[derive(Clone, Copy)]
struct Call<'a> {
    broker: &'a Broker,
    policy: &'a Policy,
    request: &'a Received,
}

impl Handler for Broker {
    async fn respond(&self, request: Request, peer: &Peer) -> Response {
        let request = Received::read(request).await;
        let call = Call { broker: self, policy: &self.policy.load_full(), request: &request };
        let caller = request.caller(peer, self.trusted_proxies);
        match (&request.head.method, request.head.uri.path()) {
            (&Method::POST, "/v1/token" | "/v1beta/token") => {
                audited(Exchange { peer }, call, caller).await
            }
            (&Method::POST, "/v1/introspect") => introspect::respond(call),
            (_, "/" | "/generate_token") if WorkspaceToken::is_served(call) => {
                Box::pin(audited(WorkspaceToken, call, caller)).await
            }
            (&Method::GET | &Method::HEAD, "/ready") if self.audit.is_stalled() => {
                server::json(503, &json!({"status": Stalled.to_string()}))
            }
            (&Method::GET | &Method::HEAD, "/health" | "/ready") => {
                server::json(200, &json!({"status": "ok"}))
            }
            (method, path) => match Impersonate::at(path).filter(|_| method == Method::POST) {
                Some(endpoint) => Box::pin(audited(endpoint, call, caller)).await,
                None => server::api_error(&ApiError::not_found("The broker has no such method.")),
            },
        }
    }

    fn wants_certificate(&self) -> bool {
        self.wants_certificate.load(Ordering::Relaxed)
    }
}

async fn audited<E: Endpoint>(endpoint: E, call: Call<'_>, caller: IpAddr) -> Response {
    let Broker { audit, observer, .. } = call.broker;
    let mut record = Record::new(endpoint.name(), caller);
    let decision = endpoint.decide(call, &mut record).await;
    let must_be_written = E::MINTS && decision.is_ok();
    let mut response = decision.unwrap_or_else(|denial| {
        let response = endpoint.deny(&denial);
        record.outcome = match denial {
            Denial::Invalid(cause) => Outcome::Invalid { cause },
            Denial::Refused(evidence) => Outcome::Refused { stage: evidence.stage(), evidence },
            Denial::Failed(error) => Outcome::Failed { cause: error.cause },
        };
        response
    });

    let logged = match audit.record(&record).await {
        Ok(()) if must_be_written => audit.flush().await,
        queued => queued,
    };
    if let Err(stalled) = logged {
        record.outcome = Outcome::Failed { cause: stalled.to_string() };
        response = endpoint.deny(&MintError::unavailable(stalled.to_string()).into());
        *response.status_mut() = http::StatusCode::SERVICE_UNAVAILABLE;
    }
    if let Some(observer) = observer {
        observer.observe(&record);
    }
    if let Ok(id) = HeaderValue::try_from(record.request_id) {
        response.headers_mut().insert(const { http::HeaderName::from_static("x-request-id") }, id);
    }
    response
}

//! Which request goes where, and what every audited call has in common.

mod call;
mod exchange;
mod impersonate;
mod introspect;
mod method_body;
mod notices;
mod workspace;

use std::net::IpAddr;
use std::sync::atomic::Ordering;

use federant_core::wire::iam::ApiError;
use http::{HeaderValue, Method, StatusCode, header};
use serde_json::json;

use crate::Broker;
use crate::audit::Record;
use crate::caller::{Caller, FORWARDED_FOR};
use crate::denial::{Denial, MintError};
use crate::server::{self, Handler, Peer, Request, Response};
use call::{Call, Endpoint};
use exchange::Exchange;
use impersonate::Impersonate;
pub use method_body::MethodBody;
pub(crate) use notices::Notices;
use workspace::WorkspaceToken;

impl Handler for Broker {
    async fn respond(&self, request: Request, peer: &Peer) -> Response {
        let caller = Caller::of(request.headers(), peer.address, self.trusted_proxies);
        if self.trusted_proxies == 0 && request.headers().contains_key(FORWARDED_FOR) {
            self.notices.ignored_proxy(peer.address);
        }
        let request = peer.receive(request, caller.address).await;
        let policy = self.policy.load_full();
        let call = Call { broker: self, policy: policy.policy(), request: &request, caller };
        match (&request.head.method, request.head.uri.path()) {
            (&Method::POST, "/v1/token" | "/v1beta/token") => {
                audited(Exchange { peer }, call).await
            }
            (&Method::POST, "/v1/introspect") => Box::pin(introspect::respond(call)).await,
            (_, "/" | "/generate_token") if WorkspaceToken::is_served(call) => {
                Box::pin(audited(WorkspaceToken, call)).await
            }
            (&Method::GET | &Method::HEAD, "/ready") => Box::pin(self.readiness()).await,
            (&Method::GET | &Method::HEAD, "/health") => {
                server::json(200, &json!({"status": "ok"}))
            }
            (method, path) => match Impersonate::at(path).filter(|_| method == Method::POST) {
                Some(endpoint) => Box::pin(audited(endpoint, call)).await,
                None => server::api_error(&ApiError::not_found("The broker has no such method.")),
            },
        }
    }

    fn wants_certificate(&self) -> bool {
        self.wants_certificate.load(Ordering::Relaxed)
    }

    fn note_crowding(&self, newcomer: IpAddr) {
        self.notices.crowding(newcomer);
    }

    fn give_up(&self) {
        self.out_of_time.send_replace(true);
    }
}

impl Broker {
    /// Ready means able to give out a Google token: to record it, and to log in.
    async fn readiness(&self) -> Response {
        let status = |code, text: &str| server::json(code, &json!({"status": text}));
        if let Err(stalled) = self.audit.check().await {
            return status(503, &stalled.to_string());
        }
        match self.minter.own_account().await {
            Ok(_) => status(200, "ok"),
            Err(error) => {
                self.notices.not_ready(&error.cause);
                status(503, "the broker's own credentials do not work; its log says why")
            }
        }
    }

    async fn run_out_of_time(&self) -> Denial {
        let _ = self.out_of_time.subscribe().wait_for(|is_out| *is_out).await;
        MintError::unavailable("the broker was stopped before it could answer".to_owned()).into()
    }
}

/// Decides a call, and leaves one record of the reply that is sent.
async fn audited<E: Endpoint>(endpoint: E, call: Call<'_>) -> Response {
    let Broker { audit, observer, .. } = call.broker;
    let mut record = Record::new(endpoint.name(), call.caller.address);
    let decision = tokio::select! {
        biased;
        decision = endpoint.decide(call, &mut record) => decision,
        denial = call.broker.run_out_of_time() => Err(denial),
    };
    let recorded = match decision {
        Ok(granted) if E::MINTS => {
            audit.record_mint(&record).await.map(|()| granted).map_err(Denial::from)
        }
        Ok(granted) => audit.record_grant(&record).await.map(|()| granted).map_err(Denial::from),
        Err(denial) => Err(denial),
    };
    let mut response = match recorded {
        Ok(granted) => granted,
        Err(denial) => Box::pin(deny(&endpoint, denial, &mut record, call.broker)).await,
    };
    if let Some(observer) = observer {
        observer.observe(&record);
    }
    if let Ok(id) = HeaderValue::try_from(record.request_id) {
        response.headers_mut().insert(const { http::HeaderName::from_static("x-request-id") }, id);
    }
    response
}

async fn deny(
    endpoint: &impl Endpoint,
    denial: Denial,
    record: &mut Record,
    broker: &Broker,
) -> Response {
    let mut response = endpoint.deny(&denial);
    if let Some(wait) = denial.retry_after() {
        let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    record.note_denied(denial.into_outcome());
    if let Err(stalled) = broker.audit.record_denial(record).await {
        let denial = Denial::from(stalled);
        response = endpoint.deny(&denial);
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        record.note_denied(denial.into_outcome());
    }
    response
}

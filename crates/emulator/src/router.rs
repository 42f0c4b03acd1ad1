//! Which request goes where. Every Google API is served at every address of the emulator.

use std::sync::Arc;

use federant_broker::audit::Severity;
use federant_broker::server::{self, Handler, Peer, Request, Response};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use http::Method;
use http::header::{AUTHORIZATION, HOST, ORIGIN, USER_AGENT};
use http::uri::Authority;

use crate::access::Caller;
use crate::call::{Call, is_emulated, is_google, not_emulated};
use crate::google::{self, AccessToken, impersonation};
use crate::services::Services;
use crate::trial::shims;
use crate::{admin, page, stand_ins, storage};

/// The inside of a tunnel to one of Google's hosts.
pub(crate) struct Tunnel(pub(crate) Arc<Services>);

impl Handler for Tunnel {
    async fn respond(&self, request: Request, peer: &Peer) -> Response {
        route(&self.0, request, peer).await
    }

    fn wants_certificate(&self) -> bool {
        self.0.broker.wants_certificate()
    }
}

pub(crate) async fn route(services: &Services, request: Request, peer: &Peer) -> Response {
    let host =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.map(|host| host.host().to_ascii_lowercase()).unwrap_or_default();
    if is_from_another_site(&request, &host) {
        let cause = "The Federant emulator answers only on loopback, and no other site's pages.";
        return server::api_error(&ApiError::new(403, "PERMISSION_DENIED", cause));
    }
    let user_agent = request.headers().get(USER_AGENT).and_then(|value| value.to_str().ok());
    if user_agent.is_some_and(shims::is_outside_trial) {
        let cause = "This Terraform was not started through the PATH that the Federant emulator \
                     sets, so it may be working on a real state. Run it as `terraform` or `tofu`.";
        services.notice(Severity::Warning, cause);
        // Terraform takes some 403s, like a 404, for a resource that is gone.
        return server::api_error(&ApiError::new(400, "FAILED_PRECONDITION", cause));
    }
    let is_emulated = is_emulated(&host);
    if is_emulated && is_for_broker(&request) {
        return services.broker.respond(request, peer).await;
    }
    let caller = identify(services, &request).await;
    if is_emulated && impersonation::is_for_broker(services, &request, &caller) {
        return services.broker.respond(request, peer).await;
    }

    let call = Call::read(request, host, caller).await;
    if call.path().starts_with("/computeMetadata/") {
        // Clients probe for it whatever they are told, so this is not worth a line of the log.
        return server::api_error(&ApiError::not_found("The emulator is no metadata server."));
    }
    if let Some(response) = page::respond(services, &call).await {
        return response;
    }
    // These wait for the disk, or for a key to be made.
    tokio::task::block_in_place(|| answer(services, &call)).unwrap_or_else(|| {
        let what = format!("{} {}{}", call.method(), call.host(), redacted(call.path()));
        services.notice(Severity::Warning, &format!("{what} is not emulated"));
        server::api_error(&not_emulated(&what))
    })
}

fn answer(services: &Services, call: &Call) -> Option<Response> {
    match call.api() {
        "storage" => storage::respond(services, call),
        _ if !call.is_emulated() => admin::respond(services, call),
        _ => stand_ins::respond(services, call)
            .or_else(|| google::respond(services, call))
            .or_else(|| impersonation::respond(services, call))
            .or_else(|| storage::respond(services, call))
            .or_else(|| admin::respond(services, call)),
    }
}

fn is_for_broker(request: &Request) -> bool {
    match request.uri().path() {
        "/v1/token" | "/v1beta/token" | "/v1/introspect" | "/generate_token" => true,
        "/health" | "/ready" => true,
        "/" => request.method() == Method::POST && !stand_ins::is_for_aws(request.headers()),
        _ => false,
    }
}

async fn identify(services: &Services, request: &Request) -> Caller {
    let Some(header) = request.headers().get(AUTHORIZATION) else { return Caller::Anonymous };
    let token = match header.to_str().ok().and_then(|header| header.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("Bearer") => token.trim(),
        _ => return Caller::Unrecognized,
    };
    if services.keys.secret.is_admin_token(token) {
        Caller::Admin
    } else if let Some(AccessToken { email, scope, .. }) = AccessToken::open(services, token) {
        Caller::Account { email, scope }
    } else if let Ok((identity, scope)) = services.broker.identity_of(token).await {
        Caller::Federated { identity, scope }
    } else {
        Caller::Unrecognized
    }
}

/// A page names its site in `Origin`, and in `Host` if it has pointed its own name at loopback.
fn is_from_another_site(request: &Request, host: &str) -> bool {
    let headers = request.headers();
    let is_ours = is_loopback(host) || is_google(host) || stand_ins::is_for_aws(headers);
    let own_site = headers.get(HOST).and_then(|host| host.to_str().ok());
    let site = headers.get(ORIGIN).map(|origin| Some(origin.to_str().ok()?.split_once("://")?.1));
    !is_ours || site.is_some_and(|site| site != own_site)
}

pub(crate) fn is_loopback(host: &str) -> bool {
    matches!(host, "127.0.0.1" | "localhost")
}

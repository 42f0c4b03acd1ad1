//! What listens on either port: the proxy, or else the router.

use std::sync::Arc;

use federant_broker::server::{Handler, Peer, Request, Response};
use http::Method;

use crate::proxy;
use crate::router::{is_loopback, route};
use crate::services::Services;

/// Either port.
pub(crate) struct Front(pub(crate) Arc<Services>);

impl Handler for Front {
    async fn respond(&self, request: Request, peer: &Peer) -> Response {
        match request.uri().authority().cloned() {
            Some(target) if request.method() == Method::CONNECT || !is_loopback(target.host()) => {
                proxy::relay(&self.0, &target, request, peer).await
            }
            _ => route(&self.0, request, peer).await,
        }
    }

    fn wants_certificate(&self) -> bool {
        self.0.broker.wants_certificate()
    }
}

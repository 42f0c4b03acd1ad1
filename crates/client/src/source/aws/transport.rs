//! Carries the calls of AWS's crates under the same rules as our own. They retry by themselves.

use std::error::Error;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use federant_outbound as outbound;

use crate::call::Address;

const ATTEMPT_TIME: Duration = Duration::from_secs(10);

pub(super) fn client() -> SharedHttpClient {
    http_client_fn(|settings, _| {
        SharedHttpConnector::new(Transport(settings.read_timeout().unwrap_or(ATTEMPT_TIME)))
    })
}

#[derive(Debug)]
struct Transport(Duration);

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let limit = self.0;
        HttpConnectorFuture::new(async move {
            send(request, limit).await.map_err(|error| match error.downcast_ref() {
                Some(outbound::Failure::TimedOut(_)) => ConnectorError::timeout(error),
                Some(outbound::Failure::Network(_)) => ConnectorError::io(error),
                _ => ConnectorError::user(error),
            })
        })
    }
}

async fn send(
    request: HttpRequest,
    limit: Duration,
) -> Result<HttpResponse, Box<dyn Error + Send + Sync>> {
    let address = Address::parse(request.uri())?;
    let (head, body) = request.try_into_http1x()?.into_parts();
    let body = body.bytes().unwrap_or_default().to_vec();
    let request = address.request(head.method)?.headers(head.headers).body(body);
    let reply = outbound::send(request, limit).await?;
    let mut response = HttpResponse::new(reply.status.into(), reply.body.into());
    *response.headers_mut() = reply.headers.try_into()?;
    Ok(response)
}

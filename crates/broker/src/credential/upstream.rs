//! The calls that one check makes to AWS or Terraform.

use std::time::Duration;

use federant_core::refusal::CredentialFault;
use federant_core::secure_url::SecureUrl;
use federant_outbound::{self as outbound, Failure, Reply, RequestBuilder};
use tokio::time::{Instant, sleep};

use crate::caller::Caller;

pub(super) struct Upstream {
    pub(super) service: &'static str,
    pub(super) caller: Caller,
    /// When the check stops waiting for the service to have room.
    pub(super) deadline: Instant,
}

impl Upstream {
    pub(super) fn new(service: &'static str, caller: Caller) -> Self {
        Self { service, caller, deadline: Instant::now() + caller.patience() }
    }

    /// Sends `call`, and again for as long as the service says that it is past its rate limit.
    pub(super) async fn send(
        &self,
        call: impl Fn() -> Result<RequestBuilder, Failure>,
        limit: Duration,
        is_rate_limited: fn(&Reply) -> bool,
    ) -> Result<Reply, CredentialFault> {
        let failed = |failure: Failure| self.outage(failure.to_string(), None);
        let mut pauses = outbound::pauses();
        loop {
            let reply = self.caller.send(call().map_err(failed)?, limit).await.map_err(failed)?;
            if !is_rate_limited(&reply) {
                return Ok(reply);
            }
            let pause = reply.retry_after().unwrap_or_default() + pauses.next().unwrap_or_default();
            if Instant::now() + pause >= self.deadline {
                let retry_after = reply.retry_after().unwrap_or(pause);
                return Err(self.outage("it is past its rate limit".to_owned(), Some(retry_after)));
            }
            sleep(pause).await;
        }
    }

    /// The fault for a reply that is neither a yes nor a no.
    pub(super) fn unexpected(&self, reply: &Reply) -> CredentialFault {
        self.outage(format!("it answered {}", reply.status), reply.retry_after())
    }

    pub(super) fn outage(&self, cause: String, retry_after: Option<Duration>) -> CredentialFault {
        CredentialFault::Unreachable { service: self.service, cause, retry_after }
    }
}

/// Where credentials are checked, if not at the vendors' public addresses.
#[derive(Clone, Debug, Default)]
pub struct Upstreams {
    pub terraform: Option<SecureUrl>,
    pub aws_sts: Option<SecureUrl>,
}

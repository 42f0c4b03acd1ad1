//! `POST /v1/projects/-/serviceAccounts/EMAIL:METHOD`: a federated token in, Google's token out.

use std::borrow::Cow;

use federant_core::Refusal;
use federant_core::refusal::{CredentialFault, FederatedTokenFault};
use federant_core::text::redacted;
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_core::wire::iam::{ApiError, Method};
use percent_encoding::percent_decode_str;

use super::call::{Call, Endpoint};
use super::method_body::MethodBody;
use crate::audit::Record;
use crate::denial::Denial;
use crate::grant::Impersonation;
use crate::server::{self, Response};

/// A federated token needs one of these to call IAM Credentials.
const SCOPES: [&str; 2] = [CLOUD_PLATFORM_SCOPE, "https://www.googleapis.com/auth/iam"];

pub(super) struct Impersonate<'a> {
    project: &'a str,
    account: Cow<'a, str>,
    method: Method,
}

impl<'a> Impersonate<'a> {
    pub(super) fn at(path: &'a str) -> Option<Self> {
        let (project, rest) =
            path.strip_prefix("/v1/projects/")?.split_once("/serviceAccounts/")?;
        let (account, method) = rest.rsplit_once(':')?;
        let account = percent_decode_str(account).decode_utf8_lossy();
        Some(Self { project, account, method: Method::parse(method)? })
    }
}

impl Endpoint for Impersonate<'_> {
    const MINTS: bool = true;

    fn name(&self) -> &'static str {
        self.method.name()
    }

    async fn decide(&self, call: Call<'_>, record: &mut Record) -> Result<Response, Denial> {
        let Call { broker, policy, request, caller } = call;
        record.service_account = Some(redacted(&self.account));
        let token = request.bearer_token().unwrap_or_default();
        record.note_presented(token);
        let workload = broker.workload(token, policy, record).await?;
        if !workload.scope().split_whitespace().any(|scope| SCOPES.contains(&scope)) {
            return Err(Refusal::from(FederatedTokenFault::NoIamScope).into());
        }

        if self.project != "-" {
            return Err(Denial::invalid(
                "The resource name must start with projects/-/serviceAccounts/.",
            ));
        }
        let body =
            MethodBody::parse(request.body().map_err(Denial::invalid)?).map_err(Denial::invalid)?;
        let asked = Impersonation {
            caller,
            account: &self.account,
            delegates: &body.delegates().map_err(Denial::invalid)?,
            call: body.call(self.method, record.time).map_err(Denial::invalid)?,
        };
        Ok(server::json(200, &broker.impersonate(policy, &workload, asked, record).await?))
    }

    fn deny(&self, denial: &Denial) -> Response {
        server::api_error(&match denial {
            Denial::Invalid(malformed) => ApiError::invalid_argument(malformed.to_string()),
            Denial::Refused(Refusal::Credential(CredentialFault::FederatedToken {
                cause: FederatedTokenFault::NoIamScope,
            })) => ApiError::new(
                403,
                "PERMISSION_DENIED",
                "Request had insufficient authentication scopes.",
            ),
            Denial::Refused(refusal) => ApiError::refused(refusal, self.method.permission()),
            Denial::Failed(error) => error.reply.clone(),
        })
    }
}

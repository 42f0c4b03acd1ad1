//! `POST /generate_token`: a Terraform run's token in, its workspace's Google token out.
//!
//! The replies are those of the Cloud Function that this call replaces.

use federant_core::Refusal;
use federant_core::refusal::{BindingFault, CredentialFault, RunFault};
use federant_core::wire::sts::RunCredential;
use federant_core::wire::{CLOUD_PLATFORM_SCOPE, iam};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::call::{Call, Endpoint};
use crate::audit::Record;
use crate::denial::{Denial, Malformed};
use crate::grant::Impersonation;
use crate::server::{self, Response};
use crate::workload::Workload;

pub(super) struct WorkspaceToken;

impl WorkspaceToken {
    /// Without a mapping the call does not exist, so that nobody can make the broker call Terraform.
    pub(super) fn is_served(call: Call<'_>) -> bool {
        !call.policy.workspaces().is_empty()
    }
}

impl Endpoint for WorkspaceToken {
    const MINTS: bool = true;

    fn name(&self) -> &'static str {
        "workspaceToken"
    }

    async fn decide(&self, call: Call<'_>, record: &mut Record) -> Result<Response, Denial> {
        let Call { broker, policy, request, caller } = call;
        let body = request.body().ok().filter(|_| request.is_json());
        let json = body.and_then(|body| serde_json::from_slice::<Value>(body).ok());
        let run = RunCredential::from_json(json.ok_or(Malformed::NotJson)?)
            .ok_or_else(|| Malformed::RunCredential(RunCredential::SHAPE.to_owned()))?;
        record.note_presented(run.token.expose_secret());

        let workspaces = policy.workspaces();
        record.provider = Some(workspaces.provider().name().clone());
        let credential = broker.verifiers.verify_run(&run, caller).await?;
        let workload = Workload::admit(credential, workspaces.provider(), String::new(), record)?;
        let asked = Impersonation {
            caller,
            account: workspaces.account_for(workload.identity()).map_err(Refusal::from)?.as_str(),
            delegates: &[],
            call: iam::Call::AccessToken {
                scope: vec![CLOUD_PLATFORM_SCOPE.to_owned()],
                lifetime: iam::Call::DEFAULT_LIFETIME,
            },
        };
        let minted = broker.impersonate(policy, &workload, asked, record).await?;
        Ok(server::json(
            200,
            &json!({"status": "success", "token": minted.secret().expose_secret()}),
        ))
    }

    fn deny(&self, denial: &Denial) -> Response {
        let error = |code, key: &str, text: &str| {
            server::json(code, &json!({"status": "error", key: text, "token": null}))
        };
        match denial {
            Denial::Invalid(malformed @ Malformed::NotJson) => {
                server::json(400, &json!({"status": "error", "message": malformed.to_string()}))
            }
            Denial::Invalid(malformed) => error(400, "message", &malformed.to_string()),
            Denial::Refused(Refusal::Credential(CredentialFault::Run(fault))) => match fault {
                RunFault::Format { detail } => {
                    error(400, "message", &Malformed::RunCredential(detail.clone()).to_string())
                }
                RunFault::Unauthorized => error(401, "msg", "Unauthorized"),
                RunFault::UserToken => {
                    error(400, "msg", "Token does not belong to a service account")
                }
                RunFault::NotARun { .. }
                | RunFault::NotARunsPermission { .. }
                | RunFault::NotCurrent { .. }
                | RunFault::OtherRun { .. } => {
                    error(403, "msg", "Token does not belong to this run")
                }
                RunFault::UnknownRun { .. } => error(404, "msg", "run not found"),
                RunFault::Inactive { .. } => {
                    error(400, "msg", "run status not planning or applying")
                }
            },
            Denial::Refused(Refusal::Credential(CredentialFault::Throttled { .. })) => {
                error(429, "msg", "Too Many Requests")
            }
            Denial::Refused(Refusal::Credential(_)) | Denial::Failed(_) => {
                error(502, "msg", "Bad Gateway")
            }
            Denial::Refused(Refusal::Binding(BindingFault::UnmappedWorkspace {
                workspace,
                ..
            })) => error(404, "msg", &format!("no identity for workspace: {workspace}")),
            Denial::Refused(_) => error(403, "msg", "Forbidden"),
        }
    }
}

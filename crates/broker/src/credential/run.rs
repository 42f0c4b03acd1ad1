//! Terraform run tokens: Terraform itself says which run a token belongs to.

use std::net::IpAddr;
use std::time::Duration;

use chrono::TimeDelta;
use federant_core::issuers::HCP_TERRAFORM_URI;
use federant_core::refusal::{CredentialFault, RunFault};
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_core::wire::sts::RunCredential;
use federant_outbound::{self as outbound, Method, header};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::Verified;
use super::throttle::Throttle;

const SERVICE: &str = "Terraform";
const CALL_TIME: Duration = Duration::from_secs(4);

/// Nothing tells the broker when a run ends, so its federated token is kept short.
const LIFETIME: TimeDelta = TimeDelta::minutes(10);

pub(super) struct Verifier {
    base: SecureUrl,
    throttle: Throttle,
}

/// Reads the subject token of a `terraform_run` provider.
pub(super) fn parse(token: &str) -> Result<RunCredential, CredentialFault> {
    let malformed = || RunFault::Format { detail: RunCredential::SHAPE.to_owned() };
    Ok(serde_json::from_str(token).ok().and_then(RunCredential::from_json).ok_or_else(malformed)?)
}

impl Verifier {
    pub(super) fn new(base: Option<SecureUrl>) -> Self {
        #[expect(clippy::expect_used, reason = "a constant URL")]
        let hcp = || SecureUrl::parse_base(HCP_TERRAFORM_URI).expect("valid URL");
        Self { base: base.unwrap_or_else(hcp), throttle: Throttle::new(SERVICE) }
    }

    pub(super) async fn verify(
        &self,
        credential: &RunCredential,
        caller: IpAddr,
    ) -> Result<Verified, CredentialFault> {
        if !is_id("run-", &credential.run_id) {
            let detail = "RUN_ID must be `run-` and then letters and digits".to_owned();
            return Err(RunFault::Format { detail }.into());
        }
        let token = credential.token.expose_secret();
        if token.is_empty() || token.len() > 4096 || !token.bytes().all(|b| b.is_ascii_graphic()) {
            return Err(RunFault::Unauthorized.into());
        }
        self.throttle.run(caller, self.ask(token, &credential.run_id)).await
    }

    async fn ask(&self, token: &str, run_id: &str) -> Result<Verified, CredentialFault> {
        let (account, run) =
            tokio::join!(self.get(token, "account", "details"), self.get(token, "runs", run_id));
        check_owner(&account?.ok_or_else(|| unusable("account"))?, run_id)?;
        let run = run?.ok_or_else(|| RunFault::UnknownRun { run: run_id.to_owned() })?;
        if text(&run, "/id") != Some(run_id) {
            return Err(unusable("run"));
        }
        let phase = phase(&run, run_id)?;

        let workspace_id = text(&run, "/relationships/workspace/data/id");
        let workspace_id =
            workspace_id.filter(|id| is_id("ws-", id)).ok_or_else(|| unusable("run"))?;
        let workspace = self.get(token, "workspaces", workspace_id).await?;
        let claims = workspace
            .filter(|workspace| text(workspace, "/id") == Some(workspace_id))
            .and_then(|workspace| claims(&workspace, run_id, phase))
            .ok_or_else(|| unusable("workspace"))?;
        Ok(Verified { claims: claims.to_string(), lifetime: LIFETIME })
    }

    /// The `data` of a resource. Terraform answers 404 for what is forbidden as for what is absent.
    async fn get(
        &self,
        token: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Value>, CredentialFault> {
        let call = async {
            let call =
                outbound::request(Method::GET, &self.base.with_path(["api", "v2", kind, id]))?
                    .bearer_auth(token)
                    .header(header::CONTENT_TYPE, "application/vnd.api+json");
            outbound::send_with_retries(call, CALL_TIME).await
        };
        let reply = call.await.map_err(|failure| unreachable(failure.to_string()))?;
        match reply.status.as_u16() {
            200 => {
                let data =
                    reply.json::<Value>().and_then(|mut body| Some(body.get_mut("data")?.take()));
                data.map(Some).ok_or_else(|| unusable(kind))
            }
            401 => Err(RunFault::Unauthorized.into()),
            404 => Ok(None),
            _ => Err(unreachable(format!("it answered {}", reply.status))),
        }
    }
}

/// Team and organization tokens are service accounts too, and can read other people's runs. Only
/// the authenticated resource ties a token to one run.
fn check_owner(account: &Value, run_id: &str) -> Result<(), CredentialFault> {
    let is_service_account =
        account.pointer("/attributes/is-service-account").and_then(Value::as_bool);
    if !is_service_account.ok_or_else(|| unusable("account"))? {
        return Err(RunFault::UserToken.into());
    }
    let resource =
        |field| text(account, &format!("/relationships/authenticated-resource/data/{field}"));
    let fault = match (resource("type"), resource("id")) {
        (Some("runs"), Some(id)) if id == run_id => return Ok(()),
        (Some("runs"), id) => RunFault::OtherRun {
            actual: redacted(id.unwrap_or_default()),
            claimed: run_id.to_owned(),
        },
        (other, _) => RunFault::NotARun { resource_type: redacted(other.unwrap_or("none")) },
    };
    Err(fault.into())
}

/// A speculative run counts as a plan whatever its status, and so does one that does not say.
fn phase(run: &Value, run_id: &str) -> Result<&'static str, CredentialFault> {
    let may_apply = run.pointer("/attributes/plan-only") == Some(&Value::Bool(false));
    match text(run, "/attributes/status").ok_or_else(|| unusable("run"))? {
        "applying" if may_apply => Ok("apply"),
        "applying" | "planning" => Ok("plan"),
        status => {
            Err(RunFault::Inactive { run: run_id.to_owned(), status: redacted(status) }.into())
        }
    }
}

fn claims(workspace: &Value, run_id: &str, phase: &str) -> Option<Value> {
    let mut claims = json!({
        "terraform_organization_name": text(workspace, "/relationships/organization/data/id")?,
        "terraform_workspace_id": text(workspace, "/id")?,
        "terraform_workspace_name": text(workspace, "/attributes/name")?,
        "terraform_run_id": run_id,
        "terraform_run_phase": phase,
    });
    if let Some(project) = text(workspace, "/relationships/project/data/id") {
        claims.as_object_mut()?.insert("terraform_project_id".to_owned(), project.into());
    }
    Some(claims)
}

fn text<'a>(data: &'a Value, pointer: &str) -> Option<&'a str> {
    data.pointer(pointer)?.as_str()
}

fn is_id(prefix: &str, id: &str) -> bool {
    id.strip_prefix(prefix).is_some_and(|rest| {
        (1..=64).contains(&rest.len()) && rest.bytes().all(|b| b.is_ascii_alphanumeric())
    })
}

fn unusable(what: &str) -> CredentialFault {
    unreachable(format!("its reply about the {what} is not what its API describes"))
}

fn unreachable(cause: String) -> CredentialFault {
    CredentialFault::Unreachable { service: SERVICE, cause }
}

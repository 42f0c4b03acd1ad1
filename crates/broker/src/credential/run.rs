//! Terraform run tokens: Terraform itself says which run a token belongs to.

use std::time::Duration;

use chrono::TimeDelta;
use federant_core::issuers::HCP_TERRAFORM_URI;
use federant_core::refusal::{CredentialFault, RunFault};
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_core::wire::sts::RunCredential;
use federant_outbound::{self as outbound, Method, Reply, header};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::throttle::{Fingerprints, Throttle};
use super::upstream::Upstream;
use super::verified::{Proof, RunTokenRule, Verified};
use crate::caller::Caller;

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
        Self { base: base.unwrap_or_else(hcp), throttle: Throttle::default() }
    }

    pub(super) async fn verify(
        &self,
        credential: &RunCredential,
        caller: Caller,
    ) -> Result<Verified, CredentialFault> {
        if !is_id("run-", &credential.run_id) {
            let detail = "RUN_ID must be `run-` and then letters and digits".to_owned();
            return Err(RunFault::Format { detail }.into());
        }
        let token = credential.token.expose_secret();
        if token.is_empty() || token.len() > 4096 || !token.bytes().all(|b| b.is_ascii_graphic()) {
            return Err(RunFault::Unauthorized.into());
        }
        let (upstream, run_id) = (Upstream::new(SERVICE, caller), &credential.run_id);
        let fingerprints = Fingerprints::new(&format!("{run_id} {token}"), Some(token.as_bytes()));
        self.throttle.run(&upstream, fingerprints, self.ask(&upstream, token, run_id)).await
    }

    async fn ask(
        &self,
        upstream: &Upstream,
        token: &str,
        run_id: &str,
    ) -> Result<Verified, CredentialFault> {
        let get = |kind, id| self.get(upstream, token, kind, id);
        let (account, run) = tokio::join!(get("account", "details"), get("runs", run_id));
        let rule = rule_for(&account?.ok_or_else(|| unusable("account"))?, run_id)?;
        let run = run?.ok_or_else(|| RunFault::UnknownRun { run: run_id.to_owned() })?;
        if text(&run, "/id") != Some(run_id) {
            return Err(unusable("run"));
        }
        let phase = phase(&run, run_id)?;

        let workspace_id = text(&run, "/relationships/workspace/data/id");
        let workspace_id =
            workspace_id.filter(|id| is_id("ws-", id)).ok_or_else(|| unusable("run"))?;
        let workspace = (self.get(upstream, token, "workspaces", workspace_id).await?)
            .filter(|workspace| text(workspace, "/id") == Some(workspace_id))
            .ok_or_else(|| unusable("workspace"))?;
        let phase = match rule {
            RunTokenRule::Run => phase,
            // The token may be left over from an earlier plan of the same workspace.
            RunTokenRule::Workspace => check_workspace(&workspace, run_id).map(|()| "plan")?,
        };
        let claims = claims(&workspace, run_id, phase).ok_or_else(|| unusable("workspace"))?;
        Ok(Verified { claims: claims.to_string(), proof: Proof::Run(rule), lifetime: LIFETIME })
    }

    /// The `data` of a resource. Terraform answers 404 for what is forbidden as for what is absent.
    async fn get(
        &self,
        upstream: &Upstream,
        token: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Value>, CredentialFault> {
        let call = || {
            Ok(outbound::request(Method::GET, &self.base.with_path(["api", "v2", kind, id]))?
                .bearer_auth(token)
                .header(header::CONTENT_TYPE, "application/vnd.api+json"))
        };
        let is_rate_limited = |reply: &Reply| reply.status == 429 && reply.retry_after().is_some();
        let reply = upstream.send(call, CALL_TIME, is_rate_limited).await?;
        match reply.status.as_u16() {
            200 => {
                let data =
                    reply.json::<Value>().and_then(|mut body| Some(body.get_mut("data")?.take()));
                data.map(Some).ok_or_else(|| unusable(kind))
            }
            401 => Err(RunFault::Unauthorized.into()),
            404 => Ok(None),
            _ => Err(upstream.unexpected(&reply)),
        }
    }
}

/// Team and organization tokens are service accounts too, and can read other people's runs. Only
/// the authenticated resource ties a token to one run. Where Terraform names the organization
/// there, or nothing, the token must still pass [`check_workspace`].
fn rule_for(account: &Value, run_id: &str) -> Result<RunTokenRule, CredentialFault> {
    let is_service_account =
        account.pointer("/attributes/is-service-account").and_then(Value::as_bool);
    if !is_service_account.ok_or_else(|| unusable("account"))? {
        return Err(RunFault::UserToken.into());
    }
    let resource =
        |field| text(account, &format!("/relationships/authenticated-resource/data/{field}"));
    // Nobody chooses a service account's name, and a team's starts with `api-team`.
    let is_organizations =
        text(account, "/attributes/username").is_some_and(|name| name.starts_with("api-org-"));
    let fault = match (resource("type"), resource("id")) {
        (Some("runs"), Some(id)) if id == run_id => return Ok(RunTokenRule::Run),
        (Some("organizations") | None, _) if is_organizations => {
            return Ok(RunTokenRule::Workspace);
        }
        (Some("runs"), id) => RunFault::OtherRun {
            actual: redacted(id.unwrap_or_default()),
            claimed: run_id.to_owned(),
        },
        (other, _) => RunFault::NotARun { resource_type: redacted(other.unwrap_or("none")) },
    };
    Err(fault.into())
}

/// A run's token can write its workspace's state and little else. An organization's own token can
/// update the workspace, and a run of a workspace that only shares this state cannot write it.
fn check_workspace(workspace: &Value, run_id: &str) -> Result<(), RunFault> {
    const OF_A_RUN: [(&str, bool); 4] = [
        ("can-create-state-versions", true),
        ("can-update", false),
        ("can-queue-run", false),
        ("can-read-variable", false),
    ];
    for (permission, wanted) in OF_A_RUN {
        let flag = workspace.pointer(&format!("/attributes/permissions/{permission}"));
        if flag.map_or(Some(false), Value::as_bool) != Some(wanted) {
            return Err(RunFault::NotARunsPermission { permission });
        }
    }
    if text(workspace, "/relationships/current-run/data/id") != Some(run_id) {
        return Err(RunFault::NotCurrent { run: run_id.to_owned() });
    }
    Ok(())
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
    let cause = format!("its reply about the {what} is not what its API describes");
    CredentialFault::Unreachable { service: SERVICE, cause, retry_after: None }
}

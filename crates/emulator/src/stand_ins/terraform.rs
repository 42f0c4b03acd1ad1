//! HCP Terraform's API, as far as the check of a run token needs it.

use federant_broker::server::{self, Response};
use federant_core::wire::sts::RunCredential;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::claims::{Claims, required, text};
use super::platforms::{TERRAFORM_VARIABLES, no_identity};
use crate::call::Call;
use crate::keys::{Sealed, Secret};
use crate::ports::Ports;
use crate::{Error, Variables};

/// A run that never ends, and all that its token can read.
#[derive(Serialize, Deserialize)]
struct Run {
    id: String,
    status: String,
    organization: String,
    project_id: Option<String>,
    workspace_id: String,
    workspace_name: String,
}

impl Sealed for Run {
    const PREFIX: &str = "federant.atlasv1.";
}

pub(super) fn run(
    secret: &Secret,
    ports: Ports,
    claims: &Claims,
) -> Result<(RunCredential, Variables), Error> {
    let claim = |name| required(claims, name, "terraform:apply");
    let status = match claim("terraform_run_phase")?.as_str() {
        "plan" => "planning",
        "apply" => "applying",
        _ => return Err(Error::Usage("`terraform_run_phase` is `plan` or `apply`".to_owned())),
    };
    let run = Run {
        id: claim("terraform_run_id")?,
        status: status.to_owned(),
        organization: claim("terraform_organization_name")?,
        project_id: text(claims, "terraform_project_id").map(str::to_owned),
        workspace_id: claim("terraform_workspace_id")?,
        workspace_name: claim("terraform_workspace_name")?,
    };
    let token = secret.seal(&run);
    let slug = format!("{}/{}", run.organization, run.workspace_name);
    let values = [&ports.url(), token.expose_secret(), &run.id, &run.workspace_name, &slug];
    let mut variables = no_identity();
    for (name, value) in TERRAFORM_VARIABLES.into_iter().zip(values) {
        variables.set(&[name], value);
    }
    Ok((RunCredential { token, run_id: run.id }, variables))
}

pub(super) fn respond(secret: &Secret, call: &Call, kind: &str, id: &str) -> Response {
    let error = |code: u16, title| {
        server::json(code, &json!({"errors": [{"status": code.to_string(), "title": title}]}))
    };
    let run = call.bearer_token().and_then(|token| secret.open::<Run>(token));
    let mut response = match run.map(|run| run.resource(kind, id)) {
        Some(Some(data)) => server::json(200, &json!({"data": data})),
        Some(None) => error(404, "not found"),
        None => error(401, "unauthorized"),
    };
    let media_type = HeaderValue::from_static("application/vnd.api+json");
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    response
}

impl Run {
    fn resource(&self, kind: &str, id: &str) -> Option<Value> {
        let link = |kind: &str, id: &str| json!({"data": {"type": kind, "id": id}});
        Some(match (kind, id) {
            ("account", "details") => json!({
                "type": "users",
                "id": "user-federantemulator",
                "attributes": {"username": "federant-emulator", "is-service-account": true},
                "relationships": {"authenticated-resource": link("runs", &self.id)},
            }),
            ("runs", id) if id == self.id => json!({
                "type": kind,
                "id": id,
                "attributes": {"status": self.status, "plan-only": false},
                "relationships": {"workspace": link("workspaces", &self.workspace_id)},
            }),
            ("workspaces", id) if id == self.workspace_id => json!({
                "type": kind,
                "id": id,
                "attributes": {"name": self.workspace_name},
                "relationships": {
                    "organization": link("organizations", &self.organization),
                    "project": self.project_id.as_ref().map(|id| link("projects", id)),
                },
            }),
            _ => return None,
        })
    }
}

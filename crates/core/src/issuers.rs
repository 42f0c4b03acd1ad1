//! What is known about the issuers that workloads commonly come from.

/// One issuer's tokens.
#[derive(Debug)]
pub struct IssuerModel {
    pub name: &'static str,
    /// The issuer URIs at which anyone can sign up and get a token. A provider that trusts one of
    /// them without a condition admits the whole world.
    pub shared_uris: &'static [&'static str],
    /// The claim that best pins one customer.
    pub tenant_claim: &'static str,
    pub claims: &'static [&'static str],
    /// Whether a token can have claims beyond `claims`.
    pub open_ended: bool,
}

impl IssuerModel {
    /// The model of a shared OIDC issuer.
    pub fn shared(issuer_uri: &str) -> Option<&'static Self> {
        let uri = without_final_slash(issuer_uri);
        [&GITHUB, &GITLAB, &TERRAFORM, &BUILDKITE, &CIRCLECI, &GOOGLE]
            .into_iter()
            .find(|model| model.shared_uris.iter().any(|shared| shared.eq_ignore_ascii_case(uri)))
    }
}

/// Google's own guide gives GitHub's issuer with a final slash that its tokens lack.
pub fn without_final_slash(issuer_uri: &str) -> &str {
    issuer_uri.strip_suffix('/').unwrap_or(issuer_uri)
}

pub const GITHUB_URI: &str = "https://token.actions.githubusercontent.com";
pub const GITLAB_URI: &str = "https://gitlab.com";
pub const HCP_TERRAFORM_URI: &str = "https://app.terraform.io";
const HCP_TERRAFORM_URIS: &[&str] = &[HCP_TERRAFORM_URI, "https://app.eu.terraform.io"];

/// The claims that any OIDC token may have.
pub const REGISTERED_CLAIMS: &[&str] = &["aud", "exp", "iat", "iss", "jti", "nbf", "sub"];

#[rustfmt::skip]
pub static GITHUB: IssuerModel = IssuerModel {
    name: "GitHub Actions",
    shared_uris: &[GITHUB_URI],
    tenant_claim: "repository_owner_id",
    claims: &[
        "actor", "actor_id", "base_ref", "check_run_id", "enterprise", "enterprise_id", "environment",
        "event_name", "head_ref", "job_workflow_ref", "job_workflow_sha", "ref", "ref_protected", "ref_type",
        "repository", "repository_id", "repository_owner", "repository_owner_id", "repository_visibility",
        "run_attempt", "run_id", "run_number", "runner_environment", "sha", "workflow", "workflow_ref",
        "workflow_sha",
    ],
    open_ended: true,
};

#[rustfmt::skip]
pub static GITLAB: IssuerModel = IssuerModel {
    name: "GitLab.com",
    shared_uris: &[GITLAB_URI],
    tenant_claim: "namespace_id",
    claims: &[
        "ci_config_ref_uri", "ci_config_sha", "deployment_tier", "environment", "environment_action",
        "environment_protected", "groups_direct", "job_id", "job_namespace_id", "job_namespace_path",
        "job_project_id", "job_project_path", "namespace_id", "namespace_path", "pipeline_id",
        "pipeline_source", "project_id", "project_path", "project_visibility", "ref", "ref_path",
        "ref_protected", "ref_type", "runner_environment", "runner_id", "sha", "user_access_level",
        "user_email", "user_id", "user_login",
    ],
    open_ended: true,
};

#[rustfmt::skip]
pub static TERRAFORM: IssuerModel = IssuerModel {
    name: "HCP Terraform",
    shared_uris: HCP_TERRAFORM_URIS,
    tenant_claim: "terraform_organization_id",
    claims: &[
        "terraform_full_workspace", "terraform_operation", "terraform_organization_id",
        "terraform_organization_name", "terraform_project_id", "terraform_project_name", "terraform_run_id",
        "terraform_run_phase", "terraform_stack_deployment_name", "terraform_stack_id", "terraform_stack_name",
        "terraform_workspace_id", "terraform_workspace_name",
    ],
    open_ended: true,
};

#[rustfmt::skip]
static BUILDKITE: IssuerModel = IssuerModel {
    name: "Buildkite",
    shared_uris: &["https://agent.buildkite.com"],
    tenant_claim: "organization_id",
    claims: &[
        "agent_id", "build_branch", "build_commit", "build_number", "build_tag", "job_id", "organization_id",
        "organization_slug", "pipeline_id", "pipeline_slug", "step_key",
    ],
    open_ended: true,
};

static CIRCLECI: IssuerModel = IssuerModel {
    name: "CircleCI",
    shared_uris: &["https://oidc.circleci.com"],
    tenant_claim: "oidc.circleci.com/project-id",
    claims: &[
        "oidc.circleci.com/project-id",
        "oidc.circleci.com/vcs-origin",
        "oidc.circleci.com/vcs-ref",
    ],
    open_ended: true,
};

static GOOGLE: IssuerModel = IssuerModel {
    name: "Google",
    shared_uris: &["https://accounts.google.com"],
    tenant_claim: "sub",
    claims: &["azp", "email", "email_verified", "hd"],
    open_ended: true,
};

/// What Terraform's API tells about a run token.
#[rustfmt::skip]
pub static TERRAFORM_RUN: IssuerModel = IssuerModel {
    name: "HCP Terraform",
    shared_uris: HCP_TERRAFORM_URIS,
    tenant_claim: "terraform_organization_name",
    claims: &[
        "terraform_organization_name", "terraform_project_id", "terraform_run_id", "terraform_run_phase",
        "terraform_workspace_id", "terraform_workspace_name",
    ],
    open_ended: false,
};

/// What AWS tells about a caller. The provider's account id pins the tenant.
pub static AWS: IssuerModel = IssuerModel {
    name: "AWS",
    shared_uris: &[],
    tenant_claim: "account",
    claims: &["account", "arn", "userid"],
    open_ended: false,
};

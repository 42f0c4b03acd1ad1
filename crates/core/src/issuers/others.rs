//! AWS, Kubernetes, and the issuers of which less is known.

use super::model::Role::{Chosen, Listed, Name, TenantId, TenantName};
use super::model::{
    COMMITS, GIT_NAME, IssuerModel, Level, Outline, Part, TEXT, UUID, always, when,
};

const IAM_NAME: &str = "[A-Za-z0-9_+=,.@-]+";
const DNS_NAME: &str = "[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?";
const SLUG: &str = "[A-Za-z0-9_-]+";
const BRACED_UUID: &str = r"\{[0-9a-f-]+\}";
const UUIDS: &[&str] =
    &["00000000-0000-4000-8000-000000000001", "99999999-0000-4000-8000-000000000001"];
const MORE_UUIDS: &[&str] =
    &["00000000-0000-4000-8000-000000000002", "99999999-0000-4000-8000-000000000002"];

/// What AWS tells about a caller. The provider's account id pins the tenant.
#[rustfmt::skip]
pub static AWS: IssuerModel = IssuerModel {
    id: "aws",
    name: "AWS",
    tenant_claim: "account",
    owner: Level::called("AWS account").named("account"),
    workload: Level::called("AWS identity").named("role"),
    outline: Outline {
        switch: "caller",
        kinds: &[("role", "role"), ("user", "user"), ("federated_user", "federated user"), ("root", "root user")],
        levels: &["account"],
    },
    shapes: &[("aws:role", &[])],
    parts: &[
        Part::new(TenantId, "account", "account", "[0-9]+", &["111122223333", "999988887777"]).at_most(12),
        Part::new(Listed, "partition", "", "aws(?:-cn|-us-gov|-eusc|-iso(?:-[a-z])?)?", &["aws", "aws-us-gov", "aws-cn"]),
        Part::switch("caller", &["role", "user", "federated_user", "root"]),
        Part::new(Name, "role", "role", IAM_NAME, &["ci-runner", "playground"]).at_most(64),
        Part::new(TenantId, "role_id", "role", "AROA[A-Z0-9]+", &["AROAEXAMPLEROLEID0001", "AROAEXAMPLEROLEID0009"]).at_most(21).of("role"),
        Part::new(Chosen, "session", "session", IAM_NAME, &["build-1042", "console"]).at_most(64),
        Part::new(Chosen, "user_path", "path", "/(?:[!-~]+/)?", &["/"]).at_most(512),
        Part::new(Name, "user", "user", IAM_NAME, &["octo-dev", "playground"]).at_most(64),
        Part::new(TenantId, "user_id", "user", "AIDA[A-Z0-9]+", &["AIDAEXAMPLEUSERID0001", "AIDAEXAMPLEUSERID0009"]).at_most(21).of("user"),
        Part::new(Chosen, "federated_user", "federated user", IAM_NAME, &["octo-dev"]).at_most(32),
    ],
    plain_claims: &["account"],
    rules: &[
        when(&[("caller", "role")], "arn", "arn:{partition}:sts::{account}:assumed-role/{role}/{session}"),
        when(&[("caller", "user")], "arn", "arn:{partition}:iam::{account}:user{user_path}{user}"),
        when(&[("caller", "federated_user")], "arn", "arn:{partition}:sts::{account}:federated-user/{federated_user}"),
        when(&[("caller", "root")], "arn", "arn:{partition}:iam::{account}:root"),
        when(&[("caller", "role")], "userid", "{role_id}:{session}"),
        when(&[("caller", "user")], "userid", "{user_id}"),
        when(&[("caller", "federated_user")], "userid", "{account}:{federated_user}"),
        when(&[("caller", "root")], "userid", "{account}"),
    ],
    open_ended: false,
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub static KUBERNETES: IssuerModel = IssuerModel {
    id: "kubernetes",
    name: "Kubernetes",
    private_uris: &[
        "https://kubernetes.default.svc*", "https://container.googleapis.com/*", "https://oidc.eks.*",
    ],
    telltale_claims: &["kubernetes.io"],
    owner: Level::called("namespace").named("namespace"),
    workload: Level::called("Kubernetes account").named("service_account"),
    outline: Outline::levels(&["service account", "namespace"]),
    shapes: &[("kubernetes:pod", &[])],
    parts: &[
        Part::new(Name, "namespace", "namespace", DNS_NAME, &["default", "playground"]).at_most(63),
        Part::new(Name, "service_account", "service account", DNS_NAME, &["octo-app", "playground"]).at_most(253),
        Part::new(TenantId, "service_account_uid", "service account", UUID, UUIDS).at_most(36).of("service_account"),
        Part::switch("in_pod", &["yes", "no"]),
        Part::new(Chosen, "pod", "pod", DNS_NAME, &["octo-app-7d4b9c8f6-x2x9z"]).at_most(253),
        Part::new(Chosen, "pod_uid", "pod uid", UUID, MORE_UUIDS).at_most(36),
    ],
    rules: &[
        always("sub", "system:serviceaccount:{namespace}:{service_account}"),
        always("kubernetes.io>namespace", "{namespace}"),
        always("kubernetes.io>serviceaccount>name", "{service_account}"),
        always("kubernetes.io>serviceaccount>uid", "{service_account_uid}"),
        when(&[("in_pod", "yes")], "kubernetes.io>pod>name", "{pod}"),
        when(&[("in_pod", "yes")], "kubernetes.io>pod>uid", "{pod_uid}"),
    ],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static BUILDKITE: IssuerModel = IssuerModel {
    id: "buildkite",
    name: "Buildkite",
    shared_uris: &["https://agent.buildkite.com"],
    tenant_claim: "organization_id",
    owner: Level::called("organization").named("organization_slug").with_id("organization_id"),
    workload: Level::called("pipeline").named("pipeline_slug").with_id("pipeline_id"),
    parts: &[
        Part::new(TenantName, "organization_slug", "organization", SLUG, &["acme", "stranger"]),
        // A job gets each id only if it asks for it.
        Part::switch("has_organization_id", &["yes", "no"]),
        Part::new(TenantId, "organization_id", "organization", UUID, UUIDS).at_most(36).of("organization_slug"),
        Part::new(Name, "pipeline_slug", "pipeline", SLUG, &["octo-app", "playground"]),
        Part::switch("has_pipeline_id", &["yes", "no"]),
        Part::new(TenantId, "pipeline_id", "pipeline", UUID, MORE_UUIDS).at_most(36).of("pipeline_slug"),
        Part::switch("trigger", &["branch", "tag"]),
        Part::new(Chosen, "branch", "branch", TEXT, &["main", "feature"]),
        Part::new(Chosen, "tag", "tag", GIT_NAME, &["v1.0.0", "nightly"]),
        Part::new(Chosen, "build_commit", "commit", TEXT, COMMITS),
        Part::new(Chosen, "step_key", "step", "[A-Za-z0-9_:-]*", &["deploy", "test"]),
        Part::new(Chosen, "job_id", "job", UUID, UUIDS).at_most(36),
        Part::new(Chosen, "agent_id", "agent", UUID, MORE_UUIDS).at_most(36),
        Part::new(Chosen, "aud", "", TEXT, &["https://buildkite.com/acme"]).at_most(256),
    ],
    plain_claims: &["agent_id", "aud", "build_commit", "job_id", "organization_slug", "pipeline_slug", "step_key"],
    rules: &[
        always("sub", "organization:{organization_slug}:pipeline:{pipeline_slug}:ref:{_ref}:commit:{build_commit}:step:{step_key}"),
        when(&[("trigger", "branch")], "_ref", "refs/heads/{branch}"),
        when(&[("trigger", "tag")], "_ref", "refs/tags/{tag}"),
        always("build_branch", "{branch}"),
        when(&[("trigger", "tag")], "build_tag", "{tag}"),
        when(&[("has_organization_id", "yes")], "organization_id", "{organization_id}"),
        when(&[("has_pipeline_id", "yes")], "pipeline_id", "{pipeline_id}"),
    ],
    other_claims: &["build_number", "build_source", "cluster_id", "queue_id", "runner_environment"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static CIRCLECI: IssuerModel = IssuerModel {
    id: "circleci",
    name: "CircleCI",
    shared_uris: &["https://oidc.circleci.com"],
    private_uris: &["https://oidc.circleci.com/org/*"],
    tenant_claim: "oidc.circleci.com/project-id",
    owner: Level::called("organization").with_id("oidc.circleci.com/org-id"),
    workload: Level::called("project").with_id("oidc.circleci.com/project-id"),
    parts: &[
        Part::new(TenantId, "organization", "organization", UUID, UUIDS).at_most(36),
        Part::new(TenantId, "project", "project", UUID, MORE_UUIDS).at_most(36),
        Part::new(Chosen, "user", "user", UUID, UUIDS).at_most(36),
        Part::switch("version", &["2", "1"]),
        Part::new(Chosen, "origin", "origin", TEXT, &["github.com/acme/octo-app", "github.com/stranger/playground"]),
        Part::new(Chosen, "ref", "ref", TEXT, &["refs/heads/main", "refs/heads/feature"]),
    ],
    rules: &[
        when(&[("version", "1")], "sub", "org/{organization}/project/{project}/user/{user}"),
        when(&[("version", "2")], "sub", "org/{organization}/project/{project}/user/{user}/vcs-origin/{origin}/vcs-ref/{ref}"),
        always("oidc.circleci.com/project-id", "{project}"),
        always("oidc.circleci.com/vcs-origin", "{origin}"),
        always("oidc.circleci.com/vcs-ref", "{ref}"),
    ],
    other_claims: &["oidc.circleci.com/context-ids", "oidc.circleci.com/org-id", "oidc.circleci.com/ssh-rerun"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static GOOGLE: IssuerModel = IssuerModel {
    id: "google",
    name: "Google",
    shared_uris: &["https://accounts.google.com"],
    owner: Level::called("Workspace domain").named("hd"),
    workload: Level::called("account").named("email").with_id("sub"),
    parts: &[
        Part::new(TenantId, "sub", "account", "[0-9]+", &["100000000000000000001", "900000000000000000009"]).at_most(21),
        // Anyone can have an address at `gmail.com`, where only the whole address names a customer.
        Part::switch("has_email", &["own", "gmail", "no"]),
        Part::new(TenantName, "domain", "domain", r"[a-z0-9.-]+\.[a-z]+", &["acme.example", "stranger.example"]),
        Part::new(Name, "mailbox", "mailbox", "[^@]+", &["octo-dev", "stranger"]).at_most(64),
        Part::new(TenantName, "gmail_user", "Gmail user", "[^@]+", &["octo.dev", "stranger"]).at_most(64),
        Part::switch("in_workspace", &["yes", "no"]),
        Part::new(TenantName, "hd", "Workspace domain", r"[a-z0-9.-]+\.[a-z]+", &["acme.example", "stranger.example"]),
    ],
    plain_claims: &["sub"],
    rules: &[
        when(&[("has_email", "own")], "email", "{mailbox}@{domain}"),
        when(&[("has_email", "gmail")], "email", "{gmail_user}@gmail.com"),
        when(&[("in_workspace", "yes")], "hd", "{hd}"),
    ],
    other_claims: &["azp", "email_verified"],
    attainable_claims: &["email_verified"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static BITBUCKET: IssuerModel = IssuerModel {
    id: "bitbucket",
    name: "Bitbucket Pipelines",
    private_uris: &["https://api.bitbucket.org/2.0/workspaces/*/pipelines-config/identity/oidc"],
    uri_is_a_name: true,
    tenant_claim: "workspaceUuid",
    owner: Level::called("workspace").with_id("workspaceUuid"),
    workload: Level::called("repository").with_id("repositoryUuid"),
    parts: &[
        Part::new(TenantId, "workspaceUuid", "workspace", BRACED_UUID, &["{00000000-0000-4000-8000-000000000001}", "{99999999-0000-4000-8000-000000000001}"]).at_most(38),
        Part::new(TenantId, "repositoryUuid", "repository", BRACED_UUID, &["{00000000-0000-4000-8000-000000000002}", "{99999999-0000-4000-8000-000000000002}"]).at_most(38),
        Part::switch("has_environment", &["no", "yes"]),
        Part::new(TenantId, "environment", "environment", BRACED_UUID, &["{00000000-0000-4000-8000-000000000003}", "{99999999-0000-4000-8000-000000000003}"]).at_most(38),
        Part::new(Chosen, "stepUuid", "step", BRACED_UUID, &["{00000000-0000-4000-8000-000000000004}"]).at_most(38),
    ],
    plain_claims: &["repositoryUuid", "stepUuid", "workspaceUuid"],
    rules: &[
        when(&[("has_environment", "no")], "sub", "{repositoryUuid}:{stepUuid}"),
        when(&[("has_environment", "yes")], "sub", "{repositoryUuid}:{environment}:{stepUuid}"),
        when(&[("has_environment", "yes")], "deploymentEnvironmentUuid", "{environment}"),
    ],
    other_claims: &["branchName", "pipelineUuid"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static AZURE_DEVOPS: IssuerModel = IssuerModel {
    id: "azure-devops",
    name: "Azure DevOps",
    private_uris: &["https://vstoken.dev.azure.com/*"],
    tenant_claim: "prj_id",
    owner: Level::called("organization").named("organization").with_id("org_id"),
    workload: Level::called("project").named("project").with_id("prj_id"),
    parts: &[
        Part::new(Name, "organization", "organization", SLUG, &["acme", "stranger"]),
        Part::new(Name, "project", "project", "[^/]+", &["platform", "playground"]),
        Part::switch("through", &["pipeline", "connection"]),
        Part::new(Name, "pipeline", "pipeline", TEXT, &["octo-app", "playground"]),
        Part::new(Name, "connection", "service connection", TEXT, &["google-cloud", "playground"]),
    ],
    rules: &[
        when(&[("through", "pipeline")], "sub", "p://{organization}/{project}/{pipeline}"),
        when(&[("through", "connection")], "sub", "sc://{organization}/{project}/{connection}"),
        always("aud", "api://AzureADTokenExchange"),
    ],
    other_claims: &["def_id", "org_id", "prj_id"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static ENTRA: IssuerModel = IssuerModel {
    id: "entra",
    name: "Microsoft Entra",
    private_uris: &["https://sts.windows.net/*", "https://login.microsoftonline.com/*/v2.0"],
    tenant_claim: "oid",
    owner: Level::called("tenant").with_id("tid"),
    workload: Level::called("object").with_id("oid"),
    parts: &[
        Part::new(TenantId, "tid", "tenant", UUID, UUIDS).at_most(36),
        Part::new(TenantId, "oid", "object", UUID, MORE_UUIDS).at_most(36),
        Part::new(TenantId, "sub", "subject", TEXT, MORE_UUIDS),
    ],
    plain_claims: &["oid", "sub", "tid"],
    other_claims: &["appid", "azp", "groups", "roles", "xms_mirid"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static SPACELIFT: IssuerModel = IssuerModel {
    id: "spacelift",
    name: "Spacelift",
    private_uris: &["https://*.app.spacelift.io", "https://*.app.us.spacelift.io"],
    uri_is_a_name: true,
    tenant_claim: "spaceId",
    owner: Level::called("space").with_id("spaceId"),
    workload: Level::called("stack").named("callerId"),
    parts: &[
        // A space's id ends in a random suffix, except for `root` and `legacy`.
        Part::new(TenantId, "spaceId", "space", SLUG, &["production-01HZX5K0000000000000000001", "playground-01HZX5K0000000000000000009"]),
        Part::new(Chosen, "callerType", "caller type", "", &["stack", "module"]),
        Part::new(Name, "callerId", "stack", SLUG, &["network", "playground"]),
        Part::new(Listed, "runType", "run type", "[A-Z_]+", &["TRACKED", "PROPOSED", "TASK", "TESTING", "DESTROY"]),
        Part::new(Chosen, "scope", "scope", "", &["write", "read"]),
    ],
    plain_claims: &["callerId", "callerType", "runType", "scope", "spaceId"],
    rules: &[always("sub", "space:{spaceId}:{callerType}:{callerId}:run_type:{runType}:scope:{scope}")],
    other_claims: &["runId"],
    ..IssuerModel::BLANK
};

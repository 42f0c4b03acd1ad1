//! The other services that run pipelines.

use super::forms::{COMMITS, GIT_NAME, HEX, MORE_UUIDS, SLUG, TEXT, UUID, UUIDS};
use super::model::Role::{Chosen, Name, TenantId, TenantName};
use super::model::{IssuerModel, Level, Outline, Part, RunKind, Unreviewed, always, when};
use super::run::RunClaims;

const BRACED_UUID: &str = r"\{[0-9a-f-]+\}";

#[rustfmt::skip]
pub(super) static BUILDKITE: IssuerModel = IssuerModel {
    id: "buildkite",
    name: "Buildkite",
    shared_uris: &["https://agent.buildkite.com"],
    needs_condition: true,
    tenant_claim: "organization_id",
    owner: Level::called("organization").named("organization_slug").with_id("organization_id"),
    workload: Level::called("pipeline").named("pipeline_slug").with_id("pipeline_id"),
    run: RunClaims::on_ref("build_branch"),
    outline: Outline {
        switch: "trigger",
        kinds: &[("branch", "branch"), ("tag", "tag")],
        ..Outline::levels(&["pipeline", "organization"])
    },
    parts: &[
        Part::new(TenantName, "organization_slug", "organization", SLUG, &["acme", "stranger"]),
        // A job gets each id only if it asks for it.
        Part::switch("has_organization_id", &["yes", "no"]),
        Part::new(TenantId, "organization_id", "organization", UUID, UUIDS).at_most(36).of("organization_slug"),
        Part::new(Name, "pipeline_slug", "pipeline", SLUG, &["octo-app", "playground"]),
        Part::switch("has_pipeline_id", &["yes", "no"]),
        Part::new(TenantId, "pipeline_id", "pipeline", UUID, MORE_UUIDS).at_most(36).of("pipeline_slug"),
        Part::switch("has_cluster_id", &["no", "yes"]),
        Part::new(TenantId, "cluster_id", "cluster", UUID, UUIDS).at_most(36),
        Part::switch("has_queue_id", &["no", "yes"]),
        Part::new(TenantId, "queue_id", "queue", UUID, MORE_UUIDS).at_most(36),
        // With `--subject-claim`, `sub` is one of seven ids, each of which belongs to one customer.
        Part::switch("subject", &["usual", "id"]),
        Part::new(TenantId, "subject_id", "subject", UUID, MORE_UUIDS).at_most(36),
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
        when(&[("subject", "id")], "sub", "{subject_id}"),
        always("sub", "organization:{organization_slug}:pipeline:{pipeline_slug}:ref:{_ref}:commit:{build_commit}:step:{step_key}"),
        when(&[("trigger", "branch")], "_ref", "refs/heads/{branch}"),
        when(&[("trigger", "tag")], "_ref", "refs/tags/{tag}"),
        always("build_branch", "{branch}"),
        when(&[("trigger", "tag")], "build_tag", "{tag}"),
        when(&[("has_organization_id", "yes")], "organization_id", "{organization_id}"),
        when(&[("has_pipeline_id", "yes")], "pipeline_id", "{pipeline_id}"),
        when(&[("has_cluster_id", "yes")], "cluster_id", "{cluster_id}"),
        when(&[("has_queue_id", "yes")], "queue_id", "{queue_id}"),
    ],
    other_claims: &["build_id", "build_number", "build_source", "cluster_name", "queue_key", "runner_environment"],
    attainable_claims: &["build_number", "build_source", "cluster_name", "queue_key", "runner_environment"],
    custom_claim_prefix: Some("agent_tag:"),
    claim_request: Some(
        "Buildkite gives this claim only on request. Pass `--claim {claim}` to `buildkite-agent oidc \
         request-token`, or add it to the plugin's `claims`.",
    ),
    has_all_subjects: true,
    unreviewed: &[Unreviewed { kind: RunKind::Branch, words: "builds of any branch", when: &[("trigger", &["branch"])], any: &["branch", "build_commit"] }],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static CIRCLECI: IssuerModel = IssuerModel {
    id: "circleci",
    name: "CircleCI",
    shared_uris: &["https://oidc.circleci.com"],
    needs_condition: true,
    private_uris: &["https://oidc.circleci.com/org/*"],
    tenant_claim: "oidc.circleci.com/project-id",
    owner: Level::called("organization").with_id("oidc.circleci.com/org-id"),
    workload: Level::called("project").with_id("oidc.circleci.com/project-id"),
    run: RunClaims::on_ref("oidc.circleci.com/vcs-ref"),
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
        always("oidc.circleci.com/org-id", "{organization}"),
        always("oidc.circleci.com/project-id", "{project}"),
        always("oidc.circleci.com/vcs-origin", "{origin}"),
        always("oidc.circleci.com/vcs-ref", "{ref}"),
    ],
    other_claims: &["oidc.circleci.com/context-ids", "oidc.circleci.com/ssh-rerun"],
    attainable_claims: &["oidc.circleci.com/ssh-rerun"],
    unreviewed: &[Unreviewed { kind: RunKind::Branch, words: "builds of any branch", when: &[], any: &["ref"] }],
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
    run: RunClaims::on_ref("branchName"),
    parts: &[
        Part::new(TenantId, "workspaceUuid", "workspace", BRACED_UUID, &["{00000000-0000-4000-8000-000000000001}", "{99999999-0000-4000-8000-000000000001}"]).at_most(38),
        Part::new(TenantId, "repositoryUuid", "repository", BRACED_UUID, &["{00000000-0000-4000-8000-000000000002}", "{99999999-0000-4000-8000-000000000002}"]).at_most(38),
        Part::switch("has_environment", &["no", "yes"]),
        Part::new(TenantId, "environment", "environment", BRACED_UUID, &["{00000000-0000-4000-8000-000000000003}", "{99999999-0000-4000-8000-000000000003}"]).at_most(38),
        Part::switch("on_branch", &["yes", "no"]),
        Part::new(Chosen, "branch", "branch", GIT_NAME, &["main", "feature"]),
        Part::new(Chosen, "stepUuid", "step", BRACED_UUID, &["{00000000-0000-4000-8000-000000000004}"]).at_most(38),
    ],
    plain_claims: &["repositoryUuid", "stepUuid", "workspaceUuid"],
    rules: &[
        when(&[("has_environment", "no")], "sub", "{repositoryUuid}:{stepUuid}"),
        when(&[("has_environment", "yes")], "sub", "{repositoryUuid}:{environment}:{stepUuid}"),
        when(&[("has_environment", "yes")], "deploymentEnvironmentUuid", "{environment}"),
        when(&[("on_branch", "yes")], "branchName", "{branch}"),
    ],
    other_claims: &["pipelineUuid"],
    unreviewed: &[Unreviewed { kind: RunKind::Branch, words: "builds of any branch", when: &[("on_branch", &["yes"]), ("has_environment", &["no"])], any: &["branch"] }],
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
    run: RunClaims::on_ref("rpo_ref"),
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
    other_claims: &["def_id", "org_id", "prj_id", "rpo_id", "rpo_ref", "rpo_uri", "rpo_ver", "run_id", "sc_id"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static CODEFRESH: IssuerModel = IssuerModel {
    id: "codefresh",
    name: "Codefresh",
    shared_uris: &["https://oidc.codefresh.io"],
    tenant_claim: "account_id",
    owner: Level::called("account").named("account_name").with_id("account_id"),
    workload: Level::called("pipeline").named("pipeline_name").with_id("pipeline_id"),
    run: RunClaims::on_ref("scm_ref"),
    outline: Outline {
        switch: "trigger",
        kinds: &[("push", "branch"), ("pull_request", "pull request"), ("other", "other build")],
        ..Outline::levels(&["pipeline", "account"])
    },
    parts: &[
        Part::new(TenantName, "account_name", "account", TEXT, &["acme", "stranger"]),
        Part::new(TenantId, "account_id", "account", HEX, &["600000000000000000000001", "900000000000000000000009"]).at_most(24).of("account_name"),
        Part::new(Name, "pipeline_name", "pipeline", TEXT, &["platform/octo-app", "default/playground"]),
        Part::new(TenantId, "pipeline_id", "pipeline", HEX, &["600000000000000000000002", "900000000000000000000010"]).at_most(24).of("pipeline_name"),
        Part::switch("by_hand", &["no", "yes"]),
        Part::new(Chosen, "initiator", "initiator", "[^:]+", &["octo-dev", "stranger"]),
        Part::switch("trigger", &["push", "pull_request", "other"]),
        // Any account can build a public repository, so its address pins nobody.
        Part::new(Chosen, "scm_repo_url", "repository", "https?://[^:]+", &["https://github.com/acme/octo-app"]),
        Part::new(Chosen, "scm_user_name", "user", "[^:]+", &["octo-dev", "stranger"]),
        Part::new(Chosen, "branch", "branch", GIT_NAME, &["main", "feature"]),
        Part::new(Chosen, "base_branch", "base branch", GIT_NAME, &["main", "develop"]),
        Part::new(Chosen, "workflow_id", "build", HEX, &["600000000000000000000003"]).at_most(24),
        Part::new(Chosen, "aud", "", TEXT, &["https://g.codefresh.io"]).at_most(256),
    ],
    plain_claims: &["account_id", "account_name", "aud", "pipeline_id", "pipeline_name", "workflow_id"],
    rules: &[
        always("sub", "account:{account_id}:pipeline:{pipeline_id}{_initiator}{_commit}"),
        when(&[("by_hand", "yes")], "_initiator", ":initiator:{initiator}"),
        when(&[("by_hand", "no")], "_initiator", ""),
        when(&[("trigger", "push")], "_commit", "{_push}"),
        when(&[("trigger", "pull_request")], "_commit", "{_push}:scm_pull_request_target_branch:{base_branch}"),
        when(&[("trigger", "other")], "_commit", ""),
        always("_push", ":scm_repo_url:{scm_repo_url}:scm_user_name:{scm_user_name}:scm_ref:{branch}"),
        when(&[("by_hand", "yes")], "initiator", "{initiator}"),
        when(&[("trigger", "push")], "scm_repo_url", "{scm_repo_url}"),
        when(&[("trigger", "pull_request")], "scm_repo_url", "{scm_repo_url}"),
        when(&[("trigger", "push")], "scm_user_name", "{scm_user_name}"),
        when(&[("trigger", "pull_request")], "scm_user_name", "{scm_user_name}"),
        when(&[("trigger", "push")], "scm_ref", "{branch}"),
        when(&[("trigger", "pull_request")], "scm_ref", "{branch}"),
        when(&[("trigger", "pull_request")], "scm_pull_request_target_branch", "{base_branch}"),
    ],
    other_claims: &["platform_url", "runner_environment", "sid"],
    attainable_claims: &["platform_url", "runner_environment"],
    reviewed: &[("trigger", &["push"])],
    unreviewed: &[
        Unreviewed { kind: RunKind::PullRequest, words: "pull requests", when: &[("trigger", &["pull_request"])], any: &["branch"] },
        Unreviewed { kind: RunKind::Branch, words: "builds of any branch", when: &[("trigger", &["push"])], any: &["branch"] },
    ],
    ..IssuerModel::BLANK
};

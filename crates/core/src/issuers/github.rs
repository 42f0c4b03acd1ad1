//! GitHub Actions.

use super::forms::{COMMITS, GIT_NAME, HEX, NUMBER, TEXT};
use super::model::Role::{Chosen, Listed, Name, TenantId, TenantName};
use super::model::{IssuerModel, Level, Outline, Part, RunKind, Unreviewed, always, when};
use super::run::RunClaims;

const LOGIN: &str = "[A-Za-z0-9][A-Za-z0-9_-]*";
const WORKFLOW_REF: &str = r"[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+/\.github/workflows/[^/]+@.+";

/// Every name that does not start with `pu`, and the two events that do and concern no pull request.
const OTHER_EVENT: &str = "push|public|(?:[a-oq-z]|p[a-tv-z])[a-z_]+";

#[rustfmt::skip]
const BRANCH_EVENTS: &[&str] = &[
    "push", "workflow_dispatch", "schedule", "branch_protection_rule", "check_run", "check_suite", "create",
    "delete", "deployment", "deployment_status", "discussion", "discussion_comment", "dynamic", "fork", "gollum",
    "image_version", "issue_comment", "issues", "label", "merge_group", "milestone", "page_build", "public", "registry_package",
    "repository_dispatch", "status", "watch", "workflow_run",
];

#[rustfmt::skip]
pub static GITHUB: IssuerModel = IssuerModel {
    id: "github",
    name: "GitHub Actions",
    shared_uris: &[GITHUB_URI],
    needs_condition: true,
    private_uris: &[
        "https://token.actions.githubusercontent.com/*", "https://token.actions.*.ghe.com", "https://*/_services/token",
    ],
    vendor_domains: &["github.com", "githubusercontent.com"],
    tenant_claim: "repository_owner_id",
    owner: Level::called("owner").named("repository_owner").with_id("repository_owner_id"),
    workload: Level::called("repository").named("repository").with_id("repository_id"),
    run: RunClaims {
        event: Some("event_name"),
        git_ref: Some("ref"),
        full_ref: Some("ref"),
        phase: None,
        pull_request_events: &["pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment"],
        pull_request_marks: &["refs/pull/", ":pull_request"],
        pull_request_branches: Some(["head_ref", "base_ref"]),
        uncalled: &[("calls_workflow", &["no"])],
    },
    outline: Outline {
        switch: "trigger",
        kinds: &[("branch", "branch"), ("tag", "tag"), ("pull_request", "pull request")],
        on_base: Some("base"),
        ..Outline::levels(&["repository", "owner"])
    },
    shapes: &[
        ("github:push", &[]),
        ("github:pull-request", &[("trigger", "pull_request"), ("ref_protected", "false")]),
        ("github:tag", &[("trigger", "tag"), ("ref_protected", "false")]),
        ("github:environment", &[("has_environment", "yes")]),
    ],
    parts: &[
        Part::switch("in_enterprise", &["no", "yes"]),
        Part::new(TenantName, "enterprise", "enterprise", LOGIN, &["acme-corp", "stranger-corp"]),
        Part::new(TenantId, "enterprise_id", "enterprise", NUMBER, &["5005", "9005"]).at_most(12).of("enterprise"),
        Part::new(TenantName, "repository_owner", "owner", LOGIN, &["acme", "stranger"]).at_most(39),
        Part::new(TenantId, "repository_owner_id", "owner", NUMBER, &["1000001", "9000009"]).at_most(12).of("repository_owner"),
        Part::new(Name, "repository_name", "repository", "[A-Za-z0-9_.-]+", &["octo-app", "playground"]).at_most(100),
        Part::new(TenantId, "repository_id", "repository", NUMBER, &["2000002", "9000010"]).at_most(12).of("repository_name"),
        // With `base`, a pull request's event runs on the branch that it targets.
        Part::switch("trigger", &["branch", "tag", "pull_request", "base"]),
        Part::new(Chosen, "branch", "branch", GIT_NAME, &["main", "feature"]).at_most(244),
        Part::new(Chosen, "tag", "tag", GIT_NAME, &["v1.0.0", "nightly"]).at_most(245),
        Part::new(Chosen, "pull_request", "pull request", NUMBER, &["42", "43"]).at_most(9),
        Part::switch("has_environment", &["no", "yes"]),
        Part::new(Chosen, "environment", "environment", TEXT, &["production", "staging"]),
        Part::switch("sub_format", &["legacy", "immutable"]),
        Part::new(Listed, "branch_event", "event", OTHER_EVENT, BRANCH_EVENTS),
        Part::new(Listed, "tag_event", "event", OTHER_EVENT, &["push", "release", "workflow_dispatch", "create", "deployment", "deployment_status", "registry_package"]),
        Part::new(Listed, "pull_request_event", "event", "", &["pull_request", "pull_request_review", "pull_request_review_comment"]),
        Part::new(Listed, "base_event", "event", "", &["pull_request_target", "pull_request"]),
        Part::new(Chosen, "head_branch", "head branch", GIT_NAME, &["feature", "patch-1"]),
        Part::new(Chosen, "base_branch", "base branch", GIT_NAME, &["main", "develop"]),
        Part::new(Chosen, "workflow", "workflow name", TEXT, &["Deploy", "Test"]),
        Part::new(Chosen, "workflow_file", "workflow file", r"[^/]+\.ya?ml", &["deploy.yml", "test.yml"]),
        // Any repository can call a reusable workflow that is public, so its name pins nobody.
        Part::switch("calls_workflow", &["no", "yes"]),
        Part::new(Chosen, "called_workflow", "reusable workflow", WORKFLOW_REF, &["acme/workflows/.github/workflows/deploy.yml@refs/heads/main"]).at_most(600),
        Part::new(Chosen, "called_sha", "reusable workflow commit", HEX, COMMITS).at_most(64),
        // Whoever comments on or stars a stranger's repository becomes the actor of a run there.
        Part::new(Chosen, "actor", "actor", r"[A-Za-z0-9][A-Za-z0-9_-]*(?:\[bot\])?", &["octo-dev", "stranger"]).at_most(44),
        Part::new(Chosen, "actor_id", "actor id", NUMBER, &["3000003", "9000009"]).at_most(12).of("actor"),
        Part::new(Chosen, "ref_protected", "claim `ref_protected`", "", &["true", "false"]),
        Part::new(Chosen, "repository_visibility", "visibility", "", &["private", "public", "internal"]),
        Part::new(Listed, "runner_environment", "runner", "[a-z-]+", &["github-hosted", "self-hosted"]),
        Part::new(Chosen, "sha", "commit", HEX, COMMITS).at_most(64),
        Part::new(Chosen, "workflow_sha", "workflow commit", HEX, COMMITS).at_most(64),
        Part::new(Chosen, "run_id", "run", NUMBER, &["7000000007"]).at_most(15),
        Part::new(Chosen, "run_number", "run number", NUMBER, &["17"]).at_most(9),
        Part::new(Chosen, "run_attempt", "attempt", NUMBER, &["1"]).at_most(4),
        Part::new(Chosen, "check_run_id", "check run", NUMBER, &["8000000008"]).at_most(15),
        Part::new(Chosen, "aud", "", TEXT, &["https://github.com/acme"]).at_most(256),
    ],
    plain_claims: &[
        "actor", "actor_id", "aud", "check_run_id", "ref_protected", "repository_id", "repository_owner",
        "repository_owner_id", "repository_visibility", "run_attempt", "run_id", "run_number",
        "runner_environment", "sha", "workflow", "workflow_sha",
    ],
    rules: &[
        always("sub", "repo:{_repo}:{_context}"),
        when(&[("sub_format", "legacy")], "_repo", "{repository}"),
        when(&[("sub_format", "immutable")], "_repo", "{repository_owner}@{repository_owner_id}/{repository_name}@{repository_id}"),
        when(&[("has_environment", "yes")], "_context", "environment:{environment%}"),
        when(&[("has_environment", "no"), ("trigger", "pull_request")], "_context", "pull_request"),
        when(&[("has_environment", "no"), ("trigger", "base")], "_context", "pull_request"),
        when(&[("has_environment", "no"), ("trigger", "branch")], "_context", "ref:{ref}"),
        when(&[("has_environment", "no"), ("trigger", "tag")], "_context", "ref:{ref}"),
        always("repository", "{repository_owner}/{repository_name}"),
        when(&[("trigger", "branch")], "ref", "refs/heads/{branch}"),
        when(&[("trigger", "tag")], "ref", "refs/tags/{tag}"),
        when(&[("trigger", "pull_request")], "ref", "refs/pull/{pull_request}/merge"),
        when(&[("trigger", "base")], "ref", "refs/heads/{branch}"),
        when(&[("trigger", "tag")], "ref_type", "tag"),
        always("ref_type", "branch"),
        when(&[("trigger", "branch")], "event_name", "{branch_event}"),
        when(&[("trigger", "tag")], "event_name", "{tag_event}"),
        when(&[("trigger", "pull_request")], "event_name", "{pull_request_event}"),
        when(&[("trigger", "base")], "event_name", "{base_event}"),
        when(&[("trigger", "pull_request")], "head_ref", "{head_branch}"),
        when(&[("trigger", "base")], "head_ref", "{head_branch}"),
        always("head_ref", ""),
        when(&[("trigger", "pull_request")], "base_ref", "{base_branch}"),
        when(&[("trigger", "base")], "base_ref", "{base_branch}"),
        always("base_ref", ""),
        when(&[("has_environment", "yes")], "environment", "{environment}"),
        when(&[("in_enterprise", "yes")], "enterprise", "{enterprise}"),
        when(&[("in_enterprise", "yes")], "enterprise_id", "{enterprise_id}"),
        always("workflow_ref", "{repository}/.github/workflows/{workflow_file}@{ref}"),
        when(&[("calls_workflow", "yes")], "job_workflow_ref", "{called_workflow}"),
        when(&[("calls_workflow", "no")], "job_workflow_ref", "{workflow_ref}"),
        when(&[("calls_workflow", "yes")], "job_workflow_sha", "{called_sha}"),
        when(&[("calls_workflow", "no")], "job_workflow_sha", "{workflow_sha}"),
        when(&[("has_environment", "yes")], "_environment", "{environment%}"),
        when(&[("in_enterprise", "yes")], "_enterprise", "{enterprise}"),
        when(&[("in_enterprise", "yes")], "_enterprise_id", "{enterprise_id}"),
    ],
    other_claims: &["environment_node_id", "issuer_scope"],
    custom_claim_prefix: Some("repo_property_"),
    subject_keys: &[
        ("repo", "repo:{_repo}"), ("environment", "environment:{_environment}"), ("ref", "ref:{ref}"),
        ("pull_request", "{_context}"), ("repository", "repository:{repository}"),
        ("repository_id", "repository_id:{repository_id}"), ("repository_owner", "repository_owner:{repository_owner}"),
        ("repository_owner_id", "repository_owner_id:{repository_owner_id}"),
        ("repository_visibility", "repository_visibility:{repository_visibility}"),
        ("enterprise", "enterprise:{_enterprise}"), ("enterprise_id", "enterprise_id:{_enterprise_id}"),
        ("workflow", "workflow:{workflow%}"), ("workflow_ref", "workflow_ref:{workflow_ref}"),
        ("job_workflow_ref", "job_workflow_ref:{job_workflow_ref}"), ("event_name", "event_name:{event_name}"),
        ("ref_type", "ref_type:{ref_type}"), ("actor", "actor:{actor}"), ("actor_id", "actor_id:{actor_id}"),
        ("runner_environment", "runner_environment:{runner_environment}"),
    ],
    usual_subjects: &[&["repo", "ref"], &["repo", "environment"], &["repo", "pull_request"]],
    claims_are_subject_keys: true,
    // A custom property called `repo` puts `repo:` and any text into a stranger's `sub`.
    forged_subjects: &[&["environment", "repo"], &["repo_property_repo", "pull_request"]],
    has_all_subjects: true,
    reviewed: &[("trigger", &["branch", "tag"])],
    usual_pull_request: &[("trigger", &["pull_request"]), ("pull_request_event", &["pull_request"]), ("has_environment", &["no"])],
    unreviewed: &[
        Unreviewed {
            kind: RunKind::PullRequest,
            words: "pull requests",
            when: &[("trigger", &["pull_request"]), ("ref_protected", &["false"]), ("calls_workflow", &["no"])],
            any: &["pull_request", "head_branch", "environment", "sha", "workflow_sha"],
        },
        Unreviewed {
            kind: RunKind::Branch,
            words: "runs on any branch",
            when: &[
                ("trigger", &["branch"]), ("ref_protected", &["false"]), ("calls_workflow", &["no"]),
                ("branch_event", &["push", "workflow_dispatch", "create", "deployment", "deployment_status"]),
            ],
            any: &["branch", "environment", "sha", "workflow_sha"],
        },
        Unreviewed {
            kind: RunKind::Outsider,
            words: "`pull_request_target` runs that anyone's fork can start",
            when: &[("trigger", &["base"]), ("base_event", &["pull_request_target"])],
            any: &["actor", "actor_id"],
        },
        Unreviewed {
            kind: RunKind::Outsider,
            words: "runs on events that outsiders can cause",
            when: &[
                ("trigger", &["branch"]),
                ("branch_event", &["issue_comment", "workflow_run", "issues", "discussion", "discussion_comment", "fork", "watch"]),
            ],
            any: &["actor", "actor_id"],
        },
    ],
    fixed_switches: &[("/_services/token", "sub_format", "legacy")],
    ..IssuerModel::BLANK
};

pub const GITHUB_URI: &str = "https://token.actions.githubusercontent.com";

//! GitLab CI.

use super::forms::{COMMITS, GIT_NAME, HEX, NUMBER, TEXT};
use super::model::Role::{Chosen, Listed, Name, TenantId, TenantName};
use super::model::{Fork, IssuerModel, Level, Outline, Part, RunKind, Unreviewed, always, when};
use super::run::RunClaims;

const SEGMENT: &str = "[A-Za-z0-9_.][A-Za-z0-9_.-]*";
const SUBGROUPS: &str = "(?:/[A-Za-z0-9_.][A-Za-z0-9_.-]*)*";

#[rustfmt::skip]
const SOURCES: &[&str] = &[
    "push", "web", "schedule", "api", "trigger", "pipeline", "parent_pipeline", "merge_request_event", "chat",
    "external", "external_pull_request_event", "webide", "ondemand_dast_scan", "security_orchestration_policy",
];

const OUTSIDE_MERGE_REQUESTS: &[&str] = &["push", "web", "schedule", "api", "trigger", "pipeline"];

#[rustfmt::skip]
static PARTS: &[Part] = &[
    Part::new(TenantName, "group", "group", SEGMENT, &["acme", "stranger"]),
    Part::new(Name, "subgroups", "subgroup", SUBGROUPS, &["", "/platform"]),
    Part::new(TenantId, "namespace_id", "group", NUMBER, &["1000001", "9000009"]).at_most(12).of("group"),
    Part::new(Name, "project", "project", SEGMENT, &["octo-app", "playground"]),
    Part::new(TenantId, "project_id", "project", NUMBER, &["2000002", "9000010"]).at_most(12).of("project"),
    // A merge request from a fork can run in the project that it targets.
    Part::switch("from_fork", &["no", "yes"]),
    Part::new(TenantName, "target_group", "target group", SEGMENT, &["globex", "stranger-upstream"]),
    Part::new(Name, "target_subgroups", "target subgroup", SUBGROUPS, &["", "/platform"]),
    Part::new(TenantId, "target_namespace_id", "target group", NUMBER, &["1000077", "9000077"]).at_most(12),
    Part::new(Name, "target_project", "target project", SEGMENT, &["octo-app", "playground"]),
    Part::new(TenantId, "target_project_id", "target project", NUMBER, &["2000077", "9000078"]).at_most(12),
    Part::new(Listed, "fork_source", "pipeline source", "", &["merge_request_event", "parent_pipeline"]),
    Part::switch("trigger", &["branch", "tag"]),
    Part::new(Chosen, "branch", "branch", GIT_NAME, &["main", "feature"]),
    Part::new(Chosen, "tag", "tag", GIT_NAME, &["v1.0.0", "nightly"]),
    Part::new(Chosen, "ref_protected", "claim `ref_protected`", "", &["true", "false"]),
    Part::switch("has_environment", &["no", "yes"]),
    Part::new(Chosen, "environment", "environment", TEXT, &["production", "staging"]),
    Part::new(Chosen, "environment_protected", "claim `environment_protected`", "", &["true", "false"]),
    Part::new(Listed, "deployment_tier", "tier", "[a-z]+", &["production", "staging", "testing", "development", "other"]),
    Part::new(Listed, "environment_action", "action", "[a-z]+", &["start", "prepare", "stop", "verify", "access"]),
    Part::new(Listed, "pipeline_source", "pipeline source", "[a-z_]+", SOURCES),
    Part::new(Chosen, "project_visibility", "visibility", "", &["private", "public", "internal"]),
    Part::new(Listed, "runner_environment", "runner", "[a-z-]+", &["gitlab-hosted", "self-hosted"]),
    Part::new(Chosen, "user_login", "user", SEGMENT, &["octo-dev", "stranger"]),
    Part::new(Chosen, "user_id", "user id", NUMBER, &["3000003", "9000003"]).at_most(12).of("user_login"),
    Part::new(Chosen, "user_email", "user email", "[^@]+@[^@]+", &["octo-dev@acme.example", "stranger@stranger.example"]),
    Part::new(Listed, "user_access_level", "access level", "[a-z_]+", &["maintainer", "developer", "owner", "reporter", "guest"]),
    Part::new(Chosen, "sha", "commit", HEX, COMMITS).at_most(64),
    Part::new(Chosen, "pipeline_id", "pipeline", NUMBER, &["700000007"]).at_most(15),
    Part::new(Chosen, "job_id", "job", NUMBER, &["800000008"]).at_most(15),
];

pub static GITLAB: IssuerModel = TABLE;

/// The issuer behind `identity: google_cloud`, which has one address for each top-level group.
#[rustfmt::skip]
pub(super) static GITLAB_FOR_GOOGLE: IssuerModel = IssuerModel {
    id: "gitlab-google",
    shared_uris: &[],
    private_uris: &["https://auth.gcp.gitlab.com/oidc/*"],
    uri_is_a_name: true,
    telltale_claims: &[],
    shapes: &[],
    other_claims: &[
        "ci_config_ref_uri", "ci_config_sha", "developer_access", "groups_direct", "guest_access", "maintainer_access",
        "owner_access", "reporter_access", "root_namespace_id", "root_namespace_path", "runner_id", "user_identities",
    ],
    has_all_subjects: false,
    ..TABLE
};

#[rustfmt::skip]
const TABLE: IssuerModel = IssuerModel {
    id: "gitlab",
    name: "GitLab",
    // The others are instances that are open to the public.
    shared_uris: &[
        GITLAB_URI, "https://framagit.org", "https://gitlab.archlinux.org", "https://gitlab.freedesktop.org",
        "https://gitlab.gnome.org", "https://invent.kde.org", "https://jihulab.com", "https://salsa.debian.org",
    ],
    needs_condition: true,
    private_uris: &["https://gitlab.*"],
    telltale_claims: &["project_path", "namespace_path", "pipeline_source"],
    tenant_claim: "namespace_id",
    owner: Level::called("group").named("namespace_path").with_id("namespace_id"),
    workload: Level::called("project").named("project_path").with_id("project_id"),
    run: RunClaims {
        event: Some("pipeline_source"),
        full_ref: Some("ref_path"),
        pull_request_events: &["merge_request_event", "external_pull_request_event"],
        pull_request_marks: &["refs/merge-requests/"],
        ..RunClaims::on_ref("ref")
    },
    outline: Outline {
        switch: "trigger",
        kinds: &[("branch", "branch"), ("tag", "tag")],
        fork: Some(Fork {
            switch: "from_fork",
            link: "in a merge request to",
            target: &["target project", "target subgroup", "target group"],
        }),
        ..Outline::levels(&["project", "group"])
    },
    shapes: &[("gitlab:push", &[])],
    parts: PARTS,
    plain_claims: &[
        "job_id", "namespace_id", "pipeline_id", "project_id", "project_visibility",
        "ref_protected", "runner_environment", "sha", "user_access_level", "user_email", "user_id", "user_login",
    ],
    rules: &[
        always("sub", "project_path:{project_path}:ref_type:{ref_type}:ref:{ref}"),
        always("namespace_path", "{group}{subgroups}"),
        always("project_path", "{namespace_path}/{project}"),
        when(&[("trigger", "branch")], "ref", "{branch}"),
        when(&[("trigger", "tag")], "ref", "{tag}"),
        when(&[("trigger", "branch")], "ref_type", "branch"),
        when(&[("trigger", "tag")], "ref_type", "tag"),
        when(&[("trigger", "branch")], "ref_path", "refs/heads/{branch}"),
        when(&[("trigger", "tag")], "ref_path", "refs/tags/{tag}"),
        when(&[("has_environment", "yes")], "environment", "{environment}"),
        when(&[("has_environment", "yes")], "environment_protected", "{environment_protected}"),
        when(&[("has_environment", "yes")], "environment_action", "{environment_action}"),
        when(&[("has_environment", "yes")], "deployment_tier", "{deployment_tier}"),
        when(&[("from_fork", "no")], "pipeline_source", "{pipeline_source}"),
        when(&[("from_fork", "yes")], "pipeline_source", "{fork_source}"),
        always("source_namespace_id", "{namespace_id}"),
        always("source_namespace_path", "{namespace_path}"),
        always("source_project_id", "{project_id}"),
        always("source_project_path", "{project_path}"),
        when(&[("from_fork", "no")], "job_namespace_id", "{namespace_id}"),
        when(&[("from_fork", "yes")], "job_namespace_id", "{target_namespace_id}"),
        when(&[("from_fork", "no")], "job_namespace_path", "{namespace_path}"),
        when(&[("from_fork", "yes")], "job_namespace_path", "{target_group}{target_subgroups}"),
        when(&[("from_fork", "no")], "job_project_id", "{project_id}"),
        when(&[("from_fork", "yes")], "job_project_id", "{target_project_id}"),
        when(&[("from_fork", "no")], "job_project_path", "{project_path}"),
        when(&[("from_fork", "yes")], "job_project_path", "{job_namespace_path}/{target_project}"),
    ],
    other_claims: &["ci_config_ref_uri", "ci_config_sha", "groups_direct", "runner_id", "user_identities"],
    subject_keys: &[
        ("project_path", "project_path:{project_path}"), ("project_id", "project_id:{project_id}"),
        ("job_project_path", "job_project_path:{job_project_path}"), ("job_project_id", "job_project_id:{job_project_id}"),
        ("source_project_path", "source_project_path:{project_path}"), ("source_project_id", "source_project_id:{project_id}"),
        ("ref_type", "ref_type:{ref_type}"), ("ref", "ref:{ref}"), ("ref_protected", "ref_protected:{ref_protected}"),
        ("environment_protected", "environment_protected:{environment_protected}"),
        ("deployment_tier", "deployment_tier:{deployment_tier}"),
    ],
    usual_subjects: &[&["project_path", "ref_type", "ref"]],
    has_all_subjects: true,
    reviewed: &[("from_fork", &["no"]), ("pipeline_source", OUTSIDE_MERGE_REQUESTS)],
    unreviewed: &[
        Unreviewed {
            kind: RunKind::Fork,
            words: "merge requests from anyone's fork",
            when: &[("from_fork", &["yes"])],
            any: &["group", "namespace_id", "project_id"],
        },
        Unreviewed {
            kind: RunKind::PullRequest,
            words: "merge requests",
            when: &[
                ("from_fork", &["no"]), ("trigger", &["branch"]), ("ref_protected", &["false"]),
                ("pipeline_source", &["merge_request_event", "external_pull_request_event"]), ("environment_protected", &["false"]),
            ],
            any: &["branch", "environment", "sha"],
        },
        Unreviewed {
            kind: RunKind::Branch,
            words: "pipelines on any branch",
            when: &[
                ("from_fork", &["no"]), ("trigger", &["branch"]), ("ref_protected", &["false"]),
                ("pipeline_source", OUTSIDE_MERGE_REQUESTS), ("environment_protected", &["false"]),
            ],
            any: &["branch", "environment", "sha"],
        },
    ],
    ..IssuerModel::BLANK
};

pub const GITLAB_URI: &str = "https://gitlab.com";

//! The ways in which unreviewed code passes a set-up that tries to keep it out.

use serde_json::Value;

use crate::findings::findings;
use crate::{ACCOUNT, Example, GITHUB, OWNER};

const NONE: [&str; 0] = [];
const GITLAB: &str = "https://gitlab.com";
const MAIN: &str = "assertion.ref == 'refs/heads/main'";

fn github(clause: &str) -> Example {
    Example::github(&format!("{OWNER} && ({clause})"), &["attribute.repository_id/2"])
}

fn gitlab(condition: &str) -> Example {
    Example::new(GITLAB, condition, &["subject/2"])
        .map("google.subject", "assertion.job_project_id")
}

fn fix(example: &Example) -> Value {
    example.run(&["check", "--format", "json"]).json()["findings"][0]["fix"].clone()
}

#[test]
fn pull_requests_pass_what_was_to_keep_them_out() {
    for clause in [
        "assertion.ref.startsWith('refs/tags/v') || assertion.ref.startsWith('refs/pull/')",
        "assertion.ref_protected == 'true' || assertion.event_name == 'pull_request'",
        "assertion.ref == 'refs/heads/trunk' && assertion.event_name in ['push', 'pull_request_target']",
        "assertion.ref == 'refs/heads/trunk' && assertion.event_name != 'pull_request'",
        "assertion.event_name != 'pull_request'",
        "!assertion.sub.endsWith(':pull_request')",
        "assertion.ref_protected != false",
    ] {
        assert_eq!(findings(&github(clause)), ["warning pull-request-access"], "{clause}");
    }
    for condition in [
        "assertion.job_namespace_id == '1' && assertion.ref_path == 'refs/heads/main'",
        "assertion.namespace_id == '1' && (assertion.ref_path == 'refs/heads/main' || assertion.pipeline_source == 'merge_request_event')",
        "assertion.namespace_id == '1' && assertion.ref_protected != false",
    ] {
        assert_eq!(findings(&gitlab(condition)), ["warning pull-request-access"], "{condition}");
    }
}

#[test]
fn a_set_up_that_keeps_them_out_or_does_not_try_is_left_alone() {
    for clause in [
        MAIN,
        "assertion.event_name == 'push'",
        "assertion.event_name in ['push', 'pull_request']",
        "assertion.event_name in ['pull_request', 'pull_request_target']",
        "assertion.environment == 'production'",
        "assertion.ref_protected == 'true' && assertion.event_name in ['push', 'workflow_run']",
        "assertion.ref == 'refs/heads/main' || assertion.ref.startsWith('refs/heads/release/')",
        "assertion.job_workflow_ref == 'acme/ci/.github/workflows/deploy.yml@refs/heads/main'",
    ] {
        assert_eq!(findings(&github(clause)), NONE, "{clause}");
    }
    assert_eq!(
        findings(&gitlab("assertion.namespace_id == '1' && assertion.ref_protected == 'true'")),
        NONE
    );
}

#[test]
fn pull_requests_are_followed_through_another_account() {
    const PLANNER: &str = "planner@acme.iam.gserviceaccount.com";
    let apart = Example::github(OWNER, &["attribute.key/2:refs/heads/main"])
        .map("attribute.key", "assertion.repository_id + ':' + assertion.ref")
        .bind(PLANNER, "workloadIdentityUser", "attribute.repository_id/2");
    assert_eq!(findings(&apart), NONE);
    let chained =
        apart.bind(ACCOUNT, "serviceAccountTokenCreator", &format!("serviceAccount:{PLANNER}"));
    assert!(findings(&chained).contains(&"warning pull-request-access".to_owned()));
}

#[test]
fn a_branch_or_an_environment_is_passed_for_by_its_name() {
    let loose = ["warning loose-prefix"];
    for clause in [
        "assertion.ref.startsWith('refs/heads/production')",
        "assertion.ref.startsWith('refs/heads/') && assertion.ref.endsWith('/trunk')",
        "assertion.ref.matches('refs/heads/(trunk|stable)')",
        "assertion.environment.startsWith('prod') && assertion.environment != 'prod-sandbox'",
    ] {
        assert!(findings(&github(clause)).iter().all(|it| it == loose[0]), "{clause}");
        assert_ne!(findings(&github(clause)), NONE, "{clause}");
    }
    assert_eq!(findings(&github("assertion.ref.matches('^refs/heads/release(-[0-9]+)?$')")), NONE);
    assert_eq!(
        findings(&gitlab("assertion.namespace_id == '1' && assertion.ref == 'trunk'")),
        loose
    );
    let in_mapping = Example::new(GITHUB, OWNER, &["subject/prod"])
        .map("google.subject", "assertion.ref.startsWith('refs/heads/trunk') ? 'prod' : 'test'");
    assert_eq!(findings(&in_mapping), loose);
}

#[test]
fn a_stricter_condition_is_named_where_it_is_proved() {
    for (example, expected) in [
        (
            github("assertion.ref.startsWith('refs/heads/main')"),
            "write `== 'refs/heads/main'` in place of `.startsWith('refs/heads/main')`",
        ),
        (github("assertion.ref_protected != false"), "write `'false'` in place of `false`"),
        (
            github(&format!("{MAIN} && assertion.event_name != 'pull_request'")),
            "make the condition require `assertion.event_name != 'pull_request_target'` too",
        ),
        (
            gitlab("assertion.job_namespace_id == '7'"),
            "make the condition require `assertion.namespace_id == '7'` too",
        ),
        (
            gitlab("assertion.namespace_id == '1' && assertion.ref == 'main'"),
            "make the condition require `assertion.ref_type == 'branch'` too",
        ),
    ] {
        assert_eq!(fix(&example), expected);
    }
}

#[test]
fn who_names_the_ways_in_for_outsiders() {
    let who = |example: Example| example.run(&["who"]).stdout;
    assert!(who(github(MAIN)).contains("such as `pull_request_target` or `issue_comment`"));
    assert!(
        !who(github(&format!("{MAIN} && assertion.event_name == 'push'"))).contains("outsiders")
    );
    assert!(who(gitlab("assertion.job_namespace_id == '1'")).contains("of anyone's fork"));
}

//! The text that people read.

use federant_testkit::{Ran, repository, sandbox};
use serde_json::json;

use crate::scene::Scene;

fn explain(edit: impl Fn(String) -> String, arguments: &[&str]) -> Ran {
    let sandbox = sandbox!();
    let example = std::fs::read_to_string(repository("examples/tests/federant.yaml")).unwrap();
    sandbox.write("federant.yaml", edit(example));
    Ran::of(sandbox.federant(&["explain", "federant.yaml"]).args(arguments))
}

#[test]
fn an_allowed_request() {
    insta::assert_snapshot!(explain(|text| text, &["--as", "github:push"]), @r#"
    exit code 0
    --- stdout
    Allowed, for this made-up token
      provider  projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
      account   deployer@acme-prod.iam.gserviceaccount.com

      ok       provider    `github` in the pool `pipelines`
      ok       credential  issued by `https://token.actions.githubusercontent.com` for this provider
      ok       mapping     the claims become
                             google.subject           repo:acme/octo-app:ref:refs/heads/main
                             attribute.repository_id  2000002
      ok       condition   `assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'`
                             assertion.ref                  refs/heads/main
                             assertion.repository_owner_id  1000001
      ok       binding     a member holds `roles/iam.workloadIdentityUser` on
                           `deployer@acme-prod.iam.gserviceaccount.com`
                             member      principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository_id/2000002
                             written at  federant.yaml:23:13

    This token is made up, and yours may differ. These would be refused:
      - With `--as github:pull-request`, at the condition stage: the condition keeps out a pull request:
        assertion.ref is `refs/pull/42/merge`.
      - With `--as github:tag`, at the condition stage: the condition keeps out another branch or tag:
        assertion.ref is `refs/tags/v1.0.0`.
      - With `--set branch=feature`, at the condition stage: the condition keeps out another branch or
        tag: assertion.ref is `refs/heads/feature`.

    If Google refuses this very token all the same, the cause lies outside the inputs:
      - An API is disabled: `sts.googleapis.com` or `iamcredentials.googleapis.com`.
      - A change has not been applied, or has not yet propagated, which can take several minutes.
      - The service account lacks a role on whatever the workload then calls.
      - Google cannot reach the issuer's keys, or does not find the token's among them.
      - A deny policy, an organization policy or a VPC Service Controls perimeter is in the way.

    Assumed:
      - The claims are those of a typical `github:push` token, except as set.
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from federant.yaml
    "#);
}

#[test]
fn with_no_account_only_the_exchange_is_judged() {
    let edit = |text: String| text.split("service_accounts:").next().unwrap().to_owned();
    let ran = explain(edit, &["--as", "github:push"]);
    assert!(ran.success().starts_with("Allowed, as far as the exchange\n"));
}

#[test]
fn two_slips_in_one_round() {
    let edit = |text: String| {
        text.replace("'refs/heads/main'", "'main'")
            .replace("workloadIdentityUser", "serviceAccountUser")
    };
    insta::assert_snapshot!(explain(edit, &["--as", "github:push"]), @r#"
    exit code 1
    --- stdout
    Refused at the condition stage, and would be at binding too
      provider  projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
      account   deployer@acme-prod.iam.gserviceaccount.com

      ok       provider    `github` in the pool `pipelines`
      ok       credential  issued by `https://token.actions.githubusercontent.com` for this provider
      ok       mapping     the claims become
                             google.subject           repo:acme/octo-app:ref:refs/heads/main
                             attribute.repository_id  2000002
      refused  condition   the expected value is only part of the actual one
      refused  binding     the member holds the wrong role

    error[condition]: the expected value is only part of the actual one
      --> federant.yaml:17:15
       |
    17 |               assertion.ref == 'main'
       |               ^^^^^^^^^^^^^^^^^^^^^^^
       |
       =   actual: assertion.ref is `refs/heads/main`
       = expected: `assertion.ref == 'main'`
       =     note: Values are compared whole and exactly.
       =   Google: unauthorized_client: The given credential is rejected by the attribute condition.
       =      fix: Write `assertion.ref == 'refs/heads/main'`.

    error[binding]: the member holds the wrong role
      --> federant.yaml:21:15
       |
    21 |       - role: roles/iam.serviceAccountUser
       |               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
       |
       =   actual: `principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository_id/2000002`
                   holds `roles/iam.serviceAccountUser`
       = expected: `roles/iam.workloadIdentityUser`
       =     note: That role lacks `iam.serviceAccounts.getAccessToken`. It only lets one attach the
                   account to a resource.
       =   Google: 403 PERMISSION_DENIED: Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).
       =      fix: If this caller is meant to get in, grant `roles/iam.workloadIdentityUser` on
                   `deployer@acme-prod.iam.gserviceaccount.com` to
                   `principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository_id/2000002`.

    Assumed:
      - The claims are those of a typical `github:push` token, except as set.
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from federant.yaml
    "#);
}

#[test]
fn an_old_token_of_a_pull_request() {
    let arguments = [
        "--as",
        "github:pull-request",
        "--set",
        "iat=1700000000",
        "--set",
        "exp=1700000300",
        "--at",
        "2023-11-15",
    ];
    insta::assert_snapshot!(explain(|text| text, &arguments), @r#"
    exit code 1
    --- stdout
    Refused at the credential stage, and would be at condition too
      provider  projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
      account   deployer@acme-prod.iam.gserviceaccount.com

      ok       provider    `github` in the pool `pipelines`
      refused  credential  the token expired 101 minutes ago
      ok       mapping     the claims become
                             google.subject           repo:acme/octo-app:pull_request
                             attribute.repository_id  2000002
      refused  condition   the condition keeps out a pull request
      ok       binding     a member holds `roles/iam.workloadIdentityUser` on
                           `deployer@acme-prod.iam.gserviceaccount.com`
                             member      principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository_id/2000002
                             written at  federant.yaml:23:13

    error[credential]: the token expired 101 minutes ago
     |
     =   actual: exp is `2023-11-14T22:18:20Z`
     = expected: a time after `2023-11-15T00:00:00Z`
     =     note: It was good for 5 minutes.
     =   Google: invalid_grant: ID Token issued at 1700000000 is stale to sign-in.
     =      fix: Have the workload fetch a new token for each exchange, instead of saving one. To
                 judge this one at another time, pass `--at`.

    refused[condition]: the condition keeps out a pull request
      --> federant.yaml:17:15
       |
    17 |               assertion.ref == 'refs/heads/main'
       |               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
       |
       =   actual: assertion.ref is `refs/pull/42/merge`
       = expected: `assertion.ref == 'refs/heads/main'`
       =     note: In a pull request `ref` is the merge ref, not the source branch, and `sub` names no
                   branch.
       =   Google: unauthorized_client: The given credential is rejected by the attribute condition.
       =      fix: This is the condition doing its job: a pull request runs code that nobody has
                   approved. If it needs access, give it an account of its own with few roles, behind a
                   pool of its own. The source branch, `feature`, is in `assertion.head_ref`, but
                   whoever opens the pull request chooses it.

    As of its issue time, 2023-11-14T22:13:20Z, the token is refused at the condition stage.

    Assumed:
      - The claims are those of a typical `github:pull-request` token, except as set.
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from federant.yaml
    "#);
}

#[test]
fn claims_cannot_steer_the_terminal_or_a_ci_log() {
    let scene = Scene::private(json!({"sub": "a\u{1b}[2J\n::error::b\u{202e}"}));
    let ran = scene.run("text");
    assert!(ran.stdout.contains(r"a\u{1b}[2J\n::error::b\u{202e}"), "{ran}");
    assert!(!ran.stdout.contains(['\u{1b}', '\u{202e}']));
    assert!(ran.stdout.lines().all(|line| !line.trim_start().starts_with("::")));
}

//! `federant test`.

use federant_testkit::{Ran, Sandbox, repository, sandbox};
use serde_json::Value;

fn with_tests(tests: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox
        .write("federant.yaml", std::fs::read(repository("examples/tests/federant.yaml")).unwrap());
    sandbox.write("ci/tests.yaml", tests);
    sandbox
}

fn run(tests: &str, arguments: &[&str]) -> Ran {
    let sandbox = with_tests(tests);
    Ran::of(sandbox.federant(&["test", "federant.yaml", "ci/tests.yaml"]).args(arguments))
}

/// The status of each test, and the exit code.
fn statuses(tests: &str) -> (Vec<String>, Option<i32>) {
    let ran = run(tests, &["--format", "json"]);
    let status = |test: &Value| test["status"].as_str().unwrap().to_owned();
    (ran.json()["tests"].as_array().unwrap().iter().map(status).collect(), ran.code)
}

#[test]
fn the_example_passes() {
    let tests = std::fs::read_to_string(repository("examples/tests/tests.yaml")).unwrap();
    insta::assert_snapshot!(run(&tests, &[]), @r#"
    exit code 0
    --- stdout
    ok       a push to main deploys                   allowed
    ok       other branches do not                    refused at the condition stage: the condition keeps out another branch or tag
    ok       pull requests do not                     refused at the condition stage: the condition keeps out a pull request
    ok       our other repositories do not            refused at the binding stage: the binding keeps out another repository
    ok       a fork does not                          refused at the condition stage: the condition keeps out another owner
    ok       the pipeline cannot sign as the account  refused at the binding stage: the member holds the wrong role

    6 passed, 0 failed, 0 unknown
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from federant.yaml
    "#);
}

const MIXED: &str = "
defaults: { as: 'github:push' }
tests:
  - { name: main, expect: allowed }
  - { name: 'tags <& \"releases\">', as: 'github:tag', expect: allowed }
  - { name: elsewhere, service_account: builder@other.iam.gserviceaccount.com, expect: refused }
";

#[test]
fn a_failure_comes_with_its_diagnosis() {
    insta::assert_snapshot!(run(MIXED, &[]), @r#"
    exit code 1
    --- stdout
    ok       main                 allowed
    FAILED   tags <& "releases">  should be allowed, but is refused at the condition stage: the condition keeps out another branch or tag
    unknown  elsewhere            unknown at the binding stage: no input declares the account `builder@other.iam.gserviceaccount.com`, or a binding on it

    ---- tags <& "releases"> (ci/tests.yaml:5)

    Refused at the condition stage, as the set-up seems to intend
      provider  projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
      account   deployer@acme-prod.iam.gserviceaccount.com

      ok       provider    `github` in the pool `pipelines`
      ok       credential  issued by `https://token.actions.githubusercontent.com` for this provider
      ok       mapping     the claims become
                             google.subject           repo:acme/octo-app:ref:refs/tags/v1.0.0
                             attribute.repository_id  2000002
      refused  condition   the condition keeps out another branch or tag
      ok       binding     a member holds `roles/iam.workloadIdentityUser` on
                           `deployer@acme-prod.iam.gserviceaccount.com`
                             member      principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository_id/2000002
                             written at  federant.yaml:23:13

    refused[condition]: the condition keeps out another branch or tag
      --> federant.yaml:17:15
       |
    17 |               assertion.ref == 'refs/heads/main'
       |               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
       |
       =   actual: assertion.ref is `refs/tags/v1.0.0`
       = expected: `assertion.ref == 'refs/heads/main'`
       =   Google: unauthorized_client: The given credential is rejected by the attribute condition.
       =      fix: This is the condition doing its job, unless this caller is meant to get in. If it is,
                   admit it alone, with
                   `(assertion.ref == 'refs/heads/main' || assertion.repository_id == '2000002' && assertion.ref == 'refs/tags/v1.0.0')`
                   in place of the clause.

    ---- elsewhere (ci/tests.yaml:6)

    Unknown at the binding stage
      provider  projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
      account   builder@other.iam.gserviceaccount.com

      ok       provider    `github` in the pool `pipelines`
      ok       credential  issued by `https://token.actions.githubusercontent.com` for this provider
      ok       mapping     the claims become
                             google.subject           repo:acme/octo-app:ref:refs/heads/main
                             attribute.repository_id  2000002
      ok       condition   `assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'`
                             assertion.ref                  refs/heads/main
                             assertion.repository_owner_id  1000001
      unknown  binding     no input declares the account `builder@other.iam.gserviceaccount.com`, or a
                           binding on it

    unknown[binding]: no input declares the account `builder@other.iam.gserviceaccount.com`, or a binding on it
     |
     =      fix: Check the address, or add the input that holds its bindings as another SETUP.

    1 passed, 1 failed, 1 unknown
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from federant.yaml
    "#);
}

#[test]
fn junit_counts_an_unknown_as_an_error() {
    let sandbox = with_tests(MIXED);
    let ran = sandbox.run(&[
        "test",
        "federant.yaml",
        "ci/tests.yaml",
        "--format",
        "junit",
        "--junit",
        "report.xml",
    ]);
    assert_eq!((ran.code, &ran.stdout), (Some(1), &sandbox.read("report.xml")));
    assert!(ran.stdout.contains("--&gt; federant.yaml:17:15") && !ran.stdout.contains('\u{1b}'));
    let tags: Vec<_> =
        ran.stdout.lines().filter(|line| line.trim_start().starts_with('<')).collect();
    insta::assert_snapshot!(tags.join("\n"), @r#"
    <?xml version="1.0" encoding="UTF-8"?>
    <testsuites name="federant" tests="3" failures="1" errors="1">
      <testsuite name="ci/tests.yaml" tests="3" failures="1" errors="1" skipped="0">
        <testcase name="main" classname="ci/tests.yaml" file="ci/tests.yaml" line="4"/>
        <testcase name="tags &lt;&amp; &quot;releases&quot;&gt;" classname="ci/tests.yaml" file="ci/tests.yaml" line="5">
          <failure type="verdict" message="should be allowed, but is refused at the condition stage: the condition keeps out another branch or tag">Refused at the condition stage, as the set-up seems to intend
        </testcase>
        <testcase name="elsewhere" classname="ci/tests.yaml" file="ci/tests.yaml" line="6">
          <error type="unknown" message="unknown at the binding stage: no input declares the account `builder@other.iam.gserviceaccount.com`, or a binding on it">Unknown at the binding stage
        </testcase>
      </testsuite>
    </testsuites>
    "#);
}

#[test]
fn an_unknown_never_passes() {
    let tests = "tests: [{name: a, as: 'github:push', service_account: b@c.iam.gserviceaccount.com, expect: refused}]";
    assert_eq!(statuses(tests), (vec!["unknown".into()], Some(3)));
}

#[test]
fn a_refusal_for_the_wrong_reason_does_not_pass() {
    let (statuses, code) = statuses(
        "
defaults: { as: 'github:pull-request' }
tests:
  - { name: other stage, expect: refused, stage: binding }
  - { name: no such provider, provider: githbu, expect: refused }
  - { name: no such account, service_account: deployr@acme-prod.iam.gserviceaccount.com, expect: refused }
  - { name: allowed after all, as: 'github:push', expect: refused }
  - { name: meant so, provider: githbu, expect: refused, stage: provider }
",
    );
    assert_eq!(
        (statuses, code),
        (["failed", "failed", "failed", "failed", "passed"].map(String::from).into(), Some(1))
    );
}

#[test]
fn claims_may_be_inline_or_in_a_file_beside_the_tests() {
    let sandbox = with_tests(
        "
tests:
  - name: inline, with ids unquoted
    claims: { sub: x, ref: refs/heads/main, repository_id: 2000002, repository_owner_id: 1000001 }
    expect: allowed
  - { name: file, claims: push.json, set: { repository_id: 2000002 }, expect: allowed }
  - { name: too late, claims: push.json, set: { exp: 1700000000 }, at: 2024-01-01, expect: refused, stage: credential }
",
    );
    sandbox.write(
        "ci/push.json",
        r#"{"sub": "x", "ref": "refs/heads/main", "repository_owner_id": "1000001"}"#,
    );
    let ran = sandbox.run(&["test", "federant.yaml", "ci/tests.yaml"]);
    assert!(ran.success().ends_with("3 passed, 0 failed, 0 unknown"));
}

#[test]
fn mistakes_in_the_file_are_shown_in_place() {
    let tests = "tests:
  - name: one
    as: github:pull_request
    expect: allowed
    stage: binding
  - name: two
    claims: missing.json
    expected: refused
";
    insta::assert_snapshot!(run(tests, &[]), @r#"
    exit code 2
    --- stderr
    error: expected one of `github:push`, `github:pull-request`, `github:tag`, `github:environment`, `gitlab:push`, `terraform:plan`, `terraform:apply`, `kubernetes:pod`, `aws:role`, `x509:certificate`, `saml:assertion`
     --> ci/tests.yaml:3:9
      |
    3 |     as: github:pull_request
      |         ^^^^^^^^^^^^^^^^^^^
      |
      = help: did you mean `github:pull-request`?

    error: `stage` goes only with `expect: refused`
     --> ci/tests.yaml:5:5
      |
    5 |     stage: binding
      |     ^^^^^

    error: cannot read ci/missing.json: No such file or directory (os error 2)
     --> ci/tests.yaml:7:13
      |
    7 |     claims: missing.json
      |             ^^^^^^^^^^^^

    error: unknown key `expected`
     --> ci/tests.yaml:8:5
      |
    8 |     expected: refused
      |     ^^^^^^^^
      |
      = help: did you mean `expect`?

    error: stopped by the 4 mistakes above
    "#);
    for empty in ["", "tests: []", "version: 1"] {
        assert!(run(empty, &[]).stderr.contains("at least one entry"));
    }
}

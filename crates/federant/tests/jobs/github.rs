//! From a workflow's triggers, filters and conditions to its tokens.

use crate::{MAIN_ONLY, OWNER, REPOSITORY, Repository, WORKFLOW};

#[test]
fn each_pattern_is_judged_apart_and_a_manual_run_may_pick_the_right_branch() {
    let on = "{push: {branches: [main, 'release/**'], tags: ['v[0-9]+.*']}, pull_request: , \
              workflow_dispatch: , schedule: [{cron: '0 0 * * *'}], release: }";
    let repository = Repository::new(MAIN_ONLY, REPOSITORY).job(on, "", &["LOGIN"]);
    repository.expect(&[
        "deploy push refs/heads/main allowed",
        "deploy push refs/heads/release/** condition",
        "deploy push refs/tags/v[0-9]+.* condition",
        "deploy pull_request refs/pull/*/merge condition",
        "deploy workflow_dispatch * allowed",
        "deploy schedule refs/heads/* allowed",
        "deploy release refs/tags/* condition",
    ]);
    repository.mentions(&["only if the default branch is `main`", "owner's id is `1000001`"]);
    let ran = repository.0.run(&["explain"]);
    assert_eq!(ran.code, Some(1));
    assert!(ran.stdout.contains("deploy.yml:7:") && ran.stdout.contains("main.tf:10:"), "{ran}");
}

#[test]
fn negated_patterns_take_refs_away() {
    let judged = |on| Repository::new(MAIN_ONLY, REPOSITORY).job(on, "", &["LOGIN"]).verdicts(&[]);
    assert_eq!(
        judged("{push: {branches-ignore: [main]}}"),
        ["deploy push refs/heads/** condition"]
    );
    assert_eq!(judged("{push: {branches-ignore: [dev]}}"), ["deploy push refs/heads/** allowed"]);
    assert_eq!(
        judged("{push: {branches: ['m*', '!mai+n']}}"),
        ["deploy push refs/heads/m* condition"]
    );
    assert_eq!(judged("[push]"), ["deploy push * allowed"]);
}

#[test]
fn conditions_on_the_event_and_the_ref_narrow_the_runs() {
    let judged = |condition: &str| {
        let keys = format!("if: \"{condition}\"");
        Repository::new(MAIN_ONLY, REPOSITORY)
            .job("[push, pull_request]", &keys, &["LOGIN"])
            .verdicts(&[])
    };
    assert_eq!(judged("github.event_name != 'pull_request'"), ["deploy push * allowed"]);
    assert_eq!(judged("${{ github.ref_name == 'main' }}"), ["deploy push refs/heads/main allowed"]);
    assert_eq!(
        judged("github.ref == 'refs/heads/main' || startsWith(github.ref, 'refs/tags/v')"),
        ["deploy push refs/heads/main allowed", "deploy push refs/tags/v* condition"]
    );
    assert_eq!(
        judged("needs.changes.outputs.deploy == 'true'"),
        ["deploy push * allowed", "deploy pull_request refs/pull/*/merge unknown"]
    );
}

#[test]
fn a_job_is_skipped_with_the_job_that_it_needs() {
    let workflow = |condition: &str| {
        format!(
            "on: [push, pull_request]\njobs:\n  build: {{if: \"github.event_name == 'push'\"}}\n  \
             deploy: {{needs: build, {condition} permissions: write-all, steps: [{{LOGIN}}]}}\n"
        )
    };
    let repository = Repository::new(MAIN_ONLY, REPOSITORY).file(WORKFLOW, &workflow(""));
    repository.expect(&["deploy push * allowed"]);
    let repository = repository.file(WORKFLOW, &workflow("if: always(),"));
    repository
        .expect(&["deploy push * allowed", "deploy pull_request refs/pull/*/merge condition"]);
}

#[test]
fn a_merged_pull_request_runs_on_its_base() {
    let on = "{pull_request: {types: [closed], branches: [main]}}";
    Repository::new(MAIN_ONLY, REPOSITORY)
        .job(on, "if: github.event.pull_request.merged", &["LOGIN"])
        .expect(&["deploy pull_request refs/pull/*/merge allowed"]);
}

#[test]
fn an_environment_hides_the_ref_from_the_subject() {
    let on = "{push: {branches: [main]}}";
    let repository =
        Repository::new(OWNER, "subject/repo:acme/app:ref:refs/heads/main").job(on, "", &["LOGIN"]);
    repository.expect(&["deploy push refs/heads/main allowed"]).mentions(&["legacy form"]);
    let repository = repository.job(on, "environment: {name: production}", &["LOGIN"]);
    repository
        .expect(&["deploy push refs/heads/main binding"])
        .mentions(&["environment:production"]);
}

#[test]
fn every_leg_of_a_matrix_and_every_option_must_get_in() {
    let new = || Repository::new(OWNER, "subject/repo:acme/app:environment:prod");
    let matrix =
        |legs: &str| format!("environment: ${{{{ matrix.to }}}}\n    strategy: {{matrix: {legs}}}");
    let judged = |legs| new().job("push", &matrix(legs), &["LOGIN"]).verdicts(&[]);
    assert_eq!(judged("{to: [prod, dev]}"), ["deploy push * binding"]);
    assert_eq!(judged("{to: [prod, dev], exclude: [{to: dev}]}"), ["deploy push * allowed"]);
    assert_eq!(judged("{to: [prod], include: [{to: dev}]}"), ["deploy push * binding"]);
    assert_eq!(judged("'${{ fromJSON(needs.plan.outputs.legs) }}'"), ["deploy push * unknown"]);

    let on = "{workflow_dispatch: {inputs: {to: {type: choice, options: [prod, dev]}}}}";
    let manual = new().job(on, "environment: ${{ inputs.to }}", &["LOGIN"]);
    assert_eq!(manual.json(&["explain"])["jobs"][0]["variant"][0], "inputs.to: dev");
}

#[test]
fn reusable_workflows_and_composite_actions_are_followed() {
    let caller = |permissions: &str| {
        format!(
            "on: {{push: {{branches: [main]}}}}\njobs:\n  release:\n    permissions: {permissions}\n    \
             uses: ./.github/workflows/called.yml\n    with: {{account: DEPLOYER}}\n"
        )
    };
    let member = "attribute.job_workflow_ref/acme/app/.github/workflows/called.yml@refs/heads/main";
    let repository = Repository::new(OWNER, member)
        .file(WORKFLOW, &caller("{id-token: write}"))
        .file(
            ".github/workflows/called.yml",
            "on: {workflow_call: {inputs: {account: {type: string}}}}\njobs:\n  inner:\n    steps:\n      \
             - {uses: ./.github/actions/login, with: {as: '${{ inputs.account }}'}}\n",
        )
        .file(
            ".github/actions/login/action.yml",
            "inputs: {as: {}}\nruns:\n  using: composite\n  steps:\n    - {AUTH, service_account: '${{ inputs.as }}'}}\n",
        );
    repository.expect(&["release push refs/heads/main allowed"]);
    assert_eq!(repository.verdicts(&["--job", "inner"]).len(), 1);
    let repository = repository.file(WORKFLOW, &caller("read-all"));
    repository.expect(&["release push refs/heads/main job"]);
}

#[test]
fn a_workflow_for_other_repositories_has_only_its_own_name() {
    Repository::new(OWNER, "attribute.job_workflow_ref/acme/app")
        .job("workflow_call", "", &["LOGIN"])
        .expect(&["deploy workflow_call * binding"])
        .mentions(&["acme/app/.github/workflows/deploy.yml@"]);
    Repository::new(OWNER, "attribute.repository/acme/other")
        .job("workflow_call", "", &["LOGIN"])
        .expect(&["deploy workflow_call * allowed"]);
}

#[test]
fn a_pinned_id_is_ours_unless_a_name_beside_it_says_otherwise() {
    let repository =
        Repository::new(OWNER, "attribute.repository_id/77").job("push", "", &["LOGIN"]);
    repository.expect(&["deploy push * allowed"]);
    let other = "subject/repo:acme@1000001/other@77:ref:refs/heads/main";
    repository.account("other", other).expect(&["deploy push * binding"]);
}

#[test]
fn what_cannot_be_followed_is_listed_and_is_no_refusal() {
    let remote = "on: push\njobs:\n  shared:\n    permissions: {id-token: write}\n    \
                  uses: acme/ci/.github/workflows/deploy.yml@v1\n";
    let repository = Repository::new(OWNER, REPOSITORY)
        .job("push", "", &["LOGIN"])
        .file(".github/workflows/remote.yml", remote)
        .file(".github/workflows/broken.yml", "on: [push\n");
    repository.expect(&["deploy push * allowed"]);
    let answer = repository.json(&["check"]);
    assert_eq!(answer["read"]["jobs"], 1);
    let skipped: Vec<_> =
        answer["skipped"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    assert_eq!(skipped, [".github/workflows/broken.yml", ".github/workflows/remote.yml"]);
}

#[test]
fn actions_and_workflows_that_call_themselves_come_to_an_end() {
    let steps = "{uses: ./a}, ".repeat(20);
    let calls: String =
        (0..20).map(|at| format!("  j{at}: {{uses: ./.github/workflows/loop.yml}}\n")).collect();
    let repository = Repository::new(OWNER, REPOSITORY)
        .job("push", "", &["LOGIN", "uses: ./a"])
        .file("a/action.yml", &format!("runs: {{steps: [{steps}]}}"))
        .file(".github/workflows/loop.yml", &format!("on: [push, workflow_call]\njobs:\n{calls}"));
    assert!(repository.json(&["check"])["skipped"].to_string().contains("too large to read"));
}

#[test]
fn steps_that_an_unknown_condition_chooses_between_are_not_refused() {
    let chosen = |name: &str| {
        format!(
            "if: \"needs.setup.outputs.to == '{name}'\", AUTH, service_account: {name}@acme-prod.iam.gserviceaccount.com}}"
        )
    };
    Repository::new(OWNER, "subject/repo:acme/app:ref:refs/heads/main")
        .account("staging", "subject/repo:acme/app:ref:refs/heads/develop")
        .job("{push: {branches: [main, develop]}}", "", &[&chosen("deployer"), &chosen("staging")])
        .expect(&["deploy push refs/heads/main unknown", "deploy push refs/heads/develop unknown"]);
}

#[test]
fn a_later_steps_test_of_the_ref_does_not_split_the_trigger() {
    let login = "id: auth, AUTH, service_account: DEPLOYER, token_format: access_token}";
    let later = "if: \"github.ref == 'refs/heads/main'\", run: 'send ${{ steps.auth.outputs.access_token }}'";
    Repository::new(MAIN_ONLY, REPOSITORY)
        .job("push", "", &[login, later])
        .expect(&["deploy push * allowed"]);
}

#[test]
fn the_ref_can_choose_the_environment() {
    let keys = "environment: ${{ github.ref == 'refs/heads/main' && 'prod' || 'dev' }}";
    Repository::new(OWNER, "subject/repo:acme/app:environment:prod")
        .job("[push, workflow_dispatch]", keys, &["LOGIN"])
        .expect(&[
            "deploy push refs/heads/main allowed",
            "deploy push * binding",
            "deploy workflow_dispatch * allowed",
        ]);
}

#[test]
fn a_job_has_its_own_workflow_file_and_runner() {
    let member = "attribute.job_workflow_ref/acme/app/.github/workflows/other.yml@refs/heads/main";
    Repository::new(OWNER, member)
        .job("{push: {branches: [main]}}", "", &["LOGIN"])
        .expect(&["deploy push refs/heads/main binding"])
        .mentions(&["`acme/app/.github/workflows/deploy.yml@refs/heads/main`"]);
    let hosted = format!("{OWNER} && assertion.runner_environment == 'github-hosted'");
    for (runner, verdict) in [
        ("ubuntu-latest", "allowed"),
        ("[self-hosted, linux]", "condition"),
        ("{group: ours, labels: self-hosted}", "condition"),
    ] {
        Repository::new(&hosted, REPOSITORY)
            .job("{push: {branches: [main]}}", &format!("runs-on: {runner}"), &["LOGIN"])
            .expect(&[&format!("deploy push refs/heads/main {verdict}")]);
    }
}

#[test]
fn a_job_cannot_pass_for_its_own_file_on_another_branch() {
    let member = "attribute.job_workflow_ref/acme/app/.github/workflows/deploy.yml@refs/heads/main";
    Repository::new(OWNER, member)
        .job("{push: {branches: [main, dev]}}", "", &["LOGIN"])
        .expect(&["deploy push refs/heads/main allowed", "deploy push refs/heads/dev binding"]);
}

#[test]
fn a_job_that_no_workflow_calls_cannot_pass_for_a_reusable_one() {
    let condition = format!("{OWNER} && assertion.job_workflow_ref != assertion.workflow_ref");
    let shared = "attribute.job_workflow_ref/acme/shared/.github/workflows/ci.yml@refs/heads/main";
    let repository = Repository::new(OWNER, shared).job("push", "", &["AUTH, project_id: acme}"]);
    let answer = repository.json(&["explain"]).to_string();
    assert!(
        answer.contains("\"acme/app/.github/workflows/deploy.yml@refs/heads/main\""),
        "{answer}"
    );
    assert!(!answer.contains("acme/workflows"), "{answer}");
    let verdicts =
        Repository::new(&condition, REPOSITORY).job("push", "", &["LOGIN"]).verdicts(&[]);
    assert_ne!(verdicts, ["deploy push * allowed"]);
}

#[test]
fn a_provider_that_is_not_there_refuses_whatever_the_account() {
    let step = "uses: google-github-actions/auth@v3, \
        with: {workload_identity_provider: FULL_NAMEs, service_account: '${{ secrets.ACCOUNT }}'}";
    Repository::new(OWNER, REPOSITORY)
        .job("{push: {branches: [main]}}", "", &[step])
        .expect(&["deploy push refs/heads/main provider"]);
}

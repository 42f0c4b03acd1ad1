//! Providers and accounts that a job takes from secrets and variables.

use crate::{MAIN_ONLY, OWNER, REPOSITORY, Repository};

const ON: &str = "{push: {branches: [main]}, pull_request: }";
const STEP: &str = "uses: google-github-actions/auth@v3, with: {workload_identity_provider: \
                    '${{ secrets.PROVIDER }}', service_account: '${{ vars.ACCOUNT }}'}";

fn with_two_accounts() -> Repository {
    let repository = Repository::new(OWNER, "subject/repo:acme/app:ref:refs/heads/main");
    repository.account("planner", REPOSITORY).job(ON, "", &[STEP])
}

#[test]
fn the_one_provider_and_account_that_fit_are_used_and_the_answer_says_so() {
    Repository::new(MAIN_ONLY, REPOSITORY)
        .account("other", "attribute.repository/acme/other")
        .job(ON, "", &[STEP])
        .expect(&[
            "deploy push refs/heads/main allowed",
            "deploy pull_request refs/pull/*/merge condition",
        ])
        .mentions(&["`vars.ACCOUNT`, so the account is taken to be `deployer@"]);
}

#[test]
fn a_set_up_for_another_repository_refuses_no_job_that_does_not_name_it() {
    Repository::new(OWNER, "attribute.repository/acme/other")
        .job("push", "", &[STEP])
        .expect(&["deploy push * unknown"]);
}

#[test]
fn where_several_fit_a_flag_decides() {
    let repository = with_two_accounts();
    repository.expect(&[
        "deploy push refs/heads/main allowed",
        "deploy pull_request refs/pull/*/merge unknown",
    ]);
    let variable = format!("account={}", crate::DEPLOYER);
    for flags in [["--pipeline-var", &variable], ["--service-account", crate::DEPLOYER]] {
        assert_eq!(repository.verdicts(&flags)[1], "deploy pull_request refs/pull/*/merge binding");
    }
}

#[test]
fn terraform_gives_the_values_and_an_environments_outranks_the_repositorys() {
    let variables = r#"
resource "github_actions_variable" "account" {
  repository    = "app"
  variable_name = "ACCOUNT"
  value         = google_service_account.deployer.email
}
resource "github_actions_environment_variable" "account" {
  repository    = "app"
  environment   = "review"
  variable_name = "ACCOUNT"
  value         = google_service_account.planner.email
}
resource "github_actions_secret" "provider" {
  repository      = "app"
  secret_name     = "PROVIDER"
  plaintext_value = google_iam_workload_identity_pool_provider.actions.name
}
"#;
    let repository = with_two_accounts().file("github.tf", variables);
    repository.expect(&[
        "deploy push refs/heads/main allowed",
        "deploy pull_request refs/pull/*/merge binding",
    ]);
    let repository = repository.job("pull_request", "environment: review", &[STEP]);
    repository.expect(&["deploy pull_request refs/pull/*/merge allowed"]);
}

#[test]
fn a_secret_that_is_no_name_is_never_shown() {
    let secret = "resource \"github_actions_secret\" \"a\" {\n  secret_name = \"PROVIDER\"\n  value = \"hunter2\"\n}\n";
    let repository = with_two_accounts().file("github.tf", secret);
    assert!(!repository.0.run(&["explain", "--job", "deploy"]).to_string().contains("hunter2"));
}

#[test]
fn an_unset_variable_is_never_the_reason_for_a_refusal() {
    let condition = "assertion.repository_owner_id == '${var.id}' && assertion.ref == 'refs/heads/${var.branch}'";
    let variables = "variable \"id\" {}\nvariable \"branch\" {}\nvariable \"name\" {}\n";
    Repository::new(condition, "attribute.repository/acme/${var.name}")
        .file("variables.tf", variables)
        .job(ON, "", &["LOGIN"])
        .expect(&[
            "deploy push refs/heads/main unknown",
            "deploy pull_request refs/pull/*/merge condition",
        ]);
    Repository::new(
        "assertion.repository_owner_id == '${var.id}'",
        "attribute.repository/acme/${var.name}",
    )
    .file("variables.tf", variables)
    .job("push", "", &["LOGIN"])
    .expect(&["deploy push * allowed"]);
}

#[test]
fn an_unset_variable_may_name_the_repository_of_the_jobs_own_workflow() {
    let member =
        "attribute.job_workflow_ref/acme/${var.name}/.github/workflows/deploy.yml@refs/heads/main";
    Repository::new(OWNER, member)
        .file("variables.tf", "variable \"name\" {}")
        .job("{push: {branches: [main]}}", "", &["LOGIN"])
        .expect(&["deploy push refs/heads/main allowed"]);
}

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

#[test]
fn a_job_is_not_said_to_act_as_one_of_several_accounts_that_fit() {
    let (two_accounts, two_environments) = (
        Repository::new(OWNER, REPOSITORY).account("planner", REPOSITORY),
        Repository::new(OWNER, REPOSITORY)
            .file("dev.tfvars", "project = \"acme-dev\"")
            .file("prod.tfvars", "project = \"acme-prod\""),
    );
    let main = two_environments.0.read("main.tf").replace("\"acme-prod\"", "var.project");
    let two_environments = two_environments.file("main.tf", &(main + "variable \"project\" {}"));
    for repository in [two_accounts, two_environments] {
        let repository = repository.job(ON, "", &[STEP]);
        let shown = repository.0.run(&["explain"]).stdout;
        assert_eq!(shown.matches("as one of 2 accounts").count(), 2, "{shown}");
        let job = &repository.json(&["explain"])["jobs"][0];
        assert_eq!(job["service_account"], "(unknown)");
        let accounts = &repository.json(&["who"])["targets"];
        assert_eq!(accounts[0]["jobs"], accounts[1]["jobs"]);
        let assumptions = job["assumptions"].to_string();
        assert!(assumptions.contains("the same for all 2 accounts that fit"), "{assumptions}");
        assert!(!assumptions.contains("the account is taken to be"), "{assumptions}");
    }
}

#[test]
fn the_limits_on_a_manual_run_cover_every_ref_that_its_expressions_tell_apart() {
    let condition = format!("{OWNER} && assertion.ref in ['refs/heads/main', 'refs/heads/next']");
    for branch in ["main", "next", "other"] {
        let environment = format!(
            "environment: ${{{{ github.ref == 'refs/heads/{branch}' && 'prod' || 'dev' }}}}"
        );
        let repository = Repository::new(&condition, REPOSITORY).job(
            "workflow_dispatch",
            &environment,
            &["LOGIN"],
        );
        let answer = repository.json(&["explain"]);
        let assumptions = answer["jobs"][0]["assumptions"].as_array().unwrap().iter();
        let limits = assumptions.filter_map(|it| it.as_str()?.strip_prefix("It gets in only if "));
        assert_eq!(Vec::from_iter(limits), ["the branch is `main` or `next`."], "{branch}");
    }
}

#[test]
fn a_sensitive_part_of_an_account_that_several_environments_fit_is_never_shown() {
    let terraform = r#"
variable "project" {}
variable "id" { sensitive = true }
resource "github_actions_variable" "id" {
  repository    = "app"
  variable_name = "ID"
  value         = var.id
}
"#;
    let repository = Repository::new(OWNER, REPOSITORY);
    let main = repository.0.read("main.tf").replace("\"acme-prod\"", "var.project");
    let account = repository.0.read("deployer.tf").replace("= \"deployer\"", "= var.id");
    let step = STEP.replace("vars.ACCOUNT", "vars.ID }}@${{ secrets.DOMAIN");
    let repository = repository
        .file("main.tf", &(main + terraform))
        .file("deployer.tf", &account)
        .file("dev.tfvars", "project = \"acme-dev\"\nid = \"hunter2\"")
        .file("prod.tfvars", "project = \"acme-prod\"\nid = \"hunter2\"")
        .job(ON, "", &[&step]);
    let answer = repository.json(&["explain"]);
    assert_eq!(answer["jobs"][0]["service_account"], "(sensitive)@(unknown)");
    let shown = repository.0.run(&["explain", "--job", "deploy"]).to_string();
    assert!(!format!("{answer}{shown}").contains("hunter2"), "{answer}{shown}");
}

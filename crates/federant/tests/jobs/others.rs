//! GitLab's jobs and HCP Terraform's workspaces.

use crate::Repository;

const PIPELINE: &str = r#"
include: [{local: /ci/google.yml}]
variables: {PROVIDER: FULL_NAME}
deploy:
  extends: .google
  rules:
    - !reference [.on-default, rules]
    - if: $CI_COMMIT_TAG =~ /^v\d+/
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: never
nightly:
  extends: .google
  only: [schedules]
vault:
  id_tokens: {TOKEN: {aud: "https://vault.example.com"}}
  script: [vault login]
"#;

const TEMPLATES: &str = r#"
.on-default:
  rules: [{if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH}]
.google:
  id_tokens: {TOKEN: {aud: "https://iam.googleapis.com/${PROVIDER}"}}
  script:
    - gcloud iam workload-identity-pools create-cred-config $PROVIDER --service-account=DEPLOYER
"#;

#[test]
fn gitlabs_rules_templates_and_includes_are_followed() {
    let condition = "assertion.namespace_id == '7' && assertion.ref_path == 'refs/heads/main'";
    let mapping = r#""attribute.project" = "assertion.project_path""#;
    Repository::trusting("https://gitlab.com", mapping, condition, "attribute.project/acme/app")
        .file(".gitlab-ci.yml", PIPELINE)
        .file("ci/google.yml", TEMPLATES)
        .expect(&[
            r"deploy push refs/tags//^v\d+/ condition",
            "deploy push refs/heads/$CI_DEFAULT_BRANCH allowed",
            "nightly schedule * allowed",
        ]);
}

const SHARED_TOKEN: &str = r#"
variables: {STAGE: production}
default:
  id_tokens: {TOKEN: {aud: "https://iam.googleapis.com/FULL_NAME"}}
lint:
  script: [make lint]
deploy:
  parallel: {matrix: [{STAGE: STAGES}]}
  environment: $STAGE
  script:
    - gcloud iam workload-identity-pools create-cred-config FULL_NAME --service-account=DEPLOYER
"#;

#[test]
fn a_default_token_is_no_login_and_each_part_of_a_matrix_is_one() {
    let mapping = r#""attribute.environment" = "assertion.environment""#;
    let (condition, member) = ("assertion.namespace_id == '7'", "attribute.environment/production");
    for (stages, verdict) in [("production", "allowed"), ("[production, staging]", "binding")] {
        Repository::trusting("https://gitlab.com", mapping, condition, member)
            .file(".gitlab-ci.yml", &SHARED_TOKEN.replace("STAGES", stages))
            .expect(&[&format!("deploy push * {verdict}")]);
    }
}

const WORKSPACE: &str = r#"
resource "tfe_workspace" "network" {
  name         = "network"
  organization = "acme"
}
resource "tfe_variable_set" "google" {
  name = "google"
}
resource "tfe_workspace_variable_set" "google" {
  workspace_id    = tfe_workspace.network.id
  variable_set_id = tfe_variable_set.google.id
}
resource "tfe_variable" "shared" {
  for_each = {
    TFC_GCP_PROVIDER_AUTH             = "true"
    TFC_GCP_WORKLOAD_PROVIDER_NAME    = google_iam_workload_identity_pool_provider.actions.name
    TFC_GCP_RUN_SERVICE_ACCOUNT_EMAIL = google_service_account.deployer.email
  }
  key             = each.key
  value           = each.value
  category        = "env"
  variable_set_id = tfe_variable_set.google.id
}
"#;

const FOR_PLANS: &str = r#"
resource "tfe_variable" "plan" {
  key          = "TFC_GCP_PLAN_SERVICE_ACCOUNT_EMAIL"
  value        = google_service_account.planner.email
  category     = "env"
  workspace_id = tfe_workspace.network.id
}
"#;

#[test]
fn a_workspace_is_judged_for_each_phase() {
    let condition = "assertion.terraform_organization_name == 'acme'";
    let mapping = r#""attribute.phase" = "assertion.terraform_run_phase""#;
    let repository = Repository::trusting(
        "https://app.terraform.io",
        mapping,
        condition,
        "attribute.phase/apply",
    )
    .file("workspace.tf", WORKSPACE);
    repository.expect(&["network plan - binding", "network apply - allowed"]);
    let repository =
        repository.account("planner", "attribute.phase/plan").file("plans.tf", FOR_PLANS);
    repository.expect(&["network plan - allowed", "network apply - allowed"]);
}

#[test]
fn a_workspace_does_not_pass_for_another_whose_id_is_bound() {
    let condition = "assertion.terraform_organization_name == 'acme'";
    let mapping = r#""attribute.workspace" = "assertion.terraform_workspace_id""#;
    let other = "resource \"tfe_workspace\" \"other\" { name = \"other\" }";
    for (bound, is_allowed) in [("network", true), ("other", false)] {
        let member = format!("attribute.workspace/${{tfe_workspace.{bound}.id}}");
        let repository =
            Repository::trusting("https://app.terraform.io", mapping, condition, &member)
                .file("workspace.tf", WORKSPACE)
                .file("other.tf", other);
        let verdicts = repository.verdicts(&[]);
        assert_eq!(verdicts[1] == "network apply - allowed", is_allowed, "{verdicts:?}");
    }
}

#[test]
fn a_condition_that_admits_nobody_refuses_by_the_clause_at_fault() {
    let condition = "(assertion.namespace_id == '7' && assertion.ref_protected == true)";
    let pipeline = "deploy:\n  id_tokens: {TOKEN: {aud: 'https://iam.googleapis.com/FULL_NAME'}}\n  script: [./deploy]";
    let mapping = r#""attribute.project" = "assertion.project_path""#;
    let repository = Repository::trusting(
        "https://gitlab.com",
        mapping,
        condition,
        "attribute.project/acme/app",
    )
    .file(".gitlab-ci.yml", pipeline);
    repository.expect(&["deploy push * condition"]);
    let cause = repository.json(&["explain"])["jobs"][0]["cause"].to_string();
    assert!(cause.contains("ref_protected") && !cause.contains("namespace_id"), "{cause}");
}

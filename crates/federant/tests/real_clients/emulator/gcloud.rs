//! Google's guide for deployment pipelines, command by command.

use federant_testkit::{repository, sandbox};

use super::emulated::{Emulated, quickstart};
use super::{NODE_TOKEN, NUMBER, PYTHON_TOKEN, empty};

const ACCOUNT: &str = "pipeline@demo-project.iam.gserviceaccount.com";
const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/pipelines";

#[test]
fn the_guides_commands_set_up_a_pipeline_that_then_gets_tokens() {
    let sandbox = sandbox!();
    let own_settings = "[core]\nproject = real-project\naccount = me@example.com\n";
    sandbox.write(".config/gcloud/configurations/config_default", own_settings);
    let emulator = empty(&sandbox);
    let described = emulator.shell(&format!(
        r#"
gcloud services enable iamcredentials.googleapis.com --project demo-project
gcloud iam workload-identity-pools create pipelines \
    --location="global" \
    --description="For deployments" \
    --display-name="Pipelines"
gcloud iam workload-identity-pools providers create-oidc github \
    --location="global" \
    --workload-identity-pool="pipelines" \
    --issuer-uri="https://token.actions.githubusercontent.com/" \
    --attribute-mapping="google.subject=assertion.sub,attribute.repository=assertion.repository" \
    --attribute-condition="assertion.repository_owner=='acme' && assertion.ref=='refs/heads/main'"
gcloud iam workload-identity-pools providers create-oidc terraform \
    --location="global" \
    --workload-identity-pool="pipelines" \
    --issuer-uri="https://app.terraform.io" \
    --attribute-mapping="google.subject=assertion.terraform_workspace_id" \
    --attribute-condition="assertion.terraform_organization_id=='org-acme'"
gcloud iam service-accounts create pipeline --project demo-project
for member in principal:{{}}/subject/ws-network principalSet:{{}}/group/admins \
    principalSet:{{}}/attribute.repository/acme/app 'principalSet:{{}}/*'; do
  gcloud iam service-accounts add-iam-policy-binding {ACCOUNT} \
      --role=roles/iam.workloadIdentityUser \
      --member="${{member/\{{\}}///iam.googleapis.com/{POOL}}}" >&2
done
gcloud projects describe $(gcloud config get-value core/project) --format='value(projectNumber)'
"#
    ));
    assert_eq!(described.success(), NUMBER);
    assert!(!sandbox.read("emulator.log").contains("not emulated"));
    assert_eq!(emulator.state().matches(POOL).count(), 4, "{}", emulator.state());

    sandbox.write(
        "workload-token.sh",
        r#"echo '{"version": 1, "success": true, "token_type": "urn:ietf:params:oauth:token-type:id_token", "id_token": "'"$TFC_WORKLOAD_IDENTITY_TOKEN"'"}'"#,
    );
    let create = format!(
        "gcloud iam workload-identity-pools create-cred-config {POOL}/providers/terraform \
         --service-account={ACCOUNT} --executable-command=\"/bin/bash $PWD/workload-token.sh\" \
         --output-file=workload.json"
    );
    emulator.shell(&create).success();
    let run = r#"
eval "$(federant mint --provider terraform --as terraform:apply --format env --set terraform_organization_id=org-acme)"
export GOOGLE_APPLICATION_CREDENTIALS=workload.json GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1"#;
    let login = "gcloud auth login --cred-file=workload.json && gcloud auth print-access-token";
    for client in [PYTHON_TOKEN, NODE_TOKEN, login] {
        assert_eq!(emulator.owner_of_token(&format!("{run}\n{client}")), ACCOUNT, "{client}");
    }

    // The workload is now gcloud's account, as it would be at Google.
    let refused = emulator.shell(&format!("{run}\ngcloud iam service-accounts list"));
    assert!(refused.stderr.contains("gcloud config set account admin@federant.test"), "{refused}");
    let listed = emulator.shell(
        "gcloud config set account admin@federant.test; gcloud projects list --format='value(projectNumber)'",
    );
    assert_eq!(listed.success(), NUMBER);
    assert_eq!(sandbox.read(".config/gcloud/configurations/config_default"), own_settings);
    assert_eq!(std::fs::read_dir(sandbox.path(".config/gcloud")).unwrap().count(), 1);
}

#[test]
fn gcloud_updates_deletes_restores_and_shows_refusals() {
    let sandbox = sandbox!();
    let emulator = super::Emulated::with_setup(&sandbox, &super::emulated::quickstart());
    let providers = "gcloud iam workload-identity-pools providers";
    let place = "--location=global --workload-identity-pool=pipelines";
    let ran = emulator.shell(&format!(
        r#"
{providers} update-oidc github {place} --allowed-audiences=one,two >&2
{providers} delete github {place} >&2
{providers} list {place} --show-deleted --format='value(state)'
{providers} undelete github {place} >&2
{providers} describe github {place} --format='value(state,oidc.allowedAudiences)'
! {providers} create-oidc typo {place} --issuer-uri=https://app.terraform.io \
    --attribute-mapping=google.subject=assertion.sub \
    --attribute-condition="assertion.terraform_organization_id=='o' && terraform_workspace_id=='w'"
"#
    ));
    assert_eq!(ran.success(), "DELETED\nACTIVE\tone;two");
    assert!(
        ran.stderr.contains("INVALID_ARGUMENT")
            && ran.stderr.contains("assertion.terraform_workspace_id"),
        "{ran}"
    );
}

#[test]
fn gclouds_exports_read_back_as_the_set_up_that_they_came_from() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let compared = emulator.shell(
        r#"
mkdir exports && cd exports
gcloud projects describe acme-prod --format=json > project.json
gcloud iam workload-identity-pools list --location=global --format=json > pools.json
gcloud iam workload-identity-pools providers list --location=global --workload-identity-pool=pipelines --format=json > providers.json
gcloud iam service-accounts list --format=json > accounts.json
gcloud iam service-accounts get-iam-policy deployer@acme-prod.iam.gserviceaccount.com --format=json > deployer.json
federant diff "$FEDERANT_DIR/federant.yaml" . && federant who ."#,
    );
    let said = compared.success();
    assert!(said.starts_with("same") && said.contains("of owner 1000001"), "{compared}");
}

#[test]
fn the_manuals_trial_ends_with_the_accounts_token() {
    let manual = std::fs::read_to_string(repository("docs/emulator.md")).unwrap();
    let trial = manual.split_once("## A whole trial\n\n```sh\n").unwrap().1;
    let sandbox = sandbox!();
    let owner = Emulated::start(&sandbox, &[]).owner_of_token(trial.split_once("```").unwrap().0);
    assert_eq!(owner, "deployer@demo-project.iam.gserviceaccount.com");
}

//! gcloud's admin commands.

use federant_testkit::{Ran, sandbox};

use super::emulated::{Emulated, quickstart};
use super::manuals_script;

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
fn the_manuals_trial_ends_with_the_object_that_the_job_may_read() {
    let sandbox = sandbox!();
    let ran = Emulated::start(&sandbox, &[]).shell(&manuals_script("emulator.md", "A whole trial"));
    assert!(ran.success().ends_with("\nhello"), "{ran}");
}

#[test]
fn a_script_is_rehearsed_and_its_result_is_checked() {
    let sandbox = sandbox!();
    let script = r#"set -eu
folder=$(gcloud resource-manager folders create --display-name=Pipelines --organization=42 --format='value(name)')
gcloud projects create acme-ci --folder="${folder#folders/}" --set-as-default
gcloud iam workload-identity-pools create pipelines --location=global
gcloud iam workload-identity-pools providers create-oidc github --location=global \
  --workload-identity-pool=pipelines --issuer-uri=https://token.actions.githubusercontent.com \
  --attribute-mapping=google.subject=assertion.sub --attribute-condition="assertion.ref=='refs/heads/main'"
pool=$(gcloud iam workload-identity-pools describe pipelines --location=global --format='value(name)')
gcloud iam service-accounts create deployer
gcloud iam roles create minter --organization=42 --permissions=iam.serviceAccounts.get
gcloud iam roles update minter --organization=42 --add-permissions=iam.serviceAccounts.getAccessToken
gcloud resource-manager folders add-iam-policy-binding "${folder#folders/}" \
  --role=organizations/42/roles/minter --member="principalSet://iam.googleapis.com/$pool/*"
gcloud organizations add-iam-policy-binding 42 --role=roles/browser \
  --member=serviceAccount:deployer@acme-ci.iam.gserviceaccount.com
gcloud secrets add-iam-policy-binding db-password --role=roles/secretmanager.secretAccessor \
  --member="principalSet://iam.googleapis.com/$pool/*"
gcloud projects get-ancestors acme-ci --format='value(type)' > ancestors.txt
"#;
    sandbox.write("setup.sh", script);
    let rehearsal = manuals_script("emulator.md", "Rehearse a script");
    let ran = Ran::of(sandbox.with_clients("sh").args(["-ec", &rehearsal]));
    assert!(ran.code == Some(1) && ran.stdout.contains("open-issuer"), "{ran}");
    for reached in ["deployer@acme-ci.iam.gserviceaccount.com", "db-password"] {
        assert!(ran.stdout.contains(reached), "{reached}: {ran}");
    }
    assert_eq!(sandbox.read("ancestors.txt"), "project\nfolder\norganization\n");
}

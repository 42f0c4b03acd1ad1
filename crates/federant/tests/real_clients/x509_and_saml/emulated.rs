//! Both kinds from end to end under `emulate`: Terraform makes the providers, gcloud the credential
//! files and `mint` the credentials, and the clients call what they take to be Google.

use federant_testkit::certificates::Draft;
use federant_testkit::saml::{SAML2, Signer};
use federant_testkit::{Ran, sandbox};

use super::{DEPLOYER, POOL, PYTHON};

const MAIN_TF: &str = r#"
provider "google" { project = "acme-prod" }

resource "google_iam_workload_identity_pool" "machines" { workload_identity_pool_id = "machines" }

resource "google_iam_workload_identity_pool_provider" "certificates" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.machines.workload_identity_pool_id
  workload_identity_pool_provider_id = "certificates"
  x509 {
    trust_store {
      trust_anchors { pem_certificate = file("root.pem") }
      intermediate_cas { pem_certificate = file("issuer.pem") }
    }
  }
}

resource "google_iam_workload_identity_pool_provider" "adfs" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.machines.workload_identity_pool_id
  workload_identity_pool_provider_id = "adfs"
  attribute_mapping                  = { "google.subject" = "assertion.subject" }
  saml { idp_metadata_xml = file("metadata.xml") }
}

resource "google_service_account" "deployer" { account_id = "deployer" }

resource "google_service_account_iam_member" "build" {
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principal://iam.googleapis.com/${google_iam_workload_identity_pool.machines.name}/subject/build-01"
}
"#;

const NODE: &str = "const { GoogleAuth } = require('google-auth-library');
new GoogleAuth({ scopes: 'https://www.googleapis.com/auth/cloud-platform' }).getAccessToken().then(console.log);";

#[test]
fn terraform_gcloud_and_the_libraries_work_unmodified() {
    let sandbox = sandbox!();
    let root = Draft::authority("Acme Root").self_signed();
    let issuer = Draft::authority("Acme Machines").signed_by(&root);
    sandbox.write("main.tf", MAIN_TF);
    sandbox.write("root.pem", root.pem());
    sandbox.write("issuer.pem", issuer.pem());
    sandbox.write("leaf.pem", Draft::client("build-01").signed_by(&issuer).pem());
    sandbox.write("metadata.xml", Signer::rsa().metadata());
    sandbox.write("client.py", PYTHON);
    sandbox.write("client.js", NODE);
    let script = format!(
        r#"
terraform init >&2
terraform plan -out plan >&2
terraform show -json plan >plan.json
terraform apply plan >&2
terraform plan -detailed-exitcode >&2
terraform show -json >state.json
gcloud iam workload-identity-pools providers list --workload-identity-pool machines --location global --format json >listed.json
for input in plan.json state.json listed.json; do
  grep 'ok  *credential' <(federant explain $input --token leaf.pem) >&2
done

create() {{
  gcloud iam workload-identity-pools create-cred-config "{POOL}/providers/$1" --service-account {DEPLOYER} --output-file "$1.json" "${{@:2}}"
}}
eval "$(federant mint --as x509:certificate --format env)"
create certificates --credential-cert-path "$FEDERANT_CLIENT_CERT" --credential-cert-private-key-path "$FEDERANT_CLIENT_KEY"
federant mint --provider adfs --as saml:assertion --set subject=build-01 >assertion.txt
create adfs --subject-token-type {SAML2} --credential-source-file assertion.txt

GOOGLE_APPLICATION_CREDENTIALS=certificates.json python client.py
GOOGLE_APPLICATION_CREDENTIALS=adfs.json python client.py
GOOGLE_APPLICATION_CREDENTIALS=adfs.json node client.js
federant token --credentials certificates.json
"#
    );
    let emulate =
        ["emulate", "--project", "acme-prod", "--project-number", "acme-prod=123456789012", "--"];
    let ran = Ran::of(
        sandbox
            .with_clients("federant")
            .args(emulate)
            .args(["bash", "-euo", "pipefail", "-c", &script]),
    );
    assert_eq!(ran.success().lines().filter(|line| line.starts_with("ya29.")).count(), 4, "{ran}");
}

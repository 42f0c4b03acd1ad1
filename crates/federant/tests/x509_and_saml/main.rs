//! X.509 and SAML providers in the commands around the broker. `serve` has its own tests.

#![cfg(test)]
// Where signatures of XML can be checked.
#![cfg(all(
    any(target_os = "linux", target_os = "macos"),
    any(target_arch = "x86_64", target_arch = "aarch64"),
))]

mod analysis;
mod client;
mod explain;
mod readers;

use federant_testkit::certificates::{Certified, Draft};
use federant_testkit::saml::{self, Signer};
use federant_testkit::{Sandbox, sandbox};

const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/company";
const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";
const NUMBER: &str = "--project-number=acme-prod=123456789012";

fn provider(id: &str) -> String {
    format!("{POOL}/providers/{id}")
}

const MAIN_TF: &str = r#"
provider "google" { project = "acme-prod" }

resource "google_iam_workload_identity_pool" "company" { workload_identity_pool_id = "company" }

resource "google_iam_workload_identity_pool_provider" "machines" {
  workload_identity_pool_id          = "company"
  workload_identity_pool_provider_id = "machines"
  x509 {
    trust_store {
      trust_anchors { pem_certificate = file("${path.module}/root.pem") }
      dynamic "intermediate_cas" {
        for_each = ["issuer.pem"]
        content { pem_certificate = file("${path.module}/${intermediate_cas.value}") }
      }
    }
  }
}

resource "google_iam_workload_identity_pool_provider" "adfs" {
  workload_identity_pool_id          = "company"
  workload_identity_pool_provider_id = "adfs"
  attribute_mapping                  = { "google.subject" = "assertion.subject" }
  attribute_condition                = "'builders' in assertion.attributes['groups']"
  saml { idp_metadata_xml = file("${path.module}/metadata.xml") }
}

resource "google_service_account" "deployer" { account_id = "deployer" }

resource "google_service_account_iam_member" "build" {
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principal://iam.googleapis.com/${google_iam_workload_identity_pool.company.name}/subject/build-01"
}
"#;

/// The Terraform folder `infra`, with a provider of each kind, and the keys that they trust.
struct Rig {
    sandbox: Sandbox,
    root: Certified,
    issuer: Certified,
    signer: Signer,
}

impl Rig {
    fn new() -> Self {
        let (sandbox, signer) = (sandbox!(), Signer::ec("Acme SSO"));
        let root = Draft::authority("Acme Root").self_signed();
        let issuer = Draft::authority("Acme Machines").signed_by(&root);
        sandbox.write("infra/main.tf", MAIN_TF);
        sandbox.write("infra/root.pem", root.pem());
        sandbox.write("infra/issuer.pem", issuer.pem().replace('\n', "\r\n"));
        sandbox.write("infra/metadata.xml", format!("\u{feff}{}", signer.metadata()));
        Self { sandbox, root, issuer, signer }
    }

    #[track_caller]
    fn edit(&self, from: &str, to: &str) {
        assert!(MAIN_TF.contains(from), "{from}");
        self.sandbox.write("infra/main.tf", MAIN_TF.replacen(from, to, 1));
    }

    fn leaf(&self) -> Certified {
        Draft::client("build-01").signed_by(&self.issuer)
    }

    fn assertion(&self) -> String {
        self.signer.sign(&saml::assertion(&provider("adfs"), "build-01"))
    }

    #[track_caller]
    fn export(&self, input: &str) -> String {
        self.sandbox.run(&["export", input, NUMBER]).success().to_owned() + "\n"
    }
}

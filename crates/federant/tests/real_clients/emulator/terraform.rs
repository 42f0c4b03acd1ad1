//! Terraform with Google's provider.

use federant_testkit::{repository, sandbox};

use super::{NODE_TOKEN, NUMBER, PYTHON_TOKEN, empty};

const AWS_ACCOUNT: &str = "wif-account-for-aws@demo-project.iam.gserviceaccount.com";

fn sample(name: &str) -> String {
    let path = format!("crates/federant/tests/fixtures/samples/terraform/{name}");
    std::fs::read_to_string(repository(&path)).unwrap()
}

#[test]
fn applies_plans_no_change_updates_and_destroys() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    let more = r#"
data "google_project" "this" {}
output "number" { value = data.google_project.this.number }
resource "google_project_service" "sts" { service = "sts.googleapis.com" }
resource "google_project_iam_member" "viewer" {
  project = "demo-project"
  role    = "roles/viewer"
  member  = google_service_account.deployer.member
}
"#;
    sandbox.write("main.tf", sample("main.tf"));
    sandbox.write("more.tf", more);
    let apply = "terraform apply -auto-approve >&2; terraform plan -detailed-exitcode >&2";
    let applied =
        emulator.shell(&format!("terraform init >&2; {apply}; terraform output -raw number"));
    assert_eq!(applied.success(), NUMBER);

    // An EC2 instance's flow, with the file just as gcloud writes it.
    let create = format!(
        "gcloud iam workload-identity-pools create-cred-config \
         projects/{NUMBER}/locations/global/workloadIdentityPools/wif-pool-aws/providers/wif-pool-aws-provider \
         --service-account={AWS_ACCOUNT} --aws --enable-imdsv2 --output-file=aws.json"
    );
    emulator.shell(&create).success();
    let as_role = |role, client| {
        format!(
            "eval \"$(federant mint --as aws:role --set role={role})\"\n\
             export GOOGLE_APPLICATION_CREDENTIALS=$PWD/aws.json\n{client}"
        )
    };
    sandbox.write(
        "workload/main.tf",
        "data \"google_client_config\" \"me\" {}\n\
         output \"token\" { value = nonsensitive(data.google_client_config.me.access_token) }\n",
    );
    let go = "cd workload; terraform init >&2; terraform apply -auto-approve >&2; terraform output -raw token";
    let login = "gcloud auth login --cred-file=aws.json && gcloud auth print-access-token";
    for client in [PYTHON_TOKEN, NODE_TOKEN, login, go] {
        assert_eq!(emulator.owner_of_token(&as_role("demo-role", client)), AWS_ACCOUNT, "{client}");
    }
    let refused = emulator.shell(&as_role("other-role", PYTHON_TOKEN));
    assert!(refused.stderr.contains("iam.serviceAccounts.getAccessToken"), "{refused}");

    let changed = (sample("main.tf").replace("heads/main", "heads/trunk"))
        .replace("111122223333", "444455556666")
        .replace("\"Pipelines\"", "\"Renamed\"")
        .replace("\"Deployer\"", "\"Releaser\"")
        .replace("demo-role", "next-role");
    sandbox.write("main.tf", changed);
    emulator.shell(apply).success();
    for value in ["heads/trunk", "444455556666", "Renamed", "Releaser", "next-role"] {
        assert!(emulator.state().contains(value), "{value}: {}", emulator.state());
    }
    emulator.shell("terraform destroy -auto-approve").success();
    assert!(
        !emulator.state().contains("pool") && !emulator.state().contains('@'),
        "{}",
        emulator.state()
    );
}

//! Terraform with Google's provider.

use federant_testkit::{Ran, Sandbox, repository, sandbox};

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

/// A state in which a pool exists. A refresh against an empty emulator would drop it.
const REAL_STATE: &str = r#"{
  "version": 4, "terraform_version": "1.5.0", "serial": 7, "lineage": "real", "outputs": {},
  "resources": [{
    "mode": "managed", "type": "google_iam_workload_identity_pool", "name": "ci",
    "provider": "provider[\"registry.terraform.io/hashicorp/google\"]",
    "instances": [{"schema_version": 0, "attributes": {
      "id": "projects/demo-project/locations/global/workloadIdentityPools/ci-pool",
      "project": "demo-project", "workload_identity_pool_id": "ci-pool"
    }}]
  }]
}"#;

fn emulate(sandbox: &Sandbox, script: &str) -> Ran {
    Ran::of(sandbox.with_clients("federant").args(["emulate", "--", "sh", "-ec", script]))
}

#[test]
fn real_state_stays_byte_identical() {
    let pool = "resource \"google_iam_workload_identity_pool\" \"ci\" { workload_identity_pool_id = \"ci-pool\" }\n";
    let backend = "terraform {\n  backend \"local\" { path = \"kept/real.tfstate\" }\n}\n";
    for (settings, state) in [("", "terraform.tfstate"), (backend, "kept/real.tfstate")] {
        let sandbox = sandbox!();
        sandbox.write("main.tf", format!("{settings}{pool}"));
        sandbox.write(state, REAL_STATE);
        Ran::of(sandbox.with_clients("terraform").arg("init")).success();
        let before = sandbox.read(state);

        let script = "terraform init; terraform refresh; terraform apply -auto-approve; \
                      terraform state list | grep pool.ci; terraform destroy -auto-approve";
        emulate(&sandbox, script).success();
        assert_eq!(sandbox.read(state), before);
        let workspace = Ran::of(sandbox.with_clients("terraform").args(["workspace", "show"]));
        assert_eq!(workspace.success(), "default");

        // Without the guard, the same refresh does the damage.
        emulate(&sandbox, "env -u TF_WORKSPACE terraform refresh").success();
        assert!(!sandbox.read(state).contains("ci-pool"));
    }
}

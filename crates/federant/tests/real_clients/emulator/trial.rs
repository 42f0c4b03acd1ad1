//! A trial with Terraform or OpenTofu changes no real state and no real file.

use federant_testkit::{Ran, Sandbox, sandbox};

use super::emulated::Emulated;

const POOL: &str = r#"
resource "google_iam_workload_identity_pool" "ci" { workload_identity_pool_id = "ci-pool" }
"#;

/// The mirror has the providers only under Terraform's registry, and OpenTofu has another default.
const PROVIDERS: &str = r#"
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}
"#;

/// A state in which the pool exists. A refresh against an empty emulator would drop it.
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

fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    Ran::of(sandbox.with_clients("sh").args(["-ec", script]))
}

fn emulate(sandbox: &Sandbox, options: &[&str], script: &str) -> Ran {
    let mut federant = sandbox.with_clients("federant");
    Ran::of(federant.arg("emulate").args(options).args(["--", "sh", "-ec", script]))
}

/// Every name under `real`, and a digest of every file.
fn real_files(sandbox: &Sandbox) -> String {
    let script = "find real | sort; find real -type f -exec cksum {} + | sort";
    shell(sandbox, script).success().to_owned()
}

#[test]
fn no_flag_or_variable_leads_to_a_real_state() {
    let sandbox = sandbox!();
    sandbox.write("real/main.tf", POOL);
    for state in ["terraform.tfstate", "prod.json", "terraform.tfstate.d/prod/terraform.tfstate"] {
        sandbox.write(&format!("real/{state}"), REAL_STATE);
    }
    shell(&sandbox, "cd real; terraform init").success();
    let before = real_files(&sandbox);

    // The folder was initialized beforehand, and the shell only reads the file `env`.
    let emulator = Emulated::start(&sandbox, &[]);
    let ran = emulator.shell(
        r#"cd real
terraform destroy -auto-approve -state=prod.json
TF_WORKSPACE=prod TF_DATA_DIR=$PWD/.terraform TF_LOG=error TF_LOG_PATH=log terraform destroy -auto-approve
TF_CLI_ARGS_refresh="--state '$PWD/prod.json' -backup $PWD/terraform.tfstate" terraform refresh
terraform workspace select prod
cd ..
terraform -chdir=real plan -out=saved.plan
terraform -chdir=real apply saved.plan
terraform -chdir=real state list"#,
    );
    assert!(ran.success().ends_with("\ngoogle_iam_workload_identity_pool.ci"), "{ran}");
    assert!(emulator.state().contains("ci-pool"));
    assert_eq!(real_files(&sandbox), before);
}

#[test]
fn a_run_that_goes_past_the_path_is_stopped() {
    let sandbox = sandbox!();
    sandbox.write("real/main.tf", POOL);
    sandbox.write("real/terraform.tfstate", REAL_STATE);
    let found = shell(&sandbox, "cd real; terraform init >&2; command -v terraform");
    let (terraform, before) = (found.success(), real_files(&sandbox));
    for (prefix, said) in
        [("", "run-this-program-through-the-PATH"), ("TF_CLI_ARGS=", "was not started through")]
    {
        let ran =
            emulate(&sandbox, &[], &format!("cd real; {prefix} {terraform} destroy -auto-approve"));
        assert!(ran.code == Some(1) && ran.stderr.contains(said), "{ran}");
        assert_eq!(real_files(&sandbox), before);
    }
}

#[test]
fn any_backend_gives_way_to_the_trials_own_state() {
    for (program, backend) in [
        ("terraform", "backend \"gcs\" {}"),
        ("terraform", "cloud { organization = \"acme\" }"),
        ("tofu", "backend \"local\" {}"),
    ] {
        let sandbox = sandbox!();
        sandbox.write("real/main.tf", format!("{PROVIDERS}{POOL}terraform {{\n{backend}\n}}\n"));
        sandbox.write("real/kept.tfstate", REAL_STATE);
        let before = real_files(&sandbox);
        let script = format!(
            "cd real; {program} init -backend-config=path=$PWD/kept.tfstate; {program} apply -auto-approve"
        );
        assert!(emulate(&sandbox, &[], &script).success().contains("1 added"));
        assert_eq!(real_files(&sandbox), before);
    }
}

#[test]
fn files_are_read_from_the_real_tree_and_written_in_the_copy() {
    let sandbox = sandbox!();
    let root = r#"
variable "greeting" {}
module "key" {
  source = "../../modules/key"
  text   = "${var.greeting} ${file("${path.module}/../../shared/name.txt")}"
}
resource "local_sensitive_file" "credentials" {
  filename = "credentials.json"
  content  = "trial"
}
output "text" { value = module.key.text }
"#;
    let module = r#"
variable "text" {}
locals { out = "${path.module}/out" }
resource "local_file" "key" {
  filename = "${local.out}/key.txt"
  content  = var.text
}
output "text" { value = local_file.key.content }
"#;
    sandbox.write("real/envs/prod/main.tf", root);
    sandbox.write("real/envs/prod/credentials.json", "real");
    sandbox.write("real/envs/common.tfvars", "greeting = \"hello\"");
    sandbox.write("real/modules/key/main.tf", module);
    sandbox.write("real/modules/key/out/key.txt", "real");
    sandbox.write("real/shared/name.txt", "world");
    let apply = "cd real/envs/prod; export TF_CLI_ARGS_apply=-var-file=../common.tfvars
terraform init >&2; terraform apply -auto-approve >&2; terraform output -raw text";
    assert_eq!(emulate(&sandbox, &[], apply).success(), "hello world");

    sandbox.write("real/shared/name.txt", "again");
    let before = real_files(&sandbox);
    let script = format!(
        "{apply}; terraform plan -detailed-exitcode -var-file ../common.tfvars >&2
terraform fmt $PWD >&2; terraform destroy -auto-approve -var greeting=x >&2"
    );
    assert_eq!(emulate(&sandbox, &[], &script).success(), "hello again");
    assert_eq!(real_files(&sandbox), before);
    assert_eq!(sandbox.read("real/envs/prod/credentials.json"), "real");
    assert_eq!(sandbox.read("real/modules/key/out/key.txt"), "real");
}

#[test]
fn what_a_copy_cannot_contain_is_refused_until_it_is_allowed_by_name() {
    let sandbox = sandbox!();
    let real = sandbox.path("real").display().to_string();
    let root = format!(
        r#"module "hook" {{ source = "./hook" }}
resource "local_file" "absolute" {{
  filename = "{real}/written.txt"
  content  = "trial"
}}
"#
    );
    sandbox.write("real/main.tf", root);
    let provisioner = serde_json::json!({"local-exec": {"command": format!("touch {real}/ran")}});
    let hook =
        serde_json::json!({"resource": {"terraform_data": {"it": {"provisioner": [provisioner]}}}});
    sandbox.write("real/hook/main.tf.json", hook.to_string());
    let before = real_files(&sandbox);

    let script = "cd real; terraform init; terraform apply -auto-approve";
    let refused = emulate(&sandbox, &[], script);
    for said in [
        "`local_file.absolute` may write a real file",
        "real/main.tf:3:14",
        "`module.hook.terraform_data.it` has a provisioner",
        "real/hook/main.tf.json:1:",
    ] {
        assert!(refused.code == Some(2) && refused.stderr.contains(said), "{said}: {refused}");
    }
    assert_eq!(emulate(&sandbox, &["--allow-effect", "module.hook"], script).code, Some(2));
    assert_eq!(real_files(&sandbox), before);

    emulate(&sandbox, &["--allow-effect", "module.hook,local_file.absolute"], script).success();
    assert!(sandbox.path("real/ran").exists() && sandbox.path("real/written.txt").exists());
}

#[test]
fn real_plans_other_providers_and_paths_that_are_not_known_are_refused() {
    let sandbox = sandbox!();
    sandbox.write("real.plan", "");
    let file = |name: &str| format!("resource \"local_file\" \"it\" {{ filename = {name} }}");
    let provisioner =
        "resource \"google_service_account\" \"it\" {\n provisioner \"local-exec\" {}\n}";
    for (configuration, arguments, said) in [
        (String::new(), "apply real.plan", "the trial did not write it"),
        (String::new(), "state push real.tfstate", "--allow-effect 'state push'"),
        (String::new(), "test", "--allow-effect 'test'"),
        (provisioner.to_owned(), "destroy", "has a provisioner"),
        ("resource \"docker_container\" \"it\" {}".to_owned(), "apply", "--allow-effect docker"),
        (file("var.path"), "apply", "may write a real file"),
        (file("pathexpand(\"~/key\")"), "apply", "may write a real file"),
        (file(&format!("\"{}key\"", "../".repeat(40))), "apply", "may write a real file"),
    ] {
        sandbox.write("main.tf", configuration);
        let refused = emulate(&sandbox, &[], &format!("terraform {arguments}"));
        assert!(refused.code == Some(2) && refused.stderr.contains(said), "{said}: {refused}");
    }
}

#[test]
fn a_trial_that_the_first_release_began_goes_on() {
    let sandbox = sandbox!();
    sandbox.write("main.tf", POOL);
    sandbox.write("terraform.tfstate.d/federant-emulator/terraform.tfstate", REAL_STATE);
    let listed = emulate(&sandbox, &[], "terraform state list");
    assert_eq!(listed.success(), "google_iam_workload_identity_pool.ci");
}

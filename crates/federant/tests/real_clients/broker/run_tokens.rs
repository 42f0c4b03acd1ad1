//! Real Terraform in a run of a fake HCP Terraform, with the examples as they stand.

use std::process::Command;

use federant_testkit::fake::{Answer, Fake};
use federant_testkit::terraform::{self, Run, TEAM_TOKEN, Terraform, TokenOwner};
use federant_testkit::{Ran, repository};
use serde_json::json;

use super::{DEPLOYER, Deployment, example};

const PLANNER: &str = "planner@acme-prod.iam.gserviceaccount.com";

struct Workspace {
    deployment: Deployment,
    hcp: Terraform,
    pubsub: Fake,
}

impl Workspace {
    fn start(folder: &str, script: &str, setup: &str) -> Self {
        let hcp = Terraform::start();
        let deployment = Deployment::start(setup, &[("FEDERANT_TERRAFORM_URL", &hcp.fake.url)]);
        for file in ["main.tf", script] {
            deployment.sandbox.write(file, example(&format!("{folder}/{file}")));
        }
        let pubsub = Fake::http(|call| {
            Answer::json(200, json!({"name": call.path.trim_start_matches("/v1/")}))
        });
        let workspace = Self { deployment, hcp, pubsub };
        Ran::of(workspace.during("pending", "terraform").arg("init")).success();
        workspace
    }

    /// A program in the run's environment, while the run has `status`.
    fn during(&self, status: &str, program: &str) -> Command {
        let run = self.hcp.set(Run::new("run-1", "acme/network", status));
        let mut command = self.deployment.sandbox.with_clients(program);
        command
            .env("ATLAS_ADDRESS", &self.hcp.fake.url)
            .env("ATLAS_TOKEN", run.token())
            .env("TFC_RUN_ID", run.id)
            .env("TF_VAR_broker_url", &self.deployment.broker.url)
            .env("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")
            .env("GOOGLE_PUBSUB_CUSTOM_ENDPOINT", format!("{}/v1/", self.pubsub.url));
        command
    }

    fn plan(&self) -> Command {
        let mut command = self.during("planning", "terraform");
        command.args(["plan", "-no-color", "-out=saved"]);
        command
    }

    fn apply(&self) -> Ran {
        Ran::of(self.during("applying", "terraform").args(["apply", "-no-color", "saved"]))
    }

    /// The accounts as which Google's API was called with `method`.
    fn accounts(&self, method: &str) -> Vec<String> {
        let calls = self.pubsub.calls().into_iter().filter(|call| call.method == method);
        calls.map(|call| self.deployment.google.account_of(call.bearer_token())).collect()
    }
}

fn with_mapping(accounts: &str) -> Workspace {
    let setup = format!("version: 1\nterraform_workspaces:\n  acme/network: {accounts}\n");
    Workspace::start("terraform-workspace", "google-token.sh", &setup)
}

#[test]
fn an_external_data_source_feeds_the_provider() {
    let workspace = with_mapping(DEPLOYER);
    let refused = Ran::of(workspace.plan().env("ATLAS_TOKEN", TEAM_TOKEN));
    assert!(refused.code == Some(1) && refused.stderr.contains("does not belong"), "{refused}");

    Ran::of(&mut workspace.plan()).success();
    workspace.apply().success();
    assert_eq!(workspace.accounts("PUT"), [DEPLOYER]);
}

#[test]
fn a_saved_plan_keeps_the_token_of_an_external_data_source() {
    let workspace = with_mapping(&format!("{{plan: {PLANNER}, apply: {DEPLOYER}}}"));
    Ran::of(&mut workspace.plan()).success();
    workspace.apply().success();
    assert_eq!(
        workspace.accounts("PUT"),
        [PLANNER],
        "which is why separate accounts need a credential file"
    );
}

#[test]
fn a_credential_file_gives_each_phase_its_account_and_stores_no_token() {
    let workspace = Workspace::start(
        "terraform-plan-apply",
        "run-token.sh",
        &example("terraform-plan-apply/federant.yaml"),
    );
    Ran::of(&mut workspace.plan()).success();
    assert_eq!(workspace.accounts("GET"), [PLANNER]);
    let plan = Ran::of(workspace.during("planned", "terraform").args(["show", "-json", "saved"]));

    workspace.apply().success();
    assert_eq!(workspace.accounts("PUT"), [DEPLOYER]);
    for stored in [plan.success(), &workspace.deployment.sandbox.read("terraform.tfstate")] {
        assert!(
            stored.contains("events") && !stored.contains("ya29.") && !stored.contains("atlasv1")
        );
    }
}

#[test]
fn a_plan_cannot_ask_for_the_apply_account() {
    let workspace = Workspace::start(
        "terraform-plan-apply",
        "run-token.sh",
        &example("terraform-plan-apply/federant.yaml"),
    );
    let sandbox = &workspace.deployment.sandbox;
    sandbox.write("main.tf", sandbox.read("main.tf").replace("terraform.applying", "true"));
    let ran = Ran::of(&mut workspace.plan());
    assert!(ran.code == Some(1) && ran.stderr.contains("IAM_PERMISSION_DENIED"), "{ran}");
    assert!(workspace.deployment.google.iam.calls().is_empty());
}

#[test]
fn the_probe_agrees_with_the_broker() {
    let workspace = with_mapping(DEPLOYER);
    let probe = || {
        let mut command = workspace.during("planning", "sh");
        command.arg(repository("examples/terraform-workspace/probe.sh"));
        command
    };
    assert!(Ran::of(&mut probe()).success().ends_with("by the rule \"run\"."));
    for token in [TEAM_TOKEN, terraform::ORGANIZATION_TOKEN] {
        let other = Ran::of(probe().env("ATLAS_TOKEN", token));
        assert!(other.code == Some(1) && other.stdout.contains("NO   can-update: true"), "{other}");
    }
    for (token_owner, seen) in
        [(TokenOwner::Organization, "organizations"), (TokenOwner::Unnamed, "absent")]
    {
        let mut command = probe();
        let run = Run { token_owner, ..Run::new("run-2", "acme/network", "applying") };
        command.env("ATLAS_TOKEN", run.token()).env("TFC_RUN_ID", &run.id);
        workspace.hcp.set(run);
        let ran = Ran::of(&mut command);
        assert!(
            ran.success().ends_with("by the rule \"workspace\", so its phase is always plan."),
            "{ran}"
        );
        assert!(ran.stdout.contains(&format!("authenticated resource: {seen}")), "{ran}");
    }
}

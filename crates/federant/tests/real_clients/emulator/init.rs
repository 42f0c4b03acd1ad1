//! What `init` writes is well formed, can be applied, and then admits just whom it says.

use federant_testkit::{Sandbox, sandbox};

use super::emulated::Emulated;
use super::{NUMBER, PYTHON_TOKEN, empty};

const REPOSITORY: &str = "--repository acme/app --repository-id 2000002 --owner-id 1000001";
const AWS: &str = "aws --aws-account 111122223333 --aws-role app --project-number 123456789012";

const WITH_TERRAFORM: &str = "terraform fmt -check; terraform init; terraform validate
terraform apply -auto-approve; terraform plan -detailed-exitcode";

/// An emulator to which the new set-up, in the folder `new`, has been applied.
fn applied<'a>(sandbox: &'a Sandbox, options: &str, apply: &str) -> Emulated<'a> {
    let emulator = empty(sandbox);
    let init = format!("federant init {options} --project demo-project --out new");
    emulator.shell(&format!("{init}\ncd new\n{apply}")).success();
    emulator
}

/// Which of the two accounts a token of this description gets.
fn accounts_for(emulator: &Emulated<'_>, platform: &str, token: &str) -> String {
    let provider = format!(
        "projects/{NUMBER}/locations/global/workloadIdentityPools/{platform}-app/providers/{platform}"
    );
    let script = format!(
        r#"federant mint --provider {platform} {token} > token.jwt
for account in reader deployer; do
  federant credential-config {provider} --credential-source-file token.jwt --output-file job.json \
    --service-account app-$account@demo-project.iam.gserviceaccount.com >&2
  if GOOGLE_APPLICATION_CREDENTIALS=job.json {PYTHON_TOKEN} >&2; then echo $account; fi
done"#
    );
    emulator.shell(&script).success().to_owned()
}

fn assert_admits_github(emulator: &Emulated<'_>) {
    let own = "--set repository_id=2000002 --set repository_owner_id=1000001";
    for (token, accounts) in [
        (format!("--as github:push {own}"), "deployer"),
        (format!("--as github:pull-request {own}"), "reader"),
        ("--as github:push --set repository_id=9 --set repository_owner_id=9".to_owned(), ""),
    ] {
        assert_eq!(accounts_for(emulator, "github", &token), accounts, "{token}");
    }
}

fn assert_admits_aws(emulator: &Emulated<'_>) {
    let as_role = |role: &str| {
        format!(
            "eval \"$(federant mint --as aws:role --set role={role})\"
export GOOGLE_APPLICATION_CREDENTIALS=new/credentials.json\n{PYTHON_TOKEN}"
        )
    };
    let account = emulator.owner_of_token(&as_role("app"));
    assert_eq!(account, "app-deployer@demo-project.iam.gserviceaccount.com");
    let refused = emulator.shell(&as_role("app2"));
    assert!(refused.stderr.contains("rejected by the attribute condition"), "{refused}");
}

#[test]
fn github_with_terraform() {
    let sandbox = sandbox!();
    let apply = format!("actionlint .github/workflows/*\n{WITH_TERRAFORM}");
    assert_admits_github(&applied(&sandbox, &format!("github {REPOSITORY}"), &apply));
}

#[test]
fn github_with_gcloud_twice() {
    let sandbox = sandbox!();
    let options = format!("github {REPOSITORY} --with gcloud");
    assert_admits_github(&applied(&sandbox, &options, "./setup.sh; ./setup.sh"));
}

#[test]
fn gitlab_with_terraform_and_the_pipelines_own_commands() {
    let sandbox = sandbox!();
    let options = format!("gitlab {REPOSITORY} --project-number {NUMBER}");
    let emulator = applied(&sandbox, &options, WITH_TERRAFORM);
    let own = "--as gitlab:push --set project_id=2000002 --set namespace_id=1000001";
    let proposed = format!("{own} --set pipeline_source=merge_request_event");
    assert_eq!(accounts_for(&emulator, "gitlab", &proposed), "reader");
    assert_eq!(accounts_for(&emulator, "gitlab", "--as gitlab:push --set project_id=9"), "");

    let source = federant_core::source::Source::new("ci", sandbox.read("new/.gitlab-ci.yml"));
    let pipeline = federant_setup::yaml::parse(&source).unwrap().to_json();
    let mut job = format!("export GCP_ID_TOKEN=$(federant mint --provider gitlab {own})\n");
    for section in [".google-cloud", "deploy"] {
        for (name, value) in pipeline[section]["variables"].as_object().unwrap() {
            job += &format!("export {name}={value}\n");
        }
    }
    for line in pipeline[".google-cloud"]["before_script"].as_array().unwrap() {
        job += &format!("{}\n", line.as_str().unwrap());
    }
    let account = emulator.owner_of_token(&format!("{job}gcloud auth print-access-token"));
    assert_eq!(account, "app-deployer@demo-project.iam.gserviceaccount.com");
}

#[test]
fn a_workspace_with_terraform() {
    let sandbox = sandbox!();
    let options = format!(
        "terraform --workspace acme/app --workspace-id ws-A --organization-id org-A --project-number {NUMBER}"
    );
    let emulator = applied(&sandbox, &options, WITH_TERRAFORM);
    for (phase, organization, accounts) in
        [("apply", "A", "deployer"), ("plan", "A", "reader"), ("apply", "B", "")]
    {
        let token = format!(
            "--as terraform:{phase} --set terraform_workspace_id=ws-A --set terraform_organization_id=org-{organization}"
        );
        assert_eq!(accounts_for(&emulator, "terraform", &token), accounts, "{token}");
    }
}

#[test]
fn aws_with_terraform() {
    assert_admits_aws(&applied(&sandbox!(), AWS, WITH_TERRAFORM));
}

#[test]
fn aws_with_gcloud() {
    assert_admits_aws(&applied(&sandbox!(), &format!("{AWS} --with gcloud"), "./setup.sh"));
}

#[test]
fn every_option_keeps_the_linters_content() {
    let script = format!(
        r#"
broker="--broker https://broker.example --broker-account federant@acme-broker.iam.gserviceaccount.com"
count=0
for options in "github {REPOSITORY}" "github {REPOSITORY} --branch main --tag v* --environment prod $broker" \
    "gitlab {REPOSITORY} --direct --role roles/run.admin --role roles/logging.viewer" \
    "terraform --workspace a/b --workspace-id ws-A --organization-id org-A" "aws --aws-account 111122223333 --aws-role a"; do
  for tool in terraform gcloud; do
    federant init $options --project acme-prod --project-number {NUMBER} --with $tool --out $((++count))
  done
done
terraform fmt -check -recursive
shellcheck */setup.sh
actionlint */.github/workflows/*"#
    );
    federant_testkit::Ran::of(sandbox!().with_clients("bash").args(["-euc", &script])).success();
}

//! The three usual ways in, each from its first command to the bucket that it is for.

use federant_testkit::{Ran, repository, sandbox};

use super::{NODE_TOKEN, NUMBER, PYTHON_TOKEN, empty, manuals_script};

const POOLS: &str = "projects/123456789012/locations/global/workloadIdentityPools";

fn example(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("examples/{name}"))).unwrap()
}

#[test]
fn a_terraform_run_trades_its_own_token_and_deploys_with_the_accounts() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    sandbox.write("workspace/token.sh", example("terraform-workspace/google-token.sh"));
    let configuration = r#"
data "external" "google" { program = ["bash", "token.sh", "http://127.0.0.1:8471"] }
provider "google" { access_token = data.external.google.result.token }
resource "google_storage_bucket" "assets" {
  name     = "acme-assets"
  location = "US"
}"#;
    sandbox.write("workspace/main.tf", configuration);
    let ran = emulator.shell(
        r#"
for api in logging iamcredentials cloudfunctions cloudbuild; do
  gcloud services enable $api.googleapis.com --project demo-project
done
gcloud iam service-accounts create token-service --project demo-project
gcloud iam service-accounts create network --project demo-project
service=token-service@demo-project.iam.gserviceaccount.com network=network@demo-project.iam.gserviceaccount.com
gcloud iam service-accounts add-iam-policy-binding $network --member=serviceAccount:$service \
  --role=roles/iam.serviceAccountTokenCreator >&2
(
  eval "$(federant mint --service-account $service)"
  DEBUG=true SA_MAPPING_CONFIG="{\"acme/network\": \"$network\"}" exec federant serve --listen 127.0.0.1:8471
) >&2 &
trap "kill $!" EXIT
curl --silent --fail --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8471/ready >&2

cd workspace
terraform init >&2
run() { (eval "$(federant mint --run-token --as terraform:apply "$@" --format env)"; terraform apply -auto-approve >&2); }
run --set terraform_workspace_name=other || echo "no account"
run || echo "no role"
gcloud projects add-iam-policy-binding demo-project --member=serviceAccount:$network --role=roles/storage.admin >&2
run
gcloud storage buckets list --format='value(name)'"#,
    );
    assert_eq!(ran.success(), "no account\nno role\nacme-assets");
    assert!(ran.stderr.contains("no identity for workspace:"), "{ran}");
    emulator.await_log("by `token-service@demo-project.iam.gserviceaccount.com`");
    emulator.await_log("Permission 'storage.buckets.create' denied");
}

#[test]
fn the_move_from_the_cloud_function_is_rehearsed_as_the_manual_says() {
    let sandbox = sandbox!();
    let script = example("terraform-workspace/google-token.sh");
    sandbox.write("examples/terraform-workspace/google-token.sh", script);
    sandbox.write("rehearsal.sh", manuals_script("cloud-function.md", "The script"));
    let start = manuals_script("cloud-function.md", "Run it");
    let ran = Ran::of(sandbox.with_clients("sh").args(["-ec", &start]));
    let said: Vec<_> = ran.success().lines().filter(|line| line.starts_with("http")).collect();
    let [function, broker, back] = said[..] else { panic!("{ran}") };
    assert!(function.starts_with("https://") && function.ends_with(" works"), "{ran}");
    assert_eq!((broker, back), ("http://127.0.0.1:8470 works", function));
    assert!(ran.stderr.contains("by `token-function@"), "{ran}");
}

#[test]
fn the_broker_is_tried_as_the_manual_says() {
    let sandbox = sandbox!();
    sandbox.write("examples/aws/federant.yaml", example("aws/federant.yaml"));
    sandbox.write("broker.sh", manuals_script("broker.md", "Try it on your own machine"));
    let start = "federant emulate --reset -- sh broker.sh";
    let ran = Ran::of(sandbox.with_clients("sh").args(["-ec", start]));
    for said in ["iam.gserviceaccount.com: ok", "reporter: got a token", "intruder: refused"] {
        assert!(ran.success().contains(said), "{ran}");
    }
}

#[test]
fn a_machine_on_aws_lists_a_bucket() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    let configuration = r#"
resource "google_iam_workload_identity_pool" "aws" { workload_identity_pool_id = "machines" }
resource "google_iam_workload_identity_pool_provider" "aws" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.aws.workload_identity_pool_id
  workload_identity_pool_provider_id = "amazon"
  aws { account_id = "111122223333" }
  attribute_mapping = {
    "google.subject"     = "assertion.arn"
    "attribute.account"  = "assertion.account"
    "attribute.role"     = "assertion.arn.extract('assumed-role/{role}/')"
    "attribute.instance" = "assertion.arn.extract('assumed-role/{rest}').extract('/{session}')"
  }
}
resource "google_service_account" "reporter" { account_id = "reporter" }
variable "number" {}
resource "google_service_account_iam_binding" "reporter" {
  service_account_id = google_service_account.reporter.id
  role               = "roles/iam.workloadIdentityUser"
  members            = ["principalSet://iam.googleapis.com/projects/${var.number}/locations/global/workloadIdentityPools/${google_iam_workload_identity_pool.aws.workload_identity_pool_id}/attribute.role/reporting"]
}"#;
    sandbox.write("infra/main.tf", configuration);
    let account = "reporter@demo-project.iam.gserviceaccount.com";
    let set_up = format!(
        r#"
number=$(gcloud projects list --format='value(projectNumber)')
terraform -chdir=infra init
terraform -chdir=infra apply -auto-approve -var number=$number
gcloud iam workload-identity-pools create-cred-config {POOLS}/machines/providers/amazon \
  --service-account={account} --aws --enable-imdsv2 --output-file=aws.json
gcloud storage buckets create gs://reports
echo 1,2 | gcloud storage cp - gs://reports/january.csv
gcloud storage buckets add-iam-policy-binding gs://reports --member=serviceAccount:{account} \
  --role=roles/storage.objectViewer"#
    );
    emulator.shell(&set_up).success();

    sandbox.write("main.py", example("aws/list_bucket.py"));
    let as_role = |role: &str, command: &str| {
        format!(
            "eval \"$(federant mint --as aws:role --set role={role})\"
export GOOGLE_APPLICATION_CREDENTIALS=$PWD/aws.json\n{command}"
        )
    };
    assert_eq!(
        emulator.shell(&as_role("reporting", "python main.py reports")).success(),
        "january.csv"
    );
    let refused = emulator.shell(&as_role("other", "python main.py reports"));
    assert!(refused.stderr.contains("iam.serviceAccounts.getAccessToken"), "{refused}");

    sandbox.write(
        "go/main.tf",
        "data \"google_client_config\" \"me\" {}\n\
         output \"token\" { value = nonsensitive(data.google_client_config.me.access_token) }\n",
    );
    let go =
        "cd go; terraform init >&2; terraform apply -auto-approve >&2; terraform output -raw token";
    for client in [NODE_TOKEN, go] {
        assert_eq!(emulator.owner_of_token(&as_role("reporting", client)), account, "{client}");
    }
    let gcloud = "gcloud auth login --cred-file=aws.json >&2; gcloud storage ls gs://reports";
    assert_eq!(emulator.shell(&as_role("reporting", gcloud)).success(), "gs://reports/january.csv");
}

#[test]
fn pipelines_on_github_and_hcp_terraform_read_a_bucket() {
    const ACCOUNT: &str = "pipeline@demo-project.iam.gserviceaccount.com";
    let pool = format!("{POOLS}/pipelines");
    let sandbox = sandbox!();
    let own_settings = "[core]\nproject = real-project\naccount = me@example.com\n";
    sandbox.write(".config/gcloud/configurations/config_default", own_settings);
    let emulator = empty(&sandbox);
    let described = emulator.shell(&format!(
        r#"
gcloud services enable {{iam,cloudresourcemanager,iamcredentials,sts}}.googleapis.com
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
gcloud storage buckets create gs://releases
echo 1.4.2 > latest.txt
gcloud storage cp latest.txt gs://releases
gcloud projects add-iam-policy-binding demo-project --member=serviceAccount:{ACCOUNT} \
    --role=roles/storage.objectViewer >&2
for member in principal:{{}}/subject/ws-network principalSet:{{}}/group/admins \
    principalSet:{{}}/attribute.repository/acme/app 'principalSet:{{}}/*'; do
  gcloud iam service-accounts add-iam-policy-binding {ACCOUNT} \
      --role=roles/iam.workloadIdentityUser \
      --member="${{member/\{{\}}///iam.googleapis.com/{pool}}}" >&2
done
gcloud projects describe $(gcloud config get-value core/project) --format='value(projectNumber)'
"#
    ));
    assert_eq!(described.success(), NUMBER);
    assert_eq!(emulator.state().matches(&pool).count(), 4, "{}", emulator.state());

    // The workspace keeps the credential file and its script beside the configuration.
    sandbox.write(
        "workspace/.google/token.sh",
        r#"echo '{"version": 1, "success": true, "token_type": "urn:ietf:params:oauth:token-type:id_token", "id_token": "'"$TFC_WORKLOAD_IDENTITY_TOKEN"'"}'"#,
    );
    let configuration = r#"
data "google_storage_bucket_object_content" "latest" {
  bucket = "releases"
  name   = "latest.txt"
}
output "latest" { value = data.google_storage_bucket_object_content.latest.content }"#;
    sandbox.write("workspace/main.tf", configuration);
    let create = format!(
        "gcloud iam workload-identity-pools create-cred-config {pool}/providers/terraform \
         --service-account={ACCOUNT} --executable-command='/bin/bash .google/token.sh' \
         --output-file=workspace/.google/identity.json"
    );
    emulator.shell(&create).success();
    let run = r#"cd workspace
eval "$(federant mint --provider terraform --as terraform:apply --format env --set terraform_organization_id=org-acme)"
export GOOGLE_APPLICATION_CREDENTIALS=.google/identity.json GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1"#;
    for client in [PYTHON_TOKEN, NODE_TOKEN] {
        assert_eq!(emulator.owner_of_token(&format!("{run}\n{client}")), ACCOUNT, "{client}");
    }
    let terraform =
        "terraform init >&2; terraform apply -auto-approve >&2; terraform output -raw latest";
    assert_eq!(emulator.shell(&format!("{run}\n{terraform}")).success(), "1.4.2");

    // Google's action writes a credential file like this one, which asks the runner for each token.
    let job = |shape: &str| {
        emulator.shell(&format!(
            r#"
eval "$(federant mint --provider github --as github:{shape} --format env)"
gcloud iam workload-identity-pools create-cred-config {pool}/providers/github --service-account={ACCOUNT} \
  --credential-source-url="$ACTIONS_ID_TOKEN_REQUEST_URL&audience=https://iam.googleapis.com/{pool}/providers/github" \
  --credential-source-headers="Authorization=Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
  --credential-source-type=json --credential-source-field-name=value --output-file=job.json
gcloud auth login --cred-file=job.json >&2
gcloud storage cat gs://releases/latest.txt"#
        ))
    };
    let refused = job("pull-request");
    assert!(refused.stderr.contains("rejected by the attribute condition"), "{refused}");
    assert_eq!(job("push").success(), "1.4.2");

    // The job is now gcloud's account, as it would be at Google.
    let refused = emulator.shell("gcloud iam service-accounts list");
    assert!(refused.stderr.contains("gcloud config set account admin@federant.test"), "{refused}");
    emulator
        .shell("gcloud config set account admin@federant.test; gcloud iam service-accounts list")
        .success();
    assert!(!sandbox.read("emulator.log").contains("not emulated"));
    assert_eq!(sandbox.read(".config/gcloud/configurations/config_default"), own_settings);
    assert_eq!(std::fs::read_dir(sandbox.path(".config/gcloud")).unwrap().count(), 1);
}

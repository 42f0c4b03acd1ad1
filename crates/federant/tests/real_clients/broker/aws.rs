//! An EC2 instance, with its metadata service on loopback.

use federant_testkit::fake::Fake;
use federant_testkit::google::{BUCKET, BUCKET_READER};
use federant_testkit::http_client::AWS;
use federant_testkit::{Ran, aws, repository};
use serde_json::{Value, json};

use super::{Deployment, example};

const PROVIDER: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/machines/providers/aws-prod";

fn start(setup: &str) -> (Deployment, Value, Fake) {
    let (sts, metadata) = (aws::sts(), aws::instance_metadata().url);
    let deployment = Deployment::start(setup, &[("FEDERANT_AWS_STS_URL", &sts.url)]);
    let source = json!({
        "environment_id": "aws1",
        "region_url": format!("{metadata}/latest/meta-data/placement/availability-zone"),
        "url": format!("{metadata}/latest/meta-data/iam/security-credentials"),
        "imdsv2_session_token_url": format!("{metadata}/latest/api/token"),
        "regional_cred_verification_url": format!("https://sts.{{region}}.amazonaws.com?{}", aws::QUERY),
    });
    let file = deployment.credential_file(PROVIDER, BUCKET_READER, AWS, source);
    deployment.sandbox.write("credentials.json", file.to_string());
    (deployment, file, sts)
}

#[test]
fn python_and_node_do_not_sign_the_target_and_are_told_what_to_do() {
    let (deployment, ..) = start(&example("aws/federant.yaml"));
    for ran in [deployment.python(), deployment.node()] {
        assert!(ran.code != Some(0) && ran.stderr.contains("under `federant exec`"), "{ran}");
    }
}

#[test]
fn each_librarys_signature_is_accepted_where_the_target_need_not_be_signed() {
    let lenient = "aws:\n              require_signed_target: false\n";
    let (deployment, file, sts) =
        start(&example("aws/federant.yaml").replacen("aws:\n", lenient, 1));
    deployment.assert_every_client_gets(BUCKET_READER, &file);
    assert!(sts.calls().iter().all(|call| call.header("host") == "sts.eu-west-1.amazonaws.com"));
}

#[test]
fn the_example_lists_a_bucket() {
    let (deployment, ..) = start(&example("aws/federant.yaml"));
    let mut python = deployment.client(env!("CARGO_BIN_EXE_federant"));
    python.args(["exec", "--credentials", "credentials.json", "--", "python"]);
    python.arg(repository("examples/aws/list_bucket.py")).arg(BUCKET);
    let ran = Ran::of(python.env("API_ENDPOINT_OVERRIDE", &deployment.google.storage.url));
    assert_eq!(ran.success(), "january.csv\nfebruary.csv");
}

#[test]
fn terraforms_signature_is_accepted() {
    let (deployment, ..) = start(&example("aws/federant.yaml"));
    let main = r#"data "google_client_config" "me" {}
output "token" { value = nonsensitive(data.google_client_config.me.access_token) }"#;
    deployment.sandbox.write("main.tf", main);
    let terraform =
        |args: &[&str]| Ran::of(deployment.client("terraform").args(args)).success().to_owned();
    terraform(&["init"]);
    terraform(&["apply", "-auto-approve"]);
    assert_eq!(
        deployment.google.account_of(&terraform(&["output", "-raw", "token"])),
        BUCKET_READER
    );
}

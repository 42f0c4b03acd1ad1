//! Python, Node, gcloud and Terraform under `exec`.

use federant_testkit::fake::{Answer, Fake};
use federant_testkit::google::BUCKET;
use federant_testkit::{Ran, repository};
use serde_json::json;

use super::CLIENTS;
use super::rig::{
    ACCOUNT, AWS, NOWHERE, OIDC, Rig, Variables, assert_outlived_first_token, container_endpoint,
    strict_sts,
};

const TOPIC: &str = r#"resource "google_pubsub_topic" "events" { name = "events" }"#;

fn assert_every_client_works(rig: &Rig, provider: &str, variables: &Variables) {
    let exec = |words: &[&str]| {
        let mut command = rig.exec(provider, words);
        command.envs(variables.clone());
        command
    };
    CLIENTS.iter().for_each(|words| rig.assert_granted(&mut exec(words)));

    let storage = &rig.google.storage.url;
    let script = repository("examples/aws/list_bucket.py");
    let mut python = exec(&["python", script.to_str().unwrap(), BUCKET]);
    assert_eq!(
        Ran::of(python.env("API_ENDPOINT_OVERRIDE", storage)).success(),
        "january.csv\nfebruary.csv"
    );
    let bucket = format!("gs://{BUCKET}");
    let mut gcloud =
        exec(&["gcloud", "storage", "buckets", "describe", &bucket, "--format=value(name)"]);
    gcloud.env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", format!("{storage}/storage/v1/"));
    assert_eq!(Ran::of(&mut gcloud).success(), BUCKET);
    assert!(!rig.sandbox.path(".config/gcloud").exists(), "gcloud saved its token");

    let pubsub =
        Fake::http(|call| Answer::json(200, json!({"name": call.path.trim_start_matches("/v1/")})));
    rig.sandbox.write("main.tf", TOPIC);
    Ran::of(&mut rig.client(&["terraform", "init"])).success();
    let mut terraform = exec(&["terraform", "apply", "-auto-approve"]);
    Ran::of(terraform.env("GOOGLE_PUBSUB_CUSTOM_ENDPOINT", format!("{}/v1/", pubsub.url)))
        .success();
    let creation = pubsub.calls().into_iter().find(|call| call.method == "PUT").unwrap();
    assert_eq!(creation.path, "/v1/projects/acme-prod/topics/events");
    assert_eq!(rig.google.account_of(creation.bearer_token()), ACCOUNT);
}

#[test]
fn on_ecs() {
    let (_endpoint, variables) = container_endpoint();
    assert_every_client_works(&Rig::start(), AWS, &variables);
}

#[test]
fn no_client_sends_the_secret_to_a_proxy() {
    let rig = Rig::start();
    let (_endpoint, variables) = container_endpoint();
    for words in CLIENTS {
        let mut command = rig.exec(AWS, words);
        // Only the broker is exempt, and it is not named as the listener is.
        let broker = rig.broker.url.replace("127.0.0.1", "localhost");
        command.env("FEDERANT_STS_URL", &broker).env("FEDERANT_IAM_CREDENTIALS_URL", &broker);
        command.env("NO_PROXY", "localhost").env("http_proxy", NOWHERE);
        rig.assert_granted(command.envs(variables.clone()));
    }
}

#[test]
fn one_credential_object_works_long_past_the_first_expiry() {
    let python = "import time, google.auth, google.auth.transport.requests as transport
credentials, _ = google.auth.default(scopes=['https://www.googleapis.com/auth/cloud-platform'])
for _ in range(18):
    now, headers = int(time.time()), {}
    credentials.before_request(transport.Request(), 'GET', 'https://storage.googleapis.com', headers)
    print(now, headers['authorization'].split()[1])
    time.sleep(1)";
    let node = "const auth = new (require('google-auth-library').GoogleAuth)();
(async () => {
  for (let turn = 0; turn < 18; turn++) {
    console.log(Math.floor(Date.now() / 1000), await auth.getAccessToken());
    await new Promise((resume) => setTimeout(resume, 1000));
  }
})();";
    let (rig, sts) = (Rig::start(), strict_sts());
    let (_runner, variables) = rig.github_runner(5, json!({}));
    for words in [["python", "-c", python], ["node", "-e", node]] {
        let mut command =
            rig.client(&["federant", "exec", "--provider", OIDC, "--project=acme-prod"]);
        command.args(["--sts-url", &sts.url, "--"]).args(words).envs(variables.clone());
        assert_outlived_first_token(Ran::of(&mut command).success(), 10);
    }
}

//! The GitHub Action's own files, with its steps run as a runner would run them.

use std::fs;
use std::process::Command;

use federant_testkit::fake::{Answer, Fake};
use federant_testkit::{Ran, repository};
use serde_json::json;

use super::CLIENTS;
use super::rig::{ACCOUNT, DELEGATED, OIDC, Rig, claims_of};
use super::tools::google_apis;

/// The step of `action.yml` that runs `script`, with its expressions filled from `context`.
fn step(rig: &Rig, script: &str, context: &[(&str, &str)]) -> Command {
    let action = fs::read_to_string(repository("action.yml")).unwrap();
    let step = action.split("    - name: ").find(|step| step.contains(script)).unwrap();
    let run = step.lines().find_map(|line| line.trim().strip_prefix("run: ")).unwrap();
    let mut command = rig.client(&["bash", "-e", "-o", "pipefail", "-c", run]);
    for (name, expression) in step.lines().filter_map(|line| line.trim().split_once(": ${{ ")) {
        let given = context.iter().find(|(key, _)| expression == format!("{key} }}}}"));
        command.env(name, given.map_or("", |(_, value)| value));
    }
    for file in ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH"] {
        command.env(file, rig.sandbox.write(file, ""));
    }
    command.env("GITHUB_ACTION_PATH", repository("")).env("RUNNER_TEMP", rig.sandbox.path(""));
    command
}

#[test]
fn later_steps_are_authenticated() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({}));
    let inputs = [
        ("inputs.provider", OIDC),
        ("inputs.service-account", ACCOUNT),
        ("inputs.broker", &rig.broker.url),
        ("inputs.project", "acme-prod"),
        ("inputs.scopes", "openid\npubsub\n"),
        ("inputs.lifetime", "10m"),
        ("inputs.audience", "https://app.example"),
        ("inputs.export", "true"),
    ];
    Ran::of(step(&rig, "login.sh", &inputs).envs(variables)).success();
    let scopes = ["openid", "https://www.googleapis.com/auth/pubsub"];
    assert_eq!(rig.google.iam.calls()[1].json(), json!({"scope": scopes, "lifetime": "600s"}));
    let outputs = rig.sandbox.read("GITHUB_OUTPUT");
    let id_token = outputs.lines().find_map(|line| line.strip_prefix("id-token=")).unwrap();
    assert_eq!(claims_of(id_token)["aud"], "https://app.example");
    for words in CLIENTS {
        rig.assert_granted(&mut later_step(&rig, words));
    }

    // The first command is what setup-gcloud runs.
    let script = r#"gcloud auth login --force --cred-file "$GOOGLE_GHA_CREDS_PATH"
        gsutil ls && gke-gcloud-auth-plugin"#;
    let apis = Fake::google_proxy(google_apis);
    let ran = Ran::of(later_step(&rig, &["sh", "-ec", script]).env("HTTPS_PROXY", &apis.url));
    assert!(
        ran.success().contains("gs://acme-reports/") && ran.stdout.contains("ya29.minted-"),
        "{ran}"
    );
    let outside =
        ["grep", "-rl", "ya29.minted-", ".", "--exclude-dir=federant-*", "--exclude=GITHUB_OUTPUT"];
    assert_eq!(Ran::of(&mut rig.client(&outside)).code, Some(1));
}

fn later_step(rig: &Rig, words: &[&str]) -> Command {
    let mut command = rig.client(words);
    command.envs(rig.sandbox.read("GITHUB_ENV").lines().map(|line| line.split_once('=').unwrap()));
    command
}

#[test]
fn later_steps_follow_the_delegates() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({"sub": "delegator"}));
    let inputs = [
        ("inputs.provider", OIDC),
        ("inputs.service-account", DELEGATED),
        ("inputs.delegates", &format!("{ACCOUNT},\n")),
        ("inputs.broker", &rig.broker.url),
        ("inputs.project", "acme-prod"),
        ("inputs.export", "true"),
    ];
    Ran::of(step(&rig, "login.sh", &inputs).envs(variables)).success();
    let [python, node, gcloud] = CLIENTS.map(<[_]>::to_vec);
    let under_exec = |words: &[&'static str]| [&["federant", "exec", "--"], words].concat();
    let go =
        r#"gke-gcloud-auth-plugin --use_application_default_credentials | grep -o 'ya29[^"]*'"#;
    for words in
        [under_exec(&python), under_exec(&node), under_exec(&gcloud), gcloud, vec!["sh", "-c", go]]
    {
        assert_eq!(
            rig.google.account_of(Ran::of(&mut later_step(&rig, &words)).success()),
            DELEGATED
        );
    }
}

#[test]
fn the_diagnosis_takes_the_set_ups_variables() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({"org": "other"}));
    let set_up = r#"variable "org" {}
variable "pool" {}
resource "google_iam_workload_identity_pool" "it" { workload_identity_pool_id = var.pool }
resource "google_iam_workload_identity_pool_provider" "it" {
  workload_identity_pool_id          = var.pool
  workload_identity_pool_provider_id = "oidc"
  attribute_mapping                  = { "google.subject" = "assertion.sub" }
  attribute_condition                = "assertion.org == '${var.org}'"
  oidc { issuer_uri = "https://ci.example.com" }
}"#;
    rig.sandbox.write("infra/main.tf", set_up);
    rig.sandbox.write("values/prod.tfvars", "org = \"from-the-file\"\npool = \"overridden\"");
    let inputs = [
        ("inputs.provider", OIDC),
        ("inputs.setup", "infra"),
        ("inputs.var-file", "values/prod.tfvars\r\n"),
        ("inputs.var", "pool=jobs"),
        ("inputs.setup-project", "acme-prod"),
        ("inputs.project-number", "acme-prod=123456789012"),
        ("inputs.export", "true"),
    ];
    let ran = Ran::of(step(&rig, "login.sh", &inputs).envs(variables));
    assert!(ran.stdout.lines().next().unwrap().contains("from-the-file"), "{ran}");
}

#[test]
fn a_refusal_is_explained_in_the_log() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({"org": "other"}));
    rig.sandbox.write("my $(infra).yaml", rig.sandbox.read("federant.yaml"));
    let inputs = [
        ("inputs.provider", OIDC),
        ("inputs.setup", "my $(infra).yaml\n"),
        ("inputs.export", "true"),
    ];
    let ran = Ran::of(step(&rig, "login.sh", &inputs).envs(variables));
    assert!(ran.code == Some(1) && ran.stdout.contains("--> my $(infra).yaml:14"), "{ran}");
}

#[test]
fn the_matching_release_is_installed_if_its_provenance_holds() {
    const ARCHIVE: &str = "federant-x86_64-unknown-linux-musl.tar.gz";
    let rig = Rig::start();
    // The fake serves text, so the archive comes from a file URL and only its absence over HTTP.
    let releases = format!("server/acme/federant/releases/download/v{}", env!("CARGO_PKG_VERSION"));
    rig.sandbox.write(&format!("{releases}/federant"), "the binary");
    let pack = format!(
        "cd {releases} && tar -czf {ARCHIVE} federant && sha256sum {ARCHIVE} >provenance.sigstore.json"
    );
    Ran::of(&mut rig.client(&["sh", "-c", &pack])).success();
    // Only GitHub can sign a real bundle. This `gh` takes a checksum for one, from the right signer.
    let gh = format!(
        "#!/bin/sh\ncase $* in *'--signer-workflow acme/federant/.github/workflows/release.yml \
         --source-ref refs/tags/v{}') sha256sum --check \"$5\" ;; *) exit 1 ;; esac\n",
        env!("CARGO_PKG_VERSION"),
    );
    rig.sandbox.write("tools/gh", gh);
    Ran::of(&mut rig.client(&["chmod", "+x", "tools/gh"])).success();
    let path = format!("{}:/usr/bin:/bin", rig.sandbox.path("tools").display());
    let install = |server: &str| {
        let mut command =
            step(&rig, "install.sh", &[("github.action_repository", "acme/federant")]);
        command.env("PATH", &path).env("FEDERANT_RELEASE_SERVER", server);
        Ran::of(command.env("RUNNER_OS", "Linux").env("RUNNER_ARCH", "X64"))
    };
    let server = format!("file://{}", rig.sandbox.path("server").display());
    install(&server).success();
    let folder = rig.sandbox.read("GITHUB_PATH");
    assert_eq!(rig.sandbox.read(&format!("{}/federant", folder.trim())), "the binary");

    rig.sandbox.write(&format!("{releases}/{ARCHIVE}"), "something else");
    assert!(install(&server).stdout.contains("is not proved to come from"));
    assert!(install(&Fake::http(|_| Answer::text(404, "")).url).stdout.contains("Cannot download"));
    assert_eq!(rig.sandbox.read("GITHUB_PATH"), "");
}

#[test]
fn actionlint_accepts_the_action_and_the_manuals_workflow() {
    let rig = Rig::start();
    Ran::of(&mut rig.client(&["git", "init", "--quiet"])).success();
    rig.sandbox.write("action.yml", fs::read(repository("action.yml")).unwrap());
    let manual = fs::read_to_string(repository("docs/github-action.md")).unwrap();
    let workflow = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let workflow =
        workflow.replace(&format!("OWNER/federant@v{}", env!("CARGO_PKG_VERSION")), "./");
    let lint = |workflow: &str| {
        rig.sandbox.write(".github/workflows/deploy.yml", workflow);
        Ran::of(&mut rig.client(&["actionlint"]))
    };
    lint(&workflow).success();
    assert!(
        lint(&workflow.replace("provider:", "provder:"))
            .stdout
            .contains("\"provder\" is not defined")
    );
}

//! `exec`. Inside it, `federant token` stands for a library that reads the credential file.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use federant_testkit::fake::Fault;
use federant_testkit::http_client::{CLOUD_PLATFORM, JWT, Reply, client, exchange_fields, send};
use federant_testkit::issuer::merged;
use federant_testkit::terraform::Run;
use federant_testkit::{Ran, eventually};
use serde_json::{Value, json};

use crate::rig::{ACCOUNT, OIDC, Rig, assert_fails, assert_outlived_first_token, strict_sts};

fn exec(rig: &Rig, options: &[&str], script: &str) -> Command {
    let mut command = rig.at("exec", OIDC);
    std::fs::create_dir_all(rig.sandbox.path("tmp")).unwrap();
    command
        .env("FEDERANT_ID_TOKEN", rig.job_token(json!({})))
        .env("TMPDIR", rig.sandbox.path("tmp"));
    command.args(options).args(["--", "sh", "-c", script]);
    command
}

fn assert_nothing_is_left(rig: &Rig) {
    assert_eq!(rig.sandbox.path("tmp").read_dir().unwrap().count(), 0);
}

/// Tells that the command runs, and then waits until its input is closed.
const WAIT: &str = r#"echo "$GOOGLE_APPLICATION_CREDENTIALS" >started; read -r _"#;

struct Running {
    child: Child,
    credential_file: PathBuf,
}

impl Running {
    fn start(rig: &Rig, command: &mut Command) -> Self {
        let _ = std::fs::remove_file(rig.sandbox.path("started"));
        let child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let credential_file = eventually("the command", || {
            let line = std::fs::read_to_string(rig.sandbox.path("started")).ok()?;
            Some(line.strip_suffix('\n')?.into())
        });
        Self { child, credential_file }
    }

    fn file(&self) -> Value {
        serde_json::from_slice(&std::fs::read(&self.credential_file).unwrap()).unwrap()
    }

    fn post(&self, url_field: &str, fields: &Value) -> Reply {
        send(client().post(self.file()[url_field].as_str().unwrap()).form(fields))
    }

    fn exchange(&self, changes: Value) -> Reply {
        let secret_file = self.file()["credential_source"]["file"].as_str().unwrap().to_owned();
        let fields = exchange_fields(OIDC, &std::fs::read_to_string(secret_file).unwrap(), JWT);
        self.post("token_url", &merged(fields, changes))
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn finish(self) -> Ran {
        self.child.wait_with_output().unwrap().into()
    }
}

#[test]
fn a_command_works_long_past_the_first_expiry() {
    let (rig, sts) = (Rig::start(), strict_sts());
    let (_runner, variables) = rig.github_runner(5, json!({}));
    let script = r#"end=$(($(date +%s) + 16)) now=0
        while [ $now -lt $end ]; do
            now=$(date +%s) && token=$(federant token) && echo "$now $token" || exit
            sleep 0.5
        done"#;
    let mut command = rig.federant(&["exec", "--provider", OIDC, "--sts-url", &sts.url]);
    let ran = Ran::of(command.envs(variables).args(["--", "sh", "-c", script]));
    assert_outlived_first_token(ran.success(), 10);
}

#[test]
fn only_the_holder_of_the_secret_gets_a_token() {
    let rig = Rig::start();
    let running = Running::start(&rig, &mut exec(&rig, &[], WAIT));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let folder = running.credential_file.parent().unwrap();
    assert_eq!(
        [folder, &running.credential_file, &folder.join("secret")].map(mode),
        [0o700, 0o600, 0o600]
    );
    assert!(running.file()["token_url"].as_str().unwrap().starts_with("http://127.0.0.1:"));

    for guess in [json!(null), json!(""), json!("0".repeat(64)), json!(rig.job_token(json!({})))] {
        assert_eq!(
            running.exchange(json!({"subject_token": guess})).body["error"],
            "invalid_grant"
        );
    }
    let narrowed = json!({"options": r#"{"accessBoundary":{}}"#});
    assert_eq!(running.exchange(narrowed).body["error"], "invalid_request");
    let reply = running.exchange(json!({}));
    let token = reply.field("access_token");
    assert_eq!(rig.google.account_of(token), ACCOUNT);
    assert_eq!(running.post("token_info_url", &json!({"token": token})).field("username"), ACCOUNT);
    assert_eq!(
        running.post("token_info_url", &json!({"token": "x"})).body,
        json!({"active": false})
    );
    running.finish();
    assert_nothing_is_left(&rig);
}

#[test]
fn callers_share_one_token_for_each_set_of_scopes() {
    let rig = Rig::start();
    let minted = || -> Vec<Value> {
        rig.google.iam.calls().iter().map(|call| call.json()["scope"].take()).collect()
    };
    let script = "for scope in cloud-platform openid,pubsub pubsub,openid pubsub,openid; do
        federant token --scope $scope & done; wait";
    assert_eq!(Ran::of(&mut exec(&rig, &[], script)).success().lines().count(), 4);
    let both = json!(["https://www.googleapis.com/auth/pubsub", "openid"]);
    assert_eq!(minted(), [json!([CLOUD_PLATFORM]), both]);

    Ran::of(&mut exec(&rig, &["--scope", "openid"], script)).success();
    assert_eq!(minted()[2..], [json!(["openid"])]);
}

#[test]
fn the_first_token_serves_while_the_source_has_no_other() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let running = Running::start(&rig, exec(&rig, &["--source", "github"], WAIT).envs(variables));
    runner.keep_failing(Fault::status(403));
    let reply = running.exchange(json!({"scope": format!("openid {CLOUD_PLATFORM}")}));
    assert_eq!(rig.google.account_of(reply.field("access_token")), ACCOUNT);
    assert!(running.finish().stderr.contains("answered 403 Forbidden"));
}

#[test]
fn an_expired_token_is_never_served_and_an_outage_is_survived() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let mut command = exec(&rig, &["--source", "github", "--lifetime", "2"], WAIT);
    let running = Running::start(&rig, command.envs(variables));
    let until = |status| Some(running.exchange(json!({}))).filter(|reply| reply.status == status);
    runner.keep_failing(Fault::status(403));
    let refusal = eventually("the expiry", || until(400));
    assert!(refusal.body["error_description"].as_str().unwrap().contains("403 Forbidden"));
    runner.keep_failing(None);
    eventually("a new token", || until(200));
    assert_eq!(running.finish().stderr.matches("cannot renew").count(), 1);
}

#[test]
fn a_renewal_that_hangs_does_not_hold_up_the_command() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let mut command = exec(&rig, &["--source", "github", "--lifetime", "30"], WAIT);
    let running = Running::start(&rig, command.envs(variables));
    runner.keep_failing(Fault::HANG);
    let first = running.exchange(json!({})).field("access_token").to_owned();
    eventually("a renewal", || {
        assert_eq!(running.exchange(json!({})).field("access_token"), first);
        std::thread::sleep(std::time::Duration::from_millis(200));
        (runner.calls().len() > 1).then_some(())
    });
    assert!(running.finish().stderr.contains("none came within 5 s"));
}

#[test]
fn a_mapped_workspace_needs_no_provider() {
    let rig = Rig::start();
    let run = rig.terraform.set(Run::new("run-1", "acme/network", "planning"));
    let mut command = rig.federant(&["exec", "--broker", &rig.broker.url]);
    command.args(["--", "federant", "token", "--scope", "pubsub"]);
    rig.assert_granted(command.env("TFC_RUN_ID", &run.id).env("ATLAS_TOKEN", run.token()));
}

#[test]
fn the_environment_leads_every_tool_to_the_file() {
    let rig = Rig::start();
    rig.sandbox.write(".config/gcloud/configurations/config_default", "[compute]\n");
    rig.sandbox.write(".config/gcloud/credentials.db", "");
    let script = r#"env | grep -iE '^(google|gcloud|cloudsdk|no_proxy)' | LC_ALL=C sort
        cd "$CLOUDSDK_CONFIG" && find . -type f"#;
    let mut command = exec(&rig, &["--project", "acme-prod"], script);
    command.env("GOOGLE_CREDENTIALS", "old key").env("CLOUDSDK_AUTH_ACCESS_TOKEN", "old token");
    command.env("http_proxy", "http://127.0.0.1:9").env("NO_PROXY", ".internal");
    insta::with_settings!({filters => vec![(r"=/.*/federant-\w+", "=FOLDER")]}, {
        insta::assert_snapshot!(Ran::of(&mut command), @r#"
        exit code 0
        --- stdout
        CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=FOLDER/credentials.json
        CLOUDSDK_CONFIG=FOLDER/gcloud
        CLOUDSDK_CORE_PROJECT=acme-prod
        GCLOUD_PROJECT=acme-prod
        GOOGLE_APPLICATION_CREDENTIALS=FOLDER/credentials.json
        GOOGLE_CLOUD_PROJECT=acme-prod
        GOOGLE_PROJECT=acme-prod
        NO_PROXY=.internal,127.0.0.1
        no_proxy=.internal,127.0.0.1
        ./configurations/config_default
        "#);
    });
}

#[test]
fn the_exit_code_and_the_streams_pass_through() {
    let rig = Rig::start();
    let ran = Ran::with_input(&mut exec(&rig, &[], "cat; echo err >&2; exit 42"), "in");
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(42), "in", "err\n"));
    assert_eq!(Ran::of(&mut exec(&rig, &[], "kill -KILL $$")).code, Some(137));
    for (program, code) in [("no-such-program", 127), ("./federant.yaml", 126)] {
        let mut command = rig.at("exec", OIDC);
        command.env("FEDERANT_ID_TOKEN", rig.job_token(json!({}))).args(["--", program]);
        assert_fails(command.env("TMPDIR", rig.sandbox.path("tmp")), code, "cannot run");
    }
    assert_nothing_is_left(&rig);
}

#[test]
fn a_signal_reaches_the_command_which_keeps_its_credentials_until_it_ends() {
    let rig = Rig::start();
    for name in ["TERM", "USR1"] {
        let script = format!("trap 'federant token >&2 && exit 9' {name}; {WAIT}");
        let mut running = Running::start(&rig, &mut exec(&rig, &[], &script));
        let _open_input = running.child.stdin.take();
        running.signal(name);
        let ran = running.finish();
        assert_eq!((ran.code, &*rig.google.account_of(ran.stderr.trim())), (Some(9), ACCOUNT));
        assert_nothing_is_left(&rig);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_ignored_signal_stays_ignored() {
    let rig = Rig::start();
    let mut command = rig.sandbox.program("nohup");
    command.args([
        "federant",
        "exec",
        "--provider",
        OIDC,
        "--",
        "sh",
        "-c",
        "kill -HUP $$; echo on",
    ]);
    let ran = Ran::of(rig.confine(&mut command).env("FEDERANT_ID_TOKEN", rig.job_token(json!({}))));
    assert_eq!(ran.success(), "on");
}

#[test]
fn without_a_first_token_the_command_does_not_start() {
    let rig = Rig::start();
    let mut command = exec(&rig, &[], "echo started");
    command.env("FEDERANT_ID_TOKEN", rig.job_token(json!({"org": "other"})));
    assert_fails(&mut command, 1, "rejected by the attribute condition");
    assert_nothing_is_left(&rig);
}

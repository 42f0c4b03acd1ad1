//! `exec`. Inside it, `federant token` stands for a library that reads the credential file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use federant_testkit::fake::Fault;
use federant_testkit::http_client::CLOUD_PLATFORM;
use federant_testkit::terraform::Run;
use federant_testkit::{Ran, eventually};
use serde_json::{Value, json};

use crate::rig::{
    ACCOUNT, OIDC, Rig, assert_fails, assert_outlived_first_token, claims_of, strict_sts,
};
use crate::running::{Running, WAIT, assert_nothing_is_left, exec};

const READ_ONLY: &str = "https://www.googleapis.com/auth/devstorage.read_only";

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
fn when_the_source_has_no_other_the_first_token_serves_only_those_who_ask_for_its_scope() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let running = Running::start(&rig, exec(&rig, &["--source", "github"], WAIT).envs(variables));
    runner.keep_failing(Fault::status(403));
    let reply = running.exchange(json!({"scope": format!("openid {CLOUD_PLATFORM}")}));
    assert_eq!(rig.google.account_of(reply.field("access_token")), ACCOUNT);
    for scope in [READ_ONLY, &format!("{CLOUD_PLATFORM} https://www.googleapis.com/auth/drive")] {
        assert_eq!(running.exchange(json!({"scope": scope})).body["error"], "invalid_grant");
    }
    assert!(running.finish().stderr.contains("answered 403 Forbidden"));
}

#[test]
fn a_scope_that_hangs_holds_up_no_other() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let running = Running::start(&rig, exec(&rig, &["--source", "github"], WAIT).envs(variables));
    runner.keep_failing(Fault::HANG);
    let (url, fields) = running.exchange_request(json!({"scope": READ_ONLY}));
    let hanging = std::thread::spawn(move || {
        federant_testkit::http_client::client().post(url).form(&fields).send()
    });
    eventually("the call that hangs", || (runner.calls().len() > 1).then_some(()));
    let token = running.exchange(json!({"scope": CLOUD_PLATFORM})).field("access_token").to_owned();
    assert_eq!(running.post("token_info_url", &json!({"token": token})).field("username"), ACCOUNT);
    // The listener reports that call when it gives up on it, and has not yet.
    assert_eq!(running.finish().stderr, "");
    assert!(hanging.join().unwrap().is_err());
}

#[test]
fn an_id_token_is_for_the_account_and_the_audience() {
    let rig = Rig::start();
    let ran = Ran::of(&mut exec(&rig, &[], "federant token --audience https://app.example/a?b=c"));
    let claims = claims_of(ran.success());
    assert_eq!([&claims["aud"], &claims["email"]], ["https://app.example/a?b=c", ACCOUNT]);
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
fn a_mapped_workspace_gives_its_one_scope_only_if_it_is_asked_for() {
    let rig = Rig::start();
    let run = rig.terraform.set(Run::new("run-1", "acme/network", "planning"));
    let exec = |options: &[&str], scope| {
        let mut command = rig.federant(&["exec", "--broker", &rig.broker.url]);
        command.args(options).args(["--", "federant", "token", "--scope", scope]);
        command.env("TFC_RUN_ID", &run.id).env("ATLAS_TOKEN", run.token());
        command
    };
    rig.assert_granted(&mut exec(&[], "cloud-platform,userinfo.email"));
    assert_fails(&mut exec(&[], "pubsub"), 1, "run `federant exec --scope cloud-platform`");
    rig.assert_granted(&mut exec(&["--scope", "cloud-platform"], "pubsub"));
}

#[test]
fn tools_get_the_users_settings_and_none_of_their_logins() {
    let rig = Rig::start();
    rig.sandbox.write(".config/gcloud/configurations/config_default", "[compute]\n");
    rig.sandbox.write(".config/gcloud/credentials.db", "");
    let boto = "[Credentials]\r\n  GS_OAuth2_Refresh_Token: mine\r\n    and more\r\n  aws_access_key_id = kept\r\n\
        [GoogleCompute]\nservice_account = default\n[GSUtil]\n#a = b\nencryption_key = a=\nstate_dir = ~\n";
    rig.sandbox.write(".boto", boto);
    let script = r#"env | grep -E '^(GOOGLE|GCLOUD|CLOUDSDK|NO_|no_)' | LC_ALL=C sort
        cd "$CLOUDSDK_CONFIG" && find . -type f && cat "$BOTO_CONFIG""#;
    let mut command = exec(&rig, &["--project", "acme-prod", "--export-credentials-file"], script);
    command.env("GOOGLE_CREDENTIALS", "old key").env("CLOUDSDK_AUTH_ACCESS_TOKEN", "old token");
    command.env("http_proxy", "http://127.0.0.1:9").env("NO_PROXY", ".internal");
    command.env("NO_GCE_CHECK", "true").env("BOTO_PATH", "missing:~/.boto");
    insta::with_settings!({filters => vec![(r"/.*/federant-\w+", "FOLDER")]}, {
        insta::assert_snapshot!(Ran::of(&mut command), @r#"
        exit code 0
        --- stdout
        CLOUDSDK_AUTH_ACCESS_TOKEN_FILE=
        CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=
        CLOUDSDK_CONFIG=FOLDER/gcloud
        CLOUDSDK_CORE_ACCOUNT=reader@acme-prod.iam.gserviceaccount.com
        CLOUDSDK_CORE_CHECK_GCE_METADATA=true
        CLOUDSDK_CORE_PASS_CREDENTIALS_TO_GSUTIL=false
        CLOUDSDK_CORE_PROJECT=acme-prod
        GCLOUD_PROJECT=acme-prod
        GOOGLE_APPLICATION_CREDENTIALS=FOLDER/credentials.json
        GOOGLE_CLOUD_PROJECT=acme-prod
        GOOGLE_PROJECT=acme-prod
        NO_PROXY=.internal,127.0.0.1
        no_proxy=.internal,127.0.0.1
        ./configurations/config_default
        [Credentials]
        aws_access_key_id = kept
        gs_external_account_file = FOLDER/credentials.json
        [GSUtil]
        encryption_key = a=
        state_dir = FOLDER/gsutil
        prefer_api = json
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
fn without_a_first_token_the_command_does_not_start() {
    let rig = Rig::start();
    let mut command = exec(&rig, &[], "echo started");
    command.env("FEDERANT_ID_TOKEN", rig.job_token(json!({"org": "other"})));
    assert_fails(&mut command, 1, "rejected by the attribute condition");
    assert_nothing_is_left(&rig);
}

//! The manual's table of tools under `exec`. Each test runs one tool beside the user's own logins,
//! and compares what it gets with its row.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use federant_testkit::fake::{Answer, Call, Fake};
use federant_testkit::google::{BUCKET, error};
use federant_testkit::{Ran, repository};
use serde_json::json;

use super::rig::{ACCOUNT, OIDC, Rig, claims_of};

/// The table's columns. A tool prints a line of `COLUMN VALUE` for each that it has.
const COLUMNS: [&str; 5] = ["access", "id", "signature", "email", "project"];

/// Every signature is these bytes, which are also given in base64 and in hexadecimal.
const SIGNATURE: [&str; 3] =
    ["by the account", "YnkgdGhlIGFjY291bnQ=", "627920746865206163636f756e74"];

/// No registry has Java's library at a version that matters here, but this part of the SDK does.
const JAVA_LIBRARY: &str = "/usr/lib/google-cloud-sdk/platform/pubsub-emulator/lib/*";

const GO_LIBRARIES: &str = "/usr/share/gocode";

/// Google's APIs, as far as the tools call them.
pub(super) fn google_apis(call: &Call) -> Answer {
    if has_signed_url(call) {
        return Answer::text(200, "");
    }
    if !call.bearer_token().starts_with("ya29.minted-") {
        return error(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.");
    }
    let path = call.path.replace("%40", "@");
    let on_account = path.strip_prefix(&format!("/v1/projects/-/serviceAccounts/{ACCOUNT}:"));
    let reply = match (call.header("host").split('.').next().unwrap(), on_account) {
        ("iamcredentials", Some("signBlob")) => json!({"keyId": "1", "signedBlob": SIGNATURE[1]}),
        ("iamcredentials", Some("signJwt")) => json!({"keyId": "1", "signedJwt": SIGNATURE[1]}),
        ("iamcredentials", Some("generateAccessToken")) => {
            json!({"accessToken": call.bearer_token(), "expireTime": "2999-01-01T00:00:00Z"})
        }
        ("openidconnect", _) => json!({"email": ACCOUNT}),
        ("storage", _) if path == "/storage/v1/b" => {
            json!({"items": [{"id": BUCKET, "name": BUCKET}]})
        }
        ("storage", _) => json!({"name": BUCKET, "location": "EU"}),
        ("bigquery", _) => json!({"datasets": []}),
        _ => return error(404, "NOT_FOUND", "Not found"),
    };
    Answer::json(200, reply)
}

/// gcloud tries out a URL that it has signed.
fn has_signed_url(call: &Call) -> bool {
    call.query.contains(&format!("x-goog-signature={}", SIGNATURE[2]))
}

struct Machine {
    rig: Rig,
    apis: Fake,
}

impl Machine {
    fn with_own_logins() -> Self {
        let rig = Rig::start();
        let token = rig.sandbox.write("own-token", "own-token");
        let settings = format!(
            "[core]\naccount = me@acme.example\n[auth]\naccess_token_file = {}\n",
            token.display()
        );
        rig.sandbox.write(".config/gcloud/configurations/config_default", settings);
        rig.sandbox.write(".config/gcloud/active_config", "default");
        rig.sandbox.write(".boto", "[Credentials]\ngs_oauth2_refresh_token = own-token\n");
        let cached = json!({"current_context": "", "access_token": "own-token", "token_expiry": "2999-01-01T00:00:00Z"});
        rig.sandbox.write(".kube/gke_gcloud_auth_plugin_cache", cached.to_string());
        fs::create_dir(rig.sandbox.path("tmp")).unwrap();
        Self { rig, apis: Fake::google_proxy(google_apis) }
    }

    /// `script` under `exec`, with the folder of the test's programs as `$1`.
    fn exec(&self, script: &str) -> Command {
        let mut command = self.rig.exec(OIDC, &["bash", "-euo", "pipefail", "-c", script, "bash"]);
        command.arg(repository("crates/federant/tests/real_clients/client/programs"));
        command.env("FEDERANT_ID_TOKEN", self.rig.job_token(json!({})));
        command.env("TMPDIR", self.rig.sandbox.path("tmp"));
        command.env("HTTPS_PROXY", &self.apis.url).env("http_proxy", &self.apis.url);
        command
    }

    /// Checks each of the `answers`, and that the manual promises just those of the `tool`.
    #[track_caller]
    fn assert_row(&self, tool: &str, answers: &str) {
        let mut shown = BTreeSet::new();
        for (column, value) in
            answers.lines().map(|line| line.trim().split_once(' ').expect(answers))
        {
            match column {
                "access" => assert_eq!(self.rig.google.account_of(value), ACCOUNT),
                "id" => {
                    let claims = claims_of(value);
                    assert_eq!(
                        [&claims["aud"], &claims["email"]],
                        ["https://app.example", ACCOUNT]
                    );
                }
                "signature" => {
                    assert!(SIGNATURE.iter().any(|form| value.contains(form)), "{value}")
                }
                "email" => assert_eq!(value, ACCOUNT),
                "project" => assert_eq!(value, "acme-prod"),
                _ => panic!("{answers}"),
            }
            shown.insert(column);
        }
        let manual = fs::read_to_string(repository("docs/exec.md")).unwrap();
        let row =
            manual.lines().find_map(|line| line.strip_prefix(&format!("| {tool} |"))).unwrap();
        let cells = COLUMNS.into_iter().zip(row.split('|'));
        let promised = cells.filter(|(_, cell)| cell.trim() == "Yes").map(|(column, _)| column);
        assert_eq!(shown, promised.collect());
        self.assert_no_other_identity_and_no_token_left();
    }

    /// A call to a metadata address would come to the proxy too.
    #[track_caller]
    fn assert_no_other_identity_and_no_token_left(&self) {
        for call in self.apis.calls() {
            if !has_signed_url(&call) {
                assert!(call.bearer_token().starts_with("ya29.minted-"), "{call:?}");
                assert_eq!(self.rig.google.account_of(call.bearer_token()), ACCOUNT);
            }
        }
        let search = Ran::of(&mut self.rig.client(&["grep", "-rl", "ya29.minted-", "."]));
        assert_eq!((search.code, &*search.stdout), (Some(1), ""));
    }

    #[track_caller]
    fn assert_prints_row(&self, tool: &str, script: &str) {
        self.assert_row(tool, Ran::of(&mut self.exec(script)).success());
    }
}

#[test]
fn python() {
    Machine::with_own_logins().assert_prints_row("Python", r#"python "$1/probe.py""#);
}

#[test]
fn node() {
    Machine::with_own_logins().assert_prints_row("Node", r#"node "$1/probe.cjs""#);
}

#[test]
fn go() {
    let cache = format!("{}/go", env!("CARGO_TARGET_TMPDIR"));
    let script =
        format!(r#"GO111MODULE=off GOPATH={GO_LIBRARIES} GOCACHE={cache:?} go run "$1/probe.go""#);
    Machine::with_own_logins().assert_prints_row("Go", &script);
}

#[test]
fn java() {
    let script = format!(
        r#"keytool -importcert -noprompt -file ca.pem -keystore trusted -storepass secret >&2
        java -Djavax.net.ssl.trustStore=trusted -Djavax.net.ssl.trustStorePassword=secret \
            -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort="${{HTTPS_PROXY##*:}}" \
            -cp '{JAVA_LIBRARY}' "$1/Probe.java""#
    );
    Machine::with_own_logins().assert_prints_row("Java", &script);
}

#[test]
fn terraform() {
    let script = r#"cp "$1/probe.tf" . && terraform init >&2 && terraform apply -auto-approve >&2
        terraform output -raw answers && rm terraform.tfstate"#;
    Machine::with_own_logins().assert_prints_row("Terraform", script);
}

#[test]
fn gcloud() {
    let script = r#"
        settings=configuration.properties.core
        read -r token email project < <(gcloud config config-helper \
            --format="value(credential.access_token, $settings.account, $settings.project)")
        id=$(gcloud auth print-identity-token --audiences=https://app.example)
        url=$(gcloud storage sign-url gs://acme-reports/january.csv --region=eu \
            --impersonate-service-account="$email" --format='value(signed_url)')
        printf '%s %s\n' access "$token" email "$email" project "$project" id "$id" signature "$url""#;
    Machine::with_own_logins().assert_prints_row("gcloud", script);
}

/// For a tool that prints no token, but sends it with the project in its call.
fn assert_sends_row(tool: &str, script: &str, project_in: fn(&Call) -> Option<&str>) {
    let machine = Machine::with_own_logins();
    Ran::of(&mut machine.exec(script)).success();
    // Google's library also makes a call of its own in the background, which may come last.
    let call = machine.apis.calls().into_iter().find(|call| project_in(call).is_some()).unwrap();
    machine.assert_row(
        tool,
        &format!("access {}\nproject {}", call.bearer_token(), project_in(&call).unwrap()),
    );
}

#[test]
fn gsutil() {
    assert_sends_row("gsutil", "gsutil ls", |call| {
        call.query.split('&').find_map(|pair| pair.strip_prefix("project="))
    });
}

#[test]
fn bq() {
    assert_sends_row("bq", "bq ls", |call| {
        call.path.strip_prefix("/bigquery/v2/projects/")?.strip_suffix("/datasets")
    });
}

#[test]
fn docker_credential_gcloud() {
    let machine = Machine::with_own_logins();
    let ran = Ran::of(&mut machine.exec("echo https://gcr.io | docker-credential-gcloud get"));
    machine.assert_row(
        "docker-credential-gcloud",
        &format!("access {}", ran.json()["Secret"].as_str().unwrap()),
    );
}

#[test]
fn gke_gcloud_auth_plugin() {
    for script in [
        "KUBECONFIG=$PWD/.kube/of-the-script gke-gcloud-auth-plugin",
        "gke-gcloud-auth-plugin --use_application_default_credentials",
        r#""$(type -ap gke-gcloud-auth-plugin | tail -1)""#,
    ] {
        let machine = Machine::with_own_logins();
        let ran = Ran::of(&mut machine.exec(script));
        machine.assert_row(
            "gke-gcloud-auth-plugin",
            &format!("access {}", ran.json()["status"]["token"].as_str().unwrap()),
        );
    }
}

const ACCESS_TOKENS: &str = r#"
    gke-gcloud-auth-plugin --use_application_default_credentials | grep -o 'ya29[^"]*'
    (python "$1/probe.py" 2>&- || :) | grep -o 'ya29.*'
    (node "$1/probe.cjs" 2>&- || :) | grep -o 'ya29.*'
    gcloud auth print-access-token"#;

#[track_caller]
fn assert_four_tokens(machine: &Machine, ran: &Ran) {
    let accounts = ran.success().lines().map(|token| machine.rig.google.account_of(token));
    assert_eq!(accounts.collect::<Vec<_>>(), [ACCOUNT; 4]);
    machine.assert_no_other_identity_and_no_token_left();
}

#[test]
fn no_library_prefers_the_users_application_default_login() {
    let machine = Machine::with_own_logins();
    let login = json!({"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "own-token"});
    machine
        .rig
        .sandbox
        .write("home/.config/gcloud/application_default_credentials.json", login.to_string());
    let ran = Ran::of(machine.exec(ACCESS_TOKENS).env("HOME", machine.rig.sandbox.path("home")));
    assert_four_tokens(&machine, &ran);
    assert!(ran.stderr.contains("would prefer your own login"), "{ran}");
}

#[test]
fn where_the_system_does_not_tell_who_calls_the_tools_show_the_secret() {
    let machine = Machine::with_own_logins();
    let script = format!(r#"[[ $GCE_METADATA_HOST == */* ]]; {ACCESS_TOKENS}"#);
    let exec = machine.exec(&script);
    // Hides the tables of sockets from this one process, which then becomes `federant`.
    let mut command = machine.rig.client(&["unshare", "--mount", "sh", "-c"]);
    command
        .args([r#"mount -t tmpfs none /proc/$$/net && exec "$@""#, "sh"])
        .arg(exec.get_program())
        .args(exec.get_args());
    command.envs(exec.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_four_tokens(&machine, &Ran::of(&mut command));
}

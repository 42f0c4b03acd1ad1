//! `federant token` beside `gcloud auth print-access-token`: whole processes, on the same file.

#[expect(dead_code, reason = "the client's tests use the rest")]
#[path = "../../tests/client/rig.rs"]
mod rig;

use std::process::Command;
use std::time::Instant;

use federant_testkit::http_client::{JWT, audience};
use federant_testkit::{Ran, pki};
use serde_json::json;

use super::median;
use rig::{ACCOUNT, OIDC, Rig};

const RUNS: usize = 15;

pub(crate) fn compare() {
    let rig = Rig::start();
    rig.sandbox.write("token", rig.job_token(json!({})));
    rig.write_credentials(json!({"file": "token"}), json!({}));
    // Both load as many authorities as they would on their way to Google.
    let system = std::fs::read_to_string("/etc/ssl/certs/ca-certificates.crt").unwrap();
    let authorities = rig.sandbox.write("authorities.pem", system + &pki::authority_pem());
    let client = |words: &[&str]| {
        let mut command = rig.sandbox.with_clients(words[0]);
        command
            .args(&words[1..])
            .env("GOOGLE_APPLICATION_CREDENTIALS", "credentials.json")
            .env("CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "credentials.json")
            .env("SSL_CERT_FILE", &authorities)
            .env("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", &authorities);
        command
    };
    let milliseconds = |mut command: Command| {
        // Otherwise gcloud would print the token that it saved.
        let _ = std::fs::remove_file(rig.sandbox.path(".config/gcloud/access_tokens.db"));
        let start = Instant::now();
        let ran = Ran::of(&mut command);
        let elapsed = start.elapsed();
        assert_eq!(rig.google.account_of(ran.success()), ACCOUNT);
        elapsed.as_secs_f64() * 1000.0
    };
    let commands = [&["federant", "token"][..], &["gcloud", "auth", "print-access-token"]];
    let turns = (0..RUNS).map(|_| commands.map(|words| milliseconds(client(words))).into());
    let (ours, theirs): (Vec<f64>, Vec<f64>) = turns.unzip::<f64, f64, _, _>();
    let (ours, theirs) = (median(ours), median(theirs));
    println!("| `federant token` | `gcloud auth print-access-token` | Ratio |\n|---|---|---|");
    println!("| {ours:.1} ms | {theirs:.0} ms | {:.0} |", theirs / ours);

    println!("\n| Command | ms |\n|---|--:|");
    for words in [
        &["federant", "exec", "--", "true"][..],
        &["federant", "subject-token", "--source", "file:token"],
        &["federant", "credential-config", OIDC, "--credential-source-file", "token"],
    ] {
        let once = |_| {
            let mut command = client(words);
            command
                .env("GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE", audience(OIDC))
                .env("GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE", JWT);
            let start = Instant::now();
            Ran::of(&mut command).success();
            start.elapsed().as_secs_f64() * 1000.0
        };
        println!("| `{}` | {:.0} |", words[1], median((0..RUNS).map(once).collect()));
    }
}

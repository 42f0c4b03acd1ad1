//! Where the state comes from, and that none of it is lost.

use std::sync::mpsc;
use std::thread;

use federant_testkit::http_client::JWT;
use federant_testkit::{Sandbox, Served, sandbox};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::emulated::{Emulated, GITHUB, POOLS, quickstart};

const STATE: &str = ".federant/federant.yaml";

fn add_pool(emulator: &Emulated<'_>, id: &str) {
    emulator.ok(&format!("POST {POOLS}?workloadIdentityPoolId={id}"), json!({}));
}

fn once(sandbox: &Sandbox, arguments: &[&str]) -> federant_testkit::Ran {
    sandbox.run(&[&["emulate"], arguments, &["--", "true"]].concat())
}

#[test]
fn kill_loses_no_acknowledged_write() {
    let sandbox = sandbox!();
    let mut acknowledged = Vec::new();
    for round in 0..4 {
        let mut emulator = Emulated::start(&sandbox, &[]);
        let (done, dones) = mpsc::channel();
        let writers = [0, 1, 2].map(|writer| {
            let requests: Vec<_> = (0..40)
                .flat_map(|number| {
                    let id = format!("pool-{round}-{writer}-{number}");
                    let create = format!("POST {POOLS}?workloadIdentityPoolId={id}");
                    [(create, "ACTIVE"), (format!("DELETE {POOLS}/{id}"), "DELETED")].map(
                        |(line, state)| {
                            (emulator.admin_request(&line, &json!({})), id.clone(), state)
                        },
                    )
                })
                .collect();
            let done = done.clone();
            thread::spawn(move || {
                for (request, id, state) in requests {
                    let Ok(reply) = request.send() else { return };
                    assert_eq!(reply.status(), 200);
                    done.send((id, state)).unwrap();
                }
            })
        });
        drop(done);
        acknowledged.extend(dones.iter().take(7 + round));
        emulator.kill();
        acknowledged.extend(dones);
        writers.into_iter().for_each(|writer| writer.join().unwrap());
    }
    let emulator = Emulated::start(&sandbox, &[]);
    for (id, state) in acknowledged {
        // A deletion may have been saved and not yet acknowledged.
        let found = &emulator.read(&format!("{POOLS}/{id}"))["state"];
        assert!(found == state || found == "DELETED", "{id} is {found}");
    }
}

#[test]
fn a_restart_keeps_the_state_and_the_tokens() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let federated = emulator.federated();
    add_pool(&emulator, "added");
    assert_snapshot!(once(&sandbox, &[]), @r"
    exit code 2
    --- stderr
    error: another emulator is running in .federant; stop it, or choose another `--dir`
    ");
    drop(emulator);

    for arguments in [&[][..], &["setup.yaml"]] {
        let emulator = Emulated::start(&sandbox, arguments);
        emulator.await_log("resuming from .federant/federant.yaml");
        emulator.read(&format!("{POOLS}/added"));
        assert_eq!(emulator.impersonate(&federated).status, 200);
    }
    assert_eq!(sandbox.read("setup.yaml"), quickstart());
}

#[test]
fn neither_a_new_setup_nor_saved_changes_are_dropped_in_silence() {
    let sandbox = sandbox!();
    drop(Emulated::with_setup(&sandbox, &quickstart()));
    // Nothing has been changed yet, so nothing stands against an edited set-up.
    let emulator =
        Emulated::with_setup(&sandbox, &quickstart().replace("heads/main", "heads/trunk"));
    assert!(emulator.state().contains("trunk"));
    add_pool(&emulator, "added");
    drop(emulator);

    sandbox.write("setup.yaml", quickstart());
    let refused = once(&sandbox, &["setup.yaml"]);
    assert!(refused.code == Some(2) && refused.stderr.contains("`--reset`"), "{refused}");
    assert!(sandbox.read(STATE).contains("added"));
    assert!(once(&sandbox, &["setup.yaml", "--reset"]).stderr.contains("federant.yaml.bak"));
    assert!(!sandbox.read(STATE).contains("added"));
    assert!(sandbox.read(".federant/federant.yaml.bak").contains("added"));
}

#[test]
fn each_reset_keeps_a_backup_that_can_be_put_back() {
    let sandbox = sandbox!();
    for id in ["first", "second", "third"] {
        let emulator = Emulated::start(&sandbox, &["--reset"]);
        add_pool(&emulator, id);
        add_pool(&emulator, &format!("{id}-gone"));
        emulator.ok(&format!("DELETE {POOLS}/{id}-gone"), Value::Null);
    }
    for (suffix, id) in [("bak", "first"), ("bak.2", "second")] {
        for file in [STATE, ".federant/state.json"] {
            sandbox.write(file, sandbox.read(&format!("{file}.{suffix}")));
        }
        let emulator = Emulated::start(&sandbox, &[]);
        assert_eq!(emulator.read(&format!("{POOLS}/{id}"))["state"], "ACTIVE");
        assert_eq!(emulator.read(&format!("{POOLS}/{id}-gone"))["state"], "DELETED");
    }
}

#[test]
fn git_ignores_the_emulators_files_in_a_folder_that_was_there_and_no_others() {
    for ignore_file in [None, Some("*.log")] {
        let sandbox = sandbox!();
        let git =
            |arguments: &[&str]| federant_testkit::Ran::of(sandbox.program("git").args(arguments));
        git(&["init", "--quiet"]).success();
        sandbox.write("trial/notes.txt", "mine");
        let mut expected = "trial/notes.txt".to_owned();
        if let Some(text) = ignore_file {
            sandbox.write("trial/.gitignore", text);
            sandbox.write("trial/old.log", "");
            expected = format!("trial/.gitignore\n{expected}");
        }
        let mint = "federant mint --as x509:certificate --format env";
        sandbox.run(&["emulate", "--dir", "trial", "--", "sh", "-c", mint]).success();
        sandbox.write("trial/federant.yaml", quickstart());
        once(&sandbox, &["--dir", "trial", "--reset"]).success();
        assert_eq!(
            git(&["ls-files", "--others", "--exclude-standard", "trial"]).success(),
            expected
        );
    }
}

#[test]
fn a_file_of_the_users_is_never_taken_for_the_state() {
    let sandbox = sandbox!();
    sandbox.write("federant.yaml", quickstart());
    assert_snapshot!(once(&sandbox, &["federant.yaml", "--dir", "."]), @r"
    exit code 2
    --- stderr
    error: federant.yaml is where the emulator keeps its state, and a SETUP is never edited; leave it out to resume, or choose another `--dir`
    ");
    assert_snapshot!(once(&sandbox, &["--dir", "."]), @r"
    exit code 2
    --- stderr
    error: the emulator did not write ./federant.yaml, and will not replace it; choose another `--dir`
    ");
    assert_eq!(sandbox.read("federant.yaml"), quickstart());
}

#[test]
fn edits_by_hand_are_judged_and_never_overwritten() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let edited = emulator.state().replace("heads/main", "heads/trunk");
    sandbox.write(STATE, &edited);
    let error = emulator.refused(&format!("DELETE {GITHUB}"), Value::Null);
    assert!(error.contains("Restart the emulator"), "{error}");
    drop(emulator);
    assert!(Emulated::start(&sandbox, &[]).read(GITHUB).to_string().contains("trunk"));

    sandbox.write(STATE, format!("# Mine\n{edited}"));
    add_pool(&Emulated::start(&sandbox, &[]), "added");
    assert!(sandbox.read(&format!("{STATE}.bak")).starts_with("# Mine"));

    sandbox.write(STATE, edited.replace("assertion.ref", "ref"));
    let refused = once(&sandbox, &[]);
    assert!(refused.code == Some(2) && refused.stderr.contains("federant.yaml:"), "{refused}");
}

#[test]
fn a_mistake_in_a_federant_yaml_stops_it() {
    let sandbox = sandbox!();
    sandbox.write("setup.yaml", quickstart().replace("https://token", "http://token"));
    let refused = once(&sandbox, &["setup.yaml"]);
    assert!(refused.code == Some(2) && refused.stderr.contains("setup.yaml:11"), "{refused}");
    assert!(!sandbox.path(".federant").exists());
}

#[test]
fn other_commands_read_the_state_whatever_text_it_holds() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let text = "a: 'b' \"c\" #d\n\t- \u{0}\u{85}\u{2028}é ";
    emulator.ok(&format!("PATCH {GITHUB}?updateMask=description"), json!({"description": text}));
    emulator
        .ok(&format!("POST {POOLS}?workloadIdentityPoolId=0001"), json!({"displayName": "null"}));
    drop(emulator);

    let emulator = Emulated::start(&sandbox, &[]);
    assert_eq!(emulator.read(GITHUB)["description"], text);
    assert_eq!(emulator.read(&format!("{POOLS}/0001"))["displayName"], "null");
    sandbox.run(&["explain", STATE, "--as", "github:push"]).success();
    let broker = Served::start(&mut sandbox.federant(&["serve", STATE, "--listen", "127.0.0.1:0"]));
    assert_eq!(broker.get("/health").status, 200);
}

#[test]
fn terraform_starts_it_with_warnings_for_what_is_unknown_or_invalid() {
    let sandbox = sandbox!();
    let provider = |id: &str, condition: &str| {
        format!(
            r#"resource "google_iam_workload_identity_pool_provider" "{id}" {{
  workload_identity_pool_id          = "pipelines"
  workload_identity_pool_provider_id = "{id}"
  attribute_mapping                  = {{ "google.subject" = "assertion.sub" }}
  {condition}
  oidc {{ issuer_uri = "https://token.actions.githubusercontent.com" }}
}}
"#
        )
    };
    let source = [
        "variable \"owner\" {}\n",
        "resource \"google_iam_workload_identity_pool\" \"ci\" { workload_identity_pool_id = \"pipelines\" }\n",
        &provider("github", ""),
        &provider(
            "unsure",
            "attribute_condition = \"assertion.repository_owner == '${var.owner}'\"",
        ),
    ];
    sandbox.write("infra/main.tf", source.concat());
    let arguments =
        ["infra", "--project", "acme-prod", "--project-number", "acme-prod=123456789012"];
    let emulator = Emulated::start(&sandbox, &arguments);
    emulator.await_log("warning: anyone can get a token from GitHub");
    emulator.await_log("so what depends on it is left out");
    assert!(!emulator.state().contains("unsure"));
    // The mistake that came in blocks neither a later write nor a restart.
    add_pool(&emulator, "added");
    drop(emulator);
    Emulated::start(&sandbox, &[]).federated();
    let renumbered = once(&sandbox, &["--project-number", "acme-prod=5"]);
    assert!(renumbered.stderr.contains("already has the number 123456789012"), "{renumbered}");
}

#[test]
fn a_pool_that_is_past_restoring_is_gone_from_the_file_too() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    emulator.ok(&format!("DELETE {POOLS}/pipelines"), Value::Null);
    assert!(emulator.state().contains("pipelines"));
    drop(emulator);
    let notes = sandbox.read(".federant/state.json");
    sandbox.write(".federant/state.json", notes.replace("\"expires\": \"2", "\"expires\": \"1"));

    let emulator = Emulated::start(&sandbox, &[]);
    assert!(!emulator.state().contains("pipelines"), "{}", emulator.state());
    add_pool(&emulator, "pipelines");
}

#[test]
fn sensitive_values_reach_neither_the_log_nor_the_page() {
    let sandbox = sandbox!();
    let source = r#"
variable "password" {
  default   = "swordfish"
  sensitive = true
}
variable "owner" {
  default   = "hush-hush"
  sensitive = true
}
resource "google_iam_workload_identity_pool" "ci" { workload_identity_pool_id = "pipelines" }
resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = "pipelines"
  workload_identity_pool_provider_id = "github"
  attribute_mapping                  = { "google.subject" = "assertion.sub" }
  attribute_condition                = "assertion.repository_owner == '${var.owner}'"
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}"#;
    sandbox.write("main.tf", source);
    let arguments = [".", "--project", "acme-prod", "--project-number", "acme-prod=123456789012"];
    // The second start resumes with no set-up.
    for arguments in [&arguments[..], &[]] {
        let emulator = Emulated::start(&sandbox, arguments);
        assert_eq!(emulator.exchange(GITHUB, &emulator.mint("--as github:push"), JWT).status, 400);
        emulator.await_log("(sensitive)");
        assert!(!sandbox.read("emulator.log").contains("hush-hush"));
        let token = &emulator.variables["FEDERANT_ADMIN_TOKEN"];
        for part in ["setup", "events"] {
            let shown = emulator.get(&format!("/emulator/{part}?token={token}")).body.to_string();
            assert!(shown.contains("(sensitive)") && !shown.contains("hush-hush"), "{shown}");
        }
        add_pool(&emulator, &format!("added-{}", arguments.len()));
    }
    let explained = sandbox.run(&["explain", STATE, "--as", "github:push"]).to_string();
    assert!(explained.contains("(sensitive)") && !explained.contains("hush-hush"), "{explained}");
    assert!(!sandbox.read(STATE).contains("swordfish"));
    once(&sandbox, &arguments).success();
}

#[test]
fn a_minted_token_is_not_taken_for_a_sensitive_value() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &(quickstart() + "sensitive: [eyJ]\n"));
    let minted = sandbox.run(&["mint", "--provider", "github", "--as", "github:push"]);
    assert!(minted.success().starts_with("eyJ"), "{minted}");
    drop(emulator);
}

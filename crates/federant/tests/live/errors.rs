//! `explain --error`.

use federant_testkit::{Ran, Sandbox, repository, sandbox};
use serde_json::Value;

use crate::{DENIED, DEPLOYER, PROVIDER, TERRAFORM, assert_mentions, checkout};

fn explain(sandbox: &Sandbox, log: &str) -> Ran {
    Ran::with_input(&mut sandbox.federant(&["explain", "--error", "-", "--format", "json"]), log)
}

fn with_terraform(sandbox: Sandbox, terraform: &str) -> Sandbox {
    sandbox.write("main.tf", terraform);
    sandbox
}

#[test]
fn each_report_gets_its_true_cause_from_what_its_reporter_had() {
    let folders = repository("crates/federant/tests/fixtures/reports").read_dir().unwrap();
    let folders: Vec<_> = folders.map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
    assert!(folders.len() >= 15);
    let sandbox = sandbox!();
    for folder in folders {
        let case: Value =
            serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        let mut command =
            sandbox.federant(&["explain", "--error", "error.txt", "--format", "json"]);
        match folder.join("claims.json").exists() {
            true => command.args(["--claims", "claims.json"]),
            false => command.args(["--repository", "acme/app"]),
        };
        let ran = Ran::of(command.current_dir(&folder));
        assert_eq!(ran.code, Some(1), "{folder:?} {ran}");
        // Two reporters described their error in their own words.
        let whole = ran.json();
        let answer = if whole["cause"].is_null() { &whole["jobs"][0] } else { &whole };
        assert_eq!(answer["stage"], case["stage"], "{folder:?} {ran}");
        let mentions = case["mentions"].as_array().unwrap().iter();
        assert_mentions(answer, &Vec::from_iter(mentions.map(|it| it.as_str().unwrap())));
    }
}

#[test]
fn each_cause_is_printed_once() {
    let (sandbox, log) =
        (sandbox!(), "The given credential is rejected by the attribute condition.");
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    for log in [log, DENIED] {
        let text = words(&sandbox.run(&["explain", "--error", log]).stdout);
        let causes = explain(&sandbox, log).json()["outside_causes"].take();
        for cause in causes.as_array().unwrap() {
            let (first_sentence, _) = cause.as_str().unwrap().split_once(". ").unwrap();
            assert_eq!(text.matches(first_sentence).count(), 1, "{first_sentence}: {text}");
        }
    }
}

#[test]
fn an_error_is_found_as_each_tool_prints_it_and_explained_with_no_set_up() {
    let sandbox = sandbox!();
    for (id, log) in [
        (
            "invalid-target",
            r#"2026-03-01T12:00:00.1234567Z ##[error]failed to generate Google Cloud federated token for ***: {"error":"invalid_target","error_description":"The target service indicated by the \"audience\" parameters is invalid."}"#,
        ),
        (
            "condition-failed",
            "plan\tRun\t2026-03-01T12:00:00.1Z \x1b[31m│\x1b[0m \x1b[0mstatus code 400: The given credential is rejected by\r\nplan\tRun\t2026-03-01T12:00:00.2Z \x1b[31m│\x1b[0m \x1b[0mthe attribute condition.",
        ),
        (
            "credentials-api-disabled",
            r#"('Unable to acquire impersonated credentials', '{\n "error": {\n "code": 403,\n "message": "IAM Service Account Credentials API has not been used in project 42 before"#,
        ),
        (
            "impersonation-denied",
            r#"('Unable to acquire', '{"message": "Permission \'iam.serviceAccounts.getAccessToken\' denied on resource"#,
        ),
        ("issuer-unreachable", r"Error connecting to the given credential\u0027s issuer."),
        ("api-disabled", "API [run.googleapis.com] not enabled on project [42]."),
        ("permission-denied", "Caller does not have storage.objects.list access to the bucket."),
        (
            "stale-token",
            "ID Token issued at 1 is stale to sign-in.\nThe caller does not have permission",
        ),
    ] {
        let ran = explain(&sandbox, log);
        let error = &ran.json()["error"];
        assert_eq!((ran.code, &error["id"]), (Some(3), &id.into()), "{ran}");
        assert!(error["next"].as_str().unwrap().contains("gcp://"), "{ran}");
        assert_ne!(ran.json()["fix"], "");
    }
}

#[test]
fn nothing_of_the_log_is_printed_but_names() {
    let sandbox = with_terraform(checkout("acme/app", &[("deploy", DEPLOYER)]), TERRAFORM);
    let log = "PASSWORD=SECRET-1\nThe audience in ID Token [SECRET-2] does not match the expected \
               audience. Authorization: Bearer ya29.SECRET-3";
    sandbox.write("job.log", log);
    for source in ["job.log", log, "a SECRET and no error"] {
        for format in ["text", "json"] {
            let ran = sandbox.run(&["explain", "--error", source, "--format", format]);
            assert!(ran.code != Some(2) && !ran.to_string().contains("SECRET"), "{ran}");
        }
    }
}

#[test]
fn only_the_causes_that_give_this_very_error_are_left() {
    let sandbox = with_terraform(checkout("acme/app", &[("deploy", DEPLOYER)]), TERRAFORM);
    let answer = explain(&sandbox, DENIED).json();
    assert_eq!((&answer["allowed"], &answer["stage"]), (&false.into(), &"binding".into()));
    let causes = answer["outside_causes"].to_string();
    assert!(causes.contains("impersonate_service_account") && causes.contains("five minutes"));
    for ruled_out in ["sts.googleapis.com", "issuer", "No member", "a secret"] {
        assert!(!causes.contains(ruled_out), "{causes}");
    }

    let unreachable = "Error connecting to the given credential's issuer.";
    let own = TERRAFORM.replace("token.actions.githubusercontent.com", "ci.acme.internal");
    let answer = explain(&with_terraform(sandbox!(), &own), unreachable).json();
    assert_mentions(&answer, &["https://ci.acme.internal/.well-known", "jwks_json"]);
    assert_eq!(answer["outside_causes"].as_array().unwrap().len(), 1);
}

#[test]
fn an_account_from_a_secret_is_suspected_and_the_bound_one_is_named() {
    let sandbox =
        with_terraform(checkout("acme/app", &[("deploy", "${{ secrets.SA }}")]), TERRAFORM);
    for log in ["Not found; Gaia id not found for email ***", DENIED] {
        assert_mentions(&explain(&sandbox, log).json(), &["secret", DEPLOYER]);
    }
}

#[test]
fn the_error_picks_the_job() {
    let other = "other@acme-prod.iam.gserviceaccount.com";
    let terraform = format!(
        "{TERRAFORM}resource \"google_service_account\" \"other\" {{\n  account_id = \"other\"\n}}\n"
    );
    let sandbox =
        with_terraform(checkout("acme/app", &[("deploy", DEPLOYER), ("docs", other)]), &terraform);
    let named = format!(
        "  workload_identity_provider: {PROVIDER}\n  service_account: {DEPLOYER}\n{DENIED}"
    );
    for (log, job, is_reproduced) in [(DENIED, "docs", true), (&named, "deploy", false)] {
        let answer = explain(&sandbox, log).json();
        assert_eq!(answer["jobs"].as_array().unwrap().len(), 1);
        assert_eq!(answer["jobs"][0]["job"], job);
        assert_eq!(answer["error"]["reproduced"], is_reproduced);
    }
}

#[test]
fn with_no_job_and_no_token_the_findings_that_give_the_error_are_told() {
    let terraform = TERRAFORM.replace("attribute.repository/", "attribute.repo/");
    let ran = explain(&with_terraform(sandbox!(), &terraform), DENIED);
    assert_eq!(ran.code, Some(1), "{ran}");
    assert_mentions(&ran.json(), &["attribute.repo"]);
}

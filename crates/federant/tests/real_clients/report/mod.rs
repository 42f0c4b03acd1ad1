//! The report in Chromium and Firefox.

use federant_testkit::{Ran, Sandbox, repository, sandbox};
use serde_json::{Map, Value, json};

/// Each account has a repository of its own, in one of five pools. The last is open to a whole pool.
fn many_accounts(count: usize) -> String {
    let provider = json!({
        "oidc": {"issuer_uri": "https://token.actions.githubusercontent.com"},
        "attribute_mapping": {
            "google.subject": "assertion.repository_id",
            "attribute.repository": "assertion.repository",
        },
        "attribute_condition": "assertion.repository_owner_id == '1000001'",
    });
    let pools = (0..5).map(|at| (format!("pool-{at}"), json!({"providers": {"github": provider}})));
    let account = |at: usize| {
        let member = |pool: usize, selector: &str| {
            format!(
                "principalSet://iam.googleapis.com/projects/123456789012/locations/global/\
                 workloadIdentityPools/pool-{pool}/{selector}"
            )
        };
        let members = match at {
            0 => {
                Vec::from_iter((0..4).map(|it| member(it, "attribute.repository/acme/billing-api")))
            }
            _ if at + 1 == count => vec![member(0, "*")],
            _ => vec![member(at % 5, &format!("attribute.repository/acme/service-{at}"))],
        };
        let bindings = json!([{"role": "roles/iam.workloadIdentityUser", "members": members}]);
        (format!("deployer-{at}@acme-prod.iam.gserviceaccount.com"), json!({"bindings": bindings}))
    };
    let project = json!({"number": "123456789012", "pools": Value::Object(pools.collect())});
    let accounts = Map::from_iter((0..count).map(account));
    format!(
        "{:#}",
        json!({"version": 1, "projects": {"acme-prod": project}, "service_accounts": accounts})
    )
}

fn with_awkward_report() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("infra/main.tf", include_str!("awkward.tf"));
    sandbox.run(&["report", "infra", "-o", "awkward.html"]).success();
    sandbox
}

#[track_caller]
fn check_in(sandbox: &Sandbox, browser: &str) {
    let script = repository("crates/federant/tests/real_clients/report/report.cjs");
    let ran = Ran::of(sandbox.with_clients("node").arg(script).arg(browser));
    assert_eq!(ran.success(), "checked");
}

#[test]
fn chromium_shows_the_danger_and_finds_the_rest() {
    let sandbox = with_awkward_report();
    for count in [200, 600] {
        sandbox.write("many.yaml", many_accounts(count));
        sandbox.run(&["report", "many.yaml", "-o", &format!("{count}.html")]).success();
    }
    let jobs = repository("examples/jobs").display().to_string();
    sandbox.run(&["report", &jobs, "--repository", "acme/web", "-o", "jobs.html"]).success();
    check_in(&sandbox, "chromium");
}

#[test]
fn firefox_lays_it_out_and_prints_all_of_it() {
    check_in(&with_awkward_report(), "firefox");
}

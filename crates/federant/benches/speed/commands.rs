//! Each command as a whole process, on an input and on ten times that input.

use std::process::{Command, Stdio};
use std::time::Instant;

use federant_testkit::issuer::Key;
use federant_testkit::{Sandbox, repository, sandbox};
use serde_json::{Value, json};

use crate::broker;

const ASK: &str = "--as github:push --provider pool-0/github --service-account account-0@acme-prod.iam.gserviceaccount.com";

const TESTS: &str = "
version: 1
tests:
  - {name: main, as: 'github:push', provider: pool-0/github, service_account: account-0@acme-prod.iam.gserviceaccount.com, expect: allowed}
";

/// A pool, a provider, an account and a member, all numbered `N`.
const FOUR_RESOURCES: &str = r#"
resource "google_iam_workload_identity_pool" "rN" {
  project                   = "acme-prod"
  workload_identity_pool_id = "pool-N"
}
resource "google_iam_workload_identity_pool_provider" "rN" {
  project                            = "acme-prod"
  workload_identity_pool_id          = google_iam_workload_identity_pool.rN.workload_identity_pool_id
  workload_identity_pool_provider_id = "github"
  attribute_mapping                  = { "google.subject" = "assertion.repository_id" }
  attribute_condition                = "assertion.repository_owner_id == '${1000001 + N}'"
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}
resource "google_service_account" "rN" {
  project    = "acme-prod"
  account_id = "account-N"
}
resource "google_service_account_iam_member" "rN" {
  service_account_id = google_service_account.rN.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principal://iam.googleapis.com/${google_iam_workload_identity_pool.rN.name}/subject/2000002"
}
"#;

pub(crate) fn resources(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|n| FOUR_RESOURCES.replace('N', &n.to_string())).collect()
}

/// One pool for all accounts. Each has 100 members, from among five times as many repositories as
/// there are accounts.
fn central(accounts: usize) -> String {
    let one = broker::setup(1, 0, &Key::rsa());
    let (pool, account) = one.split_once("service_accounts:\n").unwrap();
    let mut yaml = format!("{pool}service_accounts:\n");
    for n in 0..accounts {
        yaml += &account.replace("account-0", &format!("account-{n}"));
        for id in (0..100).map(|at| 2_000_000 + (7 * n + 13 * at) % (5 * accounts)) {
            let set = format!("principalSet://iam.googleapis.com/{}", broker::POOL);
            yaml += &format!("          - {set}/attribute.repository_id/{id}\n");
        }
    }
    yaml
}

/// Writes inputs whose size is `scale` times the smaller one.
fn inputs(scale: usize) -> Sandbox {
    let sandbox = sandbox!();
    let yaml = broker::setup(100 * scale, 100, &Key::rsa());
    sandbox.write("edited.yaml", yaml.replacen(" && assertion.ref == 'refs/heads/main'", "", 1));
    sandbox.write("setup.yaml", yaml);
    sandbox.write("central.yaml", central(100 * scale));
    sandbox.write("tests.yaml", TESTS);
    sandbox.write("flat/main.tf", resources(0..250 * scale));
    let keys: String = (0..2000 * scale).map(|n| format!("repository-{n} = {n}\n")).collect();
    sandbox.write("map/main.tf", format!("{}locals {{\n ids = {{\n{keys}}}\n}}", resources(0..1)));

    let depth = 3 * scale;
    for level in 0..depth {
        let child = if level + 1 < depth { r#"module "m" { source = "./m" }"# } else { "" };
        sandbox.write(
            &format!("deep/{}main.tf", "m/".repeat(level)),
            resources(level * 10..level * 10 + 10) + child,
        );
    }

    let sample = std::fs::read_to_string(repository(
        "crates/federant/tests/fixtures/samples/terraform/state.json",
    ))
    .unwrap();
    let mut state: Value = serde_json::from_str(&sample).unwrap();
    let others = (0..5000 * scale).map(|n| {
        let labels: Vec<Value> = (0..20).map(|label| json!({"key": format!("label-{label}"), "value": format!("{n:010}")})).collect();
        json!({
            "address": format!("google_compute_disk.d{n}"), "mode": "managed", "type": "google_compute_disk",
            "name": format!("d{n}"), "values": {"name": format!("disk-{n}"), "labels": labels}, "sensitive_values": {},
        })
    });
    state["values"]["root_module"]["resources"].as_array_mut().unwrap().extend(others);
    sandbox.write("state.json", state.to_string());
    sandbox
}

/// The median milliseconds and the peak MiB.
pub(crate) fn measure(sandbox: &Sandbox, command: &str) -> (f64, f64) {
    let words: Vec<&str> = command.split(' ').collect();
    let run = |command: &mut Command| {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(matches!(status.code(), Some(0 | 1)), "{words:?}: {}", sandbox.run(&words));
        start.elapsed().as_secs_f64() * 1e3
    };
    // A child of this process would inherit its peak.
    run(sandbox.with_clients("time").args(["-qf%M", "-opeak", "federant"]).args(&words));
    let kibibytes: f64 = sandbox.read("peak").trim().parse().unwrap();
    // Short runs vary more, and cost less to repeat.
    let mut times = Vec::new();
    while times.len() < 5 || times.iter().sum::<f64>() < 1e3 {
        times.push(run(&mut sandbox.federant(&words)));
    }
    (crate::median(times), kibibytes / 1024.0)
}

pub(crate) fn time() {
    let typical = sandbox!();
    typical.write("infra/main.tf", resources(0..5));
    println!("| On 20 resources | ms | MiB |\n|---|--:|--:|");
    typical.write("tests.yaml", TESTS);
    let explain = format!("explain infra {ASK}");
    for command in [
        &explain,
        "test infra tests.yaml",
        "check infra",
        "who infra",
        "diff infra infra",
        "report infra -o report.html",
        "export infra --project-number acme-prod=123456789012",
        "emulate infra -- true",
        "mint --provider pool-0/github --as github:push",
    ] {
        let (time, memory) = measure(&typical, command);
        println!("| `{}` | {time:.0} | {memory:.0} |", command.split(' ').next().unwrap());
    }

    let yaml = "1,000 providers, 100,000 members";
    let central = "one pool, 100,000 members";
    let commands = [
        (format!("explain setup.yaml {ASK}"), yaml),
        ("test setup.yaml tests.yaml".to_owned(), yaml),
        ("check setup.yaml".to_owned(), yaml),
        ("who setup.yaml".to_owned(), yaml),
        ("who setup.yaml --format json".to_owned(), "the same, as JSON"),
        ("diff setup.yaml edited.yaml".to_owned(), yaml),
        ("report setup.yaml -o report.html".to_owned(), yaml),
        ("export setup.yaml".to_owned(), yaml),
        ("emulate setup.yaml -- true".to_owned(), yaml),
        ("check central.yaml".to_owned(), central),
        ("who central.yaml".to_owned(), central),
        ("report central.yaml -o report.html".to_owned(), central),
        (format!("explain flat {ASK}"), "10,000 resources"),
        ("check flat".to_owned(), "10,000 resources"),
        (format!("explain deep {ASK}"), "modules 30 deep"),
        (format!("explain map {ASK}"), "one HCL map of 20,000 keys"),
        ("check state.json".to_owned(), "a 50 MB state"),
    ];
    print_growth([&inputs(1), &inputs(10)], commands);
}

pub(crate) fn print_growth(
    [small, large]: [&Sandbox; 2],
    commands: impl IntoIterator<Item = (String, &'static str)>,
) {
    println!(
        "\n| Command | Larger input | ms | MiB | Time, against a tenth | Memory, against a tenth |\n|---|---|--:|--:|--:|--:|"
    );
    for (command, input) in commands {
        let ((tenth_time, tenth_memory), (time, memory)) =
            (measure(small, &command), measure(large, &command));
        let name = command.split(' ').next().unwrap();
        println!(
            "| `{name}` | {input} | {time:.0} | {memory:.0} | {:.1} | {:.1} |",
            time / tenth_time,
            memory / tenth_memory
        );
    }
}

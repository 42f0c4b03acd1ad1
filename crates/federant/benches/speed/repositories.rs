//! `check` at the root of a repository: against Trivy, and on ten times each thing that can grow.

use std::fmt::Write;
use std::process::Stdio;
use std::time::Instant;

use federant_testkit::{Sandbox, sandbox};

use crate::commands::{measure, print_growth, resources};

/// Four resources that have nothing to do with federation, all numbered `N`.
const OTHER_RESOURCES: &str = r#"
resource "google_compute_network" "oN" {
  name                    = "network-N-${var.stage}"
  auto_create_subnetworks = false
}
resource "google_compute_subnetwork" "oN" {
  name          = "subnet-N"
  network       = google_compute_network.oN.id
  ip_cidr_range = cidrsubnet("10.0.0.0/8", 16, N)
  region        = "europe-west1"
}
resource "google_storage_bucket" "oN" {
  name     = "acme-${var.stage}-N"
  location = "EU"
  labels   = { stage = var.stage, team = "platform" }
}
resource "google_cloud_run_v2_service" "oN" {
  name     = "service-N"
  location = "europe-west1"
  template {
    containers {
      image = "europe-docker.pkg.dev/acme-prod/images/service-N:latest"
    }
  }
}
"#;

const HEAD: &str =
    "provider \"google\" { project = \"acme-prod\" }\nvariable \"stage\" { default = \"prod\" }\n";

const JOB: &str = "
  deploy-N:
    runs-on: ubuntu-latest
    permissions: {id-token: write}
    steps:
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: projects/123456789012/locations/global/workloadIdentityPools/pool-0/providers/github
          service_account: account-0@acme-prod.iam.gserviceaccount.com
";

/// An account for each workload of the first pool, whose subject is an unset variable.
const UNSET_MEMBER: &str = r#"
variable "idN" {}
resource "google_service_account" "uN" { account_id = "user-N" }
resource "google_service_account_iam_member" "uN" {
  service_account_id = google_service_account.uN.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principal://iam.googleapis.com/${google_iam_workload_identity_pool.r0.name}/subject/${var.idN}"
}
"#;

fn numbered(template: &str, count: usize) -> String {
    (0..count).map(|n| template.replace('N', &n.to_string())).collect()
}

fn write_jobs(sandbox: &Sandbox, folder: &str, count: usize) {
    let workflow = format!("on:\n  push:\n    branches: [main]\njobs:{}", numbered(JOB, count));
    sandbox.write(&format!("{folder}/.github/workflows/deploy.yml"), workflow);
}

/// Each root has 50 resources or so, and one in four has federation among them.
fn write_repository(sandbox: &Sandbox, folder: &str, roots: usize) {
    for root in 0..roots {
        let federation = if root % 4 == 0 { resources(root..root + 2) } else { String::new() };
        sandbox.write(&format!("{folder}/root-{root}/main.tf"), format!("{HEAD}{federation}"));
        sandbox.write(&format!("{folder}/root-{root}/services.tf"), numbered(OTHER_RESOURCES, 12));
    }
    write_jobs(sandbox, folder, 2);
}

pub(crate) fn against_trivy() {
    let sandbox = sandbox!();
    println!(
        "| Repository | `trivy config`, ms | `federant check`, ms | Ratio |\n|---|--:|--:|--:|"
    );
    for (roots, words) in [(2, "2 roots, 100 resources"), (40, "40 roots, 2,000 resources")] {
        let folder = format!("roots-{roots}");
        write_repository(&sandbox, &folder, roots);
        let trivy = || {
            let mut command = sandbox.with_clients("trivy");
            command.args([
                "config",
                "--skip-check-update",
                "--skip-version-check",
                "--disable-telemetry",
                &folder,
            ]);
            let start = Instant::now();
            assert!(
                command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
            );
            start.elapsed().as_secs_f64() * 1e3
        };
        let theirs = crate::median((0..3).map(|_| trivy()).collect());
        let (ours, _) = measure(&sandbox, &format!("check {folder}"));
        println!("| {words} | {theirs:.0} | {ours:.1} | {:.0} |", theirs / ours);
    }
}

fn inputs(scale: usize) -> Sandbox {
    let (sandbox, one) = (sandbox!(), format!("{HEAD}{}", resources(0..1)));
    write_repository(&sandbox, "roots", 40 * scale);

    sandbox.write("environments/main.tf", one.replace("\"account-0\"", "\"account-${var.stage}\""));
    for n in 0..20 * scale {
        sandbox.write(&format!("environments/stage-{n}.tfvars"), format!("stage = \"stage-{n}\""));
    }

    sandbox.write("jobs/main.tf", &one);
    write_jobs(&sandbox, "jobs", 50 * scale);

    let members = numbered(UNSET_MEMBER, 300 * scale);
    sandbox.write("unset/main.tf", format!("{one}{members}"));
    let members = members.replace("workloadIdentityUser", "serviceAccountUser");
    sandbox.write("act-as/main.tf", format!("{one}{members}"));

    let (mut roles, mut chain, mut secrets) = (one.clone(), one.clone(), one);
    let account = |n: usize| format!("account-{n}@acme-prod.iam.gserviceaccount.com");
    for n in 0..300 * scale {
        let member = format!("member = \"serviceAccount:{}\"", account(0));
        let role = "role = \"roles/secretmanager.secretAccessor\"";
        writeln!(roles, "resource \"google_secret_manager_secret_iam_member\" \"r{n}\" {{\nsecret_id = \"s{n}\"\n{role}\n{member}\n}}").unwrap();
        let link = format!(
            "service_account_id = \"{}\"\nmember = \"serviceAccount:{}\"",
            account(n + 1),
            account(n)
        );
        writeln!(chain, "resource \"google_service_account_iam_member\" \"c{n}\" {{\n{link}\nrole = \"roles/iam.serviceAccountTokenCreator\"\n}}").unwrap();
        writeln!(
            secrets,
            "variable \"s{n}\" {{\ndefault = \"hidden-{n}-name\"\nsensitive = true\n}}"
        )
        .unwrap();
        writeln!(
            secrets,
            "resource \"google_service_account\" \"s{n}\" {{ account_id = var.s{n} }}"
        )
        .unwrap();
    }
    for (folder, text) in [("roles", roles), ("chain", chain), ("secrets", secrets)] {
        sandbox.write(&format!("{folder}/main.tf"), text);
    }
    sandbox
}

pub(crate) fn growth() {
    let commands = [
        ("check roots", "400 roots"),
        ("check environments", "200 environments"),
        ("check jobs", "500 jobs"),
        ("explain jobs", "500 jobs"),
        ("who roles", "3,000 roles of one account"),
        ("who unset", "3,000 members with unset variables"),
        ("check act-as", "3,000 members that may act as accounts"),
        ("who chain", "a chain of 3,000 accounts"),
        ("who secrets", "3,000 sensitive values"),
    ];
    print_growth(
        [&inputs(1), &inputs(10)],
        commands.map(|(command, input)| (command.to_owned(), input)),
    );
}

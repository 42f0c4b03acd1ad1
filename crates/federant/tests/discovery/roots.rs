//! Several roots in one repository.

use crate::*;

const BY_NUMBER: &str = "projects/123456789012/locations/global/workloadIdentityPools/ci-pool";

fn app(pool_name: &str) -> String {
    format!("provider \"google\" {{\n  project = \"acme-app\"\n}}\n{}", account(pool_name))
}

#[test]
fn a_binding_joins_the_pool_of_another_root() {
    let sandbox =
        with(&[("identity/main.tf", &pool(ACME, OPEN)), ("app/main.tf", &app(BY_NUMBER))]);
    let (_, report) = run(&sandbox, &["check"]);
    assert_eq!(texts(&report["read"]["roots"]), ["app", "identity"]);
    assert_has(&report["findings"], "a stranger reaches `deployer@acme-app");
}

#[test]
fn each_root_means_its_own_pool_of_that_id() {
    for numbers in [["111111111111", "222222222222"], ["${var.number}"; 2]] {
        let own = |project, condition, number: &str| {
            let name = BY_NUMBER.replace("123456789012", number);
            pool(project, condition) + &account(&name) + "variable \"number\" {}"
        };
        let sandbox = with(&[
            ("dev/main.tf", &own(r#""acme-dev""#, OPEN, numbers[0])),
            ("prod/main.tf", &own(ACME, PINNED, numbers[1])),
        ]);
        let (_, report) = run(&sandbox, &["check"]);
        assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report:#}");
        assert_has(&report["findings"], "a stranger reaches `deployer@acme-dev");
    }
}

#[test]
fn remote_state_is_followed_to_the_root_that_writes_it() {
    for (backend, kind, config, is_followed) in [
        ("", "local", r#"path = "../identity/terraform.tfstate""#, true),
        (
            "backend \"gcs\" {\nbucket = \"state\"\nprefix = \"id\"\n}",
            "gcs",
            r#"bucket = "state", prefix = "id/""#,
            true,
        ),
        ("backend \"gcs\" { prefix = \"id\" }", "gcs", r#"bucket = "state", prefix = "id""#, true),
        (
            "cloud {\norganization = \"acme\"\nworkspaces { name = \"id\" }\n}",
            "remote",
            r#"organization = "acme", workspaces = { name = "id" }"#,
            true,
        ),
        (
            "backend \"gcs\" {\nbucket = \"state\"\nprefix = \"id\"\n}",
            "gcs",
            r#"bucket = "other", prefix = "id""#,
            false,
        ),
    ] {
        let output = "output \"pool\" { value = google_iam_workload_identity_pool.ci.name }";
        let state = format!(
            "data \"terraform_remote_state\" \"id\" {{\nbackend = \"{kind}\"\nconfig = {{ {config} }}\n}}"
        );
        let sandbox = with(&[
            (
                "identity/main.tf",
                &format!("terraform {{\n{backend}\n}}\n{}{output}", pool(ACME, OPEN)),
            ),
            ("app/main.tf", &(app("${data.terraform_remote_state.id.outputs.pool}") + &state)),
        ]);
        let (_, report) = run(&sandbox, &["check"]);
        let reaches =
            report["findings"].to_string().contains("a stranger reaches `deployer@acme-app");
        assert_eq!(
            (reaches, found(&report, "unknown").is_empty()),
            (is_followed, is_followed),
            "{config}: {report:#}"
        );
    }
}

#[test]
fn roots_that_read_each_others_state_end() {
    let reading = |other: &str| {
        format!(
            "data \"terraform_remote_state\" \"other\" {{\nbackend = \"local\"\n\
             config = {{ path = \"../{other}/terraform.tfstate\" }}\n}}\n\
             output \"pool\" {{ value = data.terraform_remote_state.other.outputs.pool }}\n{}",
            app("${data.terraform_remote_state.other.outputs.pool}")
        )
    };
    let sandbox = with(&[("a/main.tf", &reading("b")), ("b/main.tf", &reading("a"))]);
    assert_eq!(run(&sandbox, &["check"]).0, 3);
}

#[test]
fn a_broken_root_spoils_only_itself() {
    let whole = root(r#""acme-next""#, PINNED);
    for broken in [
        whole.clone() + "locals {",
        root(r#""acme-next""#, "var.undeclared"),
        whole.replace("workload_identity_pool_provider_id", "# none"),
    ] {
        let sandbox = with(&[("next/main.tf", &broken), ("prod/main.tf", &root(ACME, OPEN))]);
        let (code, report) = run(&sandbox, &["check"]);
        assert_eq!((code, skipped(&report)), (1, vec!["next"]));
        assert_eq!(found(&report, "open-issuer"), ["prod/main.tf"]);

        sandbox.write("prod/main.tf", root(ACME, PINNED));
        assert_eq!(run(&sandbox, &["check"]).0, 3);
        assert_eq!(sandbox.run(&["check", "next"]).code, Some(2));
    }
}

#[test]
fn a_broken_root_of_another_cloud_is_only_listed() {
    let sandbox = with(&[
        ("aws/main.tf", "resource \"aws_vpc\" \"a\" {"),
        ("gcp/main.tf", &root(ACME, PINNED)),
    ]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, skipped(&report)), (0, vec!["aws"]));
}

#[test]
fn roots_that_declare_one_provider_are_judged_apart() {
    let sandbox =
        with(&[("blue/main.tf", &root(ACME, PINNED)), ("green/main.tf", &root(ACME, OPEN))]);
    let (_, report) = run(&sandbox, &["check"]);
    assert_eq!(found(&report, "open-issuer"), ["green/main.tf in green"]);
    assert!(found(&report, "unknown").is_empty(), "{report}");
}

#[test]
fn a_mistake_in_a_root_that_grants_nothing_is_only_listed() {
    for (kind, unknowns) in [("google_storage_bucket", 0), ("google_storage_bucket_iam_member", 1)]
    {
        let broken = format!("resource \"{kind}\" \"state\" {{\n  name = var.undeclared\n}}\n");
        let sandbox = with(&[("infra/main.tf", &root(ACME, PINNED)), ("state/main.tf", &broken)]);
        let (_, report) = run(&sandbox, &["check"]);
        assert_has(&report["skipped"], "`var.undeclared` is not declared");
        let findings = report["findings"].as_array().unwrap();
        assert_eq!(findings.iter().filter(|it| it["id"] == "unknown").count(), unknowns, "{kind}");
    }
}

#[test]
fn the_pool_of_gke_may_be_declared() {
    let gke = r#"resource "google_iam_workload_identity_pool" "gke" {
  workload_identity_pool_id = "acme-prod.svc.id.goog"
}"#;
    let sandbox = with(&[("main.tf", &root(ACME, PINNED)), ("gke.tf", gke)]);
    let (_, report) = run(&sandbox, &["check"]);
    assert_eq!(report["findings"].as_array().unwrap().len(), 0, "{report:#}");
}

#[test]
fn accounts_that_would_look_alike_are_named_with_their_roots() {
    let unset = root("var.project", PINNED) + "variable \"project\" {}\n";
    let shown = |root: &str| format!("deployer@${{var.project{root}}}.iam.gserviceaccount.com");
    let accounts = |sandbox: &Sandbox, more: &[&str]| {
        let (_, who) = run(sandbox, &[&["who"], more].concat());
        let targets = who["targets"].as_array().unwrap().iter();
        let mut names = Vec::from_iter(targets.map(|it| it["name"].as_str().unwrap().to_owned()));
        names.sort();
        names
    };
    let sandbox = with(&[("envs/dev/main.tf", &unset)]);
    assert_eq!(accounts(&sandbox, &[]), [shown("")]);

    sandbox.write("envs/prod/main.tf", &unset);
    let [dev, prod] = [shown(" of envs/dev"), shown(" of envs/prod")];
    assert_eq!(accounts(&sandbox, &[]), [&*dev, &prod]);
    assert_eq!(accounts(&sandbox, &["--service-account", &prod]), [&*prod]);
}

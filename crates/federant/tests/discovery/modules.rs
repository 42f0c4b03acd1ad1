//! Modules that nothing calls, modules that are not on disk, and the one that deploys the broker.

use crate::*;

fn module(condition: &str) -> String {
    let text = root(ACME, condition);
    text.split_at(text.find("resource").unwrap()).1.to_owned()
}

fn call(source: &str, arguments: &str) -> String {
    format!("module \"it\" {{\nsource = \"{source}\"\n{arguments}\n}}\n")
}

#[test]
fn a_called_module_is_judged_only_as_it_is_called() {
    let variable = format!("variable \"condition\" {{ default = {OPEN} }}");
    let sandbox = with(&[
        ("modules/trust/main.tf", &(module("var.condition") + &variable)),
        ("prod/main.tf", &call("../modules/trust", &format!("condition = {PINNED}"))),
    ]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, texts(&report["read"]["roots"])), (0, vec!["prod"]));
}

#[test]
fn a_module_that_nothing_calls_is_judged_for_any_inputs() {
    let variables = "variable \"owner\" {}\nvariable \"condition\" { default = null }";
    for (condition, code) in [
        (OPEN, 1),
        (r#""assertion.repository_owner_id == '${var.owner}'""#, 0),
        ("var.condition", 3),
    ] {
        let sandbox = with(&[("modules/trust/main.tf", &(module(condition) + variables))]);
        assert_eq!(run(&sandbox, &["check"]).0, code, "{condition}");
    }
}

#[test]
fn grants_that_are_the_callers_to_give_are_listed_and_not_judged() {
    let grant = "variable \"member\" {}\nresource \"google_project_iam_member\" \"it\" {\n\
                 project = \"acme-prod\"\nrole = \"roles/owner\"\nmember = var.member\n}";
    let sandbox = with(&[("modules/grant/main.tf", grant), ("prod/main.tf", &root(ACME, PINNED))]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, skipped(&report)), (0, vec!["modules/grant"]));
    assert_eq!(run(&sandbox, &["check", "modules/grant"]).0, 3);
}

#[test]
fn modules_that_only_call_each_other_do_not_vanish() {
    let sandbox = with(&[
        ("a/main.tf", &(module(OPEN) + &call("../b", ""))),
        ("b/main.tf", &call("../a", "")),
        ("prod/main.tf", &root(ACME, PINNED)),
    ]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, skipped(&report)), (3, vec!["a"]));
}

#[test]
fn a_missing_module_is_listed_and_unknown_only_if_it_may_bear_on_access() {
    const NETWORK: &str = "terraform-google-modules/network/google";
    for (source, arguments, code) in [
        (NETWORK, "network_name = \"main\"", 0),
        ("git::https://robot:hunter22@git.acme.example/network.git?sshkey=hunter22", "", 0),
        (NETWORK, "runs_as = google_service_account.deployer.email", 3),
        (NETWORK, "pool = google_iam_workload_identity_pool.ci.name", 3),
        (NETWORK, "subnets = [{ grants = { \"roles/owner\" = [] } }]", 3),
        (NETWORK, "members = var.unset", 3),
        ("terraform-google-modules/github-actions-runners/google//modules/gh-oidc", "", 3),
        ("terraform-google-modules/service-accounts/google", "", 3),
    ] {
        let main = root(ACME, PINNED) + &call(source, arguments) + "variable \"unset\" {}";
        let (actual, report) = run(&with(&[("main.tf", &main)]), &["check"]);
        assert_eq!((actual, skipped(&report)), (code, vec!["main.tf"]), "{source} {arguments}");
        assert!(!report.to_string().contains("hunter22"));
    }
    let (_, report) = run(&with(&[("main.tf", &call(NETWORK, ""))]), &["check"]);
    assert_eq!(found(&report, "unknown"), ["main.tf"]);
}

#[test]
fn without_terraform_a_module_stays_missing_and_the_reason_is_given() {
    let sandbox = with(&[("main.tf", &call("acme/iam/google", ""))]);
    let mut command = sandbox.federant(&["check", "--get-modules"]);
    command.env("PATH", sandbox.path("bin"));
    let ran = Ran::of(command.env("XDG_CACHE_HOME", sandbox.path("cache")));
    assert_eq!(ran.code, Some(3), "{ran}");
    assert_has(ran.stderr, "neither `terraform` nor `tofu` is on the PATH");
}

#[test]
fn a_workspace_that_is_added_to_the_brokers_module_is_a_gain() {
    let shipped = federant_testkit::repository("deploy/cloud-run");
    for source in [
        "./deploy/cloud-run",
        "git::https://git.acme.example/federant.git//deploy/cloud-run?ref=v1",
    ] {
        let broker = |names: &[&str]| {
            let entry = |name: &&str| {
                format!("\"acme/{name}\" = \"{name}-runner@acme-prod.iam.gserviceaccount.com\"\n")
            };
            let workspaces: String = names.iter().map(entry).collect();
            call(
                source,
                &format!(
                    "project = \"acme-broker\"\nregion = \"europe-west1\"\nimage = \"broker\"\nworkspaces = {{\n{workspaces}}}"
                ),
            )
        };
        let sandbox = with(&[
            ("old/main.tf", &broker(&["network"])),
            ("new/main.tf", &broker(&["network", "billing"])),
        ]);
        for file in shipped
            .read_dir()
            .unwrap()
            .map(Result::unwrap)
            .filter(|it| source.starts_with('.') && it.path().is_file())
        {
            for side in ["old", "new"] {
                let name = format!("{side}/deploy/cloud-run/{}", file.file_name().display());
                sandbox.write(&name, std::fs::read(file.path()).unwrap());
            }
        }
        let (_, report) = run(&sandbox, &["diff", "old", "new"]);
        assert_eq!(report["verdict"], "wider", "{report:#}");
        assert_has(&report["witnesses"], "billing-runner@");
        assert_eq!(run(&sandbox, &["diff", "old", "old"]).1["verdict"], "same");
    }
}

#[test]
fn the_file_that_the_brokers_module_is_given_is_judged_once() {
    let sandbox = with(&[("source/main.tf", &root(ACME, OPEN))]);
    let exported = sandbox.run(&["export", "source", "--project-number", "acme-prod=123456789012"]);
    sandbox.write("broker/federant.yaml", exported.success());
    sandbox.write(
        "broker/main.tf",
        call("../federant/deploy/cloud-run", "setup = file(\"federant.yaml\")"),
    );
    let (_, report) = run(&sandbox, &["check", "broker"]);
    assert_eq!(found(&report, "open-issuer"), ["broker/federant.yaml"]);
}

//! `--base`.

use federant_testkit::{Ran, Sandbox, sandbox};

use crate::terraform;

const BY_VARIABLE: &str = r#""assertion.repository_owner_id in ${jsonencode(var.owners)}""#;

fn git(sandbox: &Sandbox, args: &[&str]) -> String {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@acme.example"];
    Ran::of(sandbox.program("git").args(identity).args(args)).success().to_owned()
}

/// A repository with one commit, in which `infra` calls a module beside it.
fn repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = sandbox!();
    let variable = "variable \"owners\" {}\n";
    let call = "module \"trust\" {\n  source = \"../modules/trust\"\n  owners = var.owners\n}\n";
    sandbox.write("infra/main.tf", format!("{variable}{call}"));
    sandbox.write("modules/trust/main.tf", format!("{variable}{}", terraform(BY_VARIABLE, "*")));
    for (name, text) in files {
        sandbox.write(name, text);
    }
    git(&sandbox, &["init", "--quiet"]);
    git(&sandbox, &["add", "."]);
    git(&sandbox, &["commit", "--quiet", "--message", "Start"]);
    sandbox
}

fn verdict(sandbox: &Sandbox, args: &[&str]) -> serde_json::Value {
    sandbox.run(&[&["diff", "--base", "HEAD", "--format", "json"], args].concat()).json()["verdict"]
        .clone()
}

#[test]
fn the_old_side_has_its_own_modules_and_variable_files() {
    let sandbox = repository(&[("env/prod.tfvars", "owners = [\"1\"]")]);
    let args = ["infra", "--var-file", "env/prod.tfvars"];
    assert_eq!(verdict(&sandbox, &args), "same");
    sandbox.write("env/prod.tfvars", "owners = [\"1\", \"2\"]");
    assert_eq!(verdict(&sandbox, &args), "wider");
    git(&sandbox, &["checkout", "--quiet", "env"]);

    let module = sandbox.read("modules/trust/main.tf");
    sandbox.write("modules/trust/main.tf", module.replace("/*", "/attribute.repository/acme/app"));
    let ran = sandbox.run(&[&["diff", "--base", "HEAD"], &args[..]].concat());
    assert!(ran.success().starts_with("narrower") && ran.stdout.contains("at HEAD:"), "{ran}");
    assert_eq!(git(&sandbox, &["status", "--short"]), " M modules/trust/main.tf");
}

#[test]
fn ignored_variables_serve_both_sides_and_missing_ones_neither() {
    let sandbox = repository(&[(".gitignore", "*.tfvars")]);
    assert_eq!(verdict(&sandbox, &["infra"]), "same");
    sandbox.write("infra/terraform.tfvars", "owners = [\"1\"]");
    assert_eq!(verdict(&sandbox, &["infra"]), "same");
}

#[test]
fn a_new_folder_is_compared_with_nothing() {
    let sandbox = repository(&[]);
    sandbox.write("new/main.tf", terraform(r#""assertion.repository_id == '2'""#, "*"));
    assert_eq!(verdict(&sandbox, &["new"]), "wider");
}

#[test]
fn check_shows_only_new_findings_even_if_the_old_ones_move() {
    let sandbox = repository(&[("infra/terraform.tfvars", "owners = [\"1\"]")]);
    let module = sandbox.read("modules/trust/main.tf");
    let key = "resource \"google_service_account_key\" \"key\" {\n  service_account_id = google_service_account.deployer.name\n}\n";
    sandbox.write("modules/trust/main.tf", format!("{key}{module}"));
    let ids = |args: &[&str]| {
        let report = sandbox.run(&[&["check", "infra", "--format", "json"], args].concat()).json();
        Vec::from_iter(
            report["findings"].as_array().unwrap().iter().map(|finding| finding["id"].clone()),
        )
    };
    assert_eq!(ids(&[]), ["whole-pool", "service-account-key"]);
    assert_eq!(ids(&["--base", "HEAD"]), ["service-account-key"]);
}

#[test]
fn a_reference_that_is_not_there_is_named() {
    let sandbox = repository(&[]);
    for reference in ["origin/main", "--empty"] {
        let ran = sandbox.run(&["diff", &format!("--base={reference}"), "infra"]);
        assert!(
            ran.code == Some(2) && ran.stderr.contains(&format!("cannot read `{reference}`")),
            "{ran}"
        );
    }
}

#[test]
fn a_mistake_in_the_old_version_is_laid_at_its_door() {
    let sandbox = repository(&[("infra/broken.tf", "locals {")]);
    sandbox.write("infra/broken.tf", "locals {}");
    let ran = sandbox.run(&["diff", "--base", "HEAD", "infra"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("as it was at `HEAD`"), "{ran}");
}

//! Values that are not known yet: only what holds for every value is reported.

use federant_testkit::sandbox;

use crate::*;

const VARIABLES: &str = r#"
variable "a" {}
variable "b" {}
variable "list" { type = list(string) }
variable "blank" { default = "" }
"#;

fn write(sandbox: &Sandbox, folder: &str, [condition, selector]: [&str; 2]) {
    let source = terraform(&format!("\"{condition}\""), selector);
    sandbox.write(&format!("{folder}/main.tf"), source + VARIABLES);
}

/// The ids of the findings above a note.
fn findings(condition: &str, selector: &str) -> Vec<String> {
    let sandbox = sandbox!();
    write(&sandbox, "new", [condition, selector]);
    let report = sandbox.run(&["check", "new", "--format=json"]).json();
    let grave = report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    grave.map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_symbol_pins_a_tenant_and_never_makes_a_mismatch() {
    for (condition, selector) in [
        ("assertion.repository == '${var.a}'", "attribute.repository/${var.a}"),
        ("assertion.repository == '${var.blank}'", "attribute.repository/${var.blank}"),
        ("assertion.repository_owner == '${var.a}'", "attribute.repository/${var.b}"),
        ("assertion.repository_owner == '${var.a}'", "attribute.repository/acme/app"),
        ("assertion.repository in ${jsonencode(var.list)}", "attribute.repository/acme/app"),
        (
            "assertion.workflow_ref == '${var.a}/.github/workflows/ci.yml@${var.b}'",
            "attribute.repository/${var.a}",
        ),
    ] {
        assert_eq!(findings(condition, selector), [""; 0], "{condition} {selector}");
    }
}

#[test]
fn what_holds_for_every_value_is_reported() {
    let has = |id: &str, condition: &str| {
        let found = findings(condition, "*");
        assert!(found.iter().any(|it| it == id), "{condition}: {found:?}");
    };
    has("open-issuer", "assertion.ref == '${var.a}'");
    has("open-issuer", "assertion.repository_owner != '${var.a}'");
    has("never-matches", "assertion.repository_owner == '${var.a}' && assertion.ref == 'main'");
    has("unknown", "assertion.repository.startsWith('${var.a}')");
    has("unknown", "assertion.repository_owner == 'acme' && ${var.a}");
    has(
        "unknown",
        "assertion.repository_owner == '${var.a}' && assertion.repository == 'acme/app'",
    );
}

#[test]
fn who_names_a_symbol_and_does_not_say_nobody_because_of_one() {
    let sandbox = sandbox!();
    write(
        &sandbox,
        "same",
        ["assertion.repository == '${var.a}'", "attribute.repository/${var.a}"],
    );
    assert!(sandbox.run(&["who", "same"]).success().contains("attribute.repository/${var.a}"));
    write(
        &sandbox,
        "other",
        ["assertion.repository == '${var.a}'", "attribute.repository/${var.b}"],
    );
    let ran = sandbox.run(&["who", "other"]);
    assert_eq!(ran.code, Some(3), "{ran}");
    assert!(ran.to_string().contains("`var.a` and `var.b` have no value"), "{ran}");
    // No value helps a member whose attribute is not mapped.
    write(&sandbox, "unmapped", ["assertion.repository == '${var.a}'", "attribute.repo/${var.b}"]);
    assert!(!sandbox.run(&["who", "unmapped"]).success().contains("attribute.repo/"));
}

#[test]
fn a_verdict_holds_for_every_value() {
    let owner = "assertion.repository_owner == '${var.a}'";
    let app = "attribute.repository/${var.a}/app";
    let either = "assertion.repository_owner in ['${var.a}', 'acme']";
    for (old, new, verdict) in [
        ([owner, app], [owner, app], "same"),
        ([owner, "*"], [owner, app], "narrower"),
        ([owner, app], [owner, "*"], "wider"),
        ([owner, app], [owner, "attribute.repository/${var.b}/web"], "unknown"),
        ([owner, "*"], ["assertion.repository_owner == 'acme'", "*"], "unknown"),
        ([owner, "*"], [either, "*"], "wider"),
    ] {
        let sandbox = sandbox!();
        write(&sandbox, "old", old);
        write(&sandbox, "new", new);
        let ran = sandbox.run(&["diff", "old", "new", "--format=json"]);
        assert_eq!(ran.json()["verdict"], verdict, "{old:?} {new:?}");
    }
}

#[test]
fn a_request_is_refused_only_if_it_would_be_for_every_value() {
    let condition =
        "assertion.repository_owner == '${var.a}' && assertion.ref == 'refs/heads/main'";
    let sandbox = sandbox!();
    write(&sandbox, "new", [condition, "*"]);
    for (branch, allowed) in [("branch=main", Value::Null), ("branch=dev", json!(false))] {
        let ran =
            sandbox.run(&["explain", "new", "--as=github:push", "--set", branch, "--format=json"]);
        assert_eq!(ran.json()["allowed"], allowed, "{ran}");
    }
    let ran = sandbox.run(&["export", "new", "--project-number=acme=1"]);
    assert_eq!((ran.code, &*ran.stdout), (Some(3), ""), "{ran}");
}

#[test]
fn the_owner_that_is_split_off_a_repository_is_its_owner() {
    let whole = "assertion.repository == '${var.a}'";
    for owner in [r#"split("/", var.a)[0]"#, r#"element(split("/", var.a), 0)"#] {
        let owner = format!("assertion.repository_owner == '${{{owner}}}'");
        for condition in [format!("{whole} && {owner}"), format!("{owner} && {whole}"), owner] {
            let found = findings(&condition, "attribute.repository/${var.a}");
            assert_eq!(found, [""; 0], "{condition}");
        }
    }
}

#[test]
fn a_variable_without_a_default_is_taken_not_to_be_empty() {
    let sandbox = sandbox!();
    let check = |variable: &str| {
        let condition =
            format!(r#"{variable} != "" ? "assertion.repository == '${{{variable}}}'" : null"#);
        let source = terraform(&condition, "attribute.repository/acme/app");
        sandbox.write("main.tf", source + VARIABLES + "provider \"tls\" {}\n");
        sandbox.run(&["check"])
    };
    let required = check("var.a");
    assert_eq!(required.code, Some(0), "{required}");
    assert!(required.to_string().contains("is taken not to be empty"), "{required}");
    assert_eq!(check("var.a.name").code, Some(3));
    assert_eq!(check("var.blank").code, Some(1));
}

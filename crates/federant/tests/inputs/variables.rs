//! Where variables get their values.

use crate::*;

fn with_variable(declaration: &str, repositories: &str) -> Sandbox {
    let members = format!(r#"[for name in {repositories} : "${{local.repo}}/${{name}}"]"#);
    terraform(&format!("variable \"v\" {{\n{declaration}\n}}\n{}", binding(&members)))
}

#[test]
fn later_sources_win_in_terraforms_order() {
    let sandbox = with_variable(r#"default = "default""#, "[var.v]");
    let value = |args: &[&str]| {
        let mut command = sandbox.federant(&[&["export", NUMBER, "."], args].concat());
        repositories(&Ran::of(command.env("TF_VAR_v", "environment"))).concat()
    };
    assert_eq!(repositories(&export(&sandbox, &["."])), ["default"]);
    assert_eq!(value(&[]), "environment");
    for (file, text) in [
        ("terraform.tfvars", r#"v = "terraform.tfvars""#),
        ("terraform.tfvars.json", r#"{"v": "terraform.tfvars.json"}"#),
        ("a.auto.tfvars.json", r#"{"v": "a.auto.tfvars.json", "other": "${1}"}"#),
        ("b.auto.tfvars", r#"v = "b.auto.tfvars""#),
    ] {
        sandbox.write(file, text);
        assert_eq!(value(&[]), file);
    }
    sandbox.write("prod.tfvars", r#"v = "file""#);
    assert_eq!(value(&["--var-file=prod.tfvars", "--var=v=a=b"]), "a=b");
    assert_eq!(value(&["--var=v=flag", "--var-file=prod.tfvars"]), "file");
}

#[test]
fn types_convert_and_fill_in() {
    let of = r#"type = set(object({ name = string, owner = optional(string, "acme") }))"#;
    let sandbox = with_variable(of, r#"[for it in var.v : "${it.owner}/${it.name}"]"#);
    let ran = export(
        &sandbox,
        &[".", r#"--var=v=[{name = 7}, {name = "7", owner = null}, {name = "b", owner = "x"}]"#],
    );
    assert_eq!(repositories(&ran), ["acme/7", "x/b"]);

    let sandbox = with_variable("nullable = false\ndefault = \"kept\"", "[var.v]");
    sandbox.write("terraform.tfvars", "v = null");
    assert_eq!(repositories(&export(&sandbox, &["."])), ["kept"]);
}

#[test]
fn a_value_that_cannot_be_meant_is_refused() {
    let sandbox = with_variable("type = list(string)", "var.v");
    assert_fails(&export(&sandbox, &[".", "--var=v=acme"]), 2, &["`var.v`", "text needs quotes"]);
    assert_fails(
        &export(&sandbox, &[".", "--var=w=[]"]),
        2,
        &["no input declares the variable `w`"],
    );
    sandbox.write("terraform.tfvars", "\nv = \"acme/app\"");
    assert_fails(
        &export(&sandbox, &["."]),
        2,
        &["expected a list, found a string", "terraform.tfvars:2:5"],
    );
}

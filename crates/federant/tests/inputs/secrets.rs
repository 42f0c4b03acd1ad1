//! Inputs hold secrets, and may come from a stranger.

use crate::*;

const SECRET: &str = "hunter2-secret";

#[track_caller]
fn assert_hidden(output: impl ToString) {
    let output = output.to_string();
    assert!(!output.to_lowercase().contains(SECRET), "{output}");
}

#[test]
fn lines_of_variable_files_and_states_are_never_shown() {
    let sandbox = terraform(&(binding("[var.member]") + "variable \"member\" {}"));
    for (text, place) in [
        (format!("member = \"nobody\" # {SECRET}"), "terraform.tfvars:1:10"),
        (format!("password = \"{SECRET}\" oops"), "terraform.tfvars:1:"),
        (format!("member = {SECRET}"), "terraform.tfvars:1:10"),
    ] {
        sandbox.write("terraform.tfvars", text);
        let ran = export(&sandbox, &["."]);
        assert_has(&ran.stderr, place);
        assert_hidden(ran);
    }
    for text in [
        format!(r#"{{"format_version": "1.0", "values": "{SECRET}" oops"#),
        format!(r#"{{"private_key": "{SECRET}"}}"#),
    ] {
        sandbox.write("state.json", text);
        let ran = export(&sandbox, &["state.json"]);
        assert_fails(&ran, 2, &["state.json:1:"]);
        assert_hidden(ran);
    }
}

#[test]
fn sensitive_values_are_hidden_whatever_is_made_of_them() {
    let variable =
        format!("variable \"name\" {{\n  default = \"{SECRET}\"\n  sensitive = true\n}}");
    for member in ["${local.repo}/acme/${var.name}", "${local.repo}/acme/${upper(var.name)}"] {
        let sandbox = terraform(&(binding(&format!("[\"{member}\"]")) + &variable));
        let answer = explain(&sandbox, "acme/app", &["."]);
        assert_has(&answer["cause"], "acme/(sensitive)");
        assert_hidden(answer);
        let ran = export(&sandbox, &["."]);
        assert_fails(&ran, 2, &["--include-sensitive"]);
        assert_hidden(ran);
        assert_has(
            export(&sandbox, &[".", "--include-sensitive"]).success().to_lowercase(),
            SECRET,
        );
    }
}

#[cfg(unix)]
#[test]
fn files_are_read_only_inside_the_repository() {
    let sandbox = sandbox!();
    let outside = sandbox.write("outside.txt", SECRET);
    sandbox.write("repo/.git/config", SECRET);
    sandbox.write("repo/shared.txt", "acme/app");
    sandbox.write("repo/infra/base.tf", [PROJECT, BASE].concat());
    std::os::unix::fs::symlink(&outside, sandbox.path("repo/infra/link.txt")).unwrap();
    let read = |call: &str| {
        sandbox
            .write("repo/infra/main.tf", binding(&format!(r#"["${{local.repo}}/${{{call}}}"]"#)));
        export(&sandbox, &["repo/infra"])
    };
    assert_eq!(repositories(&read(r#"file("${path.module}/../shared.txt")"#)), ["acme/app"]);
    for call in [
        r#"file("../../outside.txt")"#,
        &format!("file({outside:?})"),
        r#"file("link.txt")"#,
        r#"templatefile("link.txt", {})"#,
        r#"file("../.git/config")"#,
        r#"try(file("../../absent.txt"), "absent")"#,
        r#"fileexists("../../outside.txt")"#,
        r#"join("", fileset("../..", "*"))"#,
    ] {
        let ran = read(call);
        assert_fails(&ran, 3, &["outside the repository"]);
        assert_hidden(ran);
    }

    std::os::unix::fs::symlink(&outside, sandbox.path("repo/infra/link.tf")).unwrap();
    let ran = read("1");
    assert_fails(&ran, 2, &["link.tf:1:"]);
    assert_hidden(ran);
}

#[cfg(unix)]
#[test]
fn links_do_not_bring_in_other_files() {
    let sandbox = sandbox!();
    let outside = sandbox.write("credentials", format!("{{\"key\": \"{SECRET}\"}}"));
    sandbox.write(
        "repo/main.tf",
        [PROJECT, BASE, &binding("[var.key]"), "variable \"key\" {}"].concat(),
    );
    std::os::unix::fs::symlink(&outside, sandbox.path("repo/terraform.tfvars.json")).unwrap();
    std::os::unix::fs::symlink(&outside, sandbox.path("repo/federant.yaml")).unwrap();
    for (input, message) in
        [("repo", "a link out of the repository"), ("repo/federant.yaml", "federant.yaml:1:")]
    {
        let ran = export(&sandbox, &[input]);
        assert_fails(&ran, 2, &[message]);
        assert_hidden(ran);
    }
}

#[test]
fn without_a_repository_only_the_modules_folders_are_read() {
    let sandbox = sandbox!();
    sandbox.write("outside.txt", SECRET);
    sandbox
        .write("infra/main.tf", [PROJECT, BASE, &binding(r#"[file("../outside.txt")]"#)].concat());
    assert_fails(&export(&sandbox, &["infra"]), 3, &["outside the repository"]);
}

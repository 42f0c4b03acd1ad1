//! `diff` and `--base` over a whole repository.

use crate::*;

#[track_caller]
fn verdict(sandbox: &Sandbox) -> String {
    run(sandbox, &["diff", "--base", "HEAD"]).1["verdict"].as_str().unwrap().to_owned()
}

fn repository() -> Sandbox {
    committed(&[
        ("infra/main.tf", &root_with_variables()),
        ("infra/dev.tfvars", &values("acme-dev", OPEN)),
        ("infra/prod.tfvars", &values("acme-prod", PINNED)),
        ("tools/main.tf", &(root("var.project", PINNED) + "variable \"project\" {}")),
    ])
}

#[test]
fn a_change_to_one_variable_file_is_seen_in_its_environment() {
    let sandbox = repository();
    assert_eq!(verdict(&sandbox), "same");
    sandbox.write("infra/prod.tfvars", values("acme-prod", OPEN));
    let (_, report) = run(&sandbox, &["diff", "--base", "HEAD"]);
    assert_eq!(report["verdict"], "wider");
    assert_eq!(texts(&report["witnesses"][0]["environments"]), ["prod.tfvars"]);
    let (_, report) = run(&sandbox, &["check", "--base", "HEAD"]);
    assert_eq!(found(&report, "open-issuer"), ["infra/prod.tfvars in prod.tfvars"]);
}

#[test]
fn roots_and_environments_may_come_go_and_move() {
    for (change, expected) in [
        (&["mv", "infra/prod.tfvars", "infra/production.tfvars"][..], "same"),
        (&["mv", "infra", "terraform"], "same"),
        (&["mv", "tools", "build"], "same"),
        (&["rm", "--quiet", "infra/dev.tfvars"], "narrower"),
        (&["rm", "--quiet", "-r", "tools"], "narrower"),
    ] {
        let sandbox = repository();
        git(&sandbox, change);
        assert_eq!(verdict(&sandbox), expected, "{change:?}");
    }
    let sandbox = repository();
    sandbox.write("infra/staging.tfvars", values("acme-staging", PINNED));
    assert_eq!(verdict(&sandbox), "wider");
}

#[test]
fn a_change_cannot_hide_behind_a_tofu_file_or_gitignore() {
    let pinned = root(ACME, PINNED);
    for (name, text) in [("infra/main.tofu", pinned.as_str()), (".gitignore", "infra/")] {
        let sandbox = committed(&[("infra/main.tf", &pinned)]);
        sandbox.write(name, text);
        assert_eq!(verdict(&sandbox), "same", "{name}");
        sandbox.write("infra/main.tf", root(ACME, OPEN));
        assert_eq!(verdict(&sandbox), "wider", "{name}");
    }
}

#[test]
fn a_change_to_what_was_skipped_is_unknown() {
    for (name, text) in [
        ("live/terragrunt.hcl", "inputs = {}\n"),
        ("trust.sh", "gcloud iam workload-identity-pools create ci\n"),
        ("broken/main.tf", "resource \"google_service_account\" \"a\" {\n"),
    ] {
        let sandbox = committed(&[("infra/main.tf", &root(ACME, PINNED)), (name, text)]);
        assert_eq!(verdict(&sandbox), "same", "{name}");
        sandbox.write(name, text.repeat(2));
        assert_eq!(verdict(&sandbox), "unknown", "{name}");
    }
}

#[test]
fn an_unknown_has_changed_if_what_it_comes_from_has() {
    let by_id = r#""assertion.repository_id == '${data.github_repository.app.repo_id}'""#;
    let missing =
        "module \"iam\" {\nsource = \"acme/iam/google\"\nproviders = { google = google.other }\n}";
    let other =
        |project| format!("provider \"google\" {{\nalias = \"other\"\nproject = \"{project}\"\n}}");
    for (condition, more, file, old, new) in [
        (
            "data.local_file.it.content",
            "data \"local_file\" \"it\" { filename = \"${path.module}/it.cel\" }",
            "it.cel",
            PINNED.trim_matches('"'),
            OPEN.trim_matches('"'),
        ),
        (
            r#"base64decode(filebase64("it.cel"))"#,
            "",
            "it.cel",
            PINNED.trim_matches('"'),
            OPEN.trim_matches('"'),
        ),
        (
            "data.external.it.result.condition",
            "data \"external\" \"it\" { program = [\"sh\", \"it.sh\"] }",
            "it.sh",
            "cat a",
            "cat b",
        ),
        (
            by_id,
            "data \"github_repository\" \"app\" { name = \"app\" }",
            "github.tf",
            "provider \"github\" { owner = \"acme\" }",
            "provider \"github\" { owner = \"stranger\" }",
        ),
        (PINNED, missing, "other.tf", &other("acme-dev"), &other("acme-prod")),
    ] {
        let sandbox = committed(&[("main.tf", &(root(ACME, condition) + more)), (file, old)]);
        assert_eq!(verdict(&sandbox), "same", "{condition}");
        sandbox.write(file, new);
        assert!(matches!(&*verdict(&sandbox), "wider" | "unknown"), "{condition}");
    }
}

#[test]
fn ignored_files_of_any_root_serve_both_sides() {
    let sandbox =
        committed(&[(".gitignore", "*.tfvars\n"), ("a/b/main.tf", &root_with_variables())]);
    sandbox.write("a/b/terraform.tfvars", values("acme-prod", PINNED));
    assert_eq!(verdict(&sandbox), "same");
}

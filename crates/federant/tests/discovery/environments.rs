//! Variable files, workspaces and OpenTofu's files.

use crate::*;

fn dev_and_prod(dev: &str, prod: &str) -> Sandbox {
    with(&[
        ("main.tf", &root_with_variables()),
        ("dev.tfvars", &values("acme-dev", dev)),
        ("prod.tfvars", &values("acme-prod", prod)),
    ])
}

#[test]
fn a_variable_file_is_found_wherever_it_is_kept() {
    for (file, name) in [
        ("infra/prod.tfvars", "prod.tfvars"),
        ("infra/envs/prod/terraform.tfvars", "envs/prod/terraform.tfvars"),
        ("config/prod.tfvars", "config/prod.tfvars"),
    ] {
        let sandbox =
            with(&[("infra/main.tf", &root_with_variables()), (file, &values("acme-prod", OPEN))]);
        let (_, report) = run(&sandbox, &["check"]);
        assert_eq!(found(&report, "open-issuer"), [format!("{file} in {name}")]);
        assert_eq!(texts(&report["read"]["environments"]), [name]);
    }
}

#[test]
fn a_finding_is_given_once_with_all_its_environments() {
    let sandbox = dev_and_prod(PINNED, PINNED);
    sandbox.write("main.tf", root_with_variables().replace("var.condition", OPEN));
    let (_, report) = run(&sandbox, &["check"]);
    assert_eq!(found(&report, "open-issuer"), ["main.tf in dev.tfvars, prod.tfvars"]);
    assert_has(&report["findings"][0]["elsewhere"], "deployer@acme-prod");
    assert_has(
        sandbox.run(&["check"]).stdout,
        "holds in: dev.tfvars, and with other names in prod.tfvars",
    );
    assert_has(sandbox.run(&["check", "--format=sarif"]).stdout, "It holds in dev.tfvars");
}

#[test]
fn the_defaults_are_judged_too_if_they_can_be_applied() {
    let variable = format!("variable \"condition\" {{ default = {OPEN} }}");
    let main = root(ACME, "var.condition") + &variable;
    let sandbox = with(&[("main.tf", &main), ("prod.tfvars", &format!("condition = {PINNED}"))]);
    assert_eq!(found(&run(&sandbox, &["check"]).1, "open-issuer"), ["main.tf in default"]);
}

#[test]
fn files_that_do_not_bear_on_access_make_no_environments() {
    let main = root(ACME, OPEN) + "variable \"size\" {}";
    let sandbox =
        with(&[("main.tf", &main), ("small.tfvars", "size = 1"), ("large.tfvars", "size = 9")]);
    assert_eq!(found(&run(&sandbox, &["check"]).1, "open-issuer"), ["main.tf"]);
}

#[test]
fn a_file_of_shared_values_lies_beneath_the_others() {
    let sandbox = with(&[
        ("main.tf", &root_with_variables()),
        ("common.tfvars", &format!("condition = {PINNED}")),
        ("prod.tfvars", "project = \"acme-prod\""),
    ]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!(code, 0, "{report}");
    assert_has(&report["assumptions"], "common.tfvars is taken to be passed before");
}

#[test]
fn an_option_picks_one_environment_in_every_root() {
    let sandbox = with(&[]);
    for name in ["a", "b"] {
        sandbox.write(&format!("{name}/main.tf"), root_with_variables());
        sandbox.write(&format!("{name}/dev.tfvars"), values(&format!("acme-{name}-dev"), OPEN));
        sandbox.write(&format!("{name}/prod.tfvars"), values(&format!("acme-{name}-prod"), PINNED));
    }
    assert_eq!(run(&sandbox, &["check"]).0, 1);
    let (code, report) = run(&sandbox, &["check", "--var-file", "a/prod.tfvars"]);
    assert_eq!((code, &report["read"]["providers"]), (0, &2.into()));
}

#[test]
fn a_broken_variable_file_spoils_only_its_environment() {
    let sandbox = dev_and_prod(PINNED, OPEN);
    sandbox.write("dev.tfvars", "project = ");
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, found(&report, "unknown")), (1, vec!["dev.tfvars in dev.tfvars".to_owned()]));
}

#[test]
fn a_workspace_is_found_however_it_is_named() {
    let locals = format!(
        "locals {{\nstage = lower(terraform.workspace)\nby_stage = {{ dev = {PINNED}, prod = {OPEN} }}\n}}"
    );
    for condition in [
        format!(r#"terraform.workspace == "prod" ? {OPEN} : {PINNED}"#),
        format!(r#""prod" != local.stage ? {PINNED} : {OPEN}"#),
        format!(r#"contains(["prod"], local.stage) ? {OPEN} : {PINNED}"#),
        format!("lookup(local.by_stage, terraform.workspace, {PINNED})"),
        "local.by_stage[local.stage]".to_owned(),
    ] {
        let sandbox = with(&[("main.tf", &(root(ACME, &condition) + &locals))]);
        let (_, report) = run(&sandbox, &["check"]);
        assert_eq!(found(&report, "open-issuer"), ["main.tf in workspace prod"], "{condition}");
        assert!(found(&report, "unknown").is_empty(), "{condition}: {report}");
        Ran::of(sandbox.federant(&["check"]).env("TF_WORKSPACE", "dev")).success();
    }
}

#[test]
fn terraform_and_opentofu_are_both_judged_where_they_differ() {
    for (tf, tofu, place) in
        [(OPEN, PINNED, "main.tf in Terraform"), (PINNED, OPEN, "main.tofu in OpenTofu")]
    {
        let sandbox = with(&[("main.tf", &root(ACME, tf)), ("main.tofu", &root(ACME, tofu))]);
        assert_eq!(found(&run(&sandbox, &["check"]).1, "open-issuer"), [place]);
    }
}

#[test]
fn environments_of_different_roots_meet_by_name_or_by_project() {
    let app = "variable \"project\" {}\nprovider \"google\" { project = var.project }\ndata \"google_project\" \"own\" {}\n".to_owned()
        + &account("projects/${data.google_project.own.number}/locations/global/workloadIdentityPools/ci-pool");
    for [dev, prod] in [["dev", "prod"], ["test", "live"]] {
        let sandbox = with(&[
            (
                "identity/main.tf",
                &(pool("var.project", "var.condition")
                    + "variable \"project\" {}\nvariable \"condition\" {}"),
            ),
            ("identity/dev.tfvars", &values("acme-dev", OPEN)),
            ("identity/prod.tfvars", &values("acme-prod", PINNED)),
            ("app/main.tf", &app),
            (&format!("app/{dev}.tfvars"), "project = \"acme-dev\""),
            (&format!("app/{prod}.tfvars"), "project = \"acme-prod\""),
        ]);
        let (_, report) = run(&sandbox, &["check"]);
        assert_eq!(texts(&report["read"]["environments"]).len(), 2);
        assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report:#}");
        assert_has(&report["findings"], "a stranger reaches `deployer@acme-dev");
    }
}

#[test]
fn who_and_report_show_each_environment() {
    let sandbox = dev_and_prod(OPEN, PINNED);
    let (_, report) = run(&sandbox, &["who"]);
    let targets = report["targets"].as_array().unwrap().iter();
    let seen =
        targets.map(|it| (texts(&it["environments"]), it["reached_by"][0]["strangers"] == true));
    assert_eq!(Vec::from_iter(seen), [(vec!["dev.tfvars"], true), (vec!["prod.tfvars"], false)]);
    let page = sandbox.run(&["report"]);
    ["dev.tfvars", "prod.tfvars"].iter().for_each(|name| assert_has(page.success(), name));
}

#[test]
fn a_request_is_put_to_each_environment_that_it_can_be_meant_for() {
    let sandbox = dev_and_prod(OPEN, PINNED);
    let stranger = ["explain", "--as", "github:push", "--set", "repository_owner_id=666"];
    let (code, answer) = run(&sandbox, &stranger);
    assert_eq!((code, &answer["environment"]), (1, &"prod.tfvars".into()));
    assert_eq!(answer["other_environments"][0]["allowed"], true);
    let account = ["--service-account", "deployer@acme-dev.iam.gserviceaccount.com"];
    assert_eq!(run(&sandbox, &[&stranger[..], &account].concat()).0, 0);

    let test = "tests:\n- name: strangers stay out\n  as: github:push\n  set: {repository_owner_id: '666'}\n  expect: refused\n";
    sandbox.write("tests.yaml", test);
    let ran = sandbox.run(&["test", ".", "tests.yaml"]);
    assert_eq!(ran.code, Some(1), "{ran}");
    assert_has(ran.stdout, "in dev.tfvars, should be refused");
}

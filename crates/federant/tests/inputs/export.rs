//! `export`.

use federant_testkit::repository;

use crate::*;

#[test]
fn every_case_gets_the_same_verdict_from_its_export() {
    let sandbox = sandbox!();
    let cases = std::fs::read_dir(repository("crates/federant/tests/fixtures/cases")).unwrap();
    let cases: Vec<_> =
        cases.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(cases.len() >= 25);
    for folder in cases {
        let case: Value =
            serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        export(&sandbox, &[folder.to_str().unwrap(), "-o", "federant.yaml"]).success();
        let mut command =
            sandbox.federant(&["explain", "federant.yaml", "--format=json", "--claims"]);
        command.arg(folder.join("claims.json"));
        command.args(["--provider", case["provider"].as_str().unwrap()]);
        let answer =
            Ran::of(command.args(["--service-account", case["service_account"].as_str().unwrap()]))
                .json();
        assert_eq!(
            (&answer["allowed"], &answer["stage"]),
            (&case["allowed"], &case["stage"]),
            "{folder:?}"
        );
        assert_eq!(sandbox.run(&["export", "federant.yaml"]).stdout, sandbox.read("federant.yaml"));
    }
}

#[test]
fn a_refusal_names_every_doubt_and_leaves_the_file_alone() {
    let more = "variable \"team\" {}\nmodule \"more\" { source = \"acme/more/google\" }\n";
    let sandbox = terraform(&(binding(r#"["${local.repo}/acme/${var.team}"]"#) + more));
    sandbox.write("out.yaml", "kept");
    insta::assert_snapshot!(sandbox.run(&["export", ".", "-o", "out.yaml"]), @r#"
    exit code 3
    --- stderr
    error: the number of the project `acme-prod` is not given, so `999982448230` stands in for it; pass `--project-number acme-prod=NUMBER`
     --> base.tf:3:13
      |
    3 |   project = "acme-prod"
      |             ^^^^^^^^^^^

    error: `var.team` has no value
     --> main.tf:5:25
      |
    5 |   members            = ["${local.repo}/acme/${var.team}"]
      |                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: pass `--var team=VALUE` or `--var-file FILE`

    error: the module `more` is not on disk
     --> main.tf:8:1
      |
    8 | module "more" { source = "acme/more/google" }
      | ^^^^^^^^^^^^^
      |
      = help: pass `--get-modules`, or run `terraform init`

    Nothing was written: a broker must not give out tokens on a guess.
    "#);
    assert_eq!(sandbox.read("out.yaml"), "kept");
}

#[test]
fn a_role_that_no_input_defines_and_an_inherited_grant_are_doubts() {
    let members = binding(r#"["${local.repo}/acme/app"]"#);
    let sandbox =
        terraform(&members.replace("roles/iam.workloadIdentityUser", "organizations/1/roles/ci"));
    assert_fails(&export(&sandbox, &["."]), 3, &["what the role `organizations/1/roles/ci` holds"]);
    sandbox.write(
        "main.tf",
        members
            .replace("google_service_account_iam", "google_folder_iam")
            .replace("service_account_id", "folder"),
    );
    assert_fails(&export(&sandbox, &["."]), 3, &["inherit a role that creates tokens"]);
}

#[test]
fn mistakes_are_written_as_they_are_with_a_warning() {
    let ran = export(&terraform(&binding(r#"["principalSet://pipelines/*"]"#)), &["."]);
    assert_has(ran.success(), "- principalSet://pipelines/*");
    assert_has(&ran.stderr, "warning: the member `principalSet://pipelines/*` is invalid");
}

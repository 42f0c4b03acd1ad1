//! Which files are found.

use crate::*;

const PROVIDERS: &str = "---
attributeCondition: assertion.ref == 'refs/heads/main'
attributeMapping:
  google.subject: assertion.repository_id
name: projects/123456789012/locations/global/workloadIdentityPools/ci-pool/providers/github
oidc:
  issuerUri: https://token.actions.githubusercontent.com
state: ACTIVE
---
aws:
  accountId: '012345678901'
name: projects/123456789012/locations/global/workloadIdentityPools/aws-pool/providers/aws-prod
state: ACTIVE
";

const POLICY: &str = "bindings:
- members:
  - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/ci-pool/*
  role: roles/iam.workloadIdentityUser
etag: BwYA=
version: 1
";

#[test]
fn unrelated_files_are_passed_over_and_a_clean_run_says_what_it_read() {
    let sandbox = with(&[
        ("package.json", r#"{"name": "ledger", "version": "1.0.0"}"#),
        ("wrangler.json", r#"{"bindings": [{"type": "kv"}]}"#),
        ("tsconfig.json", "// no bindings here\n{}"),
        ("chart/roles.yaml", "{{ if .Values.bindings }}\n: ["),
        ("node_modules/x/main.tf", &root(ACME, OPEN)),
        ("infra/.terraform/modules/x/main.tf", &root(ACME, OPEN)),
        ("infra/main.tf", &root(ACME, PINNED)),
    ]);
    let ran = sandbox.run(&["check", "--project-number", "acme-prod=123456789012"]);
    assert_eq!(ran.success(), "");
    assert_eq!(ran.stderr.trim(), "no findings\nread: 1 provider, 1 account, 0 jobs, from infra");
}

#[test]
fn finding_no_federation_is_unknown_to_every_command() {
    let sandbox = committed(&[("versions.tf", "terraform {}")]);
    let commands: [&[&str]; 5] = [
        &["check"],
        &["who"],
        &["report"],
        &["diff", "--base", "HEAD"],
        &["explain", "--as", "github:push"],
    ];
    for command in commands {
        let ran = sandbox.run(command);
        assert_eq!(ran.code, Some(3), "{ran}");
        assert_has(ran.stderr, "found no federation");
    }
}

#[test]
fn what_git_ignores_is_left_out_unless_it_is_tracked() {
    for (format, version) in [("sha1", "2"), ("sha1", "4"), ("sha256", "3")] {
        let sandbox = with(&[
            (".gitignore", "scratch/\nhidden/\n*.tfvars\n"),
            ("scratch/main.tf", &root(r#""acme-scratch""#, OPEN)),
            ("hidden/main.tf", &root_with_variables()),
            ("hidden/prod.tfvars", &values("acme-prod", OPEN)),
            ("hidden/mine.tfvars", &values("acme-mine", OPEN)),
        ]);
        git(&sandbox, &["init", "--quiet", "--object-format", format]);
        git(&sandbox, &["add", "--force", ".gitignore", "hidden/main.tf"]);
        git(&sandbox, &["add", "--force", "--intent-to-add", "hidden/prod.tfvars"]);
        git(&sandbox, &["update-index", "--index-version", version]);
        let (_, report) = run(&sandbox, &["check"]);
        assert_eq!(found(&report, "open-issuer"), ["hidden/prod.tfvars in prod.tfvars"]);
        assert_eq!(skipped(&report), ["hidden/mine.tfvars"]);
    }
}

#[test]
fn a_repository_inside_another_is_listed_and_not_read() {
    let sandbox = committed(&[("main.tf", &root(ACME, PINNED))]);
    sandbox.write("vendor/other/main.tf", root(r#""other-prod""#, OPEN));
    git(&sandbox, &["init", "--quiet", "vendor/other"]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, skipped(&report)), (0, vec!["vendor/other"]));
}

#[test]
fn exports_are_read_as_gcloud_prints_them_by_default() {
    let policy = "audit/deployer@acme-prod.iam.gserviceaccount.com.yaml";
    let sandbox = with(&[("audit/providers.yaml", PROVIDERS), (policy, POLICY)]);
    for inputs in [&["check"][..], &["check", "audit/providers.yaml", policy]] {
        let (_, report) = run(&sandbox, inputs);
        assert_eq!(report["read"]["providers"], 2);
        assert_eq!(found(&report, "open-issuer"), ["audit/providers.yaml"]);
        assert_has(&report["findings"], "reaches `deployer@acme-prod");
        assert!(found(&report, "invalid-setup").is_empty(), "{report}");
    }
}

#[test]
fn an_export_that_was_cut_short_is_unknown() {
    let cut =
        r#"[{"name": "projects/1/locations/global/workloadIdentityPools/pool", "state": "ACT"#;
    let sandbox = with(&[("infra/main.tf", &root(ACME, PINNED)), ("audit/pools.json", cut)]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!((code, skipped(&report)), (3, vec!["audit/pools.json"]));
}

#[test]
fn other_tools_are_recognized_with_the_command_that_would_work() {
    let script = "gcloud iam workload-identity-pools providers \\\n  create-oidc github\n";
    let sandbox = with(&[
        ("live/prod/terragrunt.hcl", "inputs = {}"),
        ("live/dev/terragrunt.hcl", "inputs = {}"),
        ("stack/Pulumi.yaml", "name: stack\nruntime: nodejs"),
        ("stack/index.ts", "import * as gcp from '@pulumi/gcp';"),
        ("scripts/trust.sh", script),
        ("scripts/login.sh", "gcloud iam workload-identity-pools create-cred-config x\n"),
    ]);
    let (code, report) = run(&sandbox, &["check"]);
    assert_eq!(
        (code, skipped(&report)),
        (3, vec!["live", "scripts/trust.sh", "stack/Pulumi.yaml"])
    );
    for (at, command) in
        ["terragrunt show -json", "federant emulate", "gcp://PROJECT"].iter().enumerate()
    {
        assert_has(&report["skipped"][at]["reason"], command);
    }
}

#[test]
fn export_takes_nothing_from_beneath_a_folder_that_is_a_set_up() {
    let sandbox = with(&[
        ("main.tf", &root(ACME, PINNED)),
        ("examples/open/main.tf", &root(r#""acme-demo""#, OPEN)),
    ]);
    let ran = sandbox.run(&["export", "--project-number", "acme-prod=123456789012"]);
    assert!(ran.success().contains("acme-prod") && !ran.stdout.contains("acme-demo"), "{ran}");
}

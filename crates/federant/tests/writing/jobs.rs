//! Edits that rest on the repository's jobs.

use federant_testkit::{Ran, sandbox};

use super::{CONDITION, TERRAFORM, changed, fix};

const PATH: &str = ".github/workflows/deploy.yml";
const PERMISSIONS: &str = "    permissions:\n      contents: read\n      id-token: write\n";
const WORKFLOW: &str = "on:
  push:
    branches: [main]
jobs:
  deploy:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: projects/42/locations/global/workloadIdentityPools/ci-pool/providers/github
          service_account: deployer@acme-prod.iam.gserviceaccount.com
";

/// The two files afterwards.
fn fixed(terraform: &str, workflow: &str) -> (String, String, Ran) {
    let sandbox = sandbox!();
    sandbox.write("main.tf", terraform);
    sandbox.write(PATH, workflow);
    let ran = fix(&sandbox);
    (sandbox.read("main.tf"), sandbox.read(PATH), ran)
}

#[test]
fn only_the_job_that_needs_it_gets_id_token() {
    let with = |permissions: &str| changed(WORKFLOW, &[(PERMISSIONS, permissions)]);
    let beside_another = |workflow: &str| {
        format!("permissions:\n  contents: read\n{workflow}  lint:\n    steps: [run: make]\n")
    };
    for (broken, mended) in [
        (with(""), WORKFLOW.to_owned()),
        (changed(WORKFLOW, &[("      id-token: write\n", "")]), WORKFLOW.to_owned()),
        (changed(WORKFLOW, &[("id-token: write", "id-token: none")]), WORKFLOW.to_owned()),
        (with("    permissions: {}\n"), with("    permissions: { id-token: write }\n")),
        (
            with("    permissions: { contents: read }\n"),
            with("    permissions: { contents: read, id-token: write }\n"),
        ),
        (beside_another(&with("")), beside_another(WORKFLOW)),
    ] {
        let (_, workflow, ran) = fixed(TERRAFORM, &broken);
        assert_eq!((workflow, ran.code), (mended, Some(0)), "{ran}");
    }
}

#[test]
fn a_calling_job_and_the_called_one_both_get_id_token() {
    let called = changed(WORKFLOW, &[("push:\n    branches: [main]", "workflow_call:")]);
    let caller = format!("on: push\njobs:\n  call:\n    uses: ./{PATH}\n{PERMISSIONS}");
    let (sandbox, files) = (sandbox!(), [(PATH, called), (".github/workflows/call.yml", caller)]);
    sandbox.write("main.tf", TERRAFORM);
    for (path, text) in &files {
        sandbox.write(path, changed(text, &[("      id-token: write\n", "")]));
    }
    let ran = fix(&sandbox);
    for (path, text) in files {
        assert_eq!(sandbox.read(path), text, "{ran}");
    }
}

#[test]
fn id_token_is_withheld_where_it_could_do_harm() {
    let without = changed(WORKFLOW, &[(PERMISSIONS, "")]);
    let outsiders = [
        ("[main]", "[main]\n  pull_request_target:"),
        (
            "checkout@v5",
            "checkout@v5\n        with:\n          ref: ${{ github.event.pull_request.head.sha }}",
        ),
    ];
    for (broken, reason) in [
        (changed(&without, &outsiders), "whoever starts it"),
        (format!("{without}      - run: git push\n"), "would lose"),
    ] {
        let (_, workflow, ran) = fixed(TERRAFORM, &broken);
        assert!(workflow == broken && ran.stderr.contains(reason), "{ran}");
    }
}

#[test]
fn a_provider_of_one_repository_admits_only_what_its_jobs_use() {
    let pinned = "assertion.repository_owner_id == '1000001' && assertion.repository == 'acme/app'";
    let with = |more: &str| changed(TERRAFORM, &[(CONDITION, &format!("\"{pinned}{more}\""))]);
    for (triggers, test) in [
        ("[main]", "assertion.event_name == 'push' && assertion.ref == 'refs/heads/main'"),
        (
            "[main, next]\n  workflow_dispatch:",
            "((assertion.event_name == 'push' && assertion.ref in ['refs/heads/main', 'refs/heads/next']) \
             || assertion.event_name == 'workflow_dispatch')",
        ),
        (
            "['release/**']\n    tags: ['v1.*']",
            r"assertion.event_name == 'push' && (assertion.ref.matches(r'^refs/tags/v1\\.[^/]*$') || assertion.ref.startsWith('refs/heads/release/'))",
        ),
    ] {
        let (terraform, _, ran) = fixed(&with(""), &changed(WORKFLOW, &[("[main]", triggers)]));
        assert_eq!(terraform, with(&format!(" && {test}")), "{ran}");
        assert!(ran.stderr.contains("lost by") && ran.stderr.contains("no findings"), "{ran}");
    }
}

#[test]
fn at_a_shared_provider_only_the_one_grant_is_narrowed() {
    let (terraform, _, ran) = fixed(TERRAFORM, WORKFLOW);
    let entries = r#""google.subject"                    = "assertion.repository_id"
    "attribute.repository"              = "assertion.repository"
    "attribute.repository_for_deployer" = "assertion.event_name == 'push' && assertion.ref == 'refs/heads/main' ? assertion.repository : 'none'""#;
    assert!(terraform.contains(entries) && terraform.contains(CONDITION), "{terraform}\n{ran}");
    assert!(terraform.contains("/attribute.repository_for_deployer/acme/app"));

    // The jobs of the owner's other repositories are not there to be read.
    let for_all = [
        (r#"= "assertion.repository""#, r#"= "assertion.repository_owner""#),
        ("acme/app", "acme"),
    ];
    let for_all = changed(TERRAFORM, &for_all);
    let (terraform, _, ran) = fixed(&for_all, WORKFLOW);
    assert!(terraform == for_all && ran.stderr.contains("other repositories"), "{ran}");
}

#[test]
fn a_prefix_that_a_job_relies_on_stays_open() {
    let loose = r#""assertion.repository_owner_id == '1000001' && assertion.ref.startsWith('refs/heads/main')""#;
    let workflow = changed(WORKFLOW, &[("[main]", "[main, main-next]")]);
    let (terraform, _, ran) = fixed(&changed(TERRAFORM, &[(CONDITION, loose)]), &workflow);
    assert!(terraform.contains(loose), "{ran}");
}

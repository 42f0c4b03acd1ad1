//! `--get-modules`, with the real Terraform.

use federant_testkit::{Ran, sandbox};

const MODULE: &str = r#"
resource "google_iam_workload_identity_pool_provider" "github" {
  project                            = "acme-prod"
  workload_identity_pool_id          = "ci-pool"
  workload_identity_pool_provider_id = "github"
  attribute_condition                = file("${path.module}/condition.cel")
  attribute_mapping                  = { "google.subject" = "assertion.repository_id" }
  oidc {
    issuer_uri = "https://token.actions.githubusercontent.com"
  }
}
"#;

#[test]
fn modules_are_downloaded_into_a_cache_and_the_folder_is_left_as_it_is() {
    let sandbox = sandbox!();
    sandbox.write("upstream/trust/main.tf", MODULE);
    sandbox.write("upstream/trust/condition.cel", "assertion.ref == 'refs/heads/main'");
    let source = format!("git::file://{}//trust", sandbox.path("upstream").display());
    sandbox.write("infra/main.tf", format!("module \"trust\" {{\n  source = \"{source}\"\n}}\n"));
    let shell = |script: &str| {
        let mut command = sandbox.with_clients("sh");
        Ran::of(command.args(["-c", script]).env("XDG_CACHE_HOME", sandbox.path("cache")))
    };
    let commit = "git init -q && git add . && git -c user.name=T -c user.email=t@acme.example commit -qm Start";
    shell(&format!("(cd upstream && {commit}) && cd infra && {commit}")).success();

    assert_eq!(shell("cd infra && federant check").code, Some(3));
    let ran = shell("cd infra && federant check --get-modules --fail-on warning");
    assert!(ran.code == Some(1) && ran.stdout.contains("[open-issuer]"), "{ran}");
    assert!(
        shell("cd infra && federant diff --base HEAD --get-modules").success().starts_with("same")
    );
    assert_eq!(
        shell("ls -A infra").success().split_whitespace().collect::<Vec<_>>(),
        [".git", "main.tf"]
    );
}

//! New set-ups.

use federant_testkit::{Ran, Sandbox, sandbox};

const IDS: &str = "--repository acme/app --repository-id 2000002 --owner-id 1000001";
const NUMBER: &str = "--project-number 123456789012";

fn init(sandbox: &Sandbox, options: &str) -> Ran {
    let options = format!("init {options} --project acme-prod");
    sandbox.run(&Vec::from_iter(options.split_whitespace()))
}

#[test]
fn each_set_up_has_no_finding_passes_its_tests_and_lets_its_jobs_in() {
    let refs =
        "--branch main --branch release/* --tag v* --environment production --role roles/editor";
    let direct = "--direct --role roles/run.developer";
    let broker = format!(
        "{NUMBER} --broker https://broker.example --broker-account federant@acme-broker.iam.gserviceaccount.com"
    );
    let workspace = format!(
        "terraform --workspace acme/net --workspace-id ws-A1 --organization-id org-B2 {NUMBER}"
    );
    let aws = "aws --aws-account 011122223333 --aws-role Nightly_Report";
    for options in [
        format!("github {IDS}"),
        format!("github {IDS} --with gcloud"),
        format!("github {IDS} {NUMBER} {refs}"),
        format!("github {IDS} {direct} --tag v1 --with gcloud"),
        format!("github {IDS} {broker}"),
        "github --repository 1-a/.9_A-very-long.Name-of-a-repository --repository-id 7 --owner-id 8".into(),
        format!("gitlab {IDS}"),
        format!("gitlab {IDS} {NUMBER} {refs} --with gcloud"),
        format!("gitlab {IDS} {direct} --issuer https://git.example.com"),
        format!("{workspace} --role roles/editor"),
        format!("{workspace} {direct} --with gcloud"),
        format!("{aws} {NUMBER}"),
        format!("{aws} {broker} --with gcloud"),
    ] {
        let sandbox = sandbox!();
        let ran = init(&sandbox, &format!("{options} --out new"));
        assert!(ran.success().contains("these can get in"), "{ran}");
        let checked = sandbox.run(&["check", "new", "--format", "json"]);
        assert!(checked.json()["findings"] == serde_json::json!([]), "{options}\n{checked}");
        checked.success();
        sandbox.run(&["test", "new", "new/tests.yaml"]).success();
        if options.starts_with("git") {
            let explained = sandbox.run(&["explain", "new", "--format", "json"]);
            assert!(explained.json()["allowed"] == true, "{options}\n{explained}");
            assert_eq!(explained.json()["read"]["jobs"], 2);
        }
    }
}

#[test]
fn git_and_the_environment_give_what_they_can_and_the_rest_is_named() {
    let sandbox = sandbox!();
    sandbox.write(".git/config", "[remote \"origin\"]\n\turl = git@github.com:acme/shop.git\n");
    sandbox.write(".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/trunk\n");
    let ran = sandbox.run(&["init", "github"]);
    assert_eq!(ran.code, Some(2));
    for missing in ["--repository-id", "gh api repos/acme/shop --jq .owner.id", "--project:"] {
        assert!(ran.stderr.contains(missing), "{ran}");
    }
    assert!(!sandbox.path("federation").exists());

    let in_job_of = |repository: &str| {
        let mut command = sandbox.federant(&["init", "github", "--repository", "acme/shop"]);
        let ids = [("GITHUB_REPOSITORY_ID", "7"), ("GITHUB_REPOSITORY_OWNER_ID", "8")];
        let names = [("GITHUB_REPOSITORY", repository), ("GOOGLE_CLOUD_PROJECT", "acme-prod")];
        Ran::of(command.envs(ids).envs(names))
    };
    assert_eq!(in_job_of("acme/other").code, Some(2));
    assert!(in_job_of("acme/shop").success().contains("branch `trunk` of repository 7 of owner 8"));
    assert!(sandbox.read(".github/workflows/google-cloud.yml").contains("trunk"));
    sandbox.run(&["check", "--fail-on", "note"]).success();
}

#[test]
fn ids_from_another_server_are_not_pinned_at_the_public_one() {
    let sandbox = sandbox!();
    sandbox.write(".git/config", "[remote \"origin\"]\n\turl = https://git.example.com/acme/app\n");
    let ran = init(&sandbox, &format!("gitlab {IDS}"));
    assert!(ran.code == Some(2) && ran.stderr.contains("--issuer"), "{ran}");
}

#[test]
fn nothing_is_overwritten_and_no_value_becomes_code() {
    let sandbox = sandbox!();
    sandbox.write("new/tests.yaml", "mine");
    assert_eq!(init(&sandbox, &format!("github {IDS} --out new")).code, Some(2));
    assert_eq!(sandbox.read("new/tests.yaml"), "mine");
    assert_eq!(std::fs::read_dir(sandbox.path("new")).unwrap().count(), 1);

    for bad in ["--branch it's", "--tag *", "--environment $HOME", "--role editor", "--name A"] {
        let ran = init(&sandbox, &format!("github {IDS} {bad}"));
        assert!(ran.code == Some(2) && ran.stderr.contains("takes a value such as"), "{ran}");
    }

    sandbox.write(".gitlab-ci.yml", "mine");
    assert!(init(&sandbox, &format!("gitlab {IDS}")).success().contains("include: google-cloud"));
    assert_eq!(sandbox.read(".gitlab-ci.yml"), "mine");
}

#[test]
fn a_binding_that_is_advised_for_a_new_branch_lets_no_pull_request_deploy() {
    let sandbox = sandbox!();
    init(&sandbox, &format!("github {IDS} {NUMBER} --out new")).success();
    let workflow = "new/.github/workflows/google-cloud.yml";
    let text = std::fs::read_to_string(sandbox.path(workflow)).unwrap();
    sandbox.write(workflow, text.replace("[\"main\"]", "[main, staging]"));

    let explained = sandbox.run(&["explain", "new"]);
    assert!(explained.stdout.contains("/REPOSITORY_NAME:ref:refs/heads/staging`"), "{explained}");
    assert!(!explained.stdout.contains("/attribute.access/2000002:read"), "{explained}");
}

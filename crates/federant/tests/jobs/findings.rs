//! What `check`, `diff` and `who` say about jobs.

use crate::{MAIN_ONLY, OWNER, REPOSITORY, Repository, WORKFLOW};

const ON_MAIN: &str = "{push: {branches: [main]}}";

const EDITOR: &str = r#"resource "google_project_iam_member" "editor" {
  project = "acme-prod"
  role    = "roles/editor"
  member  = "serviceAccount:DEPLOYER"
}
"#;

fn severities(repository: &Repository, id: &str) -> Vec<String> {
    let answer = repository.json(&["check"]);
    let found = answer["findings"].as_array().unwrap().iter().filter(|finding| finding["id"] == id);
    found.map(|finding| finding["severity"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_refused_job_is_one_error_for_each_cause() {
    let repository = Repository::new(MAIN_ONLY, REPOSITORY).job(ON_MAIN, "", &["LOGIN"]);
    assert_eq!(severities(&repository, "job-refused"), [""; 0]);
    let repository = repository.job("{push: {tags: [v*]}}", "", &["LOGIN"]);
    assert_eq!(severities(&repository, "job-refused"), ["error"]);
    let unpermitted = "on: [push, workflow_dispatch]\njobs:\n  deploy: {steps: [{LOGIN}]}\n";
    assert_eq!(severities(&repository.file(WORKFLOW, unpermitted), "job-refused"), ["error"]);
}

#[test]
fn access_that_no_job_uses_is_a_note_unless_it_is_powerful() {
    let new = |condition| Repository::new(condition, REPOSITORY).job(ON_MAIN, "", &["LOGIN"]);
    assert_eq!(severities(&new(MAIN_ONLY), "unused-access"), [""; 0]);
    assert_eq!(severities(&new(OWNER), "unused-access"), ["note"]);
    assert_eq!(severities(&new(OWNER).file("editor.tf", EDITOR), "unused-access"), ["warning"]);

    let unread = "on: [push, pull_request]\njobs:\n  other: {permissions: write-all, steps: [{run: make}]}\n";
    let repository = new(OWNER).file(".github/workflows/other.yml", unread);
    assert_eq!(severities(&repository, "unused-access"), [""; 0]);
}

#[test]
fn a_long_subject_matters_once_a_job_runs_on_any_branch() {
    let new = |on| Repository::new(OWNER, REPOSITORY).job(on, "", &["LOGIN"]);
    assert_eq!(severities(&new(ON_MAIN), "subject-too-long"), ["note"]);
    assert_eq!(severities(&new("push"), "subject-too-long"), ["warning"]);
}

#[test]
fn running_an_outsiders_code_with_unreviewed_access_is_an_error() {
    let judged = |checkout: &str| {
        let repository = Repository::new(OWNER, REPOSITORY).file("editor.tf", EDITOR);
        severities(
            &repository.job("pull_request_target", "", &[checkout, "LOGIN"]),
            "unreviewed-access",
        )
    };
    assert_eq!(judged("uses: actions/checkout@v4"), ["warning"]);
    let head =
        "uses: actions/checkout@v4, with: {ref: '${{ github.event.pull_request.head.sha }}'}";
    assert_eq!(judged(head), ["error"]);
}

#[test]
fn diff_names_the_jobs_that_a_change_breaks() {
    let new = |condition| {
        Repository::new(condition, REPOSITORY).job(
            "{push: {branches: [main], tags: [v*]}}",
            "",
            &["LOGIN"],
        )
    };
    let (before, after) = (new(OWNER), new(MAIN_ONLY));
    let paths = [&before, &after].map(|it| it.0.path("").display().to_string());
    let broken = &after.json(&["diff", &paths[0], &paths[1]])["broken_jobs"];
    assert_eq!((broken.as_array().unwrap().len(), &broken[0]["ref"]), (1, &"refs/tags/v*".into()));
    assert_eq!(after.json(&["diff", &paths[1], &paths[1]])["broken_jobs"], serde_json::json!([]));
}

#[test]
fn who_names_the_jobs_that_get_each_account() {
    let repository =
        Repository::new(MAIN_ONLY, REPOSITORY).job("[push, pull_request]", "", &["LOGIN"]);
    let jobs = &repository.json(&["who"])["targets"][0]["jobs"];
    assert_eq!((jobs.as_array().unwrap().len(), &jobs[0]["event"]), (1, &"push".into()));
}

#[test]
fn a_prefix_is_not_wider_than_the_filter_that_spells_it() {
    let condition = format!("{OWNER} && assertion.ref.startsWith('refs/tags/v')");
    let new = |on| Repository::new(&condition, REPOSITORY).job(on, "", &["LOGIN"]);
    assert_eq!(severities(&new("{push: {tags: [v*]}}"), "unused-access"), [""; 0]);
    assert_eq!(severities(&new("{push: {tags: [v1*]}}"), "unused-access"), ["note"]);
}

#[test]
fn a_refusal_shows_the_real_name_and_pins_no_made_up_id() {
    let condition = "assertion.repository == 'acme/web' && assertion.actor != '${var.bot}'";
    let repository = Repository::new(condition, REPOSITORY)
        .file("variables.tf", "variable \"bot\" {}")
        .job(ON_MAIN, "", &["LOGIN"]);
    let answer = repository.json(&["explain"]);
    let job = &answer["jobs"][0];
    assert!(job["cause"].as_str().unwrap().contains("`acme/app`"), "{job:#}");
    assert!(!job["fix"].as_str().unwrap().contains("2000002"), "{job:#}");
}

#[test]
fn a_refusal_for_the_repositorys_name_says_where_that_name_comes_from() {
    for (condition, member) in [
        ("assertion.repository == 'acme/old'", "attribute.repository/acme/old"),
        ("assertion.repository_owner == 'globex'", "attribute.repository/globex/app"),
        (OWNER, "attribute.repository/acme/old"),
    ] {
        let repository = Repository::new(condition, member).job(ON_MAIN, "", &["LOGIN"]);
        let message = repository.json(&["check"])["findings"][0]["message"].to_string();
        let cause = "`--repository` says that this repository is `acme/app`, so it may have been renamed or copied";
        assert!(message.contains(cause), "{message}");
    }
    let on_tags =
        Repository::new(MAIN_ONLY, REPOSITORY).job("{push: {tags: [v*]}}", "", &["LOGIN"]);
    assert!(!on_tags.json(&["check"]).to_string().contains("renamed"));
}

#[test]
fn each_part_of_a_matrix_is_put_to_its_own_environment() {
    let step =
        "AUTH, service_account: '${{ matrix.stage }}-deployer@acme-prod.iam.gserviceaccount.com'}";
    let with_stages = |prod_member: &str| {
        let repository = Repository::new(OWNER, REPOSITORY)
            .account("staged", "${var.member}")
            .file("variables.tf", "variable \"stage\" {}\nvariable \"member\" {}")
            .file("dev.tfvars", &format!("stage = \"dev\"\nmember = \"{REPOSITORY}\""))
            .file("prod.tfvars", &format!("stage = \"prod\"\nmember = \"{prod_member}\""));
        let staged = repository.0.read("staged.tf");
        let staged = staged.replace("id = \"staged\"", "id = \"${var.stage}-deployer\"");
        let matrix = "strategy: {matrix: {stage: [dev, prod]}}";
        repository.file("staged.tf", &staged).job(ON_MAIN, matrix, &[step])
    };
    with_stages(REPOSITORY).expect(&["deploy push refs/heads/main allowed"]);
    with_stages("attribute.repository/acme/web").expect(&["deploy push refs/heads/main binding"]);
}

#[test]
fn the_account_tells_which_of_two_pools_of_one_id_a_job_means() {
    let with_second_root = |step: &str| {
        let repository = Repository::new(MAIN_ONLY, REPOSITORY);
        let root = repository.0.read("main.tf") + &repository.0.read("deployer.tf");
        let root = root.replace("acme-prod", "acme-dev").replace("heads/main", "heads/dev");
        repository.file("dev/main.tf", &root).job("{push: {branches: [main, dev]}}", "", &[step])
    };
    with_second_root("LOGIN")
        .expect(&["deploy push refs/heads/main allowed", "deploy push refs/heads/dev condition"]);
    // With no account the job may mean either pool, so neither is called unused.
    let direct = with_second_root("AUTH, project_id: acme-prod}");
    assert_eq!(severities(&direct, "unused-access"), [""; 0]);
}

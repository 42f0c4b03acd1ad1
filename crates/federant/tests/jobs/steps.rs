//! What a job's steps ask for, and what they do with it.

use crate::{OWNER, REPOSITORY, Repository, WORKFLOW};

fn with_steps(steps: &[&str]) -> Repository {
    Repository::new(OWNER, REPOSITORY).job("push", "", steps)
}

#[test]
fn a_job_needs_the_permission_itself_if_it_lists_any() {
    for (workflow, job) in
        [("", ""), ("permissions: {id-token: write}", "permissions: {contents: read},")]
    {
        let text = format!("on: push\n{workflow}\njobs:\n  deploy: {{{job} steps: [{{LOGIN}}]}}\n");
        let repository = Repository::new(OWNER, REPOSITORY).file(WORKFLOW, &text);
        repository.expect(&["deploy push * job"]).mentions(&["id-token: write"]);
    }
}

#[test]
fn inputs_that_stop_the_action_are_faults_of_the_job() {
    for (inputs, said) in [
        ("token_format: access_token", "needs a `service_account`"),
        ("service_account: DEPLOYER, token_format: id_token", "id_token_audience"),
        ("service_account: DEPLOYER, token_format: access-token", "is no `token_format`"),
    ] {
        with_steps(&[&format!("AUTH, {inputs}}}")])
            .expect(&["deploy push * job"])
            .mentions(&[said]);
    }
}

#[test]
fn a_registry_login_needs_an_access_token() {
    let login = "uses: docker/login-action@v3, with: {registry: europe-docker.pkg.dev";
    let with_password =
        format!("{login}, password: '${{{{ steps.auth.outputs.access_token }}}}'}}");
    with_steps(&["LOGIN", &format!("{login}}}")])
        .expect(&["deploy push * job"])
        .mentions(&["token_format"]);
    with_steps(&["id: auth, LOGIN", &with_password]).expect(&["deploy push * job"]);
    let asking = "id: auth, AUTH, service_account: DEPLOYER, token_format: access_token}";
    with_steps(&[asking, &with_password]).expect(&["deploy push * allowed"]);
}

#[test]
fn domain_wide_delegation_needs_the_right_to_sign() {
    with_steps(&["AUTH, service_account: DEPLOYER, token_format: access_token, access_token_subject: a@b.example}"])
        .expect(&["deploy push * binding"])
        .mentions(&["signJwt", "roles/iam.serviceAccountTokenCreator"]);
}

#[test]
fn the_audience_and_the_providers_name_are_checked() {
    with_steps(&["AUTH, service_account: DEPLOYER, audience: sigstore}"])
        .expect(&["deploy push * credential"]);
    let named = |name: &str| {
        let step = format!(
            "uses: acme/federant@v1, with: {{provider: {name}, service-account: DEPLOYER}}"
        );
        with_steps(&[&step]).verdicts(&[])
    };
    let pools = "locations/global/workloadIdentityPools";
    assert_eq!(named("FULL_NAME"), ["deploy push * allowed"]);
    assert_eq!(
        named(&format!("projects/1234/{pools}/ci/providers/action")),
        ["deploy push * provider"]
    );
    assert_eq!(
        named(&format!("projects/acme-prod/{pools}/ci/providers/actions")),
        ["deploy push * provider"]
    );
    assert_eq!(
        named(&format!("projects/1234/{pools}/central/providers/github")),
        ["deploy push * unknown"]
    );
}

#[test]
fn without_an_account_the_job_has_only_its_own_roles() {
    let grant = |member: &str| {
        format!(
            "resource \"google_project_iam_member\" \"run\" {{\n  project = \"acme-prod\"\n  role = \"roles/run.developer\"\n  member = \"{member}\"\n}}\n"
        )
    };
    let repository = with_steps(&["AUTH, project_id: acme-prod}", "run: gcloud run deploy web"])
        .file("run.tf", &grant("serviceAccount:DEPLOYER"));
    repository
        .expect(&["deploy push * binding"])
        .mentions(&["roles/run.developer", "deployer@acme-prod"]);
    let member = format!(
        "principalSet://iam.googleapis.com/${{google_iam_workload_identity_pool.ci.name}}/{REPOSITORY}"
    );
    repository.file("run.tf", &grant(&member)).expect(&["deploy push * allowed"]);
}

#[test]
fn an_account_that_is_kept_for_another_workflow_is_not_taken_to_be_left_out() {
    let member =
        "attribute.job_workflow_ref/${var.owner}/shared/.github/workflows/ci.yml@refs/heads/main";
    Repository::new(OWNER, member)
        .file("variables.tf", "variable \"owner\" {}")
        .job("push", "", &["AUTH, project_id: acme-prod}", "run: gcloud run deploy web"])
        .expect(&["deploy push * allowed"]);
}

#[test]
fn terraform_cannot_impersonate_the_account_that_it_already_is() {
    let provider = "provider \"google\" {\n  impersonate_service_account = \"DEPLOYER\"\n}\n";
    let judged = |steps: &[&str]| with_steps(steps).file("app/main.tf", provider).verdicts(&[]);
    assert_eq!(judged(&["LOGIN", "run: terraform -chdir=app plan"]), ["deploy push * job"]);
    assert_eq!(
        judged(&["LOGIN", "run: terraform apply, working-directory: app"]),
        ["deploy push * job"]
    );
    assert_eq!(judged(&["LOGIN", "run: terraform plan"]), ["deploy push * allowed"]);
    assert_eq!(
        judged(&["AUTH, project_id: p}", "run: cd app && terraform plan"]),
        ["deploy push * allowed"]
    );
}

#[test]
fn an_account_that_is_not_declared_brings_up_the_one_that_is_bound() {
    with_steps(&["AUTH, service_account: other@acme-prod.iam.gserviceaccount.com}"])
        .expect(&["deploy push * unknown"])
        .mentions(&["may act as `deployer@acme-prod"]);
}

#[test]
fn advice_never_pins_an_id_that_was_made_up() {
    let repository = Repository::new("assertion.repository_owner == 'globex'", REPOSITORY);
    repository.job("push", "", &["LOGIN"]).mentions(&["== 'REPOSITORY_ID'"]);
    let for_gitlab =
        Repository::trusting("https://gitlab.com", "", "assertion.namespace_id == '4'", "*");
    let renamed = for_gitlab
        .file(".git/config", "[remote \"origin\"]\n\turl = git@github.com:kite/wing.git\n");
    renamed.job("push", "", &["LOGIN"]).mentions(&["== 'REPOSITORY_OWNER_ID'"]);
}

#[test]
fn a_job_is_not_told_to_give_roles_to_strangers() {
    let steps = ["AUTH, project_id: p}", "run: gcloud storage ls"];
    let offers_roles = |condition: &str| {
        let repository = Repository::new(condition, "*").job("push", "", &steps);
        let answer = repository.mentions(&["as the step's service account"]).json(&["explain"]);
        answer["jobs"][0]["fix"].as_str().unwrap().contains("give the roles")
    };
    assert!(offers_roles(crate::OWNER) && !offers_roles("assertion.event_name == 'push'"));
}

#[test]
fn a_made_up_owner_is_not_blamed_beside_the_real_fault() {
    let (github, owner) =
        ("https://token.actions.githubusercontent.com", "assertion.repository_owner_id == '77'");
    let swapped = Repository::trusting(github, r#""assertion.ref" = "attribute.ref""#, owner, "*");
    let by_project_id = format!(
        "uses: google-github-actions/auth@v3, with: {{workload_identity_provider: {}}}",
        crate::PROVIDER.replace("123456789012", "acme-prod")
    );
    for (repository, step) in [(swapped, "LOGIN"), (Repository::new(owner, "*"), &by_project_id)] {
        let answer = repository.job("push", "", &[step]).json(&["explain"]);
        assert!(
            answer["allowed"] == false && !answer.to_string().contains("other-owner"),
            "{answer}"
        );
    }
}

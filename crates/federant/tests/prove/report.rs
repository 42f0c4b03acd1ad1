//! What the report says. `real_clients/report` tests how browsers show it.

use federant_testkit::sandbox;

const GITHUB: &str = "https://token.actions.githubusercontent.com";

/// The report on one provider, and an account of its own for each member.
fn report(issuer: &str, condition: &str, members: &[&str]) -> String {
    let members = serde_json::to_string(members).unwrap();
    let sandbox = sandbox!();
    let terraform = format!(
        r#"
provider "google" {{ project = "acme-prod" }}
variable "owner" {{}}
locals {{ members = {members} }}
resource "google_iam_workload_identity_pool" "main" {{ workload_identity_pool_id = "main" }}
resource "google_iam_workload_identity_pool_provider" "main" {{
  workload_identity_pool_id          = "main"
  workload_identity_pool_provider_id = "main"
  attribute_condition                = "{condition}"
  attribute_mapping = {{
    "google.subject"       = "assertion.sub"
    "attribute.repository" = "assertion.repository"
  }}
  oidc {{ issuer_uri = "{issuer}" }}
}}
resource "google_service_account" "all" {{
  count      = length(local.members)
  account_id = "account-${{count.index}}"
}}
resource "google_service_account_iam_member" "all" {{
  count              = length(local.members)
  service_account_id = google_service_account.all[count.index].name
  role               = "roles/iam.workloadIdentityUser"
  member             = "${{startswith(local.members[count.index], "subject") ? "principal" : "principalSet"}}://iam.googleapis.com/${{google_iam_workload_identity_pool.main.name}}/${{local.members[count.index]}}"
}}
"#
    );
    sandbox.write("main.tf", terraform);
    sandbox.run(&["report"]).success().to_owned()
}

#[track_caller]
fn row<'p>(page: &'p str, id: &str) -> &'p str {
    let mut rows = page.split("<article").filter(|row| row.contains(&format!(" id=\"{id}\"")));
    let row = rows.next().unwrap_or_else(|| panic!("no {id} in {page}"));
    assert!(rows.next().is_none(), "{id} has two places");
    row
}

#[test]
fn a_repository_has_one_place_however_its_members_name_it() {
    let members = [
        "attribute.repository/acme/api",
        "subject/repo:acme/api:ref:refs/heads/main",
        "attribute.repository/acme/web",
        "*",
    ];
    let page = report(GITHUB, "assertion.repository_owner == 'acme'", &members);
    let api = row(&page, "caller-acme/api");
    assert_eq!(
        [0, 1, 2, 3].map(|it| api.contains(&format!("account-{it}@"))),
        [true, true, false, true]
    );
    assert!(api.contains("Also as") && page.contains("data-includes=\"acme/*\""), "{page}");
}

#[test]
fn an_owner_that_is_not_known_yet_may_be_any() {
    let condition = "assertion.repository_owner == '${var.owner}'";
    let page = report(GITHUB, condition, &["*"]);
    assert!(page.contains("data-includes=\"*\""), "{page}");
}

#[test]
fn a_subject_of_any_issuer_is_shown_with_the_grants_that_take_it_in() {
    let members = ["subject/builder", "*", "attribute.repository/api"];
    let page = report("https://id.acme.example", "true", &members);
    let (certain, possible) = row(&page, "caller-builder").split_once("Perhaps as").unwrap();
    assert!(certain.contains("Also as") && certain.contains("account-1@"), "{certain}");
    assert!(possible.contains("account-2@"), "{possible}");
}

#[test]
fn a_member_that_lets_nobody_in_is_still_shown() {
    let page =
        report(GITHUB, "assertion.repository_owner == 'acme'", &["attribute.repository/other/api"]);
    let account = row(&page, "account-account-0@acme-prod.iam.gserviceaccount.com");
    assert!(account.contains("Lets nobody in") && account.contains("other/api"), "{account}");
}

#[test]
fn an_unknown_answer_is_never_called_safe() {
    let page = report(GITHUB, "${file(\"missing.cel\")}", &["*"]);
    assert!(page.contains("It is not certain who reaches"), "{page}");
    assert!(!page.contains("No stranger reaches"), "{page}");
}

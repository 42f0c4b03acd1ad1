//! Set-ups that are large enough to be judged in parts.

use super::{Example, GITHUB};

const ACCOUNTS: usize = 1200;

/// Accounts whose tokens the deployer can create.
const OTHER_ACCOUNTS: &str = r#"
resource "google_service_account" "others" {
  count      = COUNT
  project    = "acme"
  account_id = "account-${count.index}"
}
resource "google_project_iam_member" "tokens" {
  project = "acme"
  role    = "roles/iam.serviceAccountTokenCreator"
  member  = google_service_account.deployer.member
}
"#;

fn email(number: usize) -> String {
    format!("account-{number}@acme.iam.gserviceaccount.com")
}

/// The member of an account, and how `who` starts to describe it unless it takes in nobody.
fn member(number: usize) -> (String, Option<String>) {
    match number % 4 {
        0 => {
            let who = "branch `main` of repository `api` of owner `acme`";
            ("attribute.repository/acme/api".to_owned(), Some(who.to_owned()))
        }
        1 => {
            let who = format!("branch `main` of repository {number},");
            (format!("attribute.repository_id/{number}"), Some(who))
        }
        2 => {
            let who = "branch `main` of any repository of any owner";
            ("attribute.ref/refs/heads/main".to_owned(), Some(who.to_owned()))
        }
        _ => ("attribute.ref/refs/heads/other".to_owned(), None),
    }
}

fn example() -> Example {
    let example = Example::github("assertion.ref == 'refs/heads/main'", &[]);
    (0..ACCOUNTS).fold(example, |example, number| {
        example.bind(&email(number), "workloadIdentityUser", &member(number).0)
    })
}

#[test]
fn every_account_gets_the_answer_for_its_own_member() {
    let answer = example().run(&["who", "--format", "json"]).json();
    let targets = answer["targets"].as_array().unwrap();
    for number in 0..ACCOUNTS {
        let target = targets.iter().find(|it| it["name"] == email(number)).unwrap();
        let routes = target["reached_by"].as_array().unwrap();
        let Some(who) = member(number).1 else {
            assert!(routes.is_empty(), "{target}");
            continue;
        };
        let [route] = routes.as_slice() else { panic!("{target}") };
        assert!(route["who"][0].as_str().unwrap().starts_with(&who), "{target}");
        assert_eq!(route["strangers"], number % 4 == 2, "{target}");
        assert_eq!(route["witness"]["service_account"], email(number));
        assert_eq!(route["witness"]["claims"]["iss"], GITHUB);
        assert!(route["witness"]["claims"]["workflow"].is_string(), "{target}");
    }
}

#[test]
fn a_callers_row_in_a_long_report_links_to_every_account_that_it_reaches() {
    let ran = example().run(&["report"]);
    let mut rows = ran.success().split("<article");
    let row = rows.find(|row| row.contains(r#" id="caller-acme/api""#)).unwrap();
    let (own, _) = row.split_once("class=\"broader\"").unwrap();
    for number in 0..ACCOUNTS {
        let link = format!("href=\"#account-{}\"", email(number));
        assert_eq!(own.contains(&link), number % 4 == 0, "{link}");
    }
}

#[test]
fn a_waiver_that_lists_accounts_does_not_cover_more_than_was_followed() {
    let is_waived = |accounts: usize| {
        let sandbox = federant_testkit::sandbox!();
        let open_issuer = |setup: &str| {
            sandbox.write("main.tf", setup);
            let answer = sandbox.run(&["check", "--format", "json"]).json();
            let mut findings = answer["findings"].as_array().unwrap().iter();
            findings.find(|it| it["id"] == "open-issuer" && it["waiver"].is_null()).cloned()
        };
        let setup = super::terraform("\"assertion.ref == 'refs/heads/main'\"", "*")
            + &OTHER_ACCOUNTS.replace("COUNT", &accounts.to_string());
        let reached = open_issuer(&setup).unwrap()["reaches"].take();
        let listed = serde_json::from_value::<Vec<String>>(reached).unwrap().join(", ");
        let waiver = format!("# federant:ignore open-issuer[error, {listed}] a demo");
        let condition = "  attribute_condition";
        open_issuer(&setup.replace(condition, &format!("{waiver}\n{condition}"))).is_none()
    };
    assert!(is_waived(100));
    assert!(!is_waived(400));
}

//! Set-ups that are large enough to be judged in parts.

use super::{Example, GITHUB};

const ACCOUNTS: usize = 1200;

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

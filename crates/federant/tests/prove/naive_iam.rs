//! `diff` and `who` against a naive model of IAM that shares no code with them, on random edits.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::hcl::{bare, diff, json, member_of, repository, target};

/// Each with its project. `acme` lies in a folder, and `other` beside it.
const ACCOUNTS: [(&str, &str); 4] =
    [("deployer", "acme"), ("admin", "acme"), ("runner", "acme"), ("backup", "other")];
const REPOSITORIES: [usize; 2] = [2, 3];

/// What each role holds, of the permissions that matter here. `owner` and `editor` also run code.
const ROLES: [(&str, &[&str]); 10] = [
    ("iam.workloadIdentityUser", &["token"]),
    ("iam.serviceAccountTokenCreator", &["token", "sign"]),
    ("iam.serviceAccountKeyAdmin", &["key"]),
    ("iam.serviceAccountAdmin", &["account policy"]),
    ("iam.serviceAccountUser", &["act as"]),
    ("run.developer", &["run"]),
    ("resourcemanager.projectIamAdmin", &["project policy"]),
    ("viewer", &["view"]),
    ("editor", &["view", "edit", "key", "act as", "run"]),
    (
        "owner",
        &["view", "edit", "key", "act as", "run", "account policy", "project policy", "pool"],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Who {
    Repository(usize),
    Account(usize),
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum On {
    Account(usize),
    Project(&'static str),
    Folder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    Grant(Who, usize, On),
    InGroup(usize),
    /// Nobody may create keys in `acme`.
    KeysDenied,
}

type World = BTreeSet<Fact>;

fn covers(scope: On, target: On) -> bool {
    let project = match target {
        On::Account(at) => On::Project(ACCOUNTS[at].1),
        other => other,
    };
    scope == target || scope == project || (scope == On::Folder && project == On::Project("acme"))
}

fn can(world: &World, who: Who, permission: &str, on: On) -> bool {
    let is_denied =
        permission == "key" && world.contains(&Fact::KeysDenied) && covers(On::Project("acme"), on);
    let is_member = |member: Who| {
        member == who
            || matches!((member, who), (Who::Group, Who::Account(at)) if world.contains(&Fact::InGroup(at)))
    };
    !is_denied
        && world.iter().any(|fact| {
            matches!(*fact, Fact::Grant(member, role, scope) if is_member(member) && covers(scope, on) && ROLES[role].1.contains(&permission))
        })
}

/// All that a repository can come to be.
fn identities(world: &World, repository: usize) -> BTreeSet<Who> {
    let mut held = BTreeSet::from([Who::Repository(repository)]);
    loop {
        let before = held.clone();
        for &who in &before {
            for (at, (_, project)) in ACCOUNTS.into_iter().enumerate() {
                let (on, project) =
                    (|it| can(world, who, it, On::Account(at)), On::Project(project));
                let runs_code = on("act as") && can(world, who, "run", project);
                if ["token", "key", "account policy"].into_iter().any(on)
                    || runs_code
                    || can(world, who, "project policy", project)
                {
                    held.insert(Who::Account(at));
                }
            }
            if ["pool", "project policy"]
                .into_iter()
                .any(|it| can(world, who, it, On::Project("acme")))
            {
                held.extend(REPOSITORIES.map(Who::Repository));
            }
        }
        if held == before {
            return held;
        }
    }
}

/// Each thing that each repository can do, as whoever it takes.
fn powers(world: &World) -> BTreeSet<(usize, &'static str, On)> {
    let targets = (0..ACCOUNTS.len()).map(On::Account).chain([
        On::Project("acme"),
        On::Project("other"),
        On::Folder,
    ]);
    let mut powers = BTreeSet::new();
    for on in targets {
        for &permission in ROLES.iter().flat_map(|(_, permissions)| *permissions) {
            for repository in REPOSITORIES {
                if identities(world, repository)
                    .into_iter()
                    .any(|who| can(world, who, permission, on))
                {
                    powers.insert((repository, permission, on));
                }
            }
        }
    }
    powers
}

fn address(at: usize) -> String {
    format!("{}@{}.iam.gserviceaccount.com", ACCOUNTS[at].0, ACCOUNTS[at].1)
}

fn terraform(world: &World) -> String {
    let mut text = String::from(
        r#"
resource "google_service_account" "runner" { account_id = "runner" }
resource "google_service_account" "backup" {
  project    = "other"
  account_id = "backup"
}
resource "google_project" "acme" {
  project_id = "acme"
  folder_id  = "5"
}
resource "google_project" "other" {
  project_id = "other"
  org_id     = "7"
}
"#,
    );
    for fact in world {
        text += &match *fact {
            Fact::Grant(who, role, on) => {
                let member = match who {
                    Who::Repository(id) => repository(id),
                    Who::Account(at) => format!("serviceAccount:{}", address(at)),
                    Who::Group => "group:ops@acme.example".to_owned(),
                };
                let (kind, on) = match on {
                    On::Account(at) => (
                        "service_account",
                        format!(
                            "service_account_id = google_service_account.{}.name",
                            ACCOUNTS[at].0
                        ),
                    ),
                    On::Project(id) => ("project", format!("project = \"{id}\"")),
                    On::Folder => ("folder", "folder = \"folders/5\"".to_owned()),
                };
                member_of(kind, &on, ROLES[role].0, &member)
            }
            Fact::InGroup(at) => format!(
                "resource \"google_cloud_identity_group_membership\" \"m{at}\" {{\n  group = \"groups/ops@acme.example\"\n  \
                 preferred_member_key {{\n    id = \"{}\"\n  }}\n}}\n",
                address(at)
            ),
            Fact::KeysDenied => r#"resource "google_iam_deny_policy" "keys" {
  parent = "cloudresourcemanager.googleapis.com%2Fprojects%2Facme"
  rules {
    deny_rule {
      denied_principals  = ["principalSet://goog/public:all"]
      denied_permissions = ["iam.googleapis.com/serviceAccountKeys.create"]
    }
  }
}
"#
            .to_owned(),
        };
    }
    bare(&text)
}

fn fact() -> impl Strategy<Value = Fact> {
    let accounts = || 0..ACCOUNTS.len();
    let repository = || prop::sample::select(&REPOSITORIES[..]).prop_map(Who::Repository);
    let who = prop_oneof![2 => repository(), 5 => accounts().prop_map(Who::Account), 1 => Just(Who::Group)];
    let container =
        prop::sample::select(vec![On::Project("acme"), On::Project("other"), On::Folder]);
    let on = prop_oneof![accounts().prop_map(On::Account), container];
    prop_oneof![
        3 => (repository(), accounts()).prop_map(|(who, at)| Fact::Grant(who, 0, On::Account(at))),
        10 => (who, 0..ROLES.len(), on).prop_map(|(who, role, on)| Fact::Grant(who, role, on)),
        1 => accounts().prop_map(Fact::InGroup),
        1 => Just(Fact::KeysDenied),
    ]
}

#[test]
fn no_edit_gets_a_false_same_narrower_or_nobody() {
    let cases = std::env::var("PROPTEST_CASES").map_or(120, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let edits = (
        prop::collection::vec(fact(), 0..2),
        prop::collection::vec(any::<prop::sample::Index>(), 0..2),
    );
    let decided = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(
        &(prop::collection::btree_set(fact(), 2..9), edits),
        |(old, (added, removed))| {
            let (mut new, listed) = (old.clone(), Vec::from_iter(&old));
            new.retain(|fact| removed.iter().all(|at| *at.get(&listed) != fact));
            new.extend(added);

            let (before, after) = (powers(&old), powers(&new));
            let verdict = diff(&terraform(&old), &terraform(&new))["verdict"].clone();
            prop_assert!(verdict != "same" || before == after, "same");
            prop_assert!(verdict != "narrower" || after.is_subset(&before), "narrower");
            decided.set(decided.get() + u32::from(verdict != "unknown"));

            let who = json("who", &terraform(&new));
            for at in 0..ACCOUNTS.len() {
                let is_reached =
                    REPOSITORIES.iter().any(|&id| identities(&new, id).contains(&Who::Account(at)));
                let routes = target(&who, &address(at))["reached_by"].as_array().unwrap();
                let is_certain = routes
                    .iter()
                    .any(|route| route["impersonates"] == true && route["unknown"].is_null());
                prop_assert_eq!(is_certain, is_reached, "{}", address(at));
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(
        decided.get() * 4 > cases * 3,
        "only {} of {cases} verdicts were definite",
        decided.get()
    );
}

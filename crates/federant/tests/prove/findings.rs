//! Each finding, and what must not raise it.

use federant_testkit::sandbox;
use serde_json::json;

use crate::{ACCOUNT, Example, OWNER, is_allowed};

const REPOSITORY: &str = "attribute.repository_id/2000002";
const GITLAB: &str = "https://gitlab.com";
const TERRAFORM: &str = "https://app.terraform.io";
const PRIVATE: &str = "https://id.acme.example";

/// Each finding as `severity id`. Witnesses are checked on the way.
#[track_caller]
pub(crate) fn findings(example: &Example) -> Vec<String> {
    let sandbox = sandbox!();
    example.write(&sandbox, "federant.yaml");
    let report = sandbox.run(&["check", "federant.yaml", "--format", "json"]).json();
    let findings = report["findings"].as_array().unwrap().iter().map(|finding| {
        let witness = &finding["witness"];
        assert!(
            witness["service_account"].is_null()
                || is_allowed(&sandbox, &["federant.yaml"], witness)
        );
        format!("{} {}", finding["severity"].as_str().unwrap(), finding["id"].as_str().unwrap())
    });
    findings.collect()
}

#[test]
fn conditions_that_look_like_pins_are_shown_to_admit_strangers() {
    for condition in [
        "true",
        "assertion.repository_owner.startsWith('acme')",
        "assertion.repository.endsWith('/octo-app')",
        "assertion.repository.contains('acme/')",
        "assertion.sub.startsWith('repo:acme')",
        "assertion.sub.matches('acme/octo-app')",
        "assertion.sub.split(':')[1] == 'acme/octo-app'",
        "assertion.repository.matches('^acme.corp/')",
        "assertion.repository_owner.matches('^acme[0-9]$')",
        "assertion.repository_owner_id.startsWith('1000001')",
        "assertion.repository_owner != 'evil'",
        "assertion.repository_owner_id == '1000001' || assertion.ref == 'refs/heads/main'",
        "assertion.environment == 'production' && assertion.workflow == 'Deploy'",
        "assertion.actor_id == '42'",
        "assertion.aud.startsWith('https://iam.googleapis.com/')",
        "assertion.job_workflow_ref.startsWith('acme/workflows/')",
        "assertion.repo_property_tier == 'gold'",
        "!has(assertion.enterprise_id) || assertion.enterprise_id == '5'",
        "assertion.repository_owner == assertion.actor",
        "size(assertion.repository_owner) > 3",
    ] {
        let found = findings(&Example::github(condition, &["attribute.ref/refs/heads/main"]));
        assert!(found.contains(&"error open-issuer".to_owned()), "{condition}: {found:?}");
    }
    for (issuer, condition) in [
        (GITLAB, "assertion.namespace_path.startsWith('acme')"),
        (GITLAB, "assertion.project_path.contains('/acme/')"),
        (TERRAFORM, "assertion.sub.startsWith('organization:acme')"),
        (TERRAFORM, "assertion.terraform_workspace_name == 'network'"),
        ("https://agent.buildkite.com", "assertion.pipeline_slug == 'deploy'"),
        ("https://accounts.google.com", "assertion.email.endsWith('.iam.gserviceaccount.com')"),
        ("https://accounts.google.com", "assertion.email.endsWith('@gmail.com')"),
    ] {
        let found = findings(&Example::new(issuer, condition, &["*"]));
        assert!(found.contains(&"error open-issuer".to_owned()), "{condition}: {found:?}");
    }
}

#[test]
fn pins_by_id_are_clean_however_they_are_written() {
    let hundred: Vec<_> = (1_000_000..1_000_100).map(|id| id.to_string()).collect();
    for condition in [
        OWNER,
        "attribute.repository_id in ['2000002', '2000003']",
        "assertion.repository_owner_id.matches('^(1000001|1000077)$')",
        "!(assertion.repository_owner_id != '1000001')",
        "{'1000001': true}[assertion.repository_owner_id]",
        "['1000001'].exists(id, assertion.repository_owner_id == id)",
        "assertion.ref_type == 'tag' ? assertion.repository_id == '2000002' : assertion.enterprise_id == '5'",
        "assertion.sub.startsWith('repo:acme@1000001/')",
        "assertion.sub.startsWith('repository_owner_id:1000001:')",
        "assertion.repository_owner_id + '/' + assertion.ref == '1000001/refs/heads/main'",
        "assertion.repository_owner_id == '1000001' && size(assertion.ref) < 50",
        &format!("assertion.repository_owner_id in {hundred:?}"),
    ] {
        assert_eq!(
            findings(&Example::github(condition, &["attribute.ref/refs/heads/main"])),
            [""; 0],
            "{condition}"
        );
    }
}

#[test]
fn a_name_pins_but_earns_a_note() {
    let member = ["attribute.ref/refs/heads/main"];
    for condition in [
        "assertion.repository_owner == 'acme'",
        "assertion.repository_owner.lowerAscii() == 'acme'",
        "assertion.repository.startsWith('acme/')",
        "assertion.repository.matches('(?i)^acme-(dev|prod)/.*$')",
        "assertion.repository.split('/')[0] in ['acme', 'globex']",
        "assertion.repository.extract('{owner}/') == 'acme'",
        "assertion.workflow_ref.startsWith('acme/octo-app/')",
    ] {
        assert_eq!(
            findings(&Example::github(condition, &member)),
            ["note name-not-id"],
            "{condition}"
        );
    }
    assert_eq!(
        findings(&Example::github("assertion.repository_owner == 'acme'", &[REPOSITORY])),
        [""; 0]
    );
    let spacelift = Example::new("https://acme.app.spacelift.io", "", &["attribute.stack/network"]);
    assert_eq!(
        findings(&spacelift.map("attribute.stack", "assertion.callerId")),
        ["note name-not-id"]
    );
}

#[test]
fn an_open_provider_is_an_error_only_if_a_stranger_gets_further() {
    assert_eq!(
        findings(&Example::github("assertion.repository != ''", &[REPOSITORY])),
        ["warning open-issuer"]
    );
    assert_eq!(findings(&Example::github("", &[REPOSITORY])), ["error open-issuer"]);
    assert_eq!(findings(&Example::github(OWNER, &["*"])), ["warning whole-pool"]);
}

#[test]
fn what_cannot_be_settled_is_unknown_and_not_clean() {
    for condition in [
        "assertion.repository_owner.reverse() == 'emca'",
        "double(assertion.repository_owner_id) == 1000001.0",
        "assertion.department == 'platform'",
        "assertion.repository.matches('^[ab]*a[ab]{20}/x$')",
    ] {
        let example = Example::github(condition, &["attribute.ref/refs/heads/main"]);
        assert!(findings(&example).contains(&"warning unknown".to_owned()), "{condition}");
        assert_eq!(example.run(&["check"]).code, Some(3), "{condition}");
    }
}

#[test]
fn longer_names_that_pass_are_shown() {
    let member = ["attribute.ref/refs/heads/main"];
    let with = |clause: &str| format!("{OWNER} && {clause}");
    for clause in
        ["assertion.repository.startsWith('acme/app')", "assertion.repository.endsWith('app')"]
    {
        assert_eq!(
            findings(&Example::github(&with(clause), &member)),
            ["warning loose-prefix"],
            "{clause}"
        );
    }
    let branch = |prefix: &str| {
        Example::github(&with(&format!("assertion.ref.startsWith('{prefix}')")), &[REPOSITORY])
    };
    assert_eq!(findings(&branch("refs/heads/main")), ["warning loose-prefix"]);
    assert_eq!(findings(&branch("refs/tags/v")), [""; 0]);
    assert_eq!(
        findings(&Example::github(&with("assertion.repository.startsWith('acme/app-')"), &member)),
        [""; 0]
    );
    // The second text passes the first test, but is not what makes it loose.
    let two_texts =
        with("assertion.ref.startsWith('refs/heads/main') && assertion.actor != 'main-bot'");
    assert_eq!(findings(&Example::github(&two_texts, &[REPOSITORY])), ["warning loose-prefix"]);
    // The binding lets no sibling any further.
    let pinned = Example::github(
        &with("assertion.repository.startsWith('acme/app')"),
        &["attribute.repository/acme/app"],
    );
    assert_eq!(findings(&pinned), [""; 0]);
}

#[test]
fn unreviewed_changes_must_not_share_what_is_tied_to_reviewed_ones() {
    let main = "attribute.sub/repo:acme@1000001/app@2:ref:refs/heads/main";
    let pulls = |repository| format!("attribute.sub/repo:acme@1000001/{repository}:pull_request");
    assert_eq!(
        findings(&Example::github(OWNER, &[main, &pulls("app@2")])),
        ["warning pull-request-access"]
    );
    assert_eq!(findings(&Example::github(OWNER, &[main, &pulls("docs@3")])), [""; 0]);
    let either =
        format!("{OWNER} && (assertion.ref == 'refs/heads/main' || assertion.base_ref == 'main')");
    assert_eq!(findings(&Example::github(&either, &[REPOSITORY])), ["warning pull-request-access"]);

    let terraform = |members: &[&str]| {
        Example::new(TERRAFORM, "assertion.terraform_organization_id == 'org-1'", members)
            .map("attribute.workspace", "assertion.terraform_workspace_id")
            .map(
                "attribute.phase",
                "assertion.terraform_workspace_id + ':' + assertion.terraform_run_phase",
            )
    };
    assert_eq!(
        findings(&terraform(&["attribute.phase/ws-1:apply", "attribute.workspace/ws-1"])),
        ["warning pull-request-access"]
    );
    assert_eq!(findings(&terraform(&["attribute.workspace/ws-1"])), [""; 0]);
}

#[test]
fn members_and_providers_that_nothing_matches_are_errors() {
    for member in [
        "attribute.repository/acme/*",
        "attribute.repository/octo-app",
        "attribute.ref/main",
        "attribute.repository_id/acme",
    ] {
        assert_eq!(
            findings(&Example::github(OWNER, &[member])),
            ["error never-matches"],
            "{member}"
        );
    }
    let refused = Example::github("assertion.repository_id == '7'", &[REPOSITORY]);
    assert_eq!(findings(&refused), ["error never-matches"]);
    for condition in [
        "assertion.repository_owner_id == 1000001",
        "assertion.repository_id == '1' && assertion.repository_id == '2'",
    ] {
        assert_eq!(
            findings(&Example::github(condition, &[REPOSITORY])),
            ["error never-matches"],
            "{condition}"
        );
    }
    assert_eq!(
        findings(&Example::new(PRIVATE, "", &["subject/job:*"])),
        ["warning literal-wildcard"]
    );
    // An owner can have `sub` built from other claims.
    let own = "attribute.sub/repository_id:2000002:environment:production";
    assert_eq!(findings(&Example::github(OWNER, &[own])), [""; 0]);
}

#[test]
fn expressions_of_the_wrong_type_or_with_wrong_names_are_found() {
    let sound = Example::github(OWNER, &[REPOSITORY]);
    assert_eq!(
        findings(&sound.clone().map("google.groups", "assertion.repository")),
        ["error invalid-expression"]
    );
    assert_eq!(
        findings(&sound.clone().map("attribute.owner", "assertion.repository_ownr")),
        ["warning unknown-claim"]
    );
    let itself = sound.clone().map("attribute.actor", "attribute.actor");
    assert_eq!(findings(&itself), ["warning unknown-claim"]);
    assert_eq!(findings(&sound.map("attribute.owner", "assertion.")), ["error invalid-expression"]);
    assert_eq!(
        findings(&Example::github("assertion.repository", &[REPOSITORY])),
        ["error invalid-expression"]
    );
    assert_eq!(
        findings(&Example::github("attribute.owner == 'acme'", &[REPOSITORY])),
        ["error unmapped-attribute"]
    );
}

#[test]
fn advice_on_an_unmapped_member_names_only_real_claims_and_opens_nothing() {
    let advice = |condition: &str, member: &str| {
        let report = Example::new(crate::GITHUB, condition, &[member])
            .run(&["check", "--format", "json"])
            .json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.find(|it| it["id"] == "unmapped-attribute").unwrap()["fix"].to_string()
    };
    assert!(advice(OWNER, "attribute.subject/repo:acme/app:pull_request").contains("`/subject/`"));
    assert!(advice(OWNER, "attribute.ref/refs/heads/main").ends_with("assertion.ref`\""));
    assert!(!advice(OWNER, "attribute.branch/main").contains("assertion.branch"));
    let open = "assertion.event_name == 'push'";
    assert!(advice(open, "attribute.ref/refs/heads/main").starts_with("\"first limit"));

    let spelled_out =
        Example::github(OWNER, &[REPOSITORY]).map("attribute.who", "assertion.subject");
    assert_eq!(findings(&spelled_out), ["warning unknown-claim"]);
}

#[test]
fn only_a_subject_with_a_free_ref_in_it_can_grow_too_long() {
    let by_sub = |condition: &str| {
        Example::github(condition, &[REPOSITORY]).map("google.subject", "assertion.sub")
    };
    assert_eq!(findings(&by_sub(OWNER)), ["note subject-too-long"]);
    assert_eq!(
        findings(&by_sub(&format!("{OWNER} && assertion.ref.startsWith('refs/tags/v')"))),
        ["note subject-too-long"]
    );
    assert_eq!(
        findings(&by_sub(&format!("{OWNER} && assertion.environment == 'production'"))),
        [""; 0]
    );
}

#[test]
fn a_rule_must_take_the_immutable_subject_too() {
    let [legacy, immutable] = ["acme/app", "acme@1000001/app@2"]
        .map(|r| format!("attribute.sub/repo:{r}:ref:refs/heads/main"));
    assert_eq!(findings(&Example::github(OWNER, &[&legacy])), ["warning legacy-subject"]);
    assert_eq!(findings(&Example::github(OWNER, &[&legacy, &immutable])), [""; 0]);
    let server = Example::github(OWNER, &[&legacy])
        .with(|p| p["oidc"]["issuer_uri"] = json!("https://git.acme.example/_services/token"));
    assert_eq!(findings(&server), [""; 0]);
}

#[test]
fn a_role_is_wrong_only_without_a_working_one() {
    let user = Example::github(OWNER, &[]).bind(ACCOUNT, "serviceAccountUser", REPOSITORY);
    assert_eq!(findings(&user), ["error wrong-role"]);
    assert_eq!(
        findings(&user.clone().bind(ACCOUNT, "workloadIdentityUser", "attribute.repository_id/3")),
        ["error wrong-role"]
    );
    assert_eq!(findings(&user.bind(ACCOUNT, "serviceAccountTokenCreator", REPOSITORY)), [""; 0]);
}

#[test]
fn providers_collide_unless_prefixes_or_conditions_keep_them_apart() {
    let two = |members: &[&str]| {
        Example::new(PRIVATE, "", members).provider("second", "https://id.globex.example", "")
    };
    assert_eq!(findings(&two(&["subject/job"])), ["warning subject-collision"]);
    assert_eq!(findings(&two(&[])), ["note subject-collision"]);
    let mut apart = two(&["subject/a:job"]).map("google.subject", "'a:' + assertion.sub");
    apart.providers()["second"]["attribute_mapping"]["google.subject"] =
        json!("'b:' + assertion.sub");
    assert_eq!(findings(&apart), [""; 0]);

    let second = |condition: &str| {
        let mut example = Example::github(OWNER, &[REPOSITORY]);
        example.providers()["second"] = example.providers()["first"].clone();
        example.with(|provider| provider["attribute_condition"] = condition.into())
    };
    assert_eq!(findings(&second("assertion.repository_owner_id == '1000077'")), [""; 0]);
    assert_eq!(findings(&second("assertion.repository_owner == 'globex'")), [""; 0]);
    assert_eq!(
        findings(&second(&format!("{OWNER} && assertion.ref_type == 'tag'"))),
        ["warning pull-request-access", "warning subject-collision"]
    );
}

#[test]
fn instances_that_read_alike_give_one_finding() {
    let source = crate::terraform(&format!("{OWNER:?}"), "subject/${var.id}${count.index}")
        .replace("  role ", "  count = 3\n  role ");
    let sandbox = sandbox!();
    sandbox.write("main.tf", source + "variable \"id\" {}");
    let report = sandbox.run(&["check", ".", "--format", "json"]).json();
    assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report:#}");
}

#[test]
fn a_federated_member_behind_another_type_is_malformed() {
    let source = crate::terraform(&format!("{OWNER:?}"), "attribute.repository/acme/app");
    for start in ["serviceAccount:principalSet://", "serviceAccount://", "group:principalSet://"] {
        let sandbox = sandbox!();
        sandbox.write("main.tf", source.replace("principalSet://", start));
        let report = sandbox.run(&["check", ".", "--format", "json"]).json();
        assert_eq!(report["findings"][0]["id"], "malformed-principal", "{start}: {report:#}");
    }
}

#[test]
fn an_account_that_is_open_to_everyone_is_an_error() {
    let with =
        |role| Example::github(OWNER, &[REPOSITORY]).bind(ACCOUNT, role, "allAuthenticatedUsers");
    assert_eq!(findings(&with("workloadIdentityUser")), ["error public-account"]);
    assert_eq!(findings(&with("serviceAccountViewer")), [""; 0]);
}

#[test]
fn an_uploaded_key_with_a_field_that_google_does_not_list_is_a_warning() {
    let with_key = |key| {
        let jwks = json!({"keys": [key]}).to_string();
        Example::new(PRIVATE, "true", &["subject/builder"])
            .with(|provider| provider["oidc"]["jwks_json"] = jwks.into())
    };
    let mut key = federant_testkit::issuer::Key::rsa().jwk();
    assert_eq!(findings(&with_key(key.clone())), [""; 0]);
    key["x5t"] = "dGh1bWI".into();
    assert_eq!(findings(&with_key(key)), ["warning invalid-setup"]);
}

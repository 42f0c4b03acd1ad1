//! Deny rules, conditions, groups and names: where `who`, `diff` and `explain` must not be too sure.

use federant_testkit::sandbox;

use crate::hcl::{
    account, diff, email, json, member_of, on_account, on_project, repository, run, with,
};

const TOKEN_CREATOR: &str = "iam.serviceAccountTokenCreator";
const USER: &str = "iam.workloadIdentityUser";
const EVERYONE: &str = "principalSet://goog/public:all";
const ALL_ACCOUNTS: &str =
    "principalSet://cloudresourcemanager.googleapis.com/projects/123456789012/type/ServiceAccount";
const GKE: &str = "//iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/acme.svc.id.goog";
const CREATE_KEY: &str = "iam.googleapis.com/serviceAccountKeys.create";
const IN_FOLDER: &str = r#"
resource "google_project" "acme" {
  project_id = "acme"
  folder_id  = "5"
}
resource "google_storage_bucket" "data" {
  name = "data"
}
"#;

#[derive(Debug, PartialEq)]
enum Answer {
    Yes,
    No,
    Unknown,
}
use Answer::{No, Unknown, Yes};

fn reaches(name: &str, more: &str) -> Answer {
    let sandbox = sandbox!();
    sandbox.write("main.tf", with(more));
    let who = run(&sandbox, &["who", "--service-account", &email(name), "--format", "json"]).json();
    match who["targets"][0]["reached_by"].as_array().unwrap().as_slice() {
        [] => No,
        routes if routes.iter().any(|route| route["unknown"].is_null()) => Yes,
        _ => Unknown,
    }
}

/// What `explain` says of the repository's request as `deployer`.
fn allows(more: &str, request: &str) -> Answer {
    let sandbox = sandbox!();
    sandbox.write("main.tf", with(more));
    let command = format!(
        "explain --format json --as github:push --set repository_id=2 \
         --set repository_owner_id=1000001 --service-account {} {request}",
        email("deployer")
    );
    let ran = run(&sandbox, &Vec::from_iter(command.split_whitespace()));
    match ran.code {
        Some(0) => Yes,
        Some(1) => No,
        Some(3) => Unknown,
        _ => panic!("{}", ran.stderr),
    }
}

fn verdict(old: &str, new: &str) -> String {
    diff(&with(old), &with(new))["verdict"].as_str().unwrap().to_owned()
}

fn deployer(role: &str) -> String {
    on_project(role, &account("deployer"))
}

fn on_bucket(role: &str, member: &str) -> String {
    member_of("storage_bucket", "bucket = \"data\"", role, member)
}

fn on_folder(role: &str) -> String {
    member_of("folder", "folder = \"folders/5\"", role, &account("deployer"))
}

fn only_if(grant: &str, condition: &str) -> String {
    let block =
        format!("  condition {{\n title = \"t\"\n expression = \"{condition}\"\n }}\n  role");
    grant.replacen("  role", &block, 1)
}

fn deny(permission: &str, principal: &str, exceptions: &[&str]) -> String {
    format!(
        r#"resource "google_iam_deny_policy" "d" {{
  parent = urlencode("cloudresourcemanager.googleapis.com/projects/acme")
  rules {{
    deny_rule {{
      denied_principals    = ["{principal}"]
      exception_principals = {exceptions:?}
      denied_permissions   = ["{permission}"]
    }}
  }}
}}
"#
    )
}

fn custom_role(permissions: &[&str]) -> String {
    format!(
        "resource \"google_project_iam_custom_role\" \"c\" {{\n role_id = \"c\"\n permissions = {permissions:?}\n}}\n"
    )
}

#[test]
fn a_deny_rule_counts_only_as_google_reads_it() {
    for (rule, expected) in [
        (deny(CREATE_KEY, ALL_ACCOUNTS, &[]), No),
        (deny(CREATE_KEY, EVERYONE, &[ALL_ACCOUNTS]), Yes),
        (deny(CREATE_KEY, EVERYONE, &["principalSet://goog/group/ops@acme.example"]), Unknown),
        (deny(CREATE_KEY, &account("deployer"), &[]), Yes),
        (deny("iam.serviceAccountKeys.create", EVERYONE, &[]), Yes),
    ] {
        let setup = deployer("iam.serviceAccountKeyAdmin") + &rule;
        assert_eq!(reaches("admin", &setup), expected, "{rule}");
    }
}

#[test]
fn a_deny_rule_for_everyone_stops_pods_and_may_stop_administrators() {
    let rule = deny("iam.googleapis.com/serviceAccounts.getAccessToken", EVERYONE, &[]);
    let pod = on_account("admin", USER, "serviceAccount:acme.svc.id.goog[shop/api]");
    assert_eq!(reaches("admin", &(pod + &rule)), No);
    let administrator = on_project("resourcemanager.projectIamAdmin", &repository(2));
    assert_eq!(reaches("admin", &(administrator + &rule)), Unknown);
}

#[test]
fn grantable_roles_work_together() {
    let confined = |roles: &str| {
        let changed = "api.getAttribute('iam.googleapis.com/modifiedGrantsByRole', [])";
        only_if(
            &deployer("resourcemanager.projectIamAdmin"),
            &format!("{changed}.hasOnly([{roles}])"),
        )
    };
    assert_eq!(reaches("admin", &confined("'roles/run.admin'")), No);
    assert_eq!(
        reaches("admin", &confined("'roles/run.admin', 'roles/iam.serviceAccountUser'")),
        Yes
    );
}

#[test]
fn delegating_is_not_becoming_and_an_id_token_is_not_nothing() {
    let to_admin = |role| on_account("admin", role, &account("deployer"));
    let delegation = custom_role(&["iam.serviceAccounts.implicitDelegation"]);
    assert_eq!(reaches("admin", &(delegation + &to_admin("projects/acme/roles/c"))), No);
    assert_eq!(reaches("admin", &to_admin("iam.serviceAccountOpenIdTokenCreator")), Yes);
}

#[test]
fn a_condition_on_the_name_never_holds_for_an_account() {
    let grant = only_if(&deployer(TOKEN_CREATOR), "resource.name.endsWith('/admin')");
    assert_eq!(reaches("admin", &grant), No);
    assert_eq!(verdict("", &grant), "same");
    let by_tag = only_if(&deployer(TOKEN_CREATOR), "resource.matchTag('7/env', 'dev')");
    assert_eq!(reaches("admin", &by_tag), Unknown);
    assert_eq!(json("check", &with(&by_tag))["findings"][0]["id"], "unknown");
}

#[test]
fn accounts_that_are_not_named_as_declared_are_not_nobody() {
    assert_eq!(reaches("undeclared", &deployer(TOKEN_CREATOR)), Yes);
    let variable = "variable \"name\" {}\n\
        resource \"google_service_account\" \"other\" {\n account_id = var.name\n}\n";
    let setup = on_account("builder", USER, &repository(2)) + variable;
    assert_eq!(reaches("${var.name}", &setup), Unknown);
}

#[test]
fn a_member_of_gkes_pool_can_be_wrong() {
    for member in [
        format!("principal:{}/subject/ns/shop/sa/api", GKE.replace("123456789012", "42")),
        format!("principalSet:{GKE}/subject/ns/shop/sa/api"),
        "serviceAccount:acme.svc.id.goog[shop:api]".to_owned(),
        "serviceAccount:acme.svc.id.goog/shop/api".to_owned(),
        "serviceAccount:api@acme.svc.id.goog".to_owned(),
        "serviceAccount:acme.svc.id.goog[shop/*]".to_owned(),
    ] {
        let grant = on_account("admin", USER, &member);
        assert_eq!(reaches("admin", &grant), No, "{member}");
        assert_eq!(json("check", &with(&grant))["findings"][0]["id"], "malformed-principal");
    }
    let pool = "resource \"google_iam_workload_identity_pool\" \"gke\" {\n \
        workload_identity_pool_id = \"acme.svc.id.goog\"\n}\n";
    assert_eq!(json("check", &with(pool))["findings"], serde_json::json!([]));
}

#[test]
fn a_role_that_may_only_have_moved_is_no_certain_gain() {
    assert_eq!(verdict(&on_folder("viewer"), &deployer("viewer")), "unknown");
    assert_eq!(verdict(&deployer("owner"), &deployer("organizations/7/roles/deploy")), "unknown");
    assert_eq!(verdict(&deployer("viewer"), &deployer("admin")), "wider");
}

#[test]
fn a_key_is_one_resource_however_terraform_names_it() {
    let role = "cloudkms.cryptoKeyDecrypter";
    let on_key = |id: &str| {
        member_of(
            "kms_crypto_key",
            &format!("crypto_key_id = \"{id}\""),
            role,
            &account("deployer"),
        )
    };
    let in_full = on_key("projects/acme/locations/us/keyRings/ring/cryptoKeys/key");
    assert_eq!(verdict(&on_key("us/ring/key"), &in_full), "same");
    assert_eq!(verdict(&deployer(role), &on_key("other/us/ring/key")), "wider");
}

#[test]
fn explain_follows_folders_groups_and_deny_rules_to_a_bucket() {
    let read = "--resource gs://data --permission storage.objects.get";
    let by_folder = on_folder("storage.admin") + IN_FOLDER;
    assert_eq!(allows(&by_folder, read), Yes);
    let denied = by_folder + &deny("storage.googleapis.com/objects.get", ALL_ACCOUNTS, &[]);
    assert_eq!(allows(&denied, read), No);
    assert_eq!(allows(&denied, "--resource gs://data --role roles/storage.objectViewer"), Unknown);

    let by_group = on_bucket("storage.objectViewer", "group:ci@acme.example");
    let member = |name| {
        format!(
            "resource \"googleworkspace_group_member\" \"m\" {{\n group_id = \"ci@acme.example\"\n email = \"{}\"\n}}\n",
            email(name)
        )
    };
    assert_eq!(allows(&by_group, read), Unknown);
    assert_eq!(allows(&(member("deployer") + &by_group), read), Yes);
    assert_eq!(allows(&(member("admin") + &by_group), read), No);

    let by_default =
        deployer("editor") + IN_FOLDER + &on_bucket("storage.admin", &account("admin"));
    assert_eq!(allows(&by_default, read), Unknown);
}

#[test]
fn explain_is_unsure_of_an_acl_and_of_a_membership_that_expires() {
    let read = "--resource gs://data --permission storage.objects.get";
    let others = on_bucket("storage.objectViewer", &account("admin"));
    let acl = |bucket| {
        format!("resource \"google_storage_bucket_acl\" \"a\" {{ bucket = \"{bucket}\" }}\n")
    };
    assert_eq!(allows(&(acl("data") + &others), read), Unknown);
    assert_eq!(allows(&(acl("logs") + &others), read), No);

    let member = |role: &str| {
        format!(
            "resource \"google_cloud_identity_group_membership\" \"m\" {{\n group = \"groups/ci@acme.example\"\n \
             preferred_member_key {{ id = \"{}\" }}\n roles {{\n name = \"MEMBER\"\n {role}\n }}\n}}\n",
            email("deployer")
        ) + &on_bucket("storage.objectViewer", "group:ci@acme.example")
    };
    assert_eq!(allows(&member(""), read), Yes);
    let expiry = "expiry_detail { expire_time = \"2020-01-01T00:00:00Z\" }";
    assert_eq!(allows(&member(expiry), read), Unknown);
}

#[test]
fn a_custom_role_holds_a_permission_in_either_spelling() {
    let role = "resource \"google_project_iam_custom_role\" \"r\" {\n role_id = \"reader\"\n title = \"Reader\"\n \
                permissions = [\"storage.objects.get\"]\n}\n";
    let grant = on_bucket("custom", &account("deployer"))
        .replace("roles/custom", "projects/acme/roles/reader");
    let ask =
        |verb| format!("--resource gs://data --permission storage.googleapis.com/objects.{verb}");
    assert_eq!(allows(&(grant.clone() + role), &ask("get")), Yes);
    assert_eq!(allows(&(grant + role), &ask("delete")), No);
}

#[test]
fn explain_judges_an_object_by_its_name() {
    let grant = only_if(
        &on_bucket("storage.objectViewer", &account("deployer")),
        "resource.name.startsWith('projects/_/buckets/data/objects/public/')",
    );
    let read = |name| format!("--resource gs://data/{name} --permission storage.objects.get");
    assert_eq!(allows(&grant, &read("public/a/b.txt")), Yes);
    assert_eq!(allows(&grant, &read("private/b.txt")), No);
}

#[test]
fn a_boundary_leaves_a_request_open() {
    let boundary = r#"resource "google_iam_projects_policy_binding" "b" {
  target {
    principal_set = "//cloudresourcemanager.googleapis.com/projects/acme"
  }
}
"#;
    assert_eq!(allows(boundary, ""), Unknown);
    assert_eq!(allows(&boundary.replace("acme", "other"), ""), Yes);
}

#[test]
fn narrowing_a_grant_is_not_wider() {
    let to_deployer = on_bucket("storage.admin", &account("deployer"));
    assert_eq!(verdict(&on_bucket("storage.admin", "allUsers"), &to_deployer), "narrower");
    let (wide, narrow) =
        (deployer("iam.securityAdmin"), deployer("resourcemanager.projectIamAdmin"));
    assert_ne!(verdict(&deployer("firebase.admin"), &deployer("cloudfunctions.viewer")), "wider");
    assert_eq!(verdict(&narrow, &wide), "wider");
    let by_variable = to_deployer.replace("\"data\"", "var.name") + "variable \"name\" {}\n";
    assert_eq!(verdict(&to_deployer, &by_variable), "unknown");
}

#[test]
fn what_a_workload_may_be_able_to_change_is_not_nobody() {
    let disabled = "resource \"google_service_account\" \"old\" {\n account_id = \"retired\"\n disabled = true\n}\n";
    assert_eq!(reaches("retired", &(deployer("owner") + disabled)), Unknown);
    assert_eq!(reaches("retired", &(deployer(TOKEN_CREATOR) + disabled)), No);
    let held = custom_role(&["storage.objects.get"]) + &deployer("projects/acme/roles/c");
    assert_eq!(reaches("admin", &(on_project("iam.roleAdmin", &repository(2)) + &held)), Unknown);
}

#[test]
fn a_pod_is_unknown_where_its_namespace_or_its_cluster_is_in_doubt() {
    let code = |namespace: &str, more: &str| {
        let member = format!("serviceAccount:acme.svc.id.goog[{namespace}/api]");
        let sandbox = sandbox!();
        sandbox.write("main.tf", with(&(on_account("admin", USER, &member) + more)));
        let command = format!(
            "explain --as kubernetes:pod --set namespace=shop --set service_account=api \
             --provider acme.svc.id.goog --service-account {}",
            email("admin")
        );
        run(&sandbox, &Vec::from_iter(command.split_whitespace())).code
    };
    assert_eq!(code("shop", ""), Some(0));
    assert_eq!(code("${var.namespace}", "variable \"namespace\" {}\n"), Some(3));
    assert_eq!(
        code("shop", "resource \"google_container_cluster\" \"c\" {\n name = \"c\"\n}\n"),
        Some(3)
    );
}

#[test]
fn a_folder_that_is_named_by_number_may_be_the_created_one() {
    let created = "resource \"google_folder\" \"a\" {\n parent = \"organizations/7\"\n}\n";
    let placed = IN_FOLDER.replace("\"5\"", "google_folder.a.name");
    assert_eq!(reaches("admin", &(on_folder(TOKEN_CREATOR) + created + &placed)), Unknown);
}

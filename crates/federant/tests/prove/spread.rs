//! Access is followed to its end: the roles of accounts, and each way to further accounts.

use federant_testkit::sandbox;
use serde_json::{Value, json};

use crate::hcl::{
    POOL, account, bare, diff, email, json, member_of, on_account, on_project, repository, run,
    target, with,
};

const FOLDER: &str = r#"
resource "google_folder" "prod" {
  display_name = "prod"
  parent       = "organizations/7"
}
resource "google_project" "acme" {
  name       = "acme"
  project_id = "acme"
  folder_id  = google_folder.prod.name
}
"#;

const GROUP: &str = r#"
resource "google_cloud_identity_group" "admins" {
  parent = "customers/C1"
  group_key {
    id = "admins@acme.example"
  }
}
"#;

fn deployer(role: &str) -> String {
    on_project(role, &account("deployer"))
}

fn membership() -> String {
    format!(
        "resource \"google_cloud_identity_group_membership\" \"m\" {{\n  group = google_cloud_identity_group.admins.id\n  \
         preferred_member_key {{\n    id = \"{}\"\n  }}\n}}\n",
        email("deployer")
    )
}

fn deny(permission: &str, exception: &str) -> String {
    format!(
        r#"resource "google_iam_deny_policy" "d" {{
  parent = urlencode("cloudresourcemanager.googleapis.com/projects/acme")
  name   = "d"
  rules {{
    deny_rule {{
      denied_principals    = ["principalSet://goog/public:all"]
      exception_principals = [{exception}]
      denied_permissions   = ["iam.googleapis.com/{permission}"]
    }}
  }}
}}
"#
    )
}

fn no_keys(how: &str) -> String {
    format!(
        "resource \"google_org_policy_policy\" \"{how}\" {{\n  name = \"projects/acme/policies/iam.disableServiceAccountKey{how}\"\n  \
         parent = \"projects/acme\"\n  spec {{\n    rules {{\n      enforce = \"TRUE\"\n    }}\n  }}\n}}\n"
    )
}

fn custom_role(permissions: &str) -> String {
    format!(
        "resource \"google_project_iam_custom_role\" \"r\" {{\n  role_id = \"own\"\n  title = \"own\"\n  permissions = [{permissions}]\n}}\n"
    ) + &deployer("projects/acme/roles/own")
}

/// How the repository reaches `admin`: the words of its route, `nobody` or `unknown`.
fn route_to_admin(more: &str) -> String {
    let who = json("who", &with(more));
    match target(&who, &email("admin"))["reached_by"].as_array().unwrap().first() {
        None => "nobody".to_owned(),
        Some(route) if !route["unknown"].is_null() => "unknown".to_owned(),
        Some(route) => route["steps"].to_string(),
    }
}

fn findings(setup: &str, id: &str) -> Vec<Value> {
    let all = json("check", setup)["findings"].as_array().unwrap().clone();
    all.into_iter().filter(|finding| finding["id"] == id).collect()
}

#[test]
fn each_documented_way_reaches_another_account() {
    let on_folder =
        |role| member_of("folder", "folder = google_folder.prod.name", role, &account("deployer"));
    let confined = |role: &str| {
        let condition = format!(
            "  condition {{\n    title = \"t\"\n    expression = \"api.getAttribute('iam.googleapis.com/modifiedGrantsByRole', []).hasOnly(['{role}'])\"\n  }}\n}}\n"
        );
        deployer("resourcemanager.projectIamAdmin").replace("\n}\n", &format!("\n{condition}"))
    };
    let all_accounts = "principalSet://cloudresourcemanager.googleapis.com/projects/123456789012/type/ServiceAccount";
    let token_creator =
        |member: &str| on_account("admin", "iam.serviceAccountTokenCreator", member);
    let pod = "serviceAccount:acme.svc.id.goog[ops/admin]";
    for (more, expected) in [
        (deployer("run.serviceAgent"), "create tokens for any account in the project `acme`"),
        (deployer("editor"), "create a key for"),
        (deployer("resourcemanager.projectIamAdmin"), "grant itself any role on the project"),
        (
            on_account("admin", "iam.serviceAccountAdmin", &account("deployer")),
            "grant itself the tokens of",
        ),
        (
            deployer("run.developer")
                + &on_account("admin", "iam.serviceAccountUser", &account("deployer")),
            "run code as",
        ),
        (custom_role("\"iam.roles.update\""), "edit a custom role"),
        (deployer("iam.workloadIdentityPoolAdmin") + &token_creator(&repository(3)), ""),
        (
            deployer("container.developer") + &on_account("admin", "iam.workloadIdentityUser", pod),
            "",
        ),
        (
            FOLDER.to_owned() + &on_folder("iam.serviceAccountTokenCreator"),
            "any account in the folder",
        ),
        (
            GROUP.to_owned() + &membership() + &token_creator("group:admins@acme.example"),
            "create tokens for",
        ),
        (token_creator(all_accounts), ""),
        (confined("roles/iam.serviceAccountTokenCreator"), "create tokens for"),
        (deployer("iam.serviceAccountKeyAdmin") + &no_keys("Creation"), "create a key for"),
        (
            deployer("iam.serviceAccountTokenCreator") + &deny("serviceAccounts.signJwt", ""),
            "create tokens for",
        ),
    ] {
        let who = json("who", &with(&more));
        let routes = target(&who, &email("admin"))["reached_by"].as_array().unwrap();
        let from_deployer =
            routes.iter().find(|route| route["through"] == json!([email("deployer")]));
        let route = from_deployer.unwrap_or_else(|| panic!("{more}\n{who:#}"));
        assert!(
            route["unknown"].is_null() && route["steps"].to_string().contains(expected),
            "{more}\n{route:#}"
        );
    }

    let key_admin = deployer("iam.serviceAccountKeyAdmin");
    for more in [
        deployer("viewer"),
        deployer("iam.serviceAccountUser"),
        deployer("run.developer"),
        confined("roles/logging.viewer"),
        key_admin.clone() + &no_keys("Creation") + &no_keys("Upload"),
        key_admin.clone() + &deny("serviceAccountKeys.*", ""),
        member_of("project", "project = \"other\"", "owner", &account("deployer")),
        GROUP.to_owned() + &token_creator("group:admins@acme.example"),
    ] {
        assert_eq!(route_to_admin(&more), "nobody", "{more}");
    }
    for more in [
        deployer("brandnew.admin"),
        deployer("organizations/7/roles/elsewhere"),
        member_of("folder", "folder = \"folders/5\"", "owner", &account("deployer")),
    ] {
        assert_eq!(route_to_admin(&more), "unknown", "{more}");
    }
    let exception = format!(
        "\"principal://iam.googleapis.com/projects/-/serviceAccounts/{}\"",
        email("deployer")
    );
    assert!(
        route_to_admin(&(key_admin + &deny("serviceAccountKeys.*", &exception)))
            .contains("create a key")
    );
}

#[test]
fn who_lists_roles_worst_first() {
    let secret = member_of(
        "secret_manager_secret",
        "secret_id = \"db\"",
        "secretmanager.secretAccessor",
        &account("deployer"),
    );
    let who = json("who", &with(&(secret + &deployer("viewer") + &deployer("owner"))));
    let roles = target(&who, &email("deployer"))["roles"].as_array().unwrap();
    let roles: Vec<_> = roles
        .iter()
        .map(|it| format!("{} {}", it["role"], it["resource"]).replace('"', ""))
        .collect();
    assert_eq!(
        roles,
        [
            "roles/owner projects/acme",
            "roles/viewer projects/acme",
            "roles/secretmanager.secretAccessor projects/acme/secrets/db"
        ]
    );
}

#[test]
fn a_resource_of_a_rare_kind_has_its_name_once_even_if_it_is_a_symbol() {
    let repository = member_of(
        "dataform_repository",
        "repository = \"etl-${var.stage}\"",
        "dataform.editor",
        &account("deployer"),
    );
    let who = json("who", &with(&(repository + "variable \"stage\" {}\n")));
    assert_eq!(
        target(&who, &email("deployer"))["roles"][0]["resource"],
        "projects/acme/dataform_repository/etl-${var.stage}"
    );
}

#[test]
fn outside_parties_are_never_nobody() {
    let gke = "//iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/acme.svc.id.goog";
    for (member, words) in [
        ("serviceAccount:other.svc.id.goog[batch/uploader]".to_owned(), "`batch/uploader`"),
        (format!("principal:{gke}/subject/ns/batch/sa/uploader"), "`batch/uploader`"),
        (format!("principalSet:{gke}/namespace/batch"), "namespace `batch`"),
        ("serviceAccount:ci@partner.iam.gserviceaccount.com".to_owned(), "ci@partner"),
        (format!("{}/*", POOL.replace("ci-pool", "partners")), "partners"),
        ("allUsers".to_owned(), "anyone"),
    ] {
        let new = with(&on_account("admin", "iam.workloadIdentityUser", &member));
        let who = json("who", &new);
        let route = &target(&who, &email("admin"))["reached_by"][0];
        assert!(route["outside"] == true && route["who"].to_string().contains(words), "{who:#}");
        assert!(
            ["wider", "unknown"].contains(&diff(&with(""), &new)["verdict"].as_str().unwrap()),
            "{member}"
        );
    }
    let agent = "serviceAccount:service-123456789012@gcp-sa-pubsub.iam.gserviceaccount.com";
    assert_eq!(
        route_to_admin(&on_account("admin", "iam.serviceAccountTokenCreator", agent)),
        "nobody"
    );
}

#[test]
fn pods_get_the_findings_on_roles_and_whole_pools() {
    let findings = |more: &str| {
        let report = json("check", &with(more));
        let all = report["findings"].as_array().unwrap().iter();
        let kinds = all.map(|it| format!("{} {}", it["severity"], it["id"]).replace('"', ""));
        kinds.collect::<Vec<_>>()
    };
    let pod = "serviceAccount:acme.svc.id.goog[ops/admin]";
    let pool = "principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/acme.svc.id.goog";
    let user = on_account("admin", "iam.serviceAccountUser", pod);
    let working = |member: &str| on_account("admin", "iam.workloadIdentityUser", member);
    for (more, expected) in [
        (working(pod), None),
        (user.clone(), Some("error wrong-role")),
        (user.clone() + &working(&format!("{pool}/namespace/web")), Some("error wrong-role")),
        (user.clone() + &working(&format!("{pool}/namespace/ops")), None),
        (user.clone() + &on_project("logging.viewer", pod), None),
        (working(&format!("{pool}/*")), Some("warning whole-pool")),
    ] {
        assert_eq!(findings(&more), Vec::from_iter(expected), "{more}");
    }
}

#[test]
fn a_member_may_name_a_cluster_by_its_id() {
    let cluster = "resource \"google_container_cluster\" \"c\" {\n name = \"c\"\n location = \"us-east1\"\n}\n";
    let member = "principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/\
        acme.svc.id.goog/kubernetes.cluster/https://container.googleapis.com/v1/${google_container_cluster.c.id}";
    let who =
        json("who", &with(&(on_account("admin", "iam.workloadIdentityUser", member) + cluster)));
    let route = target(&who, &email("admin"))["reached_by"][0]["who"].to_string();
    assert!(route.contains("/v1/projects/acme/locations/us-east1/clusters/c`"), "{route}");
}

#[test]
fn who_says_what_one_repository_reaches() {
    let sandbox = sandbox!();
    sandbox
        .write("main.tf", with(&on_account("admin", "iam.workloadIdentityUser", &repository(3))));
    let text = run(&sandbox, &["who", "--from", "3"]).success().to_owned();
    assert!(text.contains(&email("admin")) && !text.contains(&email("deployer")), "{text}");
    assert!(run(&sandbox, &["who", "--from", "4"]).success().contains("reaches nothing"));
}

#[test]
fn diff_counts_what_accounts_hold() {
    let secret = |project: &str| {
        let on = format!("project = \"{project}\"\n  secret_id = \"db\"");
        member_of("secret_manager_secret", &on, "secretmanager.secretAccessor", &repository(2))
    };
    let mints_admin = on_account("admin", "iam.serviceAccountTokenCreator", &account("deployer"));
    let removed = "removed {\n  from = google_project_iam_member.x\n  lifecycle {\n    destroy = false\n  }\n}\n";
    let tag =
        "resource \"google_tags_tag_binding\" \"t\" {\n  parent = \"a\"\n  tag_value = \"b\"\n}\n";
    let none = String::new;
    for (old, new, verdict) in [
        (deployer("viewer"), deployer("owner"), "wider"),
        (deployer("owner"), deployer("viewer"), "narrower"),
        (deployer("storage.admin"), deployer("storage.objectViewer"), "narrower"),
        (deployer("iam.serviceAccountTokenCreator"), mints_admin.clone(), "narrower"),
        (none(), on_project("owner", &account("admin")), "same"),
        (mints_admin.clone(), mints_admin + &on_project("owner", &account("admin")), "wider"),
        (none(), on_project("owner", "user:ann@acme.example"), "same"),
        (secret("dev"), secret("dev") + &secret("prod"), "wider"),
        (
            custom_role("\"dns.changes.get\""),
            custom_role("\"dns.changes.get\", \"dns.changes.create\""),
            "wider",
        ),
        (deny("serviceAccounts.getAccessToken", ""), none(), "wider"),
        (GROUP.to_owned(), GROUP.to_owned() + &membership(), "unknown"),
        (no_keys("Upload"), none(), "unknown"),
        (deployer("viewer"), removed.to_owned(), "unknown"),
        (none(), tag.to_owned(), "unknown"),
    ] {
        let answer = diff(&with(&old), &with(&new));
        assert_eq!(answer["verdict"], verdict, "{old}\nto\n{new}\n{answer:#}");
    }
}

#[test]
fn diff_counts_entry_to_a_pool_and_what_is_never_applied() {
    let (old, pin) = (with(""), "assertion.repository_owner_id == '1000001'");
    let wider = old.replace(pin, "assertion.repository_owner_id in ['1000001', '1000002']");
    let pinned_member = |setup: &str| {
        setup.replace("attribute.repository_id/2", "attribute.ref/x").replace(
            "= \"assertion.ref\"",
            "= \"assertion.repository_owner_id == '1000001' ? 'x' : 'y'\"",
        )
    };
    assert_eq!(diff(&pinned_member(&old), &pinned_member(&wider))["verdict"], "wider");
    let remapped = old.replace("= \"assertion.ref\"", "= \"'refs/heads/main'\"");
    assert_eq!(diff(&old, &remapped)["verdict"], "unknown");

    let ignoring = |setup: &str| {
        setup.replace(
            "  oidc {",
            "  lifecycle {\n    ignore_changes = [attribute_condition]\n  }\n  oidc {",
        )
    };
    assert_eq!(diff(&wider, &old)["verdict"], "narrower");
    assert_eq!(diff(&ignoring(&wider), &ignoring(&old))["verdict"], "unknown");
}

#[test]
fn unreviewed_code_must_not_get_basic_roles_or_other_accounts() {
    let found = findings(&with(&deployer("owner")), "unreviewed-access");
    assert_eq!((found.len(), &found[0]["severity"]), (1, &json!("warning")), "{found:#?}");
    assert!(found[0]["message"].as_str().unwrap().contains("`roles/owner`"));
    assert_eq!(found[0]["reaches"], json!([email("deployer"), email("admin")]));

    let main_only = on_account(
        "deployer",
        "iam.workloadIdentityUser",
        &format!("{POOL}/attribute.ref/refs/heads/main"),
    );
    for setup in [
        with(&deployer("viewer")),
        with(&deployer("storage.admin")),
        bare(&(main_only + &deployer("owner"))),
    ] {
        assert_eq!(findings(&setup, "unreviewed-access"), [] as [Value; 0], "{setup}");
    }
}

#[test]
fn anyone_who_can_become_an_account_is_an_error() {
    let open = |more: &str| {
        bare(more).replace("assertion.repository_owner_id == '1000001'", "assertion.ref != ''")
    };
    let anyone = format!("{POOL}/attribute.ref/refs/heads/main");
    let setup = open(
        &(on_account("deployer", "iam.serviceAccountKeyAdmin", &anyone) + &deployer("editor")),
    );
    let found = findings(&setup, "open-issuer");
    assert_eq!((found.len(), &found[0]["severity"]), (1, &json!("error")), "{found:#?}");
    assert_eq!(found[0]["reaches"], json!([email("deployer"), email("admin")]));

    for grant in [
        on_account("admin", "iam.serviceAccountKeyAdmin", "allAuthenticatedUsers"),
        member_of("project", "project = \"empty\"", "iam.serviceAccountTokenCreator", "allUsers"),
    ] {
        assert_eq!(findings(&bare(&grant), "public-account").len(), 1, "{grant}");
    }
}

#[test]
fn two_authoritative_resources_are_one_error() {
    let binding = |id| {
        let resource = on_account("admin", "iam.workloadIdentityUser", &repository(id));
        resource
            .replace("_iam_member", "_iam_binding")
            .replace("member = \"", "members = [\"")
            .replace("\"\n}", "\"]\n}")
    };
    let found = findings(&bare(&(binding(2) + &binding(3))), "overwritten-binding");
    assert_eq!((found.len(), &found[0]["severity"]), (1, &json!("error")), "{found:#?}");
    assert!(findings(&bare(&binding(2)), "overwritten-binding").is_empty());
}

#[test]
fn a_waiver_covers_only_what_it_was_written_for() {
    let anyone = |name| {
        on_account(
            name,
            "iam.workloadIdentityUser",
            &format!("{POOL}/attribute.ref/refs/heads/main"),
        )
    };
    let stands = |comment: &str, more: &str| {
        let setup = bare(more).replace(
            "assertion.repository_owner_id == '1000001'\"",
            &format!("assertion.ref != ''\" {comment}"),
        );
        !findings(&setup, "open-issuer").is_empty()
    };
    let (bare_comment, for_deployer) = (
        "# federant:ignore open-issuer a demo",
        format!("# federant:ignore open-issuer[error, {}] a demo", email("deployer")),
    );
    assert!(!stands(bare_comment, ""));
    assert!(stands(bare_comment, &anyone("deployer")));
    assert!(!stands(&for_deployer, &anyone("deployer")));
    assert!(stands(&for_deployer, &(anyone("deployer") + &anyone("admin"))));

    let in_string = bare("").replace(
        "assertion.repository_owner_id == '1000001'",
        "assertion.ref != '' // federant:ignore open-issuer no comment of Terraform's",
    );
    assert_eq!(findings(&in_string, "open-issuer").len(), 1);
}

#[test]
fn a_long_chain_is_told_in_linear_space() {
    let size = |length: usize| {
        let link = |at: usize| {
            let from = if at == 0 { "deployer".to_owned() } else { format!("link-{:04}", at - 1) };
            on_account(&format!("link-{at:04}"), "iam.serviceAccountTokenCreator", &account(&from))
        };
        let who = json("who", &with(&(0..length).map(link).collect::<String>()));
        assert_eq!(
            target(&who, &email(&format!("link-{:04}", length - 1)))["reached_by"][0]["through"][0],
            email("deployer")
        );
        who.to_string().len()
    };
    assert!(size(500) < 12 * size(50));
}

//! Set-ups in Terraform: the recorded cases, and what only Terraform can leave unknown or hide.

use federant_testkit::{Ran, repository, sandbox};
use serde_json::Value;

use crate::scene::{ACCOUNT, Answer, PROVIDER, member};

#[test]
fn the_cases_get_their_verdict_stage_and_mentions() {
    let folders = std::fs::read_dir(repository("crates/federant/tests/fixtures/cases")).unwrap();
    let folders: Vec<_> = folders.map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
    assert_eq!(folders.len(), 25);
    for folder in folders {
        let case: Value =
            serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        let text = |field: &str| case[field].as_str().unwrap();
        let mentions: Vec<_> =
            case["mentions"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
        for number in [[].as_slice(), &["--project-number", "acme-prod=123456789012"]] {
            println!("{} {number:?}", folder.display());
            let sandbox = sandbox!();
            let mut command = sandbox.federant(&["explain", "--format", "json"]);
            command.arg(&folder).arg("--claims").arg(folder.join("claims.json")).args(number);
            command.args([
                "--provider",
                text("provider"),
                "--service-account",
                text("service_account"),
            ]);
            let Answer(answer) = Answer::of(&Ran::of(&mut command)).says(&mentions);
            assert_eq!((&answer["allowed"], &answer["stage"]), (&case["allowed"], &case["stage"]));
        }
    }
}

const FEDERATION: &str = r#"
provider "google" { project = "acme-prod" }
variable "unset" {}
locals { pool = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.p.name}" }
resource "google_iam_workload_identity_pool" "p" { workload_identity_pool_id = "pool" }
resource "google_iam_workload_identity_pool_provider" "p" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.p.workload_identity_pool_id
  workload_identity_pool_provider_id = "main"
  attribute_mapping = {
    "google.subject"       = "assertion.sub"
    "attribute.repository" = "assertion.repository"
  }
  attribute_condition = "assertion.repository_owner_id == '1000001'"
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}
resource "google_service_account" "deployer" { account_id = "deployer" }
"#;

/// Lets `selector`, which may be a template, act as the account.
fn binding(name: &str, selector: &str) -> String {
    format!(
        r#"resource "google_service_account_iam_member" "{name}" {{
             service_account_id = google_service_account.deployer.name
             role               = "roles/iam.workloadIdentityUser"
             member             = "${{local.pool}}/{selector}"
           }}
        "#
    )
}

fn bound() -> String {
    FEDERATION.to_owned() + &binding("app", "attribute.repository/acme/octo-app")
}

fn run(terraform: &str, format: &str, arguments: &[&str]) -> Ran {
    let sandbox = sandbox!();
    sandbox.write("main.tf", terraform);
    let fixed = ["explain", ".", "--as", "github:push", "--format", format];
    Ran::of(sandbox.federant(&fixed).args(arguments))
}

#[track_caller]
fn explain(terraform: &str, arguments: &[&str]) -> Answer {
    let asked = ["--provider", PROVIDER, "--service-account", ACCOUNT];
    Answer::of(&run(terraform, "json", &[&asked, arguments].concat()))
}

const OTHER_REPOSITORY: [&str; 2] = ["--set", "repository=acme/site"];

#[test]
fn an_unknown_member_spoils_only_what_it_could_change() {
    let with = |selector| bound() + &binding("more", selector);
    let any = with("attribute.repository/${var.unset}");
    explain(&any, &[]).is("allowed");
    explain(&any, &OTHER_REPOSITORY).is("unknown binding: unknown-value").says(&["--var", "unset"]);
    explain(&any, &["--set", "repository=evil/app"])
        .is("kept out condition: other-owner, unknown-value");
    explain(&any, &["--var", "unset=acme/site", "--set", "repository=acme/site"]).is("allowed");
    explain(&with("attribute.repository/globex/${var.unset}"), &OTHER_REPOSITORY)
        .is("kept out binding: other-workload");
    explain(&any.replace("workloadIdentityUser", "serviceAccountUser"), &[])
        .is("refused binding: wrong-role");
}

#[test]
fn an_unknown_setting_stops_its_own_stage() {
    for (known, unknown, stage) in [
        (r#"provider_id = "main""#, "provider_id = \"main\"\ndisabled = var.unset", "provider"),
        (r#""https://token.actions.githubusercontent.com""#, "var.unset", "credential"),
        (r#""assertion.sub""#, "var.unset", "mapping"),
        ("1000001", "${var.unset}", "condition"),
        (r#""assertion.repository""#, "var.unset", "binding"),
        (r#""roles/iam.workloadIdentityUser""#, "var.unset", "binding"),
    ] {
        let answer = explain(&bound().replace(known, unknown), &[]);
        answer.is(&format!("unknown {stage}: unknown-value")).says(&["--var"]);
    }
    let unused = bound().replace(
        r#""attribute.repository" ="#,
        "\"attribute.x\" = var.unset\n\"attribute.repository\" =",
    );
    explain(&unused, &OTHER_REPOSITORY).is("kept out binding: other-workload");
}

#[test]
fn a_later_refusal_settles_an_earlier_unknown() {
    let answer = explain(&bound().replace("1000001", "${var.unset}"), &OTHER_REPOSITORY);
    answer.is("kept out binding: unknown-value, other-workload");
}

#[test]
fn a_missing_module_may_add_access_and_is_always_reported() {
    let terraform = bound() + "module \"more\" { source = \"example/iam/google\" }\n";
    assert!(explain(&terraform, &[]).is("allowed").0["assumptions"].to_string().contains("more"));
    explain(&terraform, &OTHER_REPOSITORY)
        .is("unknown binding: unread-input")
        .says(&["terraform init"]);
    explain(&terraform.replace("acme/octo", "Acme/octo"), &[])
        .is("unknown binding: unread-input, letter-case");
    assert_eq!(explain(&terraform, &["--set", "aud=x"]).0["allowed"], false);
    let other_provider = PROVIDER.replace("/main", "/other");
    Answer::of(&run(&terraform, "json", &["--provider", &other_provider]))
        .is("unknown provider: unread-input");
}

#[test]
fn an_unknown_number_of_bindings_matters_only_on_their_account() {
    let many = binding("many", "attribute.repository/${each.key}")
        .replace("role   ", "for_each = var.unset\nrole");
    let answer = explain(&(bound() + &many), &OTHER_REPOSITORY);
    assert_eq!(answer.says(&["--var"]).0["allowed"], Value::Null);
    let elsewhere = many.replace(".deployer.", ".other.")
        + "resource \"google_service_account\" \"other\" { account_id = \"builder\" }\n";
    explain(&(bound() + &elsewhere), &OTHER_REPOSITORY).is("kept out binding: other-workload");
}

#[test]
fn a_made_up_project_number_stays_out_of_the_fix() {
    let answer = Answer::of(&run(FEDERATION, "json", &[])).is("refused binding: no-binding");
    assert!(answer.advised("principal").contains("/projects/PROJECT_NUMBER/"));
    assert!(answer.0["assumptions"].to_string().contains("--project-number acme-prod="));
    assert!(!run(FEDERATION, "text", &[]).stdout.contains("9999"));

    // Programs pass the field on to other commands, and people copy the text.
    assert!(answer.text("provider").starts_with("projects/9999"), "{}", answer.0);
    let provider = &crate::scene::PROVIDER.replace("123456789012", "PROJECT_NUMBER");
    Answer::of(&run(&bound(), "json", &["--provider", provider])).is("allowed");

    let sandbox = sandbox!();
    sandbox.write("main.tf", bound());
    let claims = serde_json::json!({
        "iss": "https://token.actions.githubusercontent.com", "aud": format!("//iam.googleapis.com/{provider}"),
        "sub": "s", "repository": "acme/octo-app", "repository_owner_id": "1000001",
    });
    sandbox.write("claims.json", claims.to_string());
    let ran = sandbox.run(&["explain", "--claims", "claims.json", "--provider", provider]);
    assert_eq!(ran.code, Some(0), "{ran}");
}

#[test]
fn sensitive_values_are_hidden_however_they_are_spelt() {
    let secret = "variable \"secret\" {\n  sensitive = true\n  default = \"Hush-Hush\"\n}\n";
    let in_member =
        FEDERATION.to_owned() + secret + &binding("app", "attribute.repository/acme/${var.secret}");
    let in_condition = bound().replace(
        "_id == '1000001'",
        " == '${lower(var.secret)}' && assertion.actor == 'Hush-Hush'",
    ) + secret;
    for terraform in [in_member, in_condition] {
        for (format, repository) in
            [("text", "acme/site"), ("text", "acme/HUSH-hush"), ("json", "acme/hush-hush")]
        {
            let ran = run(&terraform, format, &["--set", &format!("repository={repository}")]);
            assert!(ran.stdout.contains("(sensitive)"), "{ran}");
            assert!(!ran.to_string().to_lowercase().contains("hush"), "{ran}");
        }
    }
}

#[test]
fn a_clause_is_underlined_inside_a_template() {
    let terraform = bound().replace(
        "_id == '1000001'",
        " == \\\"${local.owner}\\\" && assertion.ref_type == 'branch'",
    ) + "locals { owner = \"ACME\" }\n";
    let ran = run(&terraform, "text", &[]);
    let snippet: Vec<_> =
        ran.stdout.lines().skip_while(|line| !line.contains("-->")).take(4).collect();
    insta::assert_snapshot!(snippet.join("\n"), @r#"
      --> main.tf:13:26
       |
    13 |   attribute_condition = "assertion.repository_owner == \"${local.owner}\" && assertion.ref_type == 'branch'"
       |                          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
    "#);
}

const BUCKET: &str = r#"
resource "google_storage_bucket_iam_member" "assets" {
  bucket = "acme-assets"
  role   = "roles/storage.objectViewer"
  member = "${local.pool}/attribute.repository/acme/octo-app"
}
"#;

#[test]
fn direct_grants() {
    let ask = |terraform: &str, arguments: &[&str]| {
        Answer::of(&run(terraform, "json", &[&["--provider", PROVIDER], arguments].concat()))
    };
    let terraform = FEDERATION.to_owned() + BUCKET;
    let repository = member("attribute.repository/acme/octo-app");
    ask(&terraform, &[]).is("allowed").says(&[
        &repository,
        "roles/storage.objectViewer",
        "acme-assets",
    ]);
    let bucket = |more: &[&'static str]| [&["--resource", "gs://acme-assets"], more].concat();
    ask(&terraform, &bucket(&[])).is("allowed");
    ask(&terraform, &bucket(&["--role", "roles/storage.admin"])).is("refused binding: wrong-role");
    ask(&terraform, &bucket(&OTHER_REPOSITORY)).is("kept out binding: other-workload");
    ask(&terraform.replace("acme/octo", "Acme/octo"), &bucket(&[]))
        .is("refused binding: letter-case");
    ask(&terraform, &["--resource", "acme-asets"])
        .is("unknown binding: undeclared-resource")
        .says(&["acme-assets"]);

    let by_prefix =
        "condition {\n title = \"t\"\n expression = \"resource.name.startsWith('a')\"\n}\n  role  ";
    ask(&terraform.replace("  role  ", by_prefix), &bucket(&[]))
        .is("unknown binding: iam-condition");

    let on_project = BUCKET
        .replace("storage_bucket", "project")
        .replace("bucket = \"acme-assets\"", "project = \"acme-prod\"");
    let terraform = FEDERATION.to_owned() + &on_project;
    ask(&terraform, &bucket(&[])).is("unknown binding: project-grant");
    ask(&terraform, &["--resource", "projects/acme-prod"]).is("allowed");
}

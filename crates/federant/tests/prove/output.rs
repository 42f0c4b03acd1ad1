//! What the commands print.

use federant_testkit::{Sandbox, repository, sandbox};
use insta::assert_snapshot;
use serde_json::json;

use crate::{ACCOUNT, Example, OWNER, terraform};

const PREFIX: &str = r#""assertion.repository_owner.startsWith('acme')""#;
const NUMBER: [&str; 2] = ["--project-number", "acme=1"];

fn with_terraform(text: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("main.tf", text);
    sandbox
}

#[test]
fn check_underlines_the_place_and_shows_a_witness() {
    assert_snapshot!(with_terraform(&terraform(PREFIX, "*")).run(&[&["check", "main.tf"], &NUMBER[..]].concat()), @r#"
    exit code 1
    --- stdout
    error[open-issuer]: anyone can get a token from GitHub Actions, and through `pool/github` a stranger reaches `deployer@acme.iam.gserviceaccount.com`
      --> main.tf:10:40
       |
    10 |   attribute_condition                = "assertion.repository_owner.startsWith('acme')"
       |                                        ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
       |
       = witness: the subject `9000010`, with repository "acme-stranger/playground", repository_owner "acme-stranger"
       = fix: admit only your own tokens, with `assertion.repository_owner_id == '...'`

    error[whole-pool]: every identity of the pool `pool`, strangers among them, reaches `deployer@acme.iam.gserviceaccount.com`
      --> main.tf:28:24
       |
    28 |   member             = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.pool.name}/*"
       |                        ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
       |
       = witness: the subject `9000010`, with repository "acme-stranger/playground", repository_owner "acme-stranger"
       = fix: bind `attribute.NAME/VALUE` or `subject/VALUE` for just the workloads that need it
    --- stderr

    2 errors
    read: 1 provider, 1 account, 0 jobs, from main.tf
    "#);
}

#[test]
fn a_comment_with_a_reason_waives_one_finding() {
    let text = terraform(&format!("\"{OWNER}\""), "*");
    let binding = "resource \"google_service_account_iam_member\"";
    let standing = |text: String| {
        let report = with_terraform(&text).run(&["check", ".", "--format", "json"]).json();
        report["findings"].as_array().unwrap().len()
    };
    let above = |line: &str, comment: &str| text.replace(line, &format!("{comment}\n{line}"));
    let waiver = "# federant:ignore whole-pool every repository may read";
    assert_eq!(standing(above(binding, waiver)), 0);
    assert_eq!(standing(above("  member ", waiver)), 0);
    assert_eq!(standing(text.replace("/*\"", &format!("/*\" {waiver}")).replace('\n', "\r\n")), 0);
    assert_eq!(standing(above("  role ", waiver)), 1);
    assert_eq!(standing(above("resource \"google_service_account\"", waiver)), 1);
    assert_eq!(standing(above(binding, "# federant:ignore whole-pool")), 1);
    assert_eq!(standing(above(binding, "# federant:ignore open-issuer another finding")), 1);

    let sarif =
        with_terraform(&above(binding, waiver)).run(&["check", ".", "--format", "sarif"]).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        result["suppressions"],
        json!([{ "kind": "inSource", "justification": "every repository may read" }])
    );
}

#[test]
fn sarif_names_the_rule_and_the_place() {
    let sandbox = sandbox!();
    sandbox.write("my infra/main.tf", terraform(PREFIX, "*"));
    let ran = sandbox.run(&["check", "./my infra", "--format", "sarif"]);
    let run = &ran.json()["runs"][0];
    let result = &run["results"][0];
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        json!([ran.code, result["ruleId"], rule["id"], result["level"]]),
        json!([1, "open-issuer", "open-issuer", "error"])
    );
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        json!([place["artifactLocation"]["uri"], place["region"]["startLine"]]),
        json!(["my%20infra/main.tf", 10])
    );

    let manual = std::fs::read_to_string(repository("docs/findings.md")).unwrap();
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(
            manual.contains(&format!("## `{}`", rule["id"].as_str().unwrap())),
            "{rule} has no entry"
        );
    }
}

#[test]
fn an_unknown_value_says_what_to_supply() {
    let condition = "var.condition";
    let sandbox = with_terraform(&format!(
        "variable \"condition\" {{}}\n{}",
        terraform(condition, "attribute.repository/acme/app")
    ));
    assert_snapshot!(sandbox.run(&[&["check", "main.tf"], &NUMBER[..]].concat()), @r"
    exit code 3
    --- stdout
    warning[unknown]: cannot tell whom `pool/github` admits: `var.condition` has no value
      --> main.tf:11:40
       |
    11 |   attribute_condition                = var.condition
       |                                        ^^^^^^^^^^^^^
       |
       = fix: pass `--var condition=VALUE` or `--var-file FILE`
    --- stderr

    1 unknown
    read: 1 provider, 1 account, 0 jobs, from main.tf
    ");
    assert_eq!(sandbox.run(&["check", ".", "--var", &format!("condition={OWNER}")]).success(), "");
}

#[test]
fn who_speaks_plainly_and_follows_chains() {
    let [admin, root] =
        ["admin", "root"].map(|name| format!("{name}@acme.iam.gserviceaccount.com"));
    let condition = format!(
        "{OWNER} && (assertion.ref_type == 'branch' || assertion.ref.startsWith('refs/tags/v'))"
    );
    let mut example = Example::github(&condition, &["attribute.repository_id/2000002"])
        .bind(&admin, "serviceAccountTokenCreator", &format!("serviceAccount:{ACCOUNT}"))
        .bind(&root, "workloadIdentityUser", &format!("serviceAccount:{admin}"))
        .bind(ACCOUNT, "workloadIdentityUser", &format!("serviceAccount:{root}"))
        .bind(
            "idle@acme.iam.gserviceaccount.com",
            "serviceAccountUser",
            &format!("serviceAccount:{ACCOUNT}"),
        );
    example.0["terraform_workspaces"] =
        json!({ "acme/network": { "apply": "network@acme.iam.gserviceaccount.com" } });
    assert_snapshot!(example.run(&["who"]), @r"
    exit code 0
    --- stdout
    admin@acme.iam.gserviceaccount.com
      GitHub Actions: any branch or pull request of repository 2000002 of owner 1000001
      GitHub Actions: any tag starting with `v` of repository 2000002 of owner 1000001
          by provider pool/first, member attribute.repository_id/2000002
          through deployer@acme.iam.gserviceaccount.com
          `deployer@acme.iam.gserviceaccount.com` can create tokens for `admin@acme.iam.gserviceaccount.com`, with `roles/iam.serviceAccountTokenCreator`
      holds roles/iam.workloadIdentityUser on root@acme.iam.gserviceaccount.com
          so it can create tokens for `root@acme.iam.gserviceaccount.com`

    deployer@acme.iam.gserviceaccount.com
      GitHub Actions: any branch or pull request of repository 2000002 of owner 1000001
      GitHub Actions: any tag starting with `v` of repository 2000002 of owner 1000001
          by provider pool/first, member attribute.repository_id/2000002
      holds roles/iam.serviceAccountTokenCreator on admin@acme.iam.gserviceaccount.com
          so it can create tokens for `admin@acme.iam.gserviceaccount.com`
      holds roles/iam.serviceAccountUser on idle@acme.iam.gserviceaccount.com

    idle@acme.iam.gserviceaccount.com
      no federated workload

    network@acme.iam.gserviceaccount.com
      Terraform run tokens: workspace `network` of organization `acme`, where the phase is `apply`
          by provider terraform_workspaces, member acme/network (apply)

    root@acme.iam.gserviceaccount.com
      GitHub Actions: any branch or pull request of repository 2000002 of owner 1000001
      GitHub Actions: any tag starting with `v` of repository 2000002 of owner 1000001
          by provider pool/first, member attribute.repository_id/2000002
          through deployer@acme.iam.gserviceaccount.com, then admin@acme.iam.gserviceaccount.com
          `deployer@acme.iam.gserviceaccount.com` can create tokens for `admin@acme.iam.gserviceaccount.com`, with `roles/iam.serviceAccountTokenCreator`
          `admin@acme.iam.gserviceaccount.com` can create tokens for `root@acme.iam.gserviceaccount.com`, with `roles/iam.workloadIdentityUser`
      holds roles/iam.workloadIdentityUser on deployer@acme.iam.gserviceaccount.com
          so it can create tokens for `deployer@acme.iam.gserviceaccount.com`
    --- stderr
    read: 2 providers, 4 accounts, 0 jobs, from federant.yaml
    ");
}

#[test]
fn the_words_cover_the_whole_set_and_no_more() {
    let words = |clause: &str| {
        let report =
            Example::github(&format!("assertion.repository_id == '2' && ({clause})"), &["*"])
                .run(&["who", "--format", "json"])
                .json();
        report["targets"][0]["reached_by"][0]["who"].clone()
    };
    let any = "any branch, tag or pull request of repository";
    assert_eq!(
        words("!has(assertion.environment) || assertion.environment == 'test'"),
        json!([
            format!("{any} 2, outside any environment"),
            format!("{any} 2, where the environment is `test`")
        ])
    );
    assert_eq!(
        words("assertion.repository_owner.lowerAscii() == 'a-long-name-for-an-owner'"),
        json!([format!("{any} 2 of owner `a-long-name-for-an-owner` in any letter case")])
    );
    assert_eq!(
        words("assertion.ref_type == 'tag' && assertion.ref != 'refs/tags/old'"),
        json!(["any tag other than `old` of repository 2"])
    );
}

#[test]
fn who_lists_direct_grants() {
    let grant = r#"
resource "google_storage_bucket_iam_member" "site" {
  bucket = "acme-site"
  role   = "roles/storage.objectAdmin"
  member = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.pool.name}/*"
}"#;
    let sandbox =
        with_terraform(&format!("{}{grant}", terraform(PREFIX, "attribute.repository/acme/app")));
    assert_snapshot!(sandbox.run(&[&["who", "."], &NUMBER[..]].concat()), @r"
    exit code 0
    --- stdout
    deployer@acme.iam.gserviceaccount.com
      GitHub Actions: any branch, tag or pull request of repository `app` of owner `acme`
          by provider pool/github, member attribute.repository/acme/app

    storage bucket acme-site
      GitHub Actions: any branch, tag or pull request of any repository of any owner starting with `acme`
          STRANGERS are among them
          by provider pool/github, member *
          with roles/storage.objectAdmin
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from .
    ");
}

#[test]
fn diff_prints_text_and_markdown() {
    let sandbox = sandbox!();
    sandbox.write(
        "old/main.tf",
        terraform(&format!("\"{OWNER} && assertion.ref == 'refs/heads/main'\""), "*"),
    );
    sandbox.write(
        "new/main.tf",
        terraform(&format!("\"{OWNER} && assertion.ref_type == 'tag'\""), "*"),
    );
    let diff =
        |format| sandbox.run(&[&["diff", "old", "new", "--format", format], &NUMBER[..]].concat());
    assert_snapshot!(diff("text"), @r#"
    exit code 1
    --- stdout
    wider: 1 route gained, 1 lost

    + `deployer@acme.iam.gserviceaccount.com`
        gained by any tag of any repository of owner 1000001
        witness: the subject `2000002`, with ref_type "tag", repository "acme/octo-app", repository_owner_id "1000001"
        provider `pool/github`, at new/main.tf:10:40

    - `deployer@acme.iam.gserviceaccount.com`
        lost by branch `main` of any repository of owner 1000001, also on events that outsiders cause, such as `pull_request_target` or `issue_comment`
        witness: the subject `2000002`, with ref "refs/heads/main", repository "acme/octo-app", repository_owner_id "1000001"
        provider `pool/github`, at old/main.tf:10:40

    not compared: whatever is granted outside these inputs
    --- stderr
    read: 1 provider, 1 account, 0 jobs, from new
    "#);
    let markdown = diff("markdown").stdout;
    assert_snapshot!(markdown.lines().take(11).collect::<Vec<_>>().join("\n"), @r#"
    ### Federant: wider

    Result: 1 route gained, 1 lost.

    - **Gained** `deployer@acme.iam.gserviceaccount.com`, provider `pool/github`, at new/main.tf:10:40
      - any tag of any repository of owner 1000001

      <details><summary>Witness</summary>

      ```json
      {
    "#);
}

#[test]
fn text_from_the_set_up_stays_text() {
    let hostile = "<img src=x onerror=alert(1)>\"`[a](b)\u{1b}[2J\n# @all";
    let quiet = Example::new("https://id.acme.example", "", &["subject/job"]);
    let loud = quiet.clone().bind(ACCOUNT, "workloadIdentityUser", &format!("subject/{hostile}*"));
    let page = loud.run(&["report"]).success().to_owned();
    assert!(
        page.contains("&lt;img src=x")
            && !page.contains("<img")
            && page.matches("<script").count() == 1,
        "{page}"
    );
    for command in ["check", "who"] {
        let text = loud.run(&[command]).stdout;
        assert!(text.contains("onerror") && !text.contains('\u{1b}'), "{text}");
    }

    let sandbox = sandbox!();
    quiet.write(&sandbox, "old.yaml");
    loud.write(&sandbox, "new.yaml");
    let markdown = sandbox.run(&["diff", "old.yaml", "new.yaml", "--format", "markdown"]).stdout;
    let line = markdown.lines().find(|line| line.contains("any token")).unwrap();
    let outside_code: String = line.split('`').step_by(2).collect();
    assert!(!outside_code.contains(['<', '[', '@']), "{line}");
}

#[test]
fn no_piece_of_a_sensitive_value_is_shown() {
    let variable = "variable \"repository\" {\n  sensitive = true\n}\n";
    let condition = r#""assertion.repository == '${var.repository}'""#;
    let sandbox = with_terraform(&format!("{variable}{}", terraform(condition, "*")));
    sandbox.write("terraform.tfvars", "repository = \"hushhush/skunkworks\"");
    for command in [
        &["check"][..],
        &["check", "--format", "sarif"],
        &["who"],
        &["who", "--format", "json"],
        &["report"],
    ] {
        let output = sandbox.run(&[command, &["."]].concat()).to_string();
        assert!(
            output.contains("(sensitive)")
                && !output.contains("hushhush")
                && !output.contains("skunkworks"),
            "{output}"
        );
    }
}

#[test]
fn the_report_marks_findings_on_the_graph_and_needs_nothing_else() {
    let sandbox = with_terraform(&terraform(PREFIX, "*"));
    sandbox.run(&["report", ".", "-o", "report.html"]).success();
    let page = sandbox.read("report.html");
    for part in [
        "GitHub Actions",
        "id=\"provider-",
        "<b>deployer</b>",
        "href=\"#finding-1\">open-issuer",
        "id=\"finding-1\"",
    ] {
        assert!(page.contains(part), "no {part} in {page}");
    }
    assert!(!page.contains("src=") && !page.contains("href=\"http") && !page.contains("url("));
    assert_eq!(sandbox.run(&["report", ".", "-o", "main.tf"]).code, Some(2));
}

#[test]
fn who_names_the_mistake_that_leaves_its_answer_open() {
    let ran = Example::github("assertion.repository_id\u{a0}== '2'", &["*"]).run(&["who"]);
    assert!(ran.stdout.contains("does not compile") && ran.code == Some(3), "{ran}");
    assert!(ran.stderr.contains("though it is invalid: invalid CEL"), "{ran}");
}

#[test]
fn a_word_in_an_arn_lets_in_every_role_but_not_the_root_user() {
    let example = Example::new("", "assertion.arn.contains('deploy')", &["*"]).with(|provider| {
        provider.as_object_mut().unwrap().retain(|key, _| key == "attribute_condition");
        provider["aws"] = json!({"account_id": "111122223333"});
    });
    let words = example.run(&["who"]).stdout;
    // Whoever assumes a role chooses the session's name.
    assert!(words.contains("any role") && !words.contains("root"), "{words}");
}

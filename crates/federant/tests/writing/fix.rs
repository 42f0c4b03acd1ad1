//! Edits to the set-up.

use federant_testkit::{Ran, sandbox};

use super::{CONDITION, TERRAFORM, changed, fix};

const POOL: &str = "${google_iam_workload_identity_pool.ci.name}";
const SCHEME: (&str, &str) = ("principalSet:", "principal:");
const ROLE: (&str, &str) = ("workloadIdentityUser", "serviceAccountUser");

#[track_caller]
fn assert_mended(broken: &str, mended: &str) -> Ran {
    let sandbox = sandbox!();
    sandbox.write("main.tf", broken);
    let ran = fix(&sandbox);
    assert_eq!(sandbox.read("main.tf"), mended, "{ran}");
    ran
}

#[track_caller]
fn assert_left(broken: &str, reason: &str) {
    let ran = assert_mended(broken, broken);
    assert!(ran.stderr.contains(reason), "{ran}");
}

#[test]
fn members_roles_and_misspelt_attributes_are_mended() {
    let pools = "locations/global/workloadIdentityPools";
    let [by_id, by_variable] = ["acme-prod", "${google_service_account.deployer.project}"]
        .map(|project| format!("projects/{project}/{pools}/ci-pool"));
    for mistakes in [
        &[SCHEME][..],
        &[ROLE],
        &[(POOL, &by_id)],
        &[(POOL, &by_variable)],
        &[("ci.name}", "ci.id}")],
        &[("ci.name}", "ci.workload_identity_pool_id}")],
        &[("pool.ci.name}", "pool_provider.github.name}")],
        &[("\"principalSet:", "\"serviceAccount:principalSet:")],
        &[("/attribute.repository/", "/attribute.repostory/")],
        // Each of these hides the next.
        &[SCHEME, ROLE, ("/attribute.repository/", "/attribute.repostory/")],
    ] {
        let ran = assert_mended(&changed(TERRAFORM, mistakes), TERRAFORM);
        assert_eq!(ran.code, Some(0), "{ran}");
        assert!(ran.stderr.contains("gained by") && ran.stderr.contains("acme/app"), "{ran}");
    }
}

#[test]
fn a_missing_mapping_is_added_in_the_style_of_the_others() {
    let entries = "\"google.subject\"       = \"assertion.repository_id\"\n    \
                   \"attribute.repository\" = \"assertion.repository\"";
    let broken =
        changed(TERRAFORM, &[(entries, r#""google.subject" = "assertion.repository_id""#)]);
    assert_mended(&broken, TERRAFORM);

    let in_one_line = |entries: &str| {
        let old = "{\n    \"google.subject\" = \"assertion.repository_id\"\n  }";
        changed(&broken, &[(old, &format!("{{ {entries} }}"))])
    };
    let subject = r#""google.subject" = "assertion.repository_id""#;
    let both = format!(r#"{subject}, "attribute.repository" = "assertion.repository""#);
    assert_mended(&in_one_line(subject), &in_one_line(&both));
}

#[test]
fn an_open_prefix_is_closed_around_the_interpolations() {
    let with = |test: &str| {
        let condition = format!(
            "<<-CEL\n    assertion.repository_owner_id == '${{var.owner}}' &&\n    \
             assertion.ref{test} &&\n    assertion.event_name == 'push'\n  CEL"
        );
        changed(TERRAFORM, &[(CONDITION, &condition)]) + "variable \"owner\" {}\n"
    };
    let ran =
        assert_mended(&with(".startsWith('refs/heads/main')"), &with(" == 'refs/heads/main'"));
    assert!(ran.stderr.contains("narrower: no workload gains access"), "{ran}");
}

#[test]
fn a_prefix_is_closed_where_strangers_pass_or_its_quotes_are_computed() {
    let with = |test: &str| {
        let by_ref = [
            (r#"= "assertion.repository""#, r#"= "assertion.ref""#),
            ("acme/app", "refs/heads/main"),
        ];
        changed(&changed(TERRAFORM, &by_ref), &[(CONDITION, &format!("\"assertion.{test}\""))])
    };
    for (open, closed) in [
        ("repository.startsWith('acme')", "repository.startsWith('acme/')"),
        ("repository_owner.startsWith('acme')", "repository_owner == 'acme'"),
        (
            r#"sub.startsWith(${jsonencode("repo:acme/app")})"#,
            r#"sub.startsWith(${jsonencode("repo:acme/app")} + ':')"#,
        ),
    ] {
        assert_mended(&with(open), &with(closed));
    }
    let family =
        r#""assertion.repository_id == '7' && assertion.ref.startsWith('refs/heads/release')""#;
    assert_left(&changed(TERRAFORM, &[(CONDITION, family)]), "nothing to change");
}

#[test]
fn many_mistakes_and_many_instances_are_mended_together() {
    let (rest, member) = TERRAFORM.split_at(TERRAFORM.rfind("resource ").unwrap());
    let member = member.replace(
        "\n  service_account_id",
        "\n  for_each = toset([\"a\", \"b\"])\n  service_account_id",
    );
    let copy = |n| {
        changed(
            &member,
            &[("\"deployer\"", &format!("\"m{n}\"")), ("/app", &format!("/${{each.key}}{n}"))],
        )
    };
    let right = rest.to_owned() + &String::from_iter((0..20).map(copy));
    assert_mended(&changed(&right, &[SCHEME]), &right);
    assert_mended(&changed(TERRAFORM, &[("owner_id", "ownerid")]), TERRAFORM);
}

#[test]
fn no_edit_lets_a_stranger_in() {
    let open = [
        SCHEME,
        (CONDITION, r#""assertion.ref == 'refs/heads/main'""#),
        (r#"= "assertion.repository""#, r#"= "assertion.workflow""#),
    ];
    let broken = changed(TERRAFORM, &open);
    assert_left(&broken, "left malformed-principal");
}

#[test]
fn a_value_that_means_something_else_too_is_left() {
    let shared = changed(TERRAFORM, &[(r#""roles/iam.workloadIdentityUser""#, "local.role")])
        + "locals {\n  role = \"roles/iam.serviceAccountUser\"\n}\n";
    assert_mended(&shared, &changed(&shared, &[(ROLE.1, ROLE.0)]));
    assert_left(&(shared + "output \"role\" { value = local.role }\n"), "other settings");

    let with_person = [
        ROLE,
        ("iam_member", "iam_binding"),
        ("member             = ", "members = [\"user:ada@example.com\", "),
        ("acme/app\"", "acme/app\"]"),
    ];
    assert_left(&changed(TERRAFORM, &with_person), "another value");
}

#[test]
fn a_number_that_only_stands_in_is_never_written() {
    let counted = [
        ("= \"ci-pool\"", "= \"ci-pool\"\n  count = 1"),
        ("pool.ci.workload", "pool.ci[0].workload"),
        (POOL, "projects/acme-prod/locations/global/workloadIdentityPools/ci-pool"),
    ];
    let broken = changed(TERRAFORM, &counted);
    assert_left(&broken, "not known");

    let sandbox = sandbox!();
    sandbox.write("main.tf", &broken);
    sandbox.run(&["check", "--fix", "--project-number", "acme-prod=42"]).success();
    assert_eq!(sandbox.read("main.tf"), broken.replace("projects/acme-prod", "projects/42"));
}

#[test]
fn a_module_is_edited_only_if_it_is_named_and_not_downloaded() {
    let (sandbox, broken) = (sandbox!(), changed(TERRAFORM, &[SCHEME]));
    std::fs::create_dir(sandbox.path(".git")).unwrap();
    sandbox.write("prod/main.tf", "module \"ci\" {\n  source = \"../modules/ci\"\n}\n");
    sandbox.write("modules/ci/main.tf", &broken);
    let ran = sandbox.run(&["check", "--fix", "prod"]);
    assert!(ran.stderr.contains("outside the folders"), "{ran}");
    fix(&sandbox);
    assert_eq!(sandbox.read("modules/ci/main.tf"), TERRAFORM);

    let sandbox = sandbox!();
    let manifest = r#"{"Modules": [{"Key": "ci", "Source": "registry.terraform.io/acme/ci/google", "Dir": ".terraform/modules/ci"}]}"#;
    sandbox.write("main.tf", "module \"ci\" {\n  source = \"acme/ci/google\"\n}\n");
    sandbox.write(".terraform/modules/modules.json", manifest);
    sandbox.write(".terraform/modules/ci/main.tf", &broken);
    assert!(fix(&sandbox).stderr.contains("downloaded module"));
    assert_eq!(sandbox.read(".terraform/modules/ci/main.tf"), broken);
}

#[test]
fn yaml_is_mended_too() {
    let right = "version: 1
projects:
  acme-prod:
    number: '42'
    pools:
      ci-pool:
        providers:
          github:
            oidc: { issuer_uri: 'https://token.actions.githubusercontent.com' }
            attribute_mapping:
              google.subject: assertion.repository_id # short
              attribute.repository_id: assertion.repository_id
            attribute_condition: >-
              assertion.repository_owner_id == '1' &&
              assertion.ref == 'refs/heads/main'
service_accounts:
  deployer@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members: ['principalSet://iam.googleapis.com/projects/42/locations/global/workloadIdentityPools/ci-pool/attribute.repository_id/7']
";
    let mistakes = [
        ROLE,
        ("projects/42", "projects/acme-prod"),
        ("              attribute.repository_id: assertion.repository_id\n", ""),
        (" == 'refs/heads/main'", ".startsWith('refs/heads/main')"),
    ];
    let sandbox = sandbox!();
    sandbox.write("federant.yaml", changed(right, &mistakes));
    let ran = fix(&sandbox);
    assert_eq!(sandbox.read("federant.yaml"), right, "{ran}");
}

#[test]
fn encodings_and_line_ends_survive() {
    let unmapped = "\n    \"attribute.repository\" = \"assertion.repository\"";
    let broken =
        changed(TERRAFORM, &[SCHEME, (unmapped, ""), ("subject\"       =", "subject\" =")]);
    let encodings: [fn(&str) -> Vec<u8>; 2] =
        [|text| text.into(), |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()];
    for encode in encodings {
        let saved = |text: &str| encode(&format!("\u{feff}# é\n{text}").replace('\n', "\r\n"));
        let sandbox = sandbox!();
        let path = sandbox.write("main.tf", saved(&broken));
        let ran = fix(&sandbox);
        assert!(std::fs::read(path).unwrap() == saved(TERRAFORM), "{ran}");
        assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
    }
}

#[test]
fn a_dry_run_and_sarif_carry_the_edit_and_change_nothing() {
    let (sandbox, broken) = (sandbox!(), changed(TERRAFORM, &[SCHEME]));
    sandbox.write("main.tf", &broken);
    let sarif = sandbox.run(&["check", "--format", "sarif"]).json();
    let json = sandbox.run(&["check", "--fix", "--dry-run", "--format", "json"]).json();
    let ran = sandbox.run(&["check", "--fix", "--dry-run"]);
    assert_eq!((ran.code, sandbox.read("main.tf")), (Some(1), broken.clone()));
    assert_eq!(json["fixes"]["patch"], ran.stdout);
    assert_eq!(json["fixes"]["diff"]["verdict"], "wider");

    let change = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "main.tf");
    let replacement = &change["replacements"][0];
    let line = |key| replacement["deletedRegion"][key].as_u64().unwrap() as usize - 1;
    let mut lines = Vec::from_iter(broken.split_inclusive('\n'));
    let text = replacement["insertedContent"]["text"].as_str().unwrap();
    lines.splice(line("startLine")..line("endLine"), [text]);
    assert_eq!(lines.concat(), TERRAFORM);

    Ran::with_input(sandbox.program("git").arg("apply"), &ran.stdout).success();
    assert_eq!(sandbox.read("main.tf"), TERRAFORM);
}

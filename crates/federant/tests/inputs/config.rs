//! `federant.yaml`.

use federant_core::setup::{Labels, ServiceAccount};
use federant_core::source::Source;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

const WHOLE: &str = r#"version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      pipelines:
        display_name: CI
        disabled: true
        providers:
          github:
            description: Pushes
            oidc:
              issuer_uri: https://token.actions.githubusercontent.com
              allowed_audiences:
                - acme
            attribute_mapping:
              google.subject: assertion.sub
            attribute_condition: |
              assertion.repository_owner_id == '1' &&
                assertion.ref == 'refs/heads/main'
          amazon:
            aws:
              account_id: "012345678901"
              require_signed_target: false
          runs:
            terraform_run: {}
service_accounts:
  deployer@acme-prod.iam.gserviceaccount.com:
    unique_id: "100000000000000000001"
    bindings:
      - role: projects/acme-prod/roles/minter
        members:
          - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/*
        condition:
          title: expires
          expression: request.time < timestamp('2040-01-01T00:00:00Z')
custom_roles:
  projects/acme-prod/roles/minter:
    permissions:
      - iam.serviceAccounts.getAccessToken
terraform_workspaces:
  acme/network: deployer@acme-prod.iam.gserviceaccount.com
  acme/data:
    plan: reader@acme-prod.iam.gserviceaccount.com
"#;

fn exported(text: impl AsRef<[u8]>) -> Ran {
    let sandbox = sandbox!();
    sandbox.write("federant.yaml", text);
    sandbox.run(&["export", "federant.yaml"])
}

#[test]
fn every_field_is_read_and_written() {
    assert_eq!(exported(WHOLE).stdout, WHOLE);
}

#[test]
fn the_way_it_is_typed_or_saved_does_not_matter() {
    let utf16 =
        [0xfeff].into_iter().chain(WHOLE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 7] = [
        WHOLE.replace('"', "").into(),
        WHOLE.replace('\n', "\r\n").into(),
        format!("\u{feff}---\n# ours\n{WHOLE}...\n").into(),
        WHOLE
            .replace("    unique_id", "    description:\n    unique_id")
            .replace("true", "True")
            .replace(" {}", "")
            .into(),
        WHOLE.replace("display_name: CI", "<<: {display_name: CI, disabled: false}").into(),
        WHOLE
            .replace("  deployer@", "  &it deployer@")
            .replace(&format!("network: {DEPLOYER}"), "network: *it")
            .into(),
        utf16,
    ];
    for form in forms {
        assert_eq!(exported(form).stdout, WHOLE);
    }
}

#[test]
fn all_mistakes_show_at_once() {
    let text = WHOLE
        .replace("issuer_uri", "isuer_uri")
        .replace("disabled: true", "disabled: no")
        .replace("assertion.sub", "assertoin.sub")
        .replace("runs:", "amazon:");
    insta::assert_snapshot!(exported(text), @r#"
    exit code 2
    --- stderr
    error: expected `true` or `false`, found text
     --> federant.yaml:8:19
      |
    8 |         disabled: no
      |                   ^^

    error: unknown key `isuer_uri`
      --> federant.yaml:13:15
       |
    13 |               isuer_uri: https://token.actions.githubusercontent.com
       |               ^^^^^^^^^
       |
       = help: did you mean `issuer_uri`?

    error: unknown variable `assertoin`
      --> federant.yaml:17:31
       |
    17 |               google.subject: assertoin.sub
       |                               ^^^^^^^^^
       |
       = help: did you mean `assertion`?

    error: `amazon` already appears on line 21
      --> federant.yaml:25:11
       |
    25 |           amazon:
       |           ^^^^^^

    error: stopped by the 4 mistakes above
    "#);
}

#[test]
fn yaml_that_would_change_the_meaning_is_refused() {
    let bomb = (1..12)
        .map(|at| format!("a{at}: &a{at} [{}]\n", vec![format!("*a{}", at - 1); 9].join(", ")));
    for (text, message) in [
        (
            WHOLE.replace("expression: request", "expression: !has(a) && request"),
            "leading `!` as a tag",
        ),
        (WHOLE.replace("expression: request", "expression: a ? b : request"), "needs quoting"),
        (format!("{WHOLE}---\n{WHOLE}"), "only one YAML document"),
        (WHOLE.replace("version: 1", "version: 2"), "reads only version 1"),
        (WHOLE.replace("version: 1", "version:\u{a0}1"), "non-breaking space"),
        (WHOLE.replace("    number", "\tnumber"), "indent with spaces"),
        (String::new(), "`version: 1` is missing"),
        (
            format!("a0: &a0 x\n{}", bomb.collect::<String>()),
            "the aliases stand for more than 64 MiB",
        ),
        (format!("a: {}{}", "[".repeat(100), "]".repeat(100)), "more than 64 levels deep"),
    ] {
        assert_fails(&exported(text), 2, &[message, "federant.yaml:"]);
    }
}

#[test]
fn it_combines_with_terraform() {
    let sandbox = terraform("");
    let member = format!("principalSet://iam.googleapis.com/{POOL}/attribute.repository/acme/app");
    let text = format!(
        "version: 1\nservice_accounts:\n  {DEPLOYER}:\n    bindings: [{{role: roles/iam.workloadIdentityUser, members: ['{member}']}}]"
    );
    sandbox.write("extra.yaml", text);
    assert_eq!(repositories(&export(&sandbox, &[".", "extra.yaml"])), ["acme/app"]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn any_text_reads_back_the_same(
        text in prop_oneof![any::<String>(), "[-a:# \n\r\t'\"|<~0.\u{85}\u{2028}\u{feff}]{0,8}", "(a| |\n|#|-){0,9}", "a{990,1100}"]
    ) {
        let located = Source::new("", "").span(0..0).holding(text.clone());
        let labels = Labels { display_name: None, description: Some(located.clone()) };
        let account = ServiceAccount { email: located, unique_id: None, labels, disabled: None, bindings: Vec::new() };
        let setup = federant_core::Setup { service_accounts: vec![account], ..Default::default() };
        let (read, problems) = federant_setup::config::read(&Source::new("", federant_setup::to_yaml(&setup).text));
        prop_assert!(problems.is_empty(), "{problems:?}");
        prop_assert_eq!(&read.service_accounts[0].email.value, &text);
        prop_assert_eq!(&read.service_accounts[0].labels.description.as_ref().unwrap().value, &text);
    }
}

//! What stops `serve` from starting, and how it says so.

use federant_testkit::{Ran, Served, repository, sandbox};
use insta::assert_snapshot;

use crate::rig::World;

#[test]
fn every_mistake_is_shown_at_once_in_its_place() {
    let setup = "\
version: 1
projects:
  acme-prod:
    number: 123456789012
    pools:
      pipelines:
        providers:
          terraform:
            oidc:
              issuer_uri: http://app.terraform.io
              allowed_audience: [one]
            attribute_mapping:
              google.subject: assertion.sub.startWith('x')
            attribute_condition: assertion.terraform_organization_id=='org-1' && terraform_workspace_id=='ws-1'
          github:
            oidc: {issuer_uri: https://token.actions.githubusercontent.com/}
            attribute_mapping: {google.subject: assertion.sub}
service_accounts:
  deployer@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principalSet://iam.googleapis.com/projects/acme-prod/locations/global/workloadIdentityPools/pipelines/*
";
    assert_snapshot!(Ran::of(&mut sandbox!().serve(setup)));
}

#[test]
fn a_malformed_mapping_is_refused_with_its_cause() {
    let start =
        |mapping| Ran::of(sandbox!().federant(&["serve"]).env("SA_MAPPING_CONFIG", mapping));
    assert_snapshot!(start(r#"{"acme/network": "a@b.iam.gserviceaccount.com",}"#));
    assert_snapshot!(start(
        r#"{"network": "a@b.iam.gserviceaccount.com", "acme/app": "deployer"}"#
    ));
}

#[test]
fn unsafe_or_unusable_settings_are_refused() {
    let world = World::new();
    for (name, value, cause) in [
        ("FEDERANT_LISTEN", "0.0.0.0:0", "needs FEDERANT_TOKEN_KEYS"),
        ("FEDERANT_TOKEN_KEYS", "dG9vIHNob3J0", "FEDERANT_TOKEN_KEYS: key 1 is not 32 bytes"),
        ("FEDERANT_IAM_CREDENTIALS_URL", "http://iam.example", "only over https"),
        ("FEDERANT_TERRAFORM_URL", "https://terraform.example/api/v2", "no path"),
        ("FEDERANT_LISTEN", world.sts.host(), "cannot listen on"),
    ] {
        let ran = Ran::of(world.command(&world.setup()).env(name, value));
        assert!(
            ran.code == Some(2) && ran.stderr.contains(cause) && !ran.stderr.contains("dG9v"),
            "{ran}"
        );
    }
    assert!(world.sandbox.run(&["serve", "."]).stderr.contains("`federant export .` writes one"));
    assert!(sandbox!().run(&["serve"]).stderr.contains("there is no set-up"));
}

#[test]
fn run_tokens_need_a_condition_on_hcp_terraform_but_not_on_ones_own() {
    let world = World::new();
    let setup = world
        .setup()
        .replace("attribute_condition: assertion.terraform_organization_name == 'acme'", "");
    let on_hcp = Ran::of(world.command(&setup).env_remove("FEDERANT_TERRAFORM_URL"));
    assert!(on_hcp.stderr.contains("anyone can get a token from HCP Terraform"), "{on_hcp}");
    assert_eq!(Served::start(&mut world.command(&setup)).get("/ready").status, 200);
}

#[test]
fn a_shared_issuer_needs_a_condition_that_is_proved_to_pin_tenants() {
    let example = std::fs::read_to_string(repository("examples/pipelines/federant.yaml")).unwrap();
    let sandbox = sandbox!();
    let with = |condition| {
        sandbox.serve(&example.replace("assertion.repository_owner_id == '1000001'", condition))
    };
    for open in [
        "assertion.ref == 'refs/heads/main'",
        "assertion.repository.startsWith('acme')",
        "assertion.repository_owner_id == '1000001' || assertion.environment == 'production'",
        "assertion.repository_owner != 'globex'",
    ] {
        let ran = Ran::of(&mut with(open));
        assert!(ran.code == Some(2) && ran.stderr.contains("--> federant.yaml:14"), "{ran}");
    }
    for pinned in ["assertion.repository_owner == 'acme'", "assertion.sub.startsWith('repo:acme/')"]
    {
        assert_eq!(Served::start(&mut with(pinned)).get("/health").status, 200);
    }
}

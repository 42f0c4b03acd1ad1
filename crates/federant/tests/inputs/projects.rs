//! Project ids and numbers, and several inputs together.

use federant_setup::{Input, Options};

use crate::*;

fn literal(number: &str) -> String {
    binding(&format!(
        r#"["principalSet://iam.googleapis.com/{}/*"]"#,
        POOL.replace("123456789012", number)
    ))
}

#[test]
fn the_number_is_taken_from_the_request_and_said_to_be() {
    let answer = explain(&terraform(&binding(r#"["${local.repo}/acme/app"]"#)), "acme/app", &["."]);
    assert_eq!(answer["allowed"], true);
    assert_has(&answer["assumptions"], "`123456789012`, as in the request");
}

#[test]
fn the_number_is_taken_from_a_member_but_never_for_an_export() {
    let ran = terraform(&literal("555555555555")).run(&["export", "."]);
    assert_fails(
        &ran,
        3,
        &["`555555555555`, as elsewhere in the inputs", "--project-number acme-prod=NUMBER"],
    );
}

#[test]
fn a_member_with_another_number_than_the_request_binds_another_pool() {
    assert_eq!(explain(&terraform(&literal("555555555555")), "acme/app", &["."])["allowed"], false);
}

#[test]
fn a_variable_for_the_number_need_not_be_set_but_one_for_the_id_stays_a_mistake() {
    let sandbox = terraform(&(literal("${var.project_number}") + "variable \"project_number\" {}"));
    assert_eq!(explain(&sandbox, "acme/app", &["."])["allowed"], true);

    sandbox.write("base.tf", PROJECT.replace("\"acme-prod\"", "var.project") + BASE);
    sandbox.write("main.tf", literal("${var.project}") + "variable \"project\" {}");
    let answer = explain(&sandbox, "acme/app", &["."]);
    assert_eq!(answer["allowed"], false);
    assert_has(&answer["cause"], "projects/acme-prod");
}

#[test]
fn the_project_comes_from_an_option_the_environment_or_the_request() {
    let sandbox = terraform(&binding(r#"["${local.repo}/acme/app"]"#));
    sandbox.write("base.tf", BASE);
    assert_fails(
        &sandbox.run(&["export", "."]),
        3,
        &["the provider sets no `project`", "--project ID"],
    );
    assert_has(export(&sandbox, &[".", "--project=acme-prod"]).success(), DEPLOYER);
    let ran =
        Ran::of(sandbox.federant(&["export", ".", NUMBER]).env("GOOGLE_PROJECT", "acme-prod"));
    assert_has(ran.success(), DEPLOYER);
    let answer = explain(&sandbox, "acme/app", &["."]);
    assert_eq!(answer["allowed"], true);
    assert_has(&answer["assumptions"], "`acme-prod`, as in the request");
}

fn two_stacks() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("pool/main.tf", BASE);
    let own = r#"
variable "repository" {}
resource "google_service_account" "deployer" { account_id = "deployer" }
"#;
    let member = format!(
        r#"["principalSet://iam.googleapis.com/{POOL}/attribute.repository/${{var.repository}}"]"#
    );
    sandbox.write("app/main.tf", binding(&member) + own);
    sandbox
}

#[test]
fn each_input_has_its_own_project_and_variables() {
    let options =
        ["--project=pool:acme-prod", "--project=acme-app", "--var=app/:repository=acme/app"];
    let ran = export(&two_stacks(), &[&["pool", "app"], &options[..]].concat());
    assert_eq!(repositories(&ran), ["acme/app"]);
    assert_has(&ran, "  acme-prod:\n    number: \"123456789012\"\n    pools:");
    assert_has(&ran, "deployer@acme-app.iam.gserviceaccount.com:");
}

#[test]
fn a_pool_in_a_project_without_pools_is_unknown() {
    let answer = explain(
        &two_stacks(),
        "acme/app",
        &["app", "--project=acme-prod", "--var=repository=acme/app"],
    );
    assert_eq!(answer["allowed"], Value::Null);
}

#[test]
fn what_two_inputs_declare_differently_is_unknown() {
    let sandbox = two_stacks();
    sandbox.write("copy/main.tf", BASE);
    export(&sandbox, &["pool", "copy", "--project=acme-prod"]).success();
    sandbox.write("copy/main.tf", BASE.replace("'acme'", "'other'"));
    let ran = export(&sandbox, &["pool", "copy", "--project=acme-prod"]);
    assert_fails(&ran, 3, &["the provider `github` is declared twice, in different ways"]);
}

#[test]
fn a_change_cannot_pass_a_strangers_pool_off_as_the_projects_own() {
    let old = terraform(&binding(r#"["${local.repo}/acme/app"]"#));
    let new = terraform(&literal("666666666666"));
    let [old, new] = [&old, &new].map(|it| [Input { path: it.path(""), ..Input::default() }]);
    let (old, new) = federant_setup::read_both(&old, &new, &Options::default()).unwrap();
    let [old, new] = [&old, &new].map(|reading| reading.environments[0].model.setup());
    let [before, after] =
        [&old, &new].map(|setup| &setup.projects[0].number.as_ref().unwrap().value);
    assert_eq!(before, after);
    assert_eq!(new.stand_in(after), Some("acme-prod"));
}

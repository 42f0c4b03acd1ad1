//! Local and downloaded modules.

use crate::*;

const GRANT: &str = r#"
variable "account" {}
variable "member" {}

resource "google_service_account_iam_member" "this" {
  service_account_id = var.account
  role               = "roles/iam.workloadIdentityUser"
  member             = var.member
}
"#;

fn call(source: &str) -> String {
    format!(
        r#"module "grant" {{
  {source}
  for_each = toset(["api", "web"])
  account  = google_service_account.deployer.name
  member   = "${{local.repo}}/acme/${{each.key}}"
}}"#
    )
}

#[test]
fn local_modules_are_instantiated() {
    let sandbox = terraform(&call(r#"source = "./modules/grant""#));
    sandbox.write("modules/grant/main.tf", GRANT);
    assert_eq!(repositories(&export(&sandbox, &["."])), ["acme/api", "acme/web"]);
}

#[test]
fn a_remote_module_is_read_only_once_the_right_one_is_downloaded() {
    let sandbox = terraform(&call("source = \"acme/grant/google\"\n  version = \"~> 2.0\""));
    let missing = ["the module `grant` is not on disk", "main.tf:1:1", "terraform init"];
    assert_fails(&export(&sandbox, &["."]), 3, &missing);
    assert_eq!(explain(&sandbox, "acme/api", &["."])["allowed"], Value::Null);

    sandbox.write(".terraform/modules/grant/main.tf", GRANT);
    let install = |version: &str| {
        let record = serde_json::json!({"Key": "grant", "Source": "registry.terraform.io/acme/grant/google",
            "Version": version, "Dir": ".terraform/modules/grant"});
        sandbox.write(".terraform/modules/modules.json", format!(r#"{{"Modules": [{record}]}}"#));
    };
    install("1.9.0");
    assert_fails(&export(&sandbox, &["."]), 3, &missing);
    install("2.1.0");
    assert_eq!(repositories(&export(&sandbox, &["."])), ["acme/api", "acme/web"]);
}

#[test]
fn a_module_that_is_switched_off_need_not_be_there() {
    let sandbox = terraform("module \"off\" {\n  source = \"acme/grant/google\"\n  count = 0\n}");
    export(&sandbox, &["."]).success();
}

#[test]
fn two_modules_may_feed_each_other() {
    let calls = r#"
module "a" {
  source = "./pass"
  first  = "acme"
  second = module.b.first
}
module "b" {
  source = "./pass"
  first  = "${module.a.first}/app"
  second = null
}"#;
    let sandbox = terraform(&(binding(r#"["${local.repo}/${module.a.second}"]"#) + calls));
    let pass = ["first", "second"]
        .map(|it| format!("variable \"{it}\" {{}}\noutput \"{it}\" {{ value = var.{it} }}\n"));
    sandbox.write("pass/main.tf", pass.concat());
    assert_eq!(repositories(&export(&sandbox, &["."])), ["acme/app"]);
}

#[test]
fn modules_take_their_project_from_the_provider_that_they_are_given() {
    let sandbox = terraform(
        r#"
provider "google" {
  alias   = "data"
  project = "acme-data"
}
module "inherits" {
  source = "./account"
  member = "${local.repo}/acme/a"
}
module "given" {
  source    = "./account"
  providers = { google = google.data }
  member    = "${local.repo}/acme/b"
}"#,
    );
    let own = "resource \"google_service_account\" \"own\" { account_id = \"worker\" }";
    sandbox.write(
        "account/main.tf",
        GRANT.replace("var.account", "google_service_account.own.name") + own,
    );
    let ran = export(&sandbox, &["."]);
    assert_has(ran.success(), "worker@acme-prod.iam.gserviceaccount.com:");
    assert_has(ran.success(), "worker@acme-data.iam.gserviceaccount.com:");
}

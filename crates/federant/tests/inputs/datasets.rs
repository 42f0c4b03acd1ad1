//! BigQuery's own ways to grant a role.

use serde_json::Value;

use crate::terraform;

const DATASETS: &str = r#"
data "google_iam_policy" "sales" {
  binding {
    role    = "roles/bigquery.dataViewer"
    members = ["projectOwners", "projectWriters", "projectReaders", "iamMember:${local.repo}/acme/policy"]
  }
}
resource "google_bigquery_dataset_iam_policy" "sales" {
  dataset_id  = "sales"
  policy_data = data.google_iam_policy.sales.policy_data
}
resource "google_bigquery_dataset" "stock" {
  dataset_id = "stock"
  access {
    role          = "OWNER"
    special_group = "projectOwners"
  }
  access {
    role       = "READER"
    iam_member = "${local.repo}/acme/block"
  }
}
resource "google_bigquery_dataset_access" "usage" {
  dataset_id = "usage"
  role       = "WRITER"
  iam_member = "${local.repo}/acme/access"
}
variable "people" {}
resource "google_bigquery_dataset" "private" {
  dataset_id = "private"
  dynamic "access" {
    for_each = var.people
    content {
      role          = "READER"
      user_by_email = access.value
    }
  }
}
"#;

#[test]
fn each_way_is_read_and_the_projects_groups_are_valid() {
    let sandbox = terraform(DATASETS);
    let who = sandbox.run(&["who", ".", "--format=json"]);
    assert_eq!(who.code, Some(0), "{who}");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let grants =
        who.json()["targets"].as_array().unwrap().clone().into_iter().filter_map(|found| {
            let reach = found["reached_by"].get(0)?;
            Some([&found["name"], &reach["role"], &reach["member"]].map(text).join(" "))
        });
    assert_eq!(
        grants.collect::<Vec<_>>(),
        [
            "sales roles/bigquery.dataViewer attribute.repository/acme/policy",
            "stock READER attribute.repository/acme/block",
            "usage WRITER attribute.repository/acme/access",
        ]
    );
    let check = sandbox.run(&["check", "."]);
    assert_eq!(check.code, Some(0), "{check}");
}

#[test]
fn the_older_names_of_a_datasets_roles_are_compared_as_the_newer() {
    let sandbox = terraform("");
    let old = sandbox.read("base.tf") + DATASETS;
    sandbox.write("new/main.tf", old.replace("WRITER", "READER"));
    sandbox.write("old/main.tf", old);
    for (versions, verdict) in [(["old", "new"], "narrower"), (["new", "old"], "wider")] {
        let diff = sandbox.run(&["diff", versions[0], versions[1], "--format=json"]);
        assert_eq!(diff.json()["verdict"], verdict, "{diff}");
    }
}

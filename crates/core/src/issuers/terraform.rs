//! HCP Terraform and Terraform Enterprise.

use super::forms::TEXT;
use super::model::Role::{Chosen, Name, TenantId, TenantName};
use super::model::{IssuerModel, Level, Outline, Part, RunKind, Unreviewed, always, when};
use super::run::RunClaims;

const SHARED_URIS: &[&str] = &[HCP_TERRAFORM_URI, "https://app.eu.terraform.io"];
const NAME: &str = "[A-Za-z0-9_.-]+";
const SPACED_NAME: &str = "[A-Za-z0-9_.-]+(?: +[A-Za-z0-9_.-]+)*";

#[rustfmt::skip]
static PARTS: [Part; 15] = [
    Part::new(TenantName, "terraform_organization_name", "organization", NAME, &["acme", "stranger"]).at_most(40),
    Part::new(TenantId, "terraform_organization_id", "organization", "org-[A-Za-z0-9]+", &["org-Acme000000000001", "org-Stranger00000009"]).at_most(20).of("terraform_organization_name"),
    Part::switch("runs", &["workspace", "stack", "module_test"]),
    Part::new(Name, "terraform_project_name", "project", SPACED_NAME, &["platform", "Default Project"]).at_most(40),
    Part::new(TenantId, "terraform_project_id", "project", "prj-[A-Za-z0-9]+", &["prj-Acme000000000001", "prj-Stranger00000009"]).at_most(20).of("terraform_project_name"),
    Part::new(Name, "terraform_workspace_name", "workspace", NAME, &["network", "playground"]).at_most(90),
    Part::new(TenantId, "terraform_workspace_id", "workspace", "ws-[A-Za-z0-9]+", &["ws-Acme000000000001", "ws-Stranger00000009"]).at_most(19).of("terraform_workspace_name"),
    Part::new(Name, "terraform_stack_name", "stack", SPACED_NAME, &["network", "playground"]).at_most(90),
    Part::new(TenantId, "terraform_stack_id", "stack", "st-[A-Za-z0-9]+", &["st-Acme000000000001", "st-Stranger00000009"]).at_most(19).of("terraform_stack_name"),
    Part::new(Chosen, "terraform_stack_deployment_name", "deployment", NAME, &["production", "staging"]),
    Part::new(Name, "module", "module", NAME, &["network", "playground"]),
    Part::new(Chosen, "terraform_run_phase", "phase", "", &["apply", "plan"]),
    Part::new(Chosen, "terraform_run_id", "run", "run-[A-Za-z0-9]+", &["run-Acme000000000001"]).at_most(20),
    Part::new(Chosen, "test_run_id", "run", "trun-[A-Za-z0-9]+", &["trun-Acme000000000001"]).at_most(21),
    Part::new(Chosen, "aud", "", TEXT, &["gcp.workload.identity"]).at_most(256),
];

const PLANS: &[Unreviewed] = &[Unreviewed {
    kind: RunKind::Plan,
    words: "plans",
    when: &[("runs", &["workspace", "stack"]), ("terraform_run_phase", &["plan"])],
    any: &[],
}];

#[rustfmt::skip]
pub static TERRAFORM: IssuerModel = IssuerModel {
    id: "terraform",
    name: "HCP Terraform",
    shared_uris: SHARED_URIS,
    needs_condition: true,
    vendor_domains: &["terraform.io"],
    telltale_claims: &[
        "terraform_full_workspace", "terraform_organization_id", "terraform_organization_name",
        "terraform_workspace_id", "terraform_workspace_name",
    ],
    tenant_claim: "terraform_organization_id",
    owner: Level::called("organization").named("terraform_organization_name").with_id("terraform_organization_id"),
    workload: Level::called("workspace").named("terraform_workspace_name").with_id("terraform_workspace_id"),
    run: RunClaims::in_phases("terraform_run_phase"),
    outline: Outline {
        switch: "runs",
        kinds: &[("workspace", "workspace"), ("stack", "stack"), ("module_test", "module")],
        ..Outline::levels(&["organization"])
    },
    shapes: &[("terraform:plan", &[("terraform_run_phase", "plan")]), ("terraform:apply", &[])],
    parts: &PARTS,
    plain_claims: &["aud", "terraform_organization_id", "terraform_organization_name"],
    rules: &[
        when(&[("runs", "workspace")], "sub", "{terraform_full_workspace}:run_phase:{terraform_run_phase}"),
        when(&[("runs", "stack")], "sub", "{_project}:stack:{terraform_stack_name}:deployment:{terraform_stack_deployment_name}:operation:{terraform_run_phase}"),
        when(&[("runs", "module_test")], "sub", "organization:{terraform_organization_name}:module:{module}:operation:test_run"),
        always("_project", "organization:{terraform_organization_name}:project:{terraform_project_name}"),
        when(&[("runs", "workspace")], "terraform_full_workspace", "{_project}:workspace:{terraform_workspace_name}"),
        when(&[("runs", "workspace")], "terraform_project_name", "{terraform_project_name}"),
        when(&[("runs", "stack")], "terraform_project_name", "{terraform_project_name}"),
        when(&[("runs", "workspace")], "terraform_project_id", "{terraform_project_id}"),
        when(&[("runs", "stack")], "terraform_project_id", "{terraform_project_id}"),
        when(&[("runs", "workspace")], "terraform_workspace_name", "{terraform_workspace_name}"),
        when(&[("runs", "workspace")], "terraform_workspace_id", "{terraform_workspace_id}"),
        when(&[("runs", "workspace")], "terraform_run_phase", "{terraform_run_phase}"),
        when(&[("runs", "module_test")], "terraform_run_phase", "plan"),
        when(&[("runs", "workspace")], "terraform_run_id", "{terraform_run_id}"),
        when(&[("runs", "module_test")], "terraform_run_id", "{test_run_id}"),
        when(&[("runs", "stack")], "terraform_stack_name", "{terraform_stack_name}"),
        when(&[("runs", "stack")], "terraform_stack_id", "{terraform_stack_id}"),
        when(&[("runs", "stack")], "terraform_stack_deployment_name", "{terraform_stack_deployment_name}"),
        when(&[("runs", "stack")], "terraform_operation", "{terraform_run_phase}"),
    ],
    has_all_subjects: true,
    reviewed: &[("terraform_run_phase", &["apply"])],
    unreviewed: PLANS,
    ..IssuerModel::BLANK
};

/// What Terraform's API tells about a run token.
#[rustfmt::skip]
pub static TERRAFORM_RUN: IssuerModel = IssuerModel {
    id: "terraform-run",
    name: "HCP Terraform",
    shared_uris: SHARED_URIS,
    needs_condition: true,
    tenant_claim: "terraform_organization_name",
    owner: Level::called("organization").named("terraform_organization_name"),
    workload: Level::called("workspace").named("terraform_workspace_name").with_id("terraform_workspace_id"),
    run: RunClaims::in_phases("terraform_run_phase"),
    outline: Outline::levels(&["workspace", "organization"]),
    parts: &PARTS,
    plain_claims: &[
        "terraform_organization_name", "terraform_project_id", "terraform_run_id", "terraform_run_phase",
        "terraform_workspace_id", "terraform_workspace_name",
    ],
    open_ended: false,
    reviewed: &[("terraform_run_phase", &["apply"])],
    unreviewed: PLANS,
    ..IssuerModel::BLANK
};

pub const HCP_TERRAFORM_URI: &str = "https://app.terraform.io";

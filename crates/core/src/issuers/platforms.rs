//! The other services that deploy infrastructure or host applications.

use super::forms::{MORE_UUIDS, SLUG, TEXT, UUID, UUIDS};
use super::model::Role::{Chosen, Listed, Name, TenantId, TenantName};
use super::model::{IssuerModel, Level, Outline, Part, RunKind, Unreviewed, always, when};
use super::run::RunClaims;

#[rustfmt::skip]
pub(super) static SPACELIFT: IssuerModel = IssuerModel {
    id: "spacelift",
    name: "Spacelift",
    private_uris: &["https://*.app.spacelift.io", "https://*.app.us.spacelift.io"],
    uri_is_a_name: true,
    tenant_claim: "spaceId",
    owner: Level::called("space").with_id("spaceId"),
    workload: Level::called("stack").named("callerId"),
    parts: &[
        // A space's id ends in a random suffix, except for `root` and `legacy`.
        Part::new(TenantId, "spaceId", "space", SLUG, &["production-01HZX5K0000000000000000001", "playground-01HZX5K0000000000000000009"]),
        // A customer can write any template for `sub`. This is the one that the manual suggests.
        Part::switch("has_path", &["no", "yes"]),
        Part::new(Chosen, "spacePath", "space path", "/[^:]*", &["/root/production"]),
        Part::new(Chosen, "callerType", "caller type", "", &["stack", "module"]),
        Part::new(Name, "callerId", "stack", SLUG, &["network", "playground"]),
        Part::new(Listed, "runType", "run type", "[A-Z_]+", &["TRACKED", "PROPOSED", "TASK", "TESTING", "DESTROY"]),
        Part::new(Chosen, "scope", "scope", "", &["write", "read"]),
    ],
    plain_claims: &["callerId", "callerType", "runType", "scope", "spaceId"],
    rules: &[
        when(&[("has_path", "no")], "sub", "space:{spaceId}:{_run}"),
        when(&[("has_path", "yes")], "sub", "space:{spaceId}:space_path:{spacePath}:{_run}"),
        always("_run", "{callerType}:{callerId}:run_type:{runType}:scope:{scope}"),
        when(&[("has_path", "yes")], "spacePath", "{spacePath}"),
    ],
    other_claims: &["runId"],
    reviewed: &[("runType", &["TRACKED"]), ("scope", &["write"])],
    unreviewed: &[Unreviewed {
        kind: RunKind::Plan,
        words: "proposed runs",
        when: &[("runType", &["PROPOSED"]), ("scope", &["read"])],
        any: &[],
    }],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static ENV0: IssuerModel = IssuerModel {
    id: "env0",
    name: "env0",
    shared_uris: &["https://login.app.env0.com"],
    tenant_claim: "organizationId",
    owner: Level::called("organization").with_id("organizationId"),
    workload: Level::called("environment").named("environmentName").with_id("environmentId"),
    outline: Outline::levels(&["environment", "organization"]),
    parts: &[
        Part::new(TenantId, "organizationId", "organization", UUID, UUIDS).at_most(36),
        // Each organization has one subject.
        Part::new(TenantId, "sub", "organization", r"auth0\|[0-9A-Za-z]+", &["auth0|600000000000000000000001", "auth0|900000000000000000000009"]),
        Part::new(Name, "projectName", "project", TEXT, &["platform", "playground"]),
        Part::new(TenantId, "projectId", "project", UUID, MORE_UUIDS).at_most(36).of("projectName"),
        Part::new(Name, "templateName", "template", TEXT, &["network", "playground"]),
        Part::new(TenantId, "templateId", "template", UUID, UUIDS).at_most(36).of("templateName"),
        Part::new(Name, "environmentName", "environment", TEXT, &["production", "playground"]),
        Part::new(TenantId, "environmentId", "environment", UUID, MORE_UUIDS).at_most(36).of("environmentName"),
        Part::new(Chosen, "workspaceName", "workspace", TEXT, &["network", "playground"]),
        Part::new(Listed, "deploymentType", "deployment type", "[A-Za-z]+", &["deploy", "destroy", "prPlan", "task"]),
    ],
    plain_claims: &[
        "deploymentType", "environmentId", "environmentName", "organizationId", "projectId", "projectName", "sub",
        "templateId", "templateName", "workspaceName",
    ],
    rules: &[
        always("organization", "{organizationId}"),
        always("apiKeyType", "oidc"),
        always("https://env0.com/apiKeyType", "oidc"),
        always("https://env0.com/deploymentType", "{deploymentType}"),
        always("https://env0.com/environmentId", "{environmentId}"),
        always("https://env0.com/environmentName", "{environmentName}"),
        always("https://env0.com/organization", "{organization}"),
        always("https://env0.com/organizationId", "{organizationId}"),
        always("https://env0.com/projectId", "{projectId}"),
        always("https://env0.com/projectName", "{projectName}"),
        always("https://env0.com/templateId", "{templateId}"),
        always("https://env0.com/templateName", "{templateName}"),
        always("https://env0.com/workspaceName", "{workspaceName}"),
    ],
    other_claims: &["azp", "deployerEmail", "deploymentLogId", "env0Tag", "gty"],
    attainable_claims: &["azp", "env0Tag", "gty"],
    reviewed: &[("deploymentType", &["deploy", "destroy"])],
    unreviewed: &[Unreviewed { kind: RunKind::Plan, words: "plans of pull requests", when: &[("deploymentType", &["prPlan"])], any: &[] }],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static SCALR: IssuerModel = IssuerModel {
    id: "scalr",
    name: "Scalr",
    shared_uris: &["https://scalr.io"],
    tenant_claim: "scalr_account_id",
    owner: Level::called("account").named("scalr_account_name").with_id("scalr_account_id"),
    workload: Level::called("workspace").named("scalr_workspace_name").with_id("scalr_workspace_id"),
    run: RunClaims::in_phases("scalr_run_phase"),
    outline: Outline::levels(&["workspace", "account"]),
    parts: &[
        Part::new(TenantName, "scalr_account_name", "account", SLUG, &["acme", "stranger"]),
        Part::new(TenantId, "scalr_account_id", "account", "acc-[A-Za-z0-9]+", &["acc-acme00000000001", "acc-stranger0000009"]).of("scalr_account_name"),
        Part::new(Name, "scalr_environment_name", "environment", "[^:]+", &["production", "playground"]),
        Part::new(TenantId, "scalr_environment_id", "environment", "(?:env|org)-[A-Za-z0-9]+", &["env-acme00000000001", "env-stranger0000009"]).of("scalr_environment_name"),
        Part::new(Name, "scalr_workspace_name", "workspace", "[^:]+", &["network", "playground"]),
        Part::new(TenantId, "scalr_workspace_id", "workspace", "ws-[A-Za-z0-9]+", &["ws-acme00000000001", "ws-stranger0000009"]).of("scalr_workspace_name"),
        Part::new(Listed, "scalr_run_phase", "phase", "[a-z_-]+", &["apply", "plan"]),
        Part::new(Chosen, "scalr_run_id", "run", "run-[A-Za-z0-9]+", &["run-acme00000000001"]),
    ],
    plain_claims: &[
        "scalr_account_id", "scalr_account_name", "scalr_environment_id", "scalr_environment_name", "scalr_run_id",
        "scalr_run_phase", "scalr_workspace_id", "scalr_workspace_name",
    ],
    rules: &[always("sub", "account:{scalr_account_name}:environment:{scalr_environment_name}:workspace:{scalr_workspace_name}")],
    other_claims: &["scalr_tags"],
    attainable_claims: &["scalr_tags"],
    reviewed: &[("scalr_run_phase", &["apply"])],
    unreviewed: &[Unreviewed { kind: RunKind::Plan, words: "plans", when: &[("scalr_run_phase", &["plan"])], any: &[] }],
    ..IssuerModel::BLANK
};

/// Its audience names the organization, so `allowed_audiences` pins a customer.
#[rustfmt::skip]
pub(super) static PULUMI: IssuerModel = IssuerModel {
    id: "pulumi",
    name: "Pulumi Cloud",
    shared_uris: &["https://api.pulumi.com/oidc"],
    tenant_claim: "aud",
    owner: Level::called("organization").named("organization"),
    outline: Outline {
        switch: "service",
        kinds: &[("environment", "environment"), ("attributes", "environment"), ("deployment", "stack")],
        ..Outline::levels(&["organization"])
    },
    parts: &[
        Part::new(TenantName, "organization", "organization", "[A-Za-z0-9_.-]+", &["acme", "stranger"]),
        // With `subjectAttributes`, an environment chooses what follows the organization in `sub`.
        Part::switch("service", &["environment", "attributes", "deployment"]),
        Part::new(Name, "project", "project", "[A-Za-z0-9_.-]+", &["platform", "playground"]),
        Part::new(Name, "stack", "stack", "[A-Za-z0-9_.-]+", &["production", "playground"]),
        Part::new(Name, "environment", "environment", "[^:]+", &["platform/production", "default/playground"]),
        Part::new(Chosen, "attributes", "rest of the subject", "(?::.+)?", &[":currentEnvironment.name:platform/production"]),
        Part::new(Listed, "operation", "operation", "[a-z-]+", &["update", "preview", "refresh", "destroy"]),
        Part::new(Chosen, "cloud", "", "(?:[a-z]+:)?", &["gcp:", ""]),
    ],
    rules: &[
        always("aud", "{cloud}{organization}"),
        when(&[("service", "environment")], "sub", "pulumi:environments:org:{organization}:env:{environment}"),
        when(&[("service", "attributes")], "sub", "pulumi:environments:pulumi.organization.login:{organization}{attributes}"),
        when(&[("service", "deployment")], "sub", "pulumi:deploy:org:{organization}:project:{project}:stack:{stack}:operation:{operation}:scope:write"),
        when(&[("service", "deployment")], "org", "{organization}"),
        when(&[("service", "deployment")], "project", "{project}"),
        when(&[("service", "deployment")], "stack", "{stack}"),
        when(&[("service", "deployment")], "operation", "{operation}"),
        when(&[("service", "deployment")], "scope", "write"),
    ],
    other_claims: &["current_env", "deployment", "root_env", "stackId", "trigger_user"],
    attainable_claims: &["current_env", "deployment", "root_env"],
    reviewed: &[("service", &["deployment"]), ("operation", &["update", "destroy"])],
    unreviewed: &[Unreviewed {
        kind: RunKind::Plan,
        words: "previews",
        when: &[("service", &["deployment"]), ("operation", &["preview"])],
        any: &[],
    }],
    ..IssuerModel::BLANK
};

/// A deployment can ask for any audience, so that pins nobody.
#[rustfmt::skip]
pub(super) static VERCEL: IssuerModel = IssuerModel {
    id: "vercel",
    name: "Vercel",
    shared_uris: &["https://oidc.vercel.com"],
    private_uris: &["https://oidc.vercel.com/*"],
    uri_is_a_name: true,
    tenant_claim: "owner_id",
    owner: Level::called("team").named("owner").with_id("owner_id"),
    workload: Level::called("project").named("project").with_id("project_id"),
    outline: Outline::levels(&["project", "team"]),
    parts: &[
        Part::new(TenantName, "owner", "team", SLUG, &["acme", "stranger"]),
        Part::new(TenantId, "owner_id", "team", "[A-Za-z0-9_]+", &["team_Acme0001", "team_Stranger0009"]).of("owner"),
        Part::new(Name, "project", "project", "[A-Za-z0-9_.-]+", &["octo-app", "playground"]),
        Part::new(TenantId, "project_id", "project", "[A-Za-z0-9_]+", &["prj_Acme0001", "prj_Stranger0009"]).of("project"),
        Part::new(Chosen, "environment", "environment", SLUG, &["production", "preview", "development"]),
        Part::new(Chosen, "aud", "", TEXT, &["https://vercel.com/acme"]).at_most(256),
    ],
    plain_claims: &["aud", "environment", "owner", "owner_id", "project", "project_id"],
    rules: &[always("sub", "owner:{owner}:project:{project}:environment:{environment}")],
    other_claims: &["plan", "scope", "user_id"],
    reviewed: &[("environment", &["production"])],
    unreviewed: &[Unreviewed {
        kind: RunKind::Plan,
        words: "previews",
        when: &[("environment", &["preview"])],
        any: &[],
    }],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static UPBOUND: IssuerModel = IssuerModel {
    id: "upbound",
    name: "Upbound",
    shared_uris: &["https://proidc.upbound.io"],
    owner: Level::called("organization").named("organization"),
    workload: Level::called("control plane").named("control_plane"),
    outline: Outline::levels(&["control plane", "organization"]),
    parts: &[
        Part::new(TenantName, "organization", "organization", SLUG, &["acme", "stranger"]),
        Part::new(Name, "control_plane", "control plane", "[^:]+", &["production", "playground"]),
        Part::new(Chosen, "package", "package", TEXT, &["provider:provider-gcp"]),
    ],
    rules: &[always("sub", "mcp:{organization}/{control_plane}:{package}")],
    ..IssuerModel::BLANK
};

//! The identities of clouds and clusters.

use super::forms::{MORE_UUIDS, TEXT, UUID, UUIDS};
use super::model::Role::{Chosen, Listed, Name, TenantId, TenantName};
use super::model::{IssuerModel, Level, Outline, Part, always, when};

const IAM_NAME: &str = "[A-Za-z0-9_+=,.@-]+";
const DNS_NAME: &str = "[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?";

/// The domains at which Google gives addresses to all its customers.
const SHARED_DOMAIN: &str = concat!(
    r"gmail\.com|googlemail\.com|(?:developer|appspot|cloudbuild|cloudservices|system)\.gserviceaccount\.com|",
    r"(?:gcp-sa-[a-z0-9-]+|[a-z0-9-]+-robot(?:-prod)?|compute-system|gs-project-accounts)\.iam\.gserviceaccount\.com",
);

/// What AWS tells about a caller. The provider's account id pins the tenant.
#[rustfmt::skip]
pub static AWS: IssuerModel = IssuerModel {
    id: "aws",
    name: "AWS",
    tenant_claim: "account",
    owner: Level::called("AWS account").named("account"),
    workload: Level::called("AWS identity").named("role"),
    outline: Outline {
        switch: "caller",
        kinds: &[("role", "role"), ("user", "user"), ("federated_user", "federated user"), ("root", "root user")],
        ..Outline::levels(&["account"])
    },
    shapes: &[("aws:role", &[])],
    parts: &[
        Part::new(TenantId, "account", "account", "[0-9]+", &["111122223333", "999988887777"]).at_most(12),
        Part::new(Listed, "partition", "", "aws(?:-cn|-us-gov|-eusc|-iso(?:-[a-z])?)?", &["aws", "aws-us-gov", "aws-cn"]),
        Part::switch("caller", &["role", "user", "federated_user", "root"]),
        Part::new(Name, "role", "role", IAM_NAME, &["ci-runner", "playground"]).at_most(64),
        Part::new(TenantId, "role_id", "role", "AROA[A-Z0-9]+", &["AROAEXAMPLEROLEID0001", "AROAEXAMPLEROLEID0009"]).at_most(21).of("role"),
        Part::new(Chosen, "session", "session", IAM_NAME, &["build-1042", "console"]).at_most(64),
        Part::new(Chosen, "user_path", "path", "/(?:[!-~]+/)?", &["/"]).at_most(512),
        Part::new(Name, "user", "user", IAM_NAME, &["octo-dev", "playground"]).at_most(64),
        Part::new(TenantId, "user_id", "user", "AIDA[A-Z0-9]+", &["AIDAEXAMPLEUSERID0001", "AIDAEXAMPLEUSERID0009"]).at_most(21).of("user"),
        Part::new(Chosen, "federated_user", "federated user", IAM_NAME, &["octo-dev"]).at_most(32),
    ],
    plain_claims: &["account"],
    rules: &[
        when(&[("caller", "role")], "arn", "arn:{partition}:sts::{account}:assumed-role/{role}/{session}"),
        when(&[("caller", "user")], "arn", "arn:{partition}:iam::{account}:user{user_path}{user}"),
        when(&[("caller", "federated_user")], "arn", "arn:{partition}:sts::{account}:federated-user/{federated_user}"),
        when(&[("caller", "root")], "arn", "arn:{partition}:iam::{account}:root"),
        when(&[("caller", "role")], "userid", "{role_id}:{session}"),
        when(&[("caller", "user")], "userid", "{user_id}"),
        when(&[("caller", "federated_user")], "userid", "{account}:{federated_user}"),
        when(&[("caller", "root")], "userid", "{account}"),
    ],
    open_ended: false,
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub static KUBERNETES: IssuerModel = IssuerModel {
    id: "kubernetes",
    name: "Kubernetes",
    private_uris: &[
        "https://kubernetes.default.svc*", "https://container.googleapis.com/*", "https://oidc.eks.*",
    ],
    telltale_claims: &["kubernetes.io"],
    owner: Level::called("namespace").named("namespace"),
    workload: Level::called("Kubernetes account").named("service_account"),
    outline: Outline::levels(&["service account", "namespace"]),
    shapes: &[("kubernetes:pod", &[])],
    parts: &[
        Part::new(Name, "namespace", "namespace", DNS_NAME, &["default", "playground"]).at_most(63),
        Part::new(Name, "service_account", "service account", DNS_NAME, &["octo-app", "playground"]).at_most(253),
        Part::new(TenantId, "service_account_uid", "service account", UUID, UUIDS).at_most(36).of("service_account"),
        Part::switch("in_pod", &["yes", "no"]),
        Part::new(Chosen, "pod", "pod", DNS_NAME, &["octo-app-7d4b9c8f6-x2x9z"]).at_most(253),
        Part::new(Chosen, "pod_uid", "pod uid", UUID, MORE_UUIDS).at_most(36),
    ],
    rules: &[
        always("sub", "system:serviceaccount:{namespace}:{service_account}"),
        always("kubernetes.io>namespace", "{namespace}"),
        always("kubernetes.io>serviceaccount>name", "{service_account}"),
        always("kubernetes.io>serviceaccount>uid", "{service_account_uid}"),
        when(&[("in_pod", "yes")], "kubernetes.io>pod>name", "{pod}"),
        when(&[("in_pod", "yes")], "kubernetes.io>pod>uid", "{pod_uid}"),
    ],
    has_all_subjects: true,
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static GOOGLE: IssuerModel = IssuerModel {
    id: "google",
    name: "Google",
    shared_uris: &["https://accounts.google.com"],
    needs_condition: true,
    owner: Level::called("Workspace domain").named("hd"),
    workload: Level::called("account").named("email").with_id("sub"),
    parts: &[
        Part::new(TenantId, "sub", "account", "[0-9]+", &["100000000000000000001", "900000000000000000009"]).at_most(21),
        // At a shared domain, only the whole address names a customer.
        Part::switch("has_email", &["own", "shared", "no"]),
        Part::new(TenantName, "domain", "domain", r"[a-z0-9.-]+\.[a-z]+", &["acme.example", "stranger.example"]),
        Part::new(Name, "mailbox", "mailbox", "[^@]+", &["octo-dev", "stranger"]).at_most(64),
        Part::new(TenantName, "shared_user", "user", "[^@]+", &["octo.dev", "stranger"]).at_most(64),
        Part::new(Chosen, "shared_domain", "domain of the address", SHARED_DOMAIN, &["gmail.com", "developer.gserviceaccount.com"]),
        Part::switch("in_workspace", &["yes", "no"]),
        Part::new(TenantName, "hd", "Workspace domain", r"[a-z0-9.-]+\.[a-z]+", &["acme.example", "stranger.example"]),
    ],
    plain_claims: &["sub"],
    rules: &[
        when(&[("has_email", "own")], "email", "{mailbox}@{domain}"),
        when(&[("has_email", "shared")], "email", "{shared_user}@{shared_domain}"),
        when(&[("in_workspace", "yes")], "hd", "{hd}"),
    ],
    other_claims: &["azp", "email_verified"],
    has_all_subjects: true,
    attainable_claims: &["email_verified"],
    ..IssuerModel::BLANK
};

#[rustfmt::skip]
pub(super) static ENTRA: IssuerModel = IssuerModel {
    id: "entra",
    name: "Microsoft Entra",
    private_uris: &["https://sts.windows.net/*", "https://login.microsoftonline.com/*/v2.0"],
    tenant_claim: "oid",
    owner: Level::called("tenant").with_id("tid"),
    workload: Level::called("object").with_id("oid"),
    parts: &[
        Part::new(TenantId, "tid", "tenant", UUID, UUIDS).at_most(36),
        Part::new(TenantId, "oid", "object", UUID, MORE_UUIDS).at_most(36),
        Part::new(TenantId, "sub", "subject", TEXT, MORE_UUIDS),
    ],
    plain_claims: &["oid", "sub", "tid"],
    other_claims: &[
        "acr", "aio", "amr", "appid", "appidacr", "azp", "azpacr", "email", "groups", "idp", "idtyp", "name", "rh",
        "roles", "scp", "sid", "upn", "uti", "ver", "wids", "xms_az_rid", "xms_mirid",
    ],
    ..IssuerModel::BLANK
};

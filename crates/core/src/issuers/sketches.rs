//! Shared issuers of which only the claim that tells their customers apart is known.

use super::forms::TEXT;
use super::model::Role::TenantId;
use super::model::{IssuerModel, Part, Rule, always};

#[rustfmt::skip]
pub(super) static SKETCHES: &[IssuerModel] = &[
    by_audience("cognito", "Amazon Cognito", &["https://cognito-identity.amazonaws.com"]),
    by_audience("sandboxes", "sandboxes.cloud", &["https://sandboxes.cloud"]),
    by_subject("chainguard", "Chainguard", &["https://issuer.enforce.dev"]),
    by_subject("deno", "Deno Deploy", &["https://oidc.deno.com"]),
    by_subject("dvc-studio", "DVC Studio", &["https://studio.datachain.ai/api"]),
    by_subject("github-audit-log", "GitHub's audit log streaming", &["https://oidc-configuration.audit-log.githubusercontent.com"]),
    by_subject("github-vstoken", "GitHub's older issuer", &["https://vstoken.actions.githubusercontent.com"]),
    by_subject("microsoft-accounts", "Microsoft's personal accounts", &[
        "https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0",
    ]),
    by_subject("namespace", "Namespace", &["https://federation.namespaceapis.com"]),
    by_subject("pulumi-v2", "Pulumi ESC", &["https://api.pulumi.com/oidc/v2"]),
    by_subject("shisho", "Shisho Cloud", &["https://tokens.cloud.shisho.dev"]),
    by_subject("turbonomic", "IBM Turbonomic", &[
        "https://oidc.op1.openshiftapps.com/2c51blsaqa9gkjt0o9rt11mle8mmropu",
        "https://oidc.op1.openshiftapps.com/2f785sojlpb85i7402pk3qogugim5nfb",
        "https://rh-oidc.s3.us-east-1.amazonaws.com/22ejnvnnturfmt6km08idd0nt4hekbn7",
        "https://rh-oidc.s3.us-east-1.amazonaws.com/23e3sd27sju1hoou6ohfs68vbno607tr",
        "https://rh-oidc.s3.us-east-1.amazonaws.com/23ne21h005qjl3n33d8dui5dlrmv2tmg",
        "https://rh-oidc.s3.us-east-1.amazonaws.com/24jrf12m5dj7ljlfb4ta2frhrcoadm26",
    ]),
];

static PARTS: &[Part] = &[
    Part::new(TenantId, "audience", "audience", TEXT, &["acme", "stranger"]).opaque(),
    Part::new(TenantId, "subject", "subject", TEXT, &["acme", "stranger"]).opaque(),
];

type Uris = &'static [&'static str];

const fn by_subject(id: &'static str, name: &'static str, shared_uris: Uris) -> IssuerModel {
    const RULES: &[Rule] = &[always("sub", "{subject}")];
    IssuerModel { id, name, shared_uris, parts: PARTS, rules: RULES, ..IssuerModel::BLANK }
}

const fn by_audience(id: &'static str, name: &'static str, shared_uris: Uris) -> IssuerModel {
    const RULES: &[Rule] = &[always("aud", "{audience}"), always("sub", "{subject}")];
    IssuerModel { tenant_claim: "aud", rules: RULES, ..by_subject(id, name, shared_uris) }
}

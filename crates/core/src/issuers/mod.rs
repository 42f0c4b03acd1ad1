//! What is known about the issuers that workloads commonly come from.
//!
//! A model is data: independent [`Part`]s, and claims that are templates over them. So every choice
//! of parts is a coherent token. [`Shape`] fills the parts in, and the analyser reasons about all
//! their values at once.

use serde_json::{Map, Value};

use crate::text::closest;

mod certificates;
mod clouds;
mod forms;
mod github;
mod gitlab;
mod model;
mod pipelines;
mod platforms;
mod run;
mod shape;
mod sketches;
mod terraform;

pub use certificates::{SAML, SAML_ATTRIBUTES, X509, nested_setting};
pub use clouds::{AWS, KUBERNETES};
pub use github::{GITHUB, GITHUB_URI};
pub use gitlab::{GITLAB, GITLAB_URI};
pub use model::{
    Case, Choices, Fork, HAS_ENVIRONMENT, IssuerModel, Level, NESTING, Outline, Part, Piece, Role,
    RunKind, Settings, Unreviewed, insert_claim,
};
pub use run::RunClaims;
pub use shape::{Shape, UnknownShape, claim_value};
pub use terraform::{HCP_TERRAFORM_URI, TERRAFORM, TERRAFORM_RUN};

/// The claims that any OIDC token may have.
pub const REGISTERED_CLAIMS: &[&str] = &["aud", "exp", "iat", "iss", "jti", "nbf", "sub"];

static TABLES: &[&IssuerModel] = &[
    &GITHUB,
    &GITLAB,
    &gitlab::GITLAB_FOR_GOOGLE,
    &TERRAFORM,
    &pipelines::AZURE_DEVOPS,
    &pipelines::BITBUCKET,
    &pipelines::BUILDKITE,
    &pipelines::CIRCLECI,
    &pipelines::CODEFRESH,
    &platforms::ENV0,
    &platforms::PULUMI,
    &platforms::SCALR,
    &platforms::SPACELIFT,
    &platforms::UPBOUND,
    &platforms::VERCEL,
    &clouds::ENTRA,
    &clouds::GOOGLE,
    &KUBERNETES,
    &AWS,
    &X509,
    &SAML,
    &TERRAFORM_RUN,
];

impl IssuerModel {
    /// Every issuer that has a table.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TABLES.iter().copied().chain(sketches::SKETCHES)
    }

    /// The model of a shared OIDC issuer.
    pub fn shared(issuer_uri: &str) -> Option<&'static Self> {
        let uri = without_final_slash(issuer_uri);
        Self::all()
            .find(|model| model.shared_uris.iter().any(|shared| shared.eq_ignore_ascii_case(uri)))
    }

    /// The model of any OIDC issuer. One at an address of its own, such as a cluster, is told by
    /// the claims that its provider `reads`.
    pub fn recognize(issuer_uri: &str, reads: impl Fn(&str) -> bool) -> Option<&'static Self> {
        let uri = without_final_slash(issuer_uri);
        let fits = |form: &&str| match form.split_once('*') {
            Some((start, end)) => uri.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => uri == *form,
        };
        Self::shared(uri)
            .or_else(|| Self::all().find(|model| model.private_uris.iter().any(fits)))
            .or_else(|| {
                Self::all().find(|model| model.telltale_claims.iter().any(|name| reads(name)))
            })
    }

    /// The shared URI that an unrecognized one stands for. Nobody hosts an issuer of their own in
    /// the vendor's domains, or a few letters away from its host.
    fn meant_by(&self, issuer_uri: &str) -> Option<&'static str> {
        let written = host(issuer_uri);
        let is_near = |shared: &&str| closest(written, [host(shared)]).is_some();
        let is_vendors = |domain: &&str| {
            written.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'))
        };
        let usual = self.shared_uris.first().filter(|_| self.vendor_domains.iter().any(is_vendors));
        self.shared_uris.iter().copied().find(is_near).or(usual.copied())
    }
}

impl RunClaims {
    /// Those of `issuer`. One without a table often copies the claims of one that has, as Gitea does.
    pub fn of(issuer: Option<&'static IssuerModel>, claims: &Map<String, Value>) -> &'static Self {
        let alike = || IssuerModel::all().find(|model| model.run.are_in(claims));
        issuer.or_else(alike).map_or(&Self::NONE, |model| &model.run)
    }
}

/// Whether some issuer writes this word into claims, whoever they are about: `repo`, `heads`.
pub fn is_fixed_word(word: &str) -> bool {
    let cases = IssuerModel::all().flat_map(|model| model.paths().flat_map(|it| model.cases(it)));
    cases.flat_map(|case| case.pieces).any(|piece| match piece {
        Piece::Text(text) => text.split([':', '/']).any(|fixed| fixed == word),
        Piece::Part(_) | Piece::Escaped(_) => false,
    })
}

/// Google's own guide gives GitHub's issuer with a final slash that its tokens lack.
pub fn without_final_slash(issuer_uri: &str) -> &str {
    issuer_uri.strip_suffix('/').unwrap_or(issuer_uri)
}

/// The host of a URI as it was written, which may lack its scheme.
fn host(uri: &str) -> &str {
    let rest = uri.split_once("://").map_or(uri, |(_, rest)| rest);
    rest.split_once('/').map_or(rest, |(host, _)| host)
}

#[cfg(test)]
mod tests;

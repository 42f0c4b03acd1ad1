//! Which credential a described workload has, and the making of it.

use federant_analysis::explain::{Base, Description, audience_for};
use federant_core::credential::CredentialRules;
use federant_core::issuers::{self, IssuerModel};
use federant_core::names::ProviderName;
use federant_core::policy::Provider;
use federant_core::text::quoted_list;
use federant_core::{Model, Setup};
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::{Error, Mint, Variables};

pub struct Workload<'a> {
    pub description: &'a Description,
    /// The provider that its credential is for: a full name, `POOL/ID` or an id.
    pub provider: Option<&'a str>,
    /// Whether it shows a Terraform run's own token.
    pub has_run_token: bool,
}

pub struct Minted {
    pub token: Option<SecretString>,
    /// Those in which such a workload finds its credential.
    pub variables: Option<Variables>,
}

enum Kind {
    Oidc(Map<String, Value>),
    Aws,
    X509,
    Saml(Map<String, Value>),
    TerraformRun,
}

impl Workload<'_> {
    /// `tell` gets the warnings, and the names of the files that were written.
    pub fn credential(&self, mint: &Mint, tell: &dyn Fn(String)) -> Result<Minted, Error> {
        let described = self.description.claims();
        Ok(match self.kind(mint, tell)? {
            Kind::Oidc(claims) => {
                let variables = if claims.contains_key("terraform_run_id") {
                    Some(mint.terraform_job(claims.clone())?)
                } else {
                    claims.contains_key("repository").then(|| mint.github_job(claims.clone()))
                };
                Minted { token: Some(mint.oidc_token(claims)?), variables }
            }
            Kind::Aws => Minted { token: None, variables: Some(mint.aws_role(&described)?) },
            Kind::X509 => self.client_certificate(mint, tell)?,
            Kind::Saml(claims) => {
                Minted { token: Some(mint.saml_assertion(&claims)?), variables: None }
            }
            Kind::TerraformRun => {
                let (credential, variables) = mint.terraform_run(&described)?;
                let token = serde_json::to_string(&credential).map_err(usage)?;
                Minted { token: Some(token.into()), variables: Some(variables) }
            }
        })
    }

    fn is_of(&self, model: &IssuerModel) -> bool {
        matches!(self.description.base, Base::Shape(shape) if shape.model() == model)
    }

    fn kind(&self, mint: &Mint, tell: &dyn Fn(String)) -> Result<Kind, Error> {
        if self.is_of(&issuers::AWS) {
            return Ok(Kind::Aws);
        } else if self.is_of(&issuers::X509) {
            return Ok(Kind::X509);
        } else if self.has_run_token {
            return Ok(Kind::TerraformRun);
        }
        let model = Model::new(only_near(mint.setup()?, self.provider));
        let missing = match self.find_provider(&model) {
            Ok(provider) => return self.kind_for(provider),
            Err(missing) => missing,
        };
        // A token for a provider that is missing shows how that is refused.
        let claims = self.description.claims();
        let name = self.provider.and_then(ProviderName::parse_any_form);
        if !claims.contains_key("iss") || (name.is_none() && !claims.contains_key("aud")) {
            return Err(missing);
        }
        if self.provider.is_some() {
            tell(format!("warning: {missing}"));
        }
        let audience = name.map(|name| name.token_audience()).unwrap_or_default();
        Ok(Kind::Oidc(self.description.addressed("", &audience)))
    }

    fn kind_for(&self, provider: &Provider) -> Result<Kind, Error> {
        let misfit = |what| Err(usage(format!("the provider `{}` {what}", provider.name().id())));
        match provider.credential().map_err(usage)? {
            CredentialRules::Saml(rules) => {
                let mut claims = self.description.claims();
                claims
                    .entry("iss")
                    .or_insert(rules.metadata().map_err(usage)?.entity_id.clone().into());
                claims.entry("aud").or_insert(provider.name().token_audience().into());
                Ok(Kind::Saml(claims))
            }
            _ if self.is_of(&issuers::SAML) => misfit("does not take SAML"),
            CredentialRules::X509(_) if matches!(self.description.base, Base::Shape(_)) => {
                misfit("takes certificates: use `--as x509:certificate`")
            }
            CredentialRules::X509(_) => Ok(Kind::X509),
            CredentialRules::Oidc(_) => Ok(Kind::Oidc(self.description.claims_for(provider))),
            CredentialRules::Aws(_) => Ok(Kind::Aws),
            CredentialRules::TerraformRun => Ok(Kind::TerraformRun),
        }
    }

    fn find_provider<'m>(&self, model: &'m Model) -> Result<&'m Provider, Error> {
        let mut all: Vec<_> = model.policy().providers().collect();
        all.sort_by_key(|provider| provider.name());
        let names = || quoted_list(all.iter().take(10).map(|provider| provider.name()));
        let name = match (self.provider, &all[..]) {
            (_, []) => return Err(usage("the emulator has no provider")),
            (None, [only]) => return Ok(only),
            (None, _) => return Err(usage(format!("choose a `--provider`, such as {}", names()))),
            (Some(name), _) => name,
        };
        let audience = audience_for(model, name)
            .map_err(|several| usage(format!("`{name}` could mean {}", quoted_list(several))))?;
        let found = all.iter().copied().find(|provider| provider.name().is_named_by(&audience));
        found.ok_or_else(|| {
            usage(format!("the emulator has no provider `{name}`; it has {}", names()))
        })
    }

    fn client_certificate(&self, mint: &Mint, tell: &dyn Fn(String)) -> Result<Minted, Error> {
        const FINGERPRINT: &str = "sha256Fingerprint";
        let Description { base, settings, .. } = self.description;
        let is_written = matches!(base, Base::Claims(claims) if claims.contains_key(FINGERPRINT));
        if is_written || settings.iter().any(|(name, _)| name == FINGERPRINT) {
            tell(format!("warning: a certificate's `{FINGERPRINT}` cannot be chosen"));
        }
        let made = mint.client_certificate(&self.description.claims())?;
        tell(format!("wrote {} and {}", made.certificate_file.display(), made.key_file.display()));
        Ok(Minted { token: Some(made.token.into()), variables: Some(made.variables) })
    }
}

fn usage(cause: impl ToString) -> Error {
    Error::Usage(cause.to_string())
}

/// Compiling is the slow part, so all that cannot be the provider is dropped, if something can be.
fn only_near(mut setup: Setup, name: Option<&str>) -> Setup {
    let id = name.and_then(|name| name.rsplit('/').next());
    let mut pools: Vec<_> = setup.projects.iter_mut().flat_map(|it| &mut it.pools).collect();
    let is_near = |provider: &federant_core::setup::Provider| Some(&*provider.id.value) == id;
    if pools.iter().any(|pool| pool.providers.iter().any(is_near)) {
        pools.iter_mut().for_each(|pool| pool.providers.retain(is_near));
    }
    Setup { projects: setup.projects, ..Setup::default() }
}

//! `mint`: the credential that a workload would have, made up.

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};
use federant_analysis::explain::{Base, Description, audience_for};
use federant_core::credential::CredentialRules;
use federant_core::issuers::{self, IssuerModel};
use federant_core::names::ProviderName;
use federant_core::policy::Provider;
use federant_core::text::{printable, quoted_list};
use federant_core::{Model, Setup};
use federant_emulator::Variables;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};

use super::folder::{USUAL_DIR, conceal_saved_values};
use crate::commands::Outcome;
use crate::commands::diagnose::claims::{ClaimsArgs, SOURCE};
use crate::print;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  federant mint --provider github --as github:push --set repository=acme/app > token.jwt
  eval \"$(federant mint --provider github --as github:pull-request --format env)\"
  eval \"$(federant mint --as aws:role --set role=reporter)\"
  eval \"$(federant mint --as x509:certificate --set subject.dn.cn=build-01 --format env)\"")]
pub(crate) struct Mint {
    /// The provider that the credential is for: its full name, POOL/ID or its id
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// Make a Terraform run's own token, as the workspace call takes it
    #[arg(long, conflicts_with = "provider")]
    run_token: bool,
    /// Make default credentials of a service account, as a program on Google Cloud has them
    #[arg(long, value_name = "EMAIL", group = SOURCE, conflicts_with_all = ["provider", "run_token"])]
    service_account: Option<String>,
    /// The emulator's folder
    #[arg(long, env = "FEDERANT_DIR", default_value = USUAL_DIR)]
    dir: PathBuf,
    /// What to print. AWS credentials have no bare token, so for them `text` means `env`
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    claims: ClaimsArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The bare token
    #[default]
    Text,
    /// Shell commands that set the variables which such a workload has
    Env,
    /// Both, as `token` and `variables`
    Json,
}

enum Kind {
    Oidc(Map<String, Value>),
    Aws,
    X509,
    Saml(Map<String, Value>),
    TerraformRun,
}

struct Minted {
    token: Option<SecretString>,
    variables: Option<Variables>,
}

impl Mint {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        if let Some(email) = &self.service_account {
            let variables = federant_emulator::Mint::open(&self.dir)?.service_account(email)?;
            Minted { token: None, variables: Some(variables) }.print(self.format)?;
            return Ok(Outcome::Success);
        }
        let description = self.claims.read()?;
        for warning in description.strange_settings() {
            print::status(format_args!("warning: {}", printable(&warning)));
        }
        conceal_saved_values(&self.dir);
        let mint = federant_emulator::Mint::open(&self.dir)?;
        let minted = match self.kind(&description, &mint)? {
            Kind::Oidc(claims) => {
                let variables = if claims.contains_key("terraform_run_id") {
                    Some(mint.terraform_job(claims.clone())?)
                } else {
                    claims.contains_key("repository").then(|| mint.github_job(claims.clone()))
                };
                Minted { token: Some(mint.oidc_token(claims)?), variables }
            }
            Kind::Aws => {
                Minted { token: None, variables: Some(mint.aws_role(&description.claims())?) }
            }
            Kind::X509 => client_certificate(&mint, &description)?,
            Kind::Saml(claims) => {
                Minted { token: Some(mint.saml_assertion(&claims)?), variables: None }
            }
            Kind::TerraformRun => {
                let (credential, variables) = mint.terraform_run(&description.claims())?;
                let token = serde_json::to_string(&credential)?.into();
                Minted { token: Some(token), variables: Some(variables) }
            }
        };
        minted.print(self.format)?;
        Ok(Outcome::Success)
    }

    fn kind(
        &self,
        description: &Description,
        mint: &federant_emulator::Mint,
    ) -> anyhow::Result<Kind> {
        let is_of = |model: &IssuerModel| match description.base {
            Base::Shape(shape) => shape.model() == model,
            Base::Claims(_) => false,
        };
        if is_of(&issuers::AWS) {
            return Ok(Kind::Aws);
        } else if is_of(&issuers::X509) {
            return Ok(Kind::X509);
        } else if self.run_token {
            return Ok(Kind::TerraformRun);
        }
        let model = Model::new(only_near(mint.setup()?, self.provider.as_deref()));
        let claims = description.claims();
        let provider = match self.find(&model) {
            Ok(provider) => provider,
            // A token for a provider that is missing shows how that is refused.
            Err(missing) if claims.contains_key("iss") => {
                if self.provider.is_some() {
                    print::status(format_args!("warning: {}", printable(&missing.to_string())));
                }
                let name = self.provider.as_deref().and_then(ProviderName::parse_any_form);
                let audience = name.map(|name| name.token_audience());
                if audience.is_none() && !claims.contains_key("aud") {
                    return Err(missing);
                }
                return Ok(Kind::Oidc(description.addressed("", &audience.unwrap_or_default())));
            }
            Err(missing) => return Err(missing),
        };
        Ok(match provider.credential()? {
            CredentialRules::Saml(rules) => {
                let mut claims = claims;
                claims.entry("iss").or_insert(rules.metadata()?.entity_id.clone().into());
                claims.entry("aud").or_insert(provider.name().token_audience().into());
                Kind::Saml(claims)
            }
            _ if is_of(&issuers::SAML) => {
                bail!("the provider `{}` does not take SAML", provider.name().id())
            }
            CredentialRules::X509(_) if matches!(description.base, Base::Shape(_)) => {
                bail!(
                    "the provider `{}` takes certificates: use `--as x509:certificate`",
                    provider.name().id()
                )
            }
            CredentialRules::X509(_) => Kind::X509,
            CredentialRules::Oidc(_) => Kind::Oidc(description.claims_for(provider)),
            CredentialRules::Aws(_) => Kind::Aws,
            CredentialRules::TerraformRun => Kind::TerraformRun,
        })
    }

    fn find<'a>(&self, model: &'a Model) -> anyhow::Result<&'a Provider> {
        let mut all: Vec<_> = model.policy().providers().collect();
        all.sort_by_key(|provider| provider.name());
        let names = || quoted_list(all.iter().take(10).map(|provider| provider.name()));
        let name = match (&self.provider, &all[..]) {
            (_, []) => bail!("the emulator has no provider"),
            (None, [only]) => return Ok(only),
            (None, _) => bail!("choose a `--provider`, such as {}", names()),
            (Some(name), _) => name,
        };
        let audience = audience_for(model, name)
            .map_err(|several| anyhow!("`{name}` could mean {}", quoted_list(several)))?;
        let found = all.iter().find(|provider| provider.name().is_named_by(&audience));
        found
            .copied()
            .with_context(|| format!("the emulator has no provider `{name}`; it has {}", names()))
    }
}

fn client_certificate(
    mint: &federant_emulator::Mint,
    description: &Description,
) -> anyhow::Result<Minted> {
    const FINGERPRINT: &str = "sha256Fingerprint";
    let is_written =
        matches!(&description.base, Base::Claims(claims) if claims.contains_key(FINGERPRINT));
    if is_written || description.settings.iter().any(|(name, _)| name == FINGERPRINT) {
        print::status(format_args!("warning: a certificate's `{FINGERPRINT}` cannot be chosen"));
    }
    let made = mint.client_certificate(&description.claims())?;
    print::status(printable(&format!(
        "wrote {} and {}",
        made.certificate_file.display(),
        made.key_file.display()
    )));
    Ok(Minted { token: Some(made.token.into()), variables: Some(made.variables) })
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

impl Minted {
    /// All of it comes from the arguments, and a credential must not be altered.
    fn print(self, format: Format) -> anyhow::Result<()> {
        let token = self.token.as_ref().map(ExposeSecret::expose_secret);
        match (format, token, &self.variables) {
            (Format::Text, Some(token), _) => print::data_verbatim(token)?,
            (Format::Json, ..) => {
                let set = self.variables.iter().flat_map(Variables::iter);
                let set = set.filter_map(|(name, value)| Some((name, value?)));
                let json = json!({"token": token, "variables": set.collect::<Value>()});
                print::data_verbatim(federant_analysis::render::json(&json))?;
            }
            (_, _, Some(variables)) => print::data_verbatim(variables)?,
            (_, _, None) => bail!(
                "only GitHub, Terraform, AWS and X.509 workloads have their credential in set variables; \
                 leave out `--format env`, and put the token where the workload reads it"
            ),
        }
        Ok(())
    }
}

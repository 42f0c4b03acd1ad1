//! `federant explain`.

use std::path::PathBuf;

use anyhow::Context;
use federant_analysis::explain::Explainer;
use federant_core::{Policy, Time};

use super::claims::{self, Base, ClaimsArgs, Description};
use super::question::{Call, Proof, Question, Wanted, parse_time};
use super::render;
use super::token::Token;
use crate::commands::Outcome;
use crate::inputs::SetupArgs;
use crate::print::{self, Format};

const REQUEST: &str = "The request";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  federant explain infra/ --as github:push --set repository=acme/app
  federant explain infra/ --token token.jwt --service-account deployer@acme.iam.gserviceaccount.com

Exit codes: 0 allowed, 1 refused, 2 bad usage or unreadable input, 3 unknown.")]
pub(crate) struct Explain {
    /// The provider's full name; with --as, POOL/ID or its id too. Not needed if only one fits
    #[arg(long, value_name = "NAME", help_heading = REQUEST)]
    provider: Option<String>,
    /// The account to act as. Not needed if only one has federated members
    #[arg(long, value_name = "EMAIL", help_heading = REQUEST)]
    service_account: Option<String>,
    /// What is asked of the account
    #[arg(long = "for", value_name = "CALL", value_enum, default_value_t, help_heading = REQUEST)]
    call: Call,
    /// An account to go through on the way; repeat it in the order of the chain
    #[arg(long, value_name = "EMAIL", requires = "service_account", help_heading = REQUEST)]
    delegate: Vec<String>,
    /// A bucket, secret, project or the like on which the workload itself should hold a role
    #[arg(long, value_name = "NAME", help_heading = REQUEST)]
    #[arg(conflicts_with_all = ["service_account", "call"])]
    resource: Option<String>,
    /// The role that it should hold on the resource [default: any]
    #[arg(long, requires = "resource", help_heading = REQUEST)]
    role: Option<String>,
    /// When the request is made: RFC 3339, a day, or seconds since 1970 [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = REQUEST)]
    at: Option<Time>,
    /// A real JWT, certificate chain or SAML assertion, which is never shown; `-` reads standard input
    #[arg(long, value_name = "FILE", help_heading = claims::HEADING)]
    #[arg(group = claims::SOURCE, conflicts_with = "set")]
    token: Option<PathBuf>,
    #[command(flatten)]
    claims: ClaimsArgs,
    #[command(flatten)]
    setup: SetupArgs,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Explain {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        let proof = match &self.token {
            Some(path) => Proof::Token(
                Token::parse(&claims::read_private(path)?).context("cannot read the token")?,
            ),
            None => match self.claims.read()? {
                shaped @ Description { base: Base::Shape(_), .. } => Proof::Addressed(shaped),
                written => Proof::Exactly(written),
            },
        };
        let Self { provider, service_account, call, delegate: delegates, resource, role, .. } =
            self;
        let wanted = Wanted { service_account, call, delegates, resource, role };
        let question =
            Question { provider, proof, wanted, now: self.at.unwrap_or_else(chrono::Utc::now) };

        let mentioned = question.mentioned();
        let setup =
            self.setup.read_for(&mentioned.iter().map(String::as_str).collect::<Vec<_>>())?;
        let (policy, _) = Policy::compile(&setup);
        let mut explanation = question.ask(&Explainer::new(&setup, &policy))?;
        if let Proof::Addressed(Description { base: Base::Shape(shape), .. }) = question.proof {
            let note = format!("The claims are those of a typical `{shape}` token, except as set.");
            explanation.assumptions.insert(0, note);
        }
        match self.format {
            Format::Text => print::data(render::explanation(&explanation))?,
            Format::Json => print::json(&explanation)?,
        }
        Ok(match explanation.allowed {
            Some(true) => Outcome::Success,
            Some(false) => Outcome::Failure,
            None => Outcome::Unknown,
        })
    }
}

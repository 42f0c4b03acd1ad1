//! `federant explain`.

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use federant_analysis::environments::Explainers;
use federant_analysis::errors::{LoggedError, trust_the_denial};
use federant_analysis::explain::{
    Base, CALLS, Credential, Description, Incomplete, Request, Target, parse_time,
};
use federant_analysis::jobs::Given;
use federant_analysis::render;
use federant_core::Time;
use federant_core::credential::Token;
use federant_core::reading::Reading;
use federant_core::roles::Permission;

use super::claims::{self, ClaimsArgs};
use super::{error, jobs};
use crate::commands::Outcome;
use crate::inputs::SetupArgs;
use crate::print::{self, Format};

const REQUEST: &str = "The request";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  federant explain
  federant explain . gcp://acme-prod --error job.log
  federant explain infra/ --as github:push --set repository=acme/app
  federant explain infra/ --token token.jwt --service-account deployer@acme.iam.gserviceaccount.com

Exit codes: 0 allowed, 1 refused, 2 bad usage or unreadable input, 3 unknown.")]
pub(crate) struct Explain {
    /// A job's log or a pasted message, whose error is explained; `-` reads standard input
    #[arg(long, value_name = "FILE", help_heading = REQUEST)]
    error: Option<PathBuf>,
    /// Without a credential, every job is judged. This picks one, as NAME or FILE:NAME
    #[arg(long, value_name = "NAME", help_heading = REQUEST)]
    #[arg(conflicts_with_all = [claims::SOURCE, "set", "call", "delegate", "resource"])]
    job: Option<String>,
    /// The provider's full name; with --as, POOL/ID or its id too. Not needed if only one fits
    #[arg(long, value_name = "NAME", help_heading = REQUEST)]
    provider: Option<String>,
    /// The account to act as. Not needed if only one has federated members
    #[arg(long, value_name = "EMAIL", help_heading = REQUEST)]
    service_account: Option<String>,
    /// What is asked of the account
    #[arg(long = "for", value_name = "CALL", default_value = "access-token", help_heading = REQUEST)]
    #[arg(value_parser = calls())]
    call: Permission,
    /// An account to go through on the way; repeat it in the order of the chain
    #[arg(long, value_name = "EMAIL", requires = "service_account", help_heading = REQUEST)]
    delegate: Vec<String>,
    /// A bucket, secret, project or the like that the workload then uses: as the --service-account, or without one as itself
    #[arg(long, value_name = "NAME", help_heading = REQUEST)]
    resource: Option<String>,
    /// The role that it should hold on the resource [default: any]
    #[arg(long, requires = "resource", help_heading = REQUEST)]
    role: Option<String>,
    /// The permission that it should have on the resource, such as storage.objects.get
    #[arg(long, value_name = "NAME", requires = "resource", conflicts_with = "role")]
    #[arg(help_heading = REQUEST)]
    permission: Option<String>,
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
    pub(crate) fn run(mut self) -> anyhow::Result<Outcome> {
        let error = self.error.as_deref().map(error::read).transpose()?.flatten();
        if let Some(error) = &error {
            self.provider = self.provider.or(error.provider().map(str::to_owned));
            self.service_account = self.service_account.or(error.account().map(str::to_owned));
        }
        if self.token.is_none() && self.claims.is_empty() {
            return self.explain_jobs(error.as_ref());
        }
        let mut request = self.request()?;
        if let Some(call) = error.as_ref().and_then(LoggedError::call)
            && self.call == Permission::GetAccessToken
        {
            request.target.call = call;
        }
        let reading = self.read(&request.mentioned(), error.as_ref())?;
        if let Some(error) = error.as_ref().filter(|_| !reading.has_federation) {
            let given = Given { provider: self.provider, service_account: self.service_account };
            return error::explain(error, &reading, Vec::new(), &given, request.now, self.format);
        }
        let mut answers = match Explainers::new(&reading).explain(&request) {
            Err(error @ Incomplete::NoProvider(_)) if !reading.has_federation => {
                print::status(format_args!("{error}\n{}", render::reading(&reading, &[])));
                return Ok(Outcome::Unknown);
            }
            answers => answers?,
        };
        if let Some((error, worst)) = error.as_ref().zip(answers.first_mut()) {
            error.apply(&reading, &mut worst.explanation);
        }
        let Some(worst) = answers.first() else { return Ok(Outcome::Unknown) };
        match self.format {
            Format::Text => {
                print::data(render::explained(&answers))?;
                print::status(render::reading(&reading, &[]));
            }
            Format::Json => print::json(&render::ExplainReport::new(worst, &answers, &reading))?,
        }
        Ok(match worst.explanation.allowed {
            Some(true) => Outcome::Success,
            Some(false) => Outcome::Failure,
            None => Outcome::Unknown,
        })
    }

    fn explain_jobs(self, error: Option<&LoggedError>) -> anyhow::Result<Outcome> {
        anyhow::ensure!(
            self.resource.is_none()
                && self.delegate.is_empty()
                && self.call == Permission::GetAccessToken,
            "a job makes its own request; to ask another, give `--as`, `--claims` or `--token`"
        );
        let logged = error.into_iter().flat_map(|error| [error.provider(), error.account()]);
        let mentioned: Vec<_> = logged.flatten().map(str::to_owned).collect();
        let reading = self.read(&mentioned, error)?;
        let given = Given { provider: self.provider, service_account: self.service_account };
        let (name, now) = (self.job.as_deref(), self.at.unwrap_or_else(chrono::Utc::now));
        let answers = jobs::answers(&reading, name, &given, now)?;
        match error {
            Some(error) => error::explain(error, &reading, answers, &given, now, self.format),
            None => jobs::explain(&reading, &answers, name.is_some(), self.format),
        }
    }

    fn read(&self, mentioned: &[String], error: Option<&LoggedError>) -> anyhow::Result<Reading> {
        let mut reading = self.setup.read_all(mentioned)?;
        if let Some(error) = error {
            trust_the_denial(error, &mut reading);
        }
        Ok(reading)
    }

    fn request(&self) -> anyhow::Result<Request> {
        let credential = match &self.token {
            Some(path) => {
                let token = Token::parse(&claims::read_private(path)?);
                Credential::Token(token.context("cannot read the token")?, federant_broker::inspect)
            }
            None => match self.claims.read()? {
                typical @ Description { base: Base::Shape(_), .. } => Credential::Typical(typical),
                written => Credential::Written(written),
            },
        };
        let target = Target {
            service_account: self.service_account.clone(),
            call: self.call,
            delegates: self.delegate.clone(),
            resource: self.resource.clone(),
            role: self.role.clone(),
            permission: self.permission.clone(),
            infer: true,
        };
        let now = self.at.unwrap_or_else(chrono::Utc::now);
        Ok(Request { provider: self.provider.clone(), credential, target, now })
    }
}

fn calls() -> impl TypedValueParser<Value = Permission> {
    PossibleValuesParser::new(CALLS.map(|(name, _)| name)).try_map(|given| {
        let call = CALLS.into_iter().find(|(name, _)| *name == given);
        call.map(|(_, permission)| permission).ok_or("there is no such call")
    })
}

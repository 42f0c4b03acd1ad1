//! A credential in use, and the diagnosis of its refusals.

use std::fs::DirEntry;
use std::path::PathBuf;
use std::sync::Arc;

use federant_analysis::environments::Explainers;
use federant_analysis::errors::{LoggedError, trust_the_denial};
use federant_analysis::explain::{self, Explanation, Request, Target};
use federant_client::source::ambient::Missing;
use federant_client::{Credential, Error, Refused, Token, Wanted, variable};
use federant_core::credential;
use federant_core::roles::Permission;
use federant_core::text::printable;
use secrecy::ExposeSecret;
use serde_json::{Map, Value};

use super::failure::{Failure, advice, table};
use crate::inputs::ReadOptions;

/// A credential, and all that it takes to explain its failures.
pub(super) struct Session {
    pub(super) credential: Arc<Credential>,
    pub(super) passed_over: Vec<Missing>,
    pub(super) diagnosing: Diagnosing,
}

#[derive(clap::Args)]
// Here `--project` is the workload's project.
#[command(mut_arg("project", |option| option.long("setup-project")))]
pub(super) struct Diagnosing {
    /// On a refusal, explain it from this set-up: Terraform, a federant.yaml, gcloud's exports or gcp://PROJECT [default: the checked-out repository]
    #[arg(long, value_name = "SETUP", help_heading = "Reading the set-up")]
    setup: Vec<PathBuf>,
    #[command(flatten)]
    options: ReadOptions,
}

impl Session {
    pub(super) async fn token(&self, wanted: &Wanted) -> Result<Token, Failure> {
        self.credential.token(wanted).await.map_err(|error| self.failure(&error, wanted))
    }

    pub(super) fn failure(&self, error: &Error, wanted: &Wanted) -> Failure {
        let mut failure = Failure::from(error);
        let Error::Refused(refused) = error else { return failure };
        let facts = [
            ("identity from", Some(self.credential.source.name())),
            ("provider", self.credential.audience()),
            ("service account", self.credential.account()),
            ("request id", refused.request_id.as_deref()),
        ];
        let facts = facts.into_iter().filter_map(|(name, fact)| Some((name.to_owned(), fact?)));
        failure.paragraphs.push(table(facts));
        failure.paragraphs.extend(refused.sent.claims.as_ref().map(listed));
        failure
            .paragraphs
            .extend(advice("Passed over, though it may be meant:", &self.passed_over));
        failure.paragraphs.extend(expired(refused));
        let claims = refused.sent.claims.as_ref().filter(|_| refused.sent.is_complete);
        let named = &self.diagnosing.setup;
        let inputs = if named.is_empty() { Vec::from_iter(checkout()) } else { named.clone() };
        let diagnosed = match claims {
            Some(claims) if !inputs.is_empty() => self.diagnose(&inputs, claims, refused, wanted),
            _ => Ok(None),
        };
        match diagnosed {
            Ok(Some(explanation)) => failure.add(&explanation),
            Err(error) if !named.is_empty() => {
                let cause = printable(&format!("{error:#}"));
                failure.paragraphs.push(format!("The set-up cannot be read: {cause}"));
            }
            _ if claims.is_some() => failure.paragraphs.push(
                "For the cause and the fix, add --setup with your Terraform folder or federant.yaml."
                    .to_owned(),
            ),
            _ if !named.is_empty() => failure.paragraphs.push(
                "There is no diagnosis, since only the server knows this credential's claims."
                    .to_owned(),
            ),
            _ => {}
        }
        failure
    }

    /// `None` if the checkout, which nobody named, turns out to hold no set-up.
    fn diagnose(
        &self,
        inputs: &[PathBuf],
        claims: &Map<String, Value>,
        refused: &Refused,
        wanted: &Wanted,
    ) -> anyhow::Result<Option<Explanation>> {
        let credential = match credential::Token::parse(refused.sent.token.expose_secret()) {
            Ok(token) => explain::Credential::Token(token, federant_broker::inspect),
            Err(_) => explain::Credential::Presented { claims: claims.clone(), fault: None },
        };
        let call = match wanted {
            Wanted::AccessToken { .. } => Permission::GetAccessToken,
            Wanted::IdToken { .. } => Permission::GetOpenIdToken,
        };
        let service_account = self.credential.account().map(str::to_owned);
        let delegates = self.credential.delegates().into_iter().map(str::to_owned).collect();
        let request = Request {
            provider: Some(self.credential.audience().unwrap_or_default().to_owned()),
            credential,
            target: Target { service_account, call, delegates, ..Target::default() },
            now: refused.time,
        };
        let mut reading = self.diagnosing.options.read_all(inputs, &request.mentioned())?;
        if !reading.has_federation && self.diagnosing.setup.is_empty() {
            return Ok(None);
        }
        let error = LoggedError::find(&refused.answer);
        if let Some(error) = &error {
            trust_the_denial(error, &mut reading);
        }
        let answers = Explainers::new(&reading).explain(&request)?;
        let mut explanation = answers.into_iter().next().map(|worst| worst.explanation);
        if let Some((error, explanation)) = error.zip(explanation.as_mut()) {
            error.apply(&reading, explanation);
        }
        Ok(explanation)
    }
}

/// The repository that the workload runs in, or a folder that is evidently a set-up.
pub(super) fn checkout() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let is_terraform = |entry: DirEntry| entry.path().extension().is_some_and(|it| it == "tf");
    let top = (["GITHUB_WORKSPACE", "CI_PROJECT_DIR"].into_iter().find_map(variable))
        .map(PathBuf::from)
        .or_else(|| Some(here.ancestors().find(|it| it.join(".git").exists())?.to_owned()))
        .or_else(|| here.read_dir().ok()?.flatten().any(is_terraform).then(|| here.clone()))?;
    // Some people keep their home folder in Git, and it is too large to search.
    if std::env::home_dir().is_some_and(|home| home == top && home != here) {
        return None;
    }
    Some(if top == here { ".".into() } else { top })
}

/// As JSON, so that it can be saved for `explain --claims`.
pub(super) fn listed(claims: &Map<String, Value>) -> String {
    let lines =
        claims.iter().map(|(name, value)| format!("{}: {value}", Value::from(name.as_str())));
    let lines: Vec<String> = lines.map(|line| printable(&line)).collect();
    format!("The claims that were sent:\n  {{\n    {}\n  }}", lines.join(",\n    "))
}

pub(super) fn expired(refused: &Refused) -> Option<String> {
    let age = refused
        .time
        .timestamp()
        .checked_sub(refused.sent.claims.as_ref()?.get("exp")?.as_i64()?)?;
    (age > 0).then(|| format!("That token expired {age} s ago, and its source has no newer one."))
}

//! Finds the identity that a platform gives its workloads.
//!
//! Variables and files are looked at first. A metadata server is asked only when they hold nothing.

use std::fmt;
use std::str::FromStr;

use federant_core::names::ProviderName;
use federant_core::text::{did_you_mean, quoted_list, redacted};

use super::{Source, aws, azure, ci, kubernetes, terraform};
use crate::config::Format;
use crate::{Error, environment, subject, variable};

/// A token in this variable is used on any platform.
pub(super) const OWN_VARIABLE: &str = "FEDERANT_ID_TOKEN";

/// In the order of the search: a job's own identity before that of the machine it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Variable,
    File,
    GitHub,
    Terraform,
    TerraformRun,
    GitLab,
    Buildkite,
    CircleCi,
    Bitbucket,
    Spacelift,
    AzurePipelines,
    Kubernetes,
    Aws,
    Azure,
}

/// Each platform's name, and what may follow it after a colon.
const PLATFORMS: [(Platform, &str, Option<&str>); 14] = [
    (Platform::Variable, "env", Some("NAME")),
    (Platform::File, "file", Some("PATH")),
    (Platform::GitHub, "github", None),
    (Platform::Terraform, "terraform", Some("TAG")),
    (Platform::TerraformRun, "terraform-run", None),
    (Platform::GitLab, "gitlab", Some("NAME")),
    (Platform::Buildkite, "buildkite", None),
    (Platform::CircleCi, "circleci", None),
    (Platform::Bitbucket, "bitbucket", None),
    (Platform::Spacelift, "spacelift", None),
    (Platform::AzurePipelines, "azure-pipelines", Some("CONNECTION")),
    (Platform::Kubernetes, "kubernetes", Some("PATH")),
    (Platform::Aws, "aws", None),
    (Platform::Azure, "azure", None),
];

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = PLATFORMS.iter().find(|(platform, ..)| platform == self);
        f.pad(entry.map_or("", |(_, name, _)| name))
    }
}

/// A platform that the user names, as in `github` or `env:MY_TOKEN`.
#[derive(Clone, Debug)]
pub struct Choice {
    pub platform: Platform,
    detail: Option<String>,
}

impl From<Platform> for Choice {
    fn from(platform: Platform) -> Self {
        Self { platform, detail: None }
    }
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, detail) = text.split_once(':').unwrap_or((text, ""));
        let names = PLATFORMS.map(|(_, name, _)| name);
        match PLATFORMS.iter().find(|(_, known, _)| *known == name) {
            None => Err(did_you_mean(name, names)
                .unwrap_or_else(|| format!("the sources are {}", quoted_list(names)))),
            Some((_, _, None)) if !detail.is_empty() => Err(format!("nothing may follow `{name}`")),
            Some((Platform::File, ..)) if detail.is_empty() => Err("write `file:PATH`".to_owned()),
            Some(&(platform, ..)) => {
                Ok(Self { platform, detail: (!detail.is_empty()).then(|| detail.to_owned()) })
            }
        }
    }
}

/// A platform on which there was nothing.
#[derive(Clone, Debug)]
pub struct Missing {
    pub platform: Platform,
    /// Whether the workload seems to run there, so that the advice is likely the fix.
    pub is_likely: bool,
    /// What was looked for, and how to provide it.
    pub advice: String,
}

pub struct Search<'a> {
    /// Without one, only a token that is already there can be found.
    pub provider: Option<&'a ProviderName>,
    /// The `aud` that the provider allows, if that is not its own name.
    pub audience: Option<&'a str>,
    /// Whether the token goes to a broker. A run's token must go nowhere else.
    pub for_broker: bool,
    /// Whether the exchange can take AWS's kind of token.
    pub takes_aws: bool,
}

pub struct Found {
    pub source: Source,
    /// The platforms where the workload seems to run, but which gave it no identity.
    pub passed_over: Vec<Missing>,
}

pub(super) enum Look {
    Found(Source),
    Absent { is_likely: bool, advice: String },
}

impl Look {
    /// `sign` is a variable that the platform always sets.
    pub(super) fn absent(sign: &str, advice: impl Into<String>) -> Self {
        Self::Absent { is_likely: environment::is_set(sign), advice: advice.into() }
    }

    /// The variable `name`, which holds the token itself.
    pub(super) fn variable(name: &str, sign: &str, advice: &str) -> Self {
        match environment::is_set(name) {
            true => Self::Found(Source::variable(name)),
            false => Self::absent(sign, format!("{} is not set; {advice}", redacted(name))),
        }
    }

    fn at(self, platform: Platform) -> Result<Source, Missing> {
        match self {
            Self::Found(source) => Ok(source),
            Self::Absent { is_likely, advice } => Err(Missing { platform, is_likely, advice }),
        }
    }
}

/// The token of the Terraform run in which this process is, for a broker's workspace mapping.
pub fn terraform_run() -> Result<Source, Error> {
    let look = terraform::run(true);
    look.at(Platform::TerraformRun).map_err(|missing| Error::NoIdentity(vec![missing]))
}

impl Search<'_> {
    pub async fn find(&self, choice: Option<&Choice>) -> Result<Found, Error> {
        let Some(choice) = choice else { return self.find_any().await };
        let look = match self.look(choice.platform, choice.detail.as_deref()).await? {
            Look::Absent { .. } if choice.platform == Platform::Azure => {
                Look::Found(azure::virtual_machine(self)?)
            }
            Look::Absent { .. } if choice.platform == Platform::Aws => aws::instance(self).await?,
            look => look,
        };
        match look.at(choice.platform) {
            Ok(source) => Ok(Found { source, passed_over: Vec::new() }),
            Err(missing) => Err(Error::NoIdentity(vec![missing])),
        }
    }

    async fn find_any(&self) -> Result<Found, Error> {
        let mut missing: Vec<Missing> = Vec::new();
        let found = |source, mut passed_over: Vec<Missing>| {
            passed_over.retain(|missing| missing.is_likely);
            Ok(Found { source, passed_over })
        };
        for (platform, ..) in PLATFORMS {
            if platform == Platform::File || (platform == Platform::Aws && !self.takes_aws) {
                continue;
            }
            match self.look(platform, None).await?.at(platform) {
                Ok(source) => return found(source, missing),
                Err(absent) => missing.push(absent),
            }
        }
        let on_aws = async { self.takes_aws.then_some(aws::instance(self))?.await.ok() };
        match tokio::join!(on_aws, azure::probe(self)) {
            (Some(Look::Found(source)), _) | (_, Some(Ok(source))) => found(source, missing),
            (_, Some(Err(advice))) => {
                // Hosted runners are Azure's machines too, and there the job's own token is meant.
                let is_likely = !missing.iter().any(|other| other.is_likely);
                missing.retain(|other| other.platform != Platform::Azure);
                missing.push(Missing { platform: Platform::Azure, is_likely, advice });
                Err(Error::NoIdentity(missing))
            }
            _ => Err(Error::NoIdentity(missing)),
        }
    }

    /// Looks without asking an instance's metadata server.
    async fn look(&self, platform: Platform, detail: Option<&str>) -> Result<Look, Error> {
        Ok(match (platform, detail) {
            (Platform::Variable | Platform::GitLab, Some(name)) => {
                Look::variable(name, "", "it must hold the token")
            }
            (Platform::Variable, None) => {
                Look::variable(OWN_VARIABLE, "", "it may hold an OIDC token from anywhere")
            }
            (Platform::File, path) => {
                Look::Found(Source::file(path.unwrap_or_default().into(), Format::Text))
            }
            (Platform::GitHub, _) => ci::github(self)?,
            (Platform::Terraform, tag) => terraform::workload_identity(self, tag),
            (Platform::TerraformRun, _) => terraform::run(self.for_broker),
            (Platform::GitLab, None) => ci::gitlab(self),
            (Platform::Buildkite, _) => ci::buildkite(self)?,
            (Platform::CircleCi, _) => ci::circleci(self),
            (Platform::Bitbucket, _) => Look::variable(
                "BITBUCKET_STEP_OIDC_TOKEN",
                "BITBUCKET_BUILD_NUMBER",
                "give the step `oidc: true`",
            ),
            (Platform::Spacelift, _) => Look::variable(
                "SPACELIFT_OIDC_TOKEN",
                "TF_VAR_spacelift_run_id",
                "Spacelift sets it in each run",
            ),
            (Platform::AzurePipelines, connection) => azure::pipelines(connection)?,
            (Platform::Kubernetes, path) => kubernetes::projected_token(self, path),
            (Platform::Aws, _) => aws::configured(self).await?,
            (Platform::Azure, _) => azure::app_service(self)?,
        })
    }

    /// The `aud` to ask an issuer for.
    pub(super) fn token_audience(&self) -> Result<String, Error> {
        match self.audience {
            Some(audience) => Ok(audience.to_owned()),
            None => Ok(self.provider()?.token_audience()),
        }
    }

    /// The `aud` to name in advice.
    pub(super) fn advised_audience(&self) -> String {
        self.token_audience().unwrap_or_else(|_| "https://iam.googleapis.com/PROVIDER".to_owned())
    }

    pub(super) fn provider(&self) -> Result<&ProviderName, Error> {
        self.provider.ok_or_else(|| Error::Invalid("this source needs --provider".to_owned()))
    }

    /// Whether `token` was issued for this provider. Any other may be good at some other service,
    /// and is not sent away on a guess.
    pub(super) fn is_audience_of(&self, token: &str) -> bool {
        subject::audiences(token).iter().any(|actual| match self.audience {
            Some(audience) => actual == audience,
            None => self.provider.is_some_and(|provider| provider.is_named_by(actual)),
        })
    }

    /// The first of the variables `names` that holds a token for this provider.
    pub(super) fn among_variables(&self, names: &[String]) -> Option<Look> {
        let fits = |name: &&String| variable(name).is_some_and(|token| self.is_audience_of(&token));
        names.iter().find(fits).map(|name| Look::Found(Source::variable(name)))
    }
}

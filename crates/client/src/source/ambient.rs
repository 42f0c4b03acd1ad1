//! Finds the identity that a platform gives its workloads.
//!
//! Variables and files are looked at first. A metadata server is asked only when they hold nothing.

use super::kind::Source;
use super::platform::PLATFORMS;
pub use super::platform::{Choice, Missing, Platform};
pub use super::search::Search;
use super::search::{Look, OWN_VARIABLE};
use super::{aws, azure, ci, kubernetes, terraform};
use crate::Error;
use crate::config::Format;

pub struct Found {
    pub source: Source,
    /// The platforms where the workload seems to run, but which gave it no identity.
    pub passed_over: Vec<Missing>,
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
}

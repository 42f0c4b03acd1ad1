//! AWS's default chain in two halves, so that other platforms can be tried before its last link.

use std::time::Duration;

use aws_config::Region;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::{
    EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider,
};
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::imds::region::ImdsRegionProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use federant_core::text::redacted;
use federant_outbound::root_cause;

use super::request::DEFAULT_REGION;
use super::role::Role;
use super::transport;
use crate::Error;

/// A profile may run a program, and then assume one role after another.
const CHAIN_TIME: Duration = Duration::from_secs(60);

/// Variables, a profile, a web identity (EKS), and a container's endpoint (ECS, Pod Identity).
pub(super) async fn configured() -> Result<Option<Role>, Error> {
    let region = configured_region().await;
    let sts_region = Region::new(region.clone().unwrap_or(DEFAULT_REGION.to_owned()));
    let config = config().with_region(Some(sts_region));
    let chain = CredentialsProviderChain::first_try(
        "variables",
        EnvironmentVariableCredentialsProvider::new(),
    )
    .or_else("profile", ProfileFileCredentialsProvider::builder().configure(&config).build())
    .or_else(
        "web identity",
        WebIdentityTokenCredentialsProvider::builder().configure(&config).build(),
    )
    .or_else("container", EcsCredentialsProvider::builder().configure(&config).build());
    Ok(load(&chain).await?.map(|credentials| Role { credentials, region }))
}

/// The role of an EC2 instance.
pub(super) async fn instance() -> Result<Option<Role>, Error> {
    let config = config();
    let provider = ImdsCredentialsProvider::builder().configure(&config).build();
    let Some(credentials) = load(&provider).await? else { return Ok(None) };
    let region = match configured_region().await {
        None => {
            let provider = ImdsRegionProvider::builder().configure(&config).build();
            provider.region().await.map(|region| region.to_string())
        }
        configured => configured,
    };
    Ok(Some(Role { credentials, region }))
}

pub(super) async fn configured_region() -> Option<String> {
    let profile = ProfileFileRegionProvider::builder().configure(&config()).build();
    let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new());
    let region = chain.or_else(profile).region().await?;
    Some(region.as_ref().trim().to_owned()).filter(|region| !region.is_empty())
}

fn config() -> ProviderConfig {
    ProviderConfig::without_region().with_http_client(transport::client())
}

async fn load(provider: &impl ProvideCredentials) -> Result<Option<Credentials>, Error> {
    let outcome = tokio::time::timeout(CHAIN_TIME, provider.provide_credentials()).await;
    match outcome.unwrap_or(Err(CredentialsError::provider_timed_out(CHAIN_TIME))) {
        Ok(credentials) => Ok(Some(credentials)),
        Err(CredentialsError::CredentialsNotLoaded(_)) => Ok(None),
        Err(error) => {
            let cause = redacted(&root_cause(&error));
            Err(Error::NoSubject(format!("cannot load AWS credentials: {cause}")))
        }
    }
}

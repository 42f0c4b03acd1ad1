//! An instance's role, fetched as a credential file spells it out. Unlike AWS's crates, such a file
//! may ask for IMDSv1, which is all that a container behind a hop limit can reach.

use aws_credential_types::Credentials;
use federant_outbound::{Method, RequestBuilder};
use serde::Deserialize;

use super::chain;
use super::role::{Role, metadata_is_off, metadata_off_error};
use crate::call::Address;
use crate::config::CredentialSource;
use crate::{Error, variable};

const ENDPOINT_VARIABLE: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";

pub(super) struct DescribedInstance {
    roles: Address,
    zone: Option<Address>,
    session: Option<Address>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Keys {
    access_key_id: String,
    secret_access_key: String,
    token: Option<String>,
}

impl DescribedInstance {
    pub(super) fn of(described: &CredentialSource) -> Result<Option<Self>, Error> {
        let Some(roles) = address("url", described.url.as_deref())? else { return Ok(None) };
        let session = described.imdsv2_session_token_url.as_deref();
        Ok(Some(Self {
            roles,
            zone: address("region_url", described.region_url.as_deref())?,
            session: address("imdsv2_session_token_url", session)?,
        }))
    }

    pub(super) async fn role(&self) -> Result<Role, Error> {
        let addresses = [Some(&self.roles), self.zone.as_ref(), self.session.as_ref()];
        if metadata_is_off() && addresses.iter().any(|it| matches!(it, Some(Address::Metadata(_))))
        {
            return Err(metadata_off_error());
        }
        let for_a_while =
            |request: RequestBuilder| request.header("x-aws-ec2-metadata-token-ttl-seconds", "300");
        let session = match &self.session {
            Some(address) => Some(address.fetch(Method::PUT, for_a_while).await?),
            None => None,
        };
        let in_session = |request: RequestBuilder| match &session {
            Some(token) => request.header("x-aws-ec2-metadata-token", token.trim()),
            None => request,
        };

        let name = self.roles.fetch(Method::GET, in_session).await?;
        let url = format!("{}/{}", self.roles.url().as_str().trim_end_matches('/'), name.trim());
        let keys = Address::named("url", &url)?.fetch(Method::GET, in_session).await?;
        let Keys { access_key_id, secret_access_key, token } = serde_json::from_str(&keys)
            .map_err(|_| Error::NoSubject(format!("{} gave no AWS keys", self.roles.origin())))?;
        let region = match (chain::configured_region().await, &self.zone) {
            (None, Some(zone)) => Some(region_of(&zone.fetch(Method::GET, in_session).await?)),
            (configured, _) => configured,
        };
        let credentials =
            Credentials::new(access_key_id, secret_access_key, token, None, "instance");
        Ok(Role { credentials, region })
    }
}

fn address(field: &str, url: Option<&str>) -> Result<Option<Address>, Error> {
    let described = url.map(|url| Address::named(&format!("credential_source.{field}"), url));
    match (described.transpose()?, variable(ENDPOINT_VARIABLE)) {
        (Some(Address::Metadata(url)), Some(endpoint)) => {
            let moved = format!("{}{}", endpoint.trim_end_matches('/'), url.path());
            Address::named(ENDPOINT_VARIABLE, &moved).map(Some)
        }
        (described, _) => Ok(described),
    }
}

/// A zone's name is its region's, which ends at the first number, and then a suffix.
fn region_of(zone: &str) -> String {
    let is_digit = |c: &char| c.is_ascii_digit();
    let name = zone.trim().chars().take_while(|c| !is_digit(c));
    name.chain(zone.chars().skip_while(|c| !is_digit(c)).take_while(is_digit)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_names_its_region() {
        assert_eq!(region_of("eu-west-1b\n"), "eu-west-1");
        assert_eq!(region_of("us-west-2-lax-1a"), "us-west-2");
        assert_eq!(region_of("us-gov-east-1"), "us-gov-east-1");
    }
}

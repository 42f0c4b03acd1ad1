//! Azure: a pipeline's OIDC token, and the managed identity of an app or a virtual machine.

use federant_core::text::redacted;
use federant_outbound::{self as outbound, Method};

use super::aws::{metadata_is_off, metadata_off_error};
use super::kind::{Endpoint, Source};
use super::search::{Look, Search};
use crate::call::{self, Address, PROBE_TIME};
use crate::config::{AZURE_TOKEN_PATH, METADATA_SERVER};
use crate::{Error, variable};

const NAME: &str = "Azure's managed identity";

/// Moves the metadata server, as it does for Azure's own libraries.
const HOST_VARIABLE: &str = "AZURE_POD_IDENTITY_AUTHORITY_HOST";

/// Azure's own tasks set this to the id of the service connection that they were given.
const CONNECTION_VARIABLE: &str = "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID";

/// With a service `connection` the token is Entra's, as in Google's guide. Without one it is the
/// pipeline's own, from another issuer.
pub(super) fn pipelines(connection: Option<&str>) -> Result<Look, Error> {
    const URL: &str = "SYSTEM_OIDCREQUESTURI";
    let Some((url, bearer)) = variable(URL).zip(variable("SYSTEM_ACCESSTOKEN")) else {
        let advice = format!(
            "{URL} or SYSTEM_ACCESSTOKEN is not set; give the step \
             `env: {{SYSTEM_ACCESSTOKEN: $(System.AccessToken)}}`"
        );
        return Ok(Look::absent("TF_BUILD", advice));
    };
    let mut address = Address::named(URL, &url)?.with_query("api-version", "7.1");
    if let Some(id) = connection.map(str::to_owned).or_else(|| variable(CONNECTION_VARIABLE)) {
        address = address.with_query("serviceConnectionId", &id);
    }
    let mut endpoint =
        Endpoint::json(address, ("Authorization", format!("Bearer {bearer}")), "oidcToken");
    endpoint.method = Method::POST;
    endpoint.headers.insert("Content-Type".to_owned(), "application/json".to_owned());
    Ok(Look::Found(Source::url("Azure Pipelines", endpoint)))
}

/// App Service, Functions and Container Apps.
pub(super) fn app_service(search: &Search<'_>) -> Result<Look, Error> {
    const URL: &str = "IDENTITY_ENDPOINT";
    let Some((url, secret)) = variable(URL).zip(variable("IDENTITY_HEADER")) else {
        let advice = format!(
            "{URL} is not set and no metadata server gave a token; assign a managed identity"
        );
        return Ok(Look::absent("WEBSITE_SITE_NAME", advice));
    };
    let address = token_address(Address::named(URL, &url)?, "2019-08-01", search)?;
    let endpoint = Endpoint::json(address, ("X-IDENTITY-HEADER", secret), "access_token");
    Ok(Look::Found(Source::url(NAME, endpoint)))
}

pub(super) fn virtual_machine(search: &Search<'_>) -> Result<Source, Error> {
    let address = token_address(metadata_server()?, "2018-02-01", search)?;
    Ok(Source::url(NAME, Endpoint::json(address, ("Metadata", "true".to_owned()), "access_token")))
}

/// The virtual machine's identity, or why its metadata server gives none. `None` if none answers.
pub(super) async fn probe(search: &Search<'_>) -> Option<Result<Source, String>> {
    let address = token_address(metadata_server().ok()?, "2018-02-01", search).ok()?;
    let request = address.request(Method::GET).ok()?.header("Metadata", "true");
    let reply = outbound::send(request, PROBE_TIME).await.ok()?;
    if reply.json::<serde_json::Value>()?.get("access_token").is_some() {
        return virtual_machine(search).ok().map(Ok);
    }
    Some(Err(format!(
        "the metadata server answered \"{}\"; the machine needs a managed identity, and \
         --subject-audience must be the Application ID URI of an app in Entra",
        redacted(&call::explanation(&reply)?)
    )))
}

fn metadata_server() -> Result<Address, Error> {
    let server = match variable(HOST_VARIABLE) {
        Some(server) => server,
        // The two clouds share the address, and only AWS has a switch for it.
        None if metadata_is_off() => return Err(metadata_off_error()),
        None => METADATA_SERVER.to_owned(),
    };
    let url = format!("{}{AZURE_TOKEN_PATH}", server.trim_end_matches('/'));
    Address::named(HOST_VARIABLE, &url)
}

fn token_address(endpoint: Address, version: &str, search: &Search<'_>) -> Result<Address, Error> {
    let address = endpoint
        .with_query("api-version", version)
        .with_query("resource", &search.token_audience()?);
    Ok(match variable("AZURE_CLIENT_ID") {
        Some(identity) => address.with_query("client_id", &identity),
        None => address,
    })
}

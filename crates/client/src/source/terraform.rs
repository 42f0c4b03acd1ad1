//! A run of HCP Terraform or Terraform Enterprise: its OIDC tokens, and its own API token.

use std::path::PathBuf;

use federant_core::issuers::HCP_TERRAFORM_URI;
use federant_core::text::quoted_list;
use federant_core::wire::sts::RunCredential;
use serde_json::Value;
use url::Url;

use super::kind::{Kind, Source};
use super::search::{Look, Search};
use crate::environment::{self, is_set};
use crate::text_file::read_file;
use crate::{Error, variable};

const RUN_ID: &str = "TFC_RUN_ID";
const TOKEN: &str = "TFC_WORKLOAD_IDENTITY_TOKEN";
const AUDIENCE: &str = "TFC_WORKLOAD_IDENTITY_AUDIENCE";

pub(super) fn workload_identity(search: &Search<'_>, tag: Option<&str>) -> Look {
    let suffix = tag.map(|tag| format!("_{tag}")).unwrap_or_default();
    let mut advice =
        format!("set the workspace's variable {AUDIENCE}{suffix} to {}", search.advised_audience());
    if tag.is_none() {
        let mut names = environment::names();
        names.retain(|name| name.starts_with(TOKEN));
        if let Some(found) = search.among_variables(&names) {
            return found;
        }
        let tags = names.iter().filter_map(|name| name.strip_prefix(TOKEN)?.strip_prefix('_'));
        let tags = quoted_list(tags);
        if !tags.is_empty() {
            advice += &format!(", or pick one of the tags {tags} with `--source terraform:TAG`");
        }
        // Only the provider can tell whether it allows the untagged token's audience.
        if search.audience.is_some() && is_set(TOKEN) {
            return Look::absent(TOKEN, format!("{TOKEN} is for another audience; {advice}"));
        }
    }
    Look::variable(&format!("{TOKEN}{suffix}"), RUN_ID, &advice)
}

/// Outside a run, the same places hold a person's long-lived token.
pub(super) fn run(for_broker: bool) -> Look {
    if !is_set(RUN_ID) {
        Look::absent("", format!("{RUN_ID} is not set; only a remote run has a token to send"))
    } else if !for_broker {
        Look::absent("", "a run's own token is sent only to a `--broker`")
    } else {
        let name = "the Terraform run's token".to_owned();
        Look::Found(Source { name, kind: Kind::TerraformRun })
    }
}

pub(super) fn run_credential() -> Result<RunCredential, Error> {
    let address = variable("TFC_ADDRESS").or_else(|| variable("ATLAS_ADDRESS"));
    let address = Url::parse(address.as_deref().unwrap_or(HCP_TERRAFORM_URI)).ok();
    let host = address.as_ref().map_or("app.terraform.io", Url::authority);
    let host_variable = format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"));
    let token = variable(&host_variable)
        .or_else(|| variable("ATLAS_TOKEN"))
        .or_else(|| configured_token(host));
    match token.zip(variable(RUN_ID)) {
        Some((token, run_id)) => Ok(RunCredential { token: token.into(), run_id }),
        None => Err(Error::NoSubject(format!(
            "the run's token for {host} is not in {host_variable}, ATLAS_TOKEN or Terraform's CLI \
             configuration"
        ))),
    }
}

/// `credentials "HOST" { token = "..." }` in the CLI configuration, which may be HCL or JSON.
fn configured_token(host: &str) -> Option<String> {
    let path = variable("TF_CLI_CONFIG_FILE").map(PathBuf::from);
    let text =
        read_file(&path.or_else(|| Some(std::env::home_dir()?.join(".terraformrc")))?).ok()?;
    if let Ok(json) = serde_json::from_str::<Value>(&text) {
        return Some(json.get("credentials")?.get(host)?.get("token")?.as_str()?.to_owned());
    }
    let body = hcl_edit::parser::parse_body(&text).ok()?;
    let block = body.get_blocks("credentials").find(|block| block.has_exact_labels(&[host]))?;
    Some(block.body.get_attribute("token")?.value.as_str()?.to_owned())
}

//! Parsers for the values of the client's options.

use federant_client::duration;
use federant_core::names::{AccountEmail, ProviderName, is_number};
use federant_core::wire::iam::Call;

pub(super) fn provider(text: &str) -> Result<ProviderName, &'static str> {
    let name = ProviderName::parse_any_form(text.trim())
        .ok_or("write projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID")?;
    match is_number(name.pool().project()) {
        true => Ok(name),
        false => Err("name the project by its number, not its id: see `gcloud projects describe`"),
    }
}

pub(super) fn account(text: &str) -> Result<AccountEmail, &'static str> {
    AccountEmail::parse(text.trim()).ok_or("write NAME@PROJECT.iam.gserviceaccount.com")
}

/// A project's id or number, which goes into environments and onto lines of their files.
pub(super) fn project(text: &str) -> Result<String, &'static str> {
    let id = text.trim();
    let is_id =
        !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c));
    is_id.then(|| id.to_owned()).ok_or("write a project's id, such as acme-prod")
}

/// Scopes with commas or white space between. Google's common prefix may be left out.
pub(super) fn scopes(lists: &[String]) -> Vec<String> {
    let words = lists.iter().flat_map(|list| list.split(|c: char| c == ',' || c.is_whitespace()));
    let in_full = |scope: &str| match scope {
        "openid" | "email" | "profile" => scope.to_owned(),
        _ if scope.contains("://") => scope.to_owned(),
        _ => format!("https://www.googleapis.com/auth/{scope}"),
    };
    words.filter(|word| !word.is_empty()).map(in_full).collect()
}

pub(super) fn lifetime(text: &str) -> Result<u32, String> {
    duration::seconds(text, 1..=Call::MAX_LIFETIME)
}

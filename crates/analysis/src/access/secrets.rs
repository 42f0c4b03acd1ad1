//! Sensitive values, as a witness or a description would show them.

use federant_core::Setup;
use federant_core::issuers::is_fixed_word;
use federant_core::setup::Setting;
use secrecy::{ExposeSecret, SecretString};

/// What every member has, whoever wrote it.
const IN_EVERY_MEMBER: &[&str] = &["locations", "projects", "subject"];

/// The names inside each sensitive value that a condition or a member uses. The solver takes
/// `acme/app` apart, so hiding just the whole value would hide nothing.
pub fn sensitive_pieces(setup: &Setup) -> Vec<SecretString> {
    if setup.sensitive.is_empty() {
        return Vec::new();
    }
    let providers =
        setup.projects.iter().flat_map(|project| &project.pools).flat_map(|pool| &pool.providers);
    let bindings = (setup.projects.iter().flat_map(|project| &project.bindings))
        .chain(setup.service_accounts.iter().flat_map(|account| &account.bindings))
        .chain(setup.resources.iter().flat_map(|resource| &resource.bindings));
    let used: Vec<&String> = (providers.flat_map(|provider| &provider.attribute_condition))
        .chain(bindings.flat_map(|binding| &binding.members))
        .filter_map(Setting::known)
        .collect();
    let values = setup.sensitive.iter().map(ExposeSecret::expose_secret);
    (values.filter(|value| used.iter().any(|text| text.contains(value))))
        .flat_map(|value| value.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)))
        .filter(|piece| {
            !piece.is_empty() && !IN_EVERY_MEMBER.contains(piece) && !is_fixed_word(piece)
        })
        .map(SecretString::from)
        .collect()
}

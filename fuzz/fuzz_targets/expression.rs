//! A CEL expression on the first line and claims on the second, through every stage.

#![no_main]

use federant_core::source::Source;
use federant_core::{Claims, Policy, Time};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (expression, claims) = text.split_once('\n').unwrap_or((text, "{}"));
    let provider = json!({
        "oidc": {"issuer_uri": "https://issuer.example"},
        "attribute_mapping": {"google.subject": "assertion.sub", "attribute.a": expression},
        "attribute_condition": expression,
    });
    let project = json!({"number": "1", "pools": {"pool": {"providers": {"main": provider}}}});
    let setup = json!({"version": 1, "projects": {"acme": project}}).to_string();
    let (policy, _) = Policy::compile(&federant_setup::config::read(&Source::new("", setup)).0);
    if let (Some(provider), Ok(claims)) = (policy.providers().next(), Claims::parse(claims)) {
        for refusal in provider.trace(&claims, Time::UNIX_EPOCH).refusals {
            assert!(!refusal.to_string().is_empty());
        }
    }
});

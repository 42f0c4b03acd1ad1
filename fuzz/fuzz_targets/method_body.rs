//! The body of an IAM Credentials call.

#![no_main]

#[path = "../../crates/broker/src/endpoints/method_body.rs"]
mod method_body;

use federant_core::Time;
use federant_core::wire::iam::{Call, Method};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(body) = method_body::MethodBody::parse(body) else { return };
    assert!(body.delegates().unwrap_or_default().len() <= 10);
    for method in
        [Method::GenerateAccessToken, Method::GenerateIdToken, Method::SignJwt, Method::SignBlob]
    {
        if let Ok(Call::AccessToken { lifetime, .. }) = body.call(method, Time::UNIX_EPOCH) {
            assert!((1..=Call::MAX_LIFETIME).contains(&lifetime));
        }
    }
});

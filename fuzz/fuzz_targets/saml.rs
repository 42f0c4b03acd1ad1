//! A SAML message, and an identity provider's metadata.

#![no_main]

use federant_core::credential::saml::{Message, Metadata};
use federant_core::names::PoolName;
use federant_core::{Claims, Time};

libfuzzer_sys::fuzz_target!(|xml: &str| {
    let _ = Metadata::parse(xml);
    if let Ok(message) = Message::parse(xml) {
        let _ =
            message.check("issuer", &PoolName::new("1", "pool").provider("main"), Time::UNIX_EPOCH);
        assert!(message.claims().iter().all(|claims| Claims::parse(claims).is_ok()));
    }
});

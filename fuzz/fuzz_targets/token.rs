//! A JWT on the first line and a key set on the second. No such pair is ever a valid signature.

#![no_main]

use federant_core::jose::{Jwt, KeySet};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (token, keys) = text.split_once('\n').unwrap_or((text, ""));
    let keys = KeySet::parse(keys.as_bytes()).unwrap_or_default().0;
    if let Ok(token) = Jwt::parse(token) {
        let _ = token
            .claims()
            .map(|claims| claims.names().filter_map(|name| claims.value(name)).count());
        assert!(keys.verify(&token).is_err());
    }
});

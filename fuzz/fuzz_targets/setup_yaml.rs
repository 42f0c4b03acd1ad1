//! `federant.yaml`, through the reader and the validator, with every mistake placed.

#![no_main]

use federant_core::Policy;
use federant_core::source::Source;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (setup, unreadable) = federant_setup::config::read(&Source::new("federant.yaml", text));
    for problem in unreadable.iter().chain(&Policy::compile(&setup).1) {
        assert!(problem.span.line() <= text.lines().count() + 1);
        if let Some(excerpt) = problem.span.excerpt() {
            assert!(excerpt.lines.get(excerpt.highlight).is_some());
        }
    }
});

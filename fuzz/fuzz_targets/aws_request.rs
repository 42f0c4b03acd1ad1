//! An AWS subject token. Whatever is accepted must go to AWS with nothing extra.

#![no_main]

#[expect(dead_code, reason = "only the parser is driven")]
#[path = "../../crates/broker/src/credential/aws/request.rs"]
mod request;

libfuzzer_sys::fuzz_target!(|token: &str| {
    if let Ok(request) = request::SignedRequest::parse(token) {
        let origin = request.endpoint.origin();
        let domains =
            [".amazonaws.com", ".api.aws", ".amazonaws.com.cn", ".amazonwebservices.com.cn"];
        assert!(
            origin.starts_with("https://sts")
                && domains.iter().any(|domain| origin.ends_with(domain))
        );
        assert!(request.headers.len() <= 5);
    }
});

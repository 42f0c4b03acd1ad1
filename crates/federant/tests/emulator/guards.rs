//! Who can reach the admin API and the page, and where the proxy leads.

use federant_testkit::fake::{Answer, Fake};
use federant_testkit::http_client::send;
use federant_testkit::{Ran, pki, sandbox};
use serde_json::json;

use crate::emulated::{Emulated, POOLS, quickstart};

#[test]
fn the_admin_api_and_the_page_need_the_token() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let federated = emulator.federated();
    let account = emulator.impersonate(&federated).field("accessToken").to_owned();
    let admin = &emulator.variables["FEDERANT_ADMIN_TOKEN"];
    for path in [&format!("/v1/{POOLS}"), "/", "/emulator/setup", "/emulator/events"] {
        let status = |token| send(emulator.request("GET", path).bearer_auth(token)).status;
        assert_eq!([emulator.get(path).status, status("wrong")], [401; 2]);
        assert!(
            matches!([status(&account), status(&federated)], [401, 401] | [403, 403]),
            "{path}"
        );
        assert_eq!(status(admin), 200, "{path}");
    }
    let events = send(emulator.request("GET", "/emulator/events").bearer_auth(admin)).body;
    for secret in [admin, &federated, &account] {
        assert!(!format!("{events}{}", sandbox.read("emulator.log")).contains(secret));
    }
}

#[test]
fn another_sites_page_is_refused_even_with_the_token() {
    let sandbox = sandbox!();
    let emulator = Emulated::start(&sandbox, &[]);
    let create = |header, value: &str| {
        let line = format!("POST {POOLS}?workloadIdentityPoolId=made");
        send(emulator.admin_request(&line, &json!({})).header(header, value)).status
    };
    for origin in ["https://example.com", "null", "http://127.0.0.1:1"] {
        assert_eq!(create("origin", origin), 403);
    }
    assert_eq!(create("host", "rebound.example.com"), 403);
    assert_eq!(create("origin", &emulator.variables["FEDERANT_URL"]), 200);
}

#[test]
fn the_proxy_lets_through_only_the_host_and_port_that_are_named() {
    let sandbox = sandbox!();
    let [allowed, other] = [(); 2].map(|()| Fake::https(|_| Answer::text(200, "reached")));
    let emulator =
        Emulated::start(&sandbox, &["--allow", allowed.url.trim_start_matches("https://")]);
    let authority = sandbox.write("fakes.pem", pki::authority_pem());
    let curl = |url: &str| {
        let mut curl = emulator.program("curl");
        curl.env_remove("NO_PROXY").env_remove("no_proxy");
        Ran::of(curl.args(["-sS", url, "--cacert"]).arg(&authority))
    };
    assert_eq!(curl(&allowed.url).success(), "reached");
    assert!(curl(&other.url).stderr.contains("403"));
    emulator.await_log(&format!("`--allow {}`", other.url.trim_start_matches("https://")));

    for host in ["storage.googleapis.com", "*.example.com", "https://example.com"] {
        assert_eq!(sandbox.run(&["emulate", "--allow", host]).code, Some(2), "{host}");
    }
}

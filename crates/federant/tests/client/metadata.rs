//! The stand-in for the metadata server, under `exec`.

use federant_testkit::fake::Fault;
use federant_testkit::http_client::{CLOUD_PLATFORM, client};
use serde_json::{Value, json};

use crate::rig::{ACCOUNT, Rig, claims_of};
use crate::running::{Running, WAIT, exec};

const DEFAULT: &str = "instance/service-accounts/default";

fn get(running: &Running, path: &str, headers: &[(&str, &str)]) -> (u16, String) {
    let base = running.file()["token_url"].as_str().unwrap().replace("/v1/token", "");
    let mut request = client().get(format!("{base}/computeMetadata/v1/{path}"));
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let response = request.send().unwrap();
    assert_eq!(response.headers()["metadata-flavor"], "Google");
    (response.status().as_u16(), response.text().unwrap())
}

fn ask(running: &Running, path: &str) -> (u16, String) {
    get(running, path, &[("metadata-flavor", "Google")])
}

#[test]
fn a_token_has_the_scopes_that_were_asked_for() {
    let rig = Rig::start();
    let running = Running::start(&rig, &mut exec(&rig, &[], WAIT));
    let email = "https://www.googleapis.com/auth/userinfo.email";
    for (query, scopes) in
        [("", [CLOUD_PLATFORM, email]), (&format!("?scopes=openid,{email}"), [email, "openid"])]
    {
        let reply: Value =
            serde_json::from_str(&ask(&running, &format!("{DEFAULT}/token{query}")).1).unwrap();
        assert_eq!(rig.google.account_of(reply["access_token"].as_str().unwrap()), ACCOUNT);
        assert_eq!(rig.google.iam.calls().last().unwrap().json()["scope"], json!(scopes));
    }
    assert_eq!(ask(&running, "project/project-id"), (200, "acme-prod".to_owned()));
    for path in
        ["instance/zone", "instance/service-accounts/other@acme.iam.gserviceaccount.com/token"]
    {
        assert_eq!(ask(&running, path).0, 404);
    }
    running.finish();
}

#[test]
fn a_request_that_a_page_or_a_proxy_could_make_is_refused() {
    let rig = Rig::start();
    let running = Running::start(&rig, &mut exec(&rig, &[], WAIT));
    let flavor = ("metadata-flavor", "Google");
    for headers in
        [&[][..], &[flavor, ("host", "page.example")], &[flavor, ("x-forwarded-for", "192.0.2.1")]]
    {
        assert_eq!(get(&running, &format!("{DEFAULT}/token"), headers).0, 403, "{headers:?}");
    }
    running.finish();
}

#[test]
fn gcloud_can_go_on_without_an_id_token_and_others_learn_why_there_is_none() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let running = Running::start(&rig, exec(&rig, &["--source", "github"], WAIT).envs(variables));
    let identity = |audience| ask(&running, &format!("{DEFAULT}/identity?audience={audience}"));
    assert_eq!(claims_of(&identity("https%3A%2F%2Fapp").1)["aud"], "https://app");
    runner.keep_failing(Fault::status(403));
    assert_eq!(identity("32555940559.apps.googleusercontent.com").0, 404);
    let (status, cause) = identity("other");
    assert!(status == 400 && cause.contains("answered 403 Forbidden"), "{cause}");
    assert_eq!(running.finish().stderr.matches("cannot renew").count(), 1);
}

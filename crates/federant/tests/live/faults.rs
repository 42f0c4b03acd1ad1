//! Replies that are paged, slow, throttled, denied or broken.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use federant_testkit::fake::{Answer, Fake, Fault};
use federant_testkit::{Ran, Sandbox, sandbox};
use serde_json::json;

use crate::fake::{TOKEN, google, pointed_at, refusal, services};
use crate::{DENIED, DEPLOYER, PROVIDER, TERRAFORM, assert_mentions, checkout};

fn run(google: &Fake, sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let mut command = pointed_at(google, sandbox, &[arguments, &["gcp://acme-prod"]].concat());
    Ran::of(command.env("CLOUDSDK_AUTH_ACCESS_TOKEN", TOKEN))
}

fn failing(ending: &'static str, answer: Answer) -> Fake {
    google(2, move |call| call.path.ends_with(ending).then(|| answer.clone()))
}

fn denying(ending: &'static str) -> Fake {
    failing(ending, refusal(403, "IAM_PERMISSION_DENIED"))
}

#[test]
fn every_page_is_read_and_many_calls_are_made_at_once() {
    let (own, most) = (Arc::new(OnceLock::<Fake>::new()), Arc::new(AtomicUsize::new(0)));
    let (seen, noted, answered) = (Arc::clone(&own), Arc::clone(&most), AtomicUsize::new(0));
    let google = google(200, move |_| {
        let arrived = seen.get().unwrap().calls().len();
        let waiting = arrived.saturating_sub(answered.fetch_add(1, Ordering::SeqCst));
        noted.fetch_max(waiting, Ordering::SeqCst);
        None
    });
    own.get_or_init(|| google.clone()).keep_failing(Fault::Delay(Duration::from_millis(300)));

    let ran = run(&google, &sandbox!(), &["who"]);
    assert!(ran.success().contains("acme/app"), "{ran}");
    assert_eq!(ran.json()["read"]["accounts"], 200);
    // At 50 ms a call, these make 0.9 s.
    assert!(google.calls().len() <= 425);
    assert!((24..=32).contains(&most.load(Ordering::SeqCst)), "{most:?}");
}

#[test]
fn what_is_denied_is_unknown_with_the_role_that_would_help() {
    for (ending, role) in [
        ("/projects/acme-prod", "`roles/browser` on `projects/acme-prod`"),
        ("/workloadIdentityPools", "roles/iam.workloadIdentityPoolViewer"),
        ("/providers", "roles/iam.workloadIdentityPoolViewer"),
        ("/serviceAccounts", "roles/iam.serviceAccountViewer"),
        (".gserviceaccount.com:getIamPolicy", "roles/iam.serviceAccountViewer"),
        ("/folders/7:getIamPolicy", "`roles/iam.securityReviewer` on `folders/7`"),
        ("/organizations/9:getIamPolicy", "`roles/iam.securityReviewer` on `organizations/9`"),
        (":searchAllIamPolicies", "roles/cloudasset.viewer"),
    ] {
        let (google, sandbox) = (denying(ending), sandbox!());
        sandbox.write("infra/main.tf", TERRAFORM);
        for command in [&["check"][..], &["who"], &["diff", "infra"]] {
            let ran = run(&google, &sandbox, command);
            assert_eq!(ran.code, Some(3), "{ending} {command:?} {ran}");
            assert!(ran.stdout.contains(role), "{ending} {command:?} {ran}");
        }
    }
}

#[test]
fn what_can_give_no_access_is_skipped_where_it_is_denied() {
    for (ending, role) in [
        ("/denypolicies", "roles/iam.denyReviewer"),
        (":getEffectivePolicy", "roles/orgpolicy.policyViewer"),
        ("/services", "roles/serviceusage.serviceUsageViewer"),
        ("/roles", "roles/iam.roleViewer"),
    ] {
        let ran = run(&denying(ending), &sandbox!(), &["check"]);
        assert_eq!(ran.code, Some(0), "{ran}");
        let skipped = ran.json()["skipped"].to_string();
        assert!(skipped.contains(role) && skipped.contains("github-old"), "{ran}");
    }
}

#[test]
fn a_disabled_api_is_tried_for_the_project_itself_and_then_named() {
    let for_another_project = google(1, |call| {
        let is_off =
            call.path.ends_with("Policies") && call.header("x-goog-user-project") != "acme-prod";
        is_off.then(|| refusal(403, "SERVICE_DISABLED"))
    });
    run(&for_another_project, &sandbox!(), &["check"]).success();

    let ran = run(&failing("Policies", refusal(403, "SERVICE_DISABLED")), &sandbox!(), &["check"]);
    assert_eq!(ran.code, Some(3), "{ran}");
    assert!(ran.stdout.contains("gcloud services enable cloudasset.googleapis.com"), "{ran}");
}

#[test]
fn a_throttled_call_is_repeated_and_a_list_is_never_cut_short() {
    let google_at_its_limit = google(1, |_| None);
    for status in [429, 503, 429] {
        google_at_its_limit.fail_once(Fault::status(status));
    }
    run(&google_at_its_limit, &sandbox!(), &["check"]).success();

    for (answer, words) in [
        (refusal(429, "RATE_LIMIT_EXCEEDED"), "rate limit"),
        (Answer::text(200, "<html>"), "not JSON"),
        (Answer::json(200, json!({"nextPageToken": "100"})), "does not end"),
    ] {
        let google =
            google(101, move |call| call.query.contains("pageToken").then(|| answer.clone()));
        let ran = run(&google, &sandbox!(), &["check"]);
        assert!(ran.code == Some(3) && ran.stdout.contains(words), "{ran}");
    }
}

#[test]
fn a_page_that_is_too_large_is_asked_for_in_smaller_ones() {
    let huge = Answer::json(200, json!({"padding": " ".repeat(2 << 20)}));
    let google = google(1, move |call| {
        (call.path.ends_with("Pools") && call.query.contains("pageSize=1000")).then(|| huge.clone())
    });
    assert_eq!(run(&google, &sandbox!(), &["check"]).json()["read"]["providers"], 1);
}

#[test]
fn a_provider_of_a_new_kind_is_unknown_and_nothing_is_fetched_twice() {
    let providers = json!({"workloadIdentityPoolProviders": [{"name": PROVIDER, "passkey": {}}]});
    let google = failing("/providers", Answer::json(200, providers));
    let ran = run(&google, &sandbox!(), &["check"]);
    assert!(ran.code == Some(3) && ran.stdout.contains("unknown kind"), "{ran}");
    assert_eq!(google.calls().iter().filter(|call| call.path.ends_with("/providers")).count(), 1);
}

#[test]
fn the_enabled_apis_decide_a_job() {
    let google = failing("/services", Answer::json(200, services(&["iam", "sts"])));
    let ran = run(&google, &checkout("acme/app", &[("deploy", DEPLOYER)]), &["explain", "."]);
    assert_eq!(ran.code, Some(1), "{ran}");
    assert_mentions(&ran.json()["jobs"][0], &["services enable iamcredentials.googleapis.com"]);
}

#[test]
fn a_denial_in_the_log_settles_what_an_unread_policy_leaves_open() {
    let google = denying("/organizations/9:getIamPolicy");
    let sandbox = checkout("acme/site", &[("deploy", DEPLOYER)]);
    assert_eq!(run(&google, &sandbox, &["explain", "."]).code, Some(3));
    let ran = run(&google, &sandbox, &["explain", "--error", DENIED, "."]);
    assert_eq!(ran.json()["error"]["reproduced"], true, "{ran}");
    assert_mentions(&ran.json(), &["acme/site"]);
}

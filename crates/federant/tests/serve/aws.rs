//! AWS identities.

use chrono::{TimeDelta, Utc};
use federant_testkit::aws::{self, ARN, Signing};
use federant_testkit::fake::{Answer, Fault};
use federant_testkit::http_client::{AWS, audience};
use federant_testkit::repository;
use serde_json::{Value, json};

use crate::rig::{DEPLOYER, Rig, assert_oauth_error, aws_request, provider};

fn target() -> String {
    audience(&provider("machines"))
}

#[test]
fn the_default_mapping_names_the_role() {
    let rig = Rig::start();
    let reply = rig.exchange_aws(&aws_request());
    assert_eq!(reply.body["expires_in"], 3600);
    assert_eq!(rig.broker.record_of(&reply)["subject"], ARN);
    assert_eq!(rig.broker.impersonate(reply.field("access_token"), DEPLOYER).status, 200);
}

#[test]
fn every_partition_and_kind_of_endpoint_is_accepted() {
    let (rig, target) = (Rig::start(), target());
    for host in [
        "sts.amazonaws.com",
        "sts.ap-southeast-2.amazonaws.com",
        "sts-fips.us-east-2.amazonaws.com",
        "sts.eu-west-1.api.aws",
        "sts-fips.us-west-2.api.aws",
        "sts.us-gov-west-1.amazonaws.com",
        "sts.eusc-de-east-1.amazonaws.eu",
        "sts.cn-north-1.amazonaws.com.cn",
        "sts.cn-northwest-1.api.amazonwebservices.com.cn",
    ] {
        assert_eq!(
            rig.exchange_aws(&Signing { host, ..Signing::new(&target) }.request()).status,
            200,
            "{host}"
        );
    }
}

/// The samples were signed long ago, so to be refused for their age alone is to have been read.
#[test]
fn tokens_of_googles_libraries_are_read() {
    let rig = Rig::start_with(|world, _| {
        let setup = world.setup().replace("pipelines", "pool").replace("machines", "prov");
        world.sandbox.write("federant.yaml", setup);
    });
    for library in ["go", "python"] {
        let path = repository(&format!(
            "crates/federant/tests/fixtures/samples/aws/subject-token-{library}.txt"
        ));
        let token = std::fs::read_to_string(path).unwrap().replace("20270102", "20200102");
        let reply =
            rig.broker.exchange(&provider("prov").replace("pipelines", "pool"), &token, AWS);
        assert_eq!(rig.reason(&reply), "aws_date", "{library}");
    }
}

#[test]
fn the_caller_cannot_shape_the_request_that_is_sent() {
    let (rig, target) = (Rig::start(), target());
    let changed = |change: &dyn Fn(&mut Value)| {
        let mut request = aws_request();
        change(&mut request);
        request
    };
    let with_header = |key: &str, value: &str| {
        changed(&|request| {
            request["headers"].as_array_mut().unwrap().push(json!({"key": key, "value": value}))
        })
    };
    let replaced = |from: &str, to: &str| {
        serde_json::from_str(&aws_request().to_string().replacen(from, to, 1)).unwrap()
    };

    let hosts = [
        "sts.example.com",
        "sts.s3.amazonaws.com",
        "sts.s3-us-west-2.amazonaws.com",
        "sts.us-east-1.amazonaws.com.example.com",
        "sts.us-east-1.amazonaws.com:8443",
        "sts.us-east-1.amazonaws.com@example.com",
        "sts.us-east-1.amazonaws.com/other",
    ];
    let malformed =
        hosts.map(|host| Signing { host, ..Signing::new(&target) }.request()).into_iter().chain([
            replaced("https:", "http:"),
            replaced("GetCallerIdentity", "AssumeRoleWithWebIdentity"),
            replaced("2011-06-15", "2011-06-15&Action=GetSessionToken"),
            replaced("POST", "GET"),
            replaced("https://sts.us-east-1", "https://sts.us-west-2"),
            replaced(", Signature=", ", SignedHeaders=host, Signature="),
            replaced("made-up/session", "made-up\\r\\nAccept: x"),
            changed(&|request| request["body"] = json!("Action=GetSessionToken")),
            json!("text"),
        ]);
    for request in malformed {
        assert_oauth_error(
            &rig.exchange_aws(&request),
            "invalid_grant",
            "AWS request has invalid format.",
        );
    }
    for request in [
        with_header("Accept", "application/json"),
        with_header("HOST", "sts.us-east-1.amazonaws.com"),
        with_header("X-Goog-Cloud-Target-Resource", "other"),
        changed(&|request| drop(request["headers"].as_array_mut().unwrap().pop())),
        replaced("host;x-amz-date;", "host;"),
    ] {
        assert_oauth_error(
            &rig.exchange_aws(&request),
            "invalid_grant",
            "The given AWS request doesn't contain all",
        );
    }
    for (signing, reason) in [
        (Signing::new(&audience(&provider("builds"))), "aws_target"),
        (
            Signing { time: Utc::now() - TimeDelta::minutes(16), ..Signing::new(&target) },
            "aws_date",
        ),
        (
            Signing { time: Utc::now() + TimeDelta::minutes(16), ..Signing::new(&target) },
            "aws_date",
        ),
    ] {
        assert_eq!(rig.reason(&rig.exchange_aws(&signing.request())), reason);
    }
    assert!(rig.world.sts.calls().is_empty());
}

#[test]
fn aws_judges_the_signature() {
    let (rig, target) = (Rig::start(), target());
    let reply = rig.exchange_aws(&Signing { secret: "wrong", ..Signing::new(&target) }.request());
    assert_eq!(
        rig.broker.record_of(&reply)["evidence"],
        json!({"reason": "aws_refused", "code": "SignatureDoesNotMatch"})
    );

    let redirected = Signing::new("//iam.googleapis.com/other")
        .request()
        .to_string()
        .replace("//iam.googleapis.com/other", &target);
    assert_eq!(
        rig.reason(&rig.exchange_aws(&serde_json::from_str(&redirected).unwrap())),
        "aws_refused"
    );
}

#[test]
fn the_target_must_be_signed_unless_the_provider_says_otherwise() {
    let (rig, target) = (Rig::start(), target());
    let unsigned = Signing { sign_target: false, ..Signing::new(&target) }.request();
    let refusal = rig.exchange_aws(&unsigned);
    assert_oauth_error(&refusal, "invalid_grant", "The given AWS request does not sign");
    for way_out in ["federant exec", "require_signed_target: false"] {
        assert!(refusal.body.to_string().contains(way_out));
    }
    assert!(rig.world.sts.calls().is_empty());

    let lenient = "aws:\n              require_signed_target: false\n";
    rig.reload(&rig.world.setup().replacen("aws:\n", lenient, 1));
    let replies = [unsigned, aws_request()].map(|request| rig.exchange_aws(&request));
    rig.reload(&rig.world.setup());
    let uses = replies.map(|reply| rig.broker.impersonate(reply.field("access_token"), DEPLOYER));
    assert_eq!(uses.map(|reply| reply.status), [401, 200]);
}

#[test]
fn the_identity_comes_only_from_a_whole_reply() {
    let rig = Rig::start();
    let (good, other) =
        (aws::caller_identity(ARN, aws::ACCOUNT), ARN.replace(aws::ACCOUNT, "444455556666"));
    for (status, body, reason) in [
        (200, aws::caller_identity(&other, "444455556666"), "aws_account"),
        (200, aws::caller_identity(&other, aws::ACCOUNT), "unreachable"),
        (
            200,
            format!(
                "<AssumeRoleWithWebIdentityResponse>{good}</AssumeRoleWithWebIdentityResponse>"
            ),
            "unreachable",
        ),
        (200, json!({"SubjectFromWebIdentityToken": good}).to_string(), "unreachable"),
        (200, good.replace("<Arn>", &format!("<Arn>{other}</Arn><Arn>")), "unreachable"),
        (403, good.clone(), "aws_refused"),
    ] {
        rig.world.sts.fail_once(Fault::Answer(Answer::text(status, body)));
        let reply = rig.exchange_aws(&aws_request());
        match reason {
            "unreachable" => assert!(rig.cause(&reply).ends_with("names no caller")),
            reason => assert_eq!(rig.reason(&reply), reason),
        }
    }
}

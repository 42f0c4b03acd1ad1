//! Every link of AWS's chain. The provider demands a signed target, and the fake STS checks the
//! signature.

use federant_testkit::aws::{self, ACCESS_KEY_ID, SECRET_ACCESS_KEY, SESSION_TOKEN};
use federant_testkit::fake::{Answer, Fake, Fault};
use federant_testkit::http_client::{AWS as AWS_TYPE, audience};
use serde_json::{Value, json};

use crate::rig::{AWS, Rig, UNBOUND, assert_fails, container_endpoint, form};

fn last_host(rig: &Rig) -> String {
    rig.aws_sts.calls().pop().unwrap().header("host").to_owned()
}

#[test]
fn keys_in_variables_in_any_partition() {
    let rig = Rig::start();
    let mut command = rig.at("token", AWS);
    command
        .env("AWS_ACCESS_KEY_ID", ACCESS_KEY_ID)
        .env("AWS_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY)
        .env("AWS_SESSION_TOKEN", SESSION_TOKEN);
    rig.assert_granted(&mut command);
    assert_eq!(last_host(&rig), "sts.us-east-1.amazonaws.com");
    rig.assert_granted(command.env("AWS_DEFAULT_REGION", "cn-north-1"));
    assert_eq!(last_host(&rig), "sts.cn-north-1.amazonaws.com.cn");
    let mut signed = rig.federant(&["subject-token", "--provider", AWS, "--source", "aws"]);
    signed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = federant_testkit::Ran::of(signed.env("AWS_REGION", "eusc-de-east-1"));
    assert!(ran.success().contains("%2Fsts.eusc-de-east-1.amazonaws.eu%2F"), "{ran}");
    assert_fails(command.env("AWS_REGION", "x.invalid/"), 2, "the AWS region is not a name");
}

#[cfg(unix)]
#[test]
fn a_profile_that_runs_a_program() {
    let rig = Rig::start();
    let keys = json!({"Version": 1, "AccessKeyId": ACCESS_KEY_ID, "SecretAccessKey": SECRET_ACCESS_KEY, "SessionToken": SESSION_TOKEN});
    rig.sandbox.write("keys.json", keys.to_string());
    let profile = "[profile ci]\nregion = ap-south-1\ncredential_process = cat keys.json\n";
    rig.sandbox.write(".aws/config", profile);
    rig.assert_granted(rig.at("token", AWS).env("AWS_PROFILE", "ci"));
    assert_eq!(last_host(&rig), "sts.ap-south-1.amazonaws.com");
}

#[test]
fn an_ecs_task_even_through_a_hiccup() {
    let rig = Rig::start();
    let (endpoint, variables) = container_endpoint();
    endpoint.fail_once(Fault::status(503));
    rig.sandbox.write(".aws/config", "[default]\noutput = json\n");
    let mut command = rig.at("token", AWS);
    rig.assert_granted(command.envs(variables));
    assert_eq!((endpoint.calls().len(), &*last_host(&rig)), (2, "sts.eu-north-1.amazonaws.com"));
    command.env("AWS_CONTAINER_AUTHORIZATION_TOKEN", "wrong");
    assert_fails(&mut command, 1, "cannot load AWS credentials: ");
}

#[test]
fn eks_pod_identity() {
    let rig = Rig::start();
    let (_endpoint, variables) = container_endpoint();
    let mut command = rig.at("token", AWS);
    command.envs(variables).env_remove("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    let file = rig.sandbox.write("pod-token", "task-secret");
    rig.assert_granted(command.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file));
}

#[test]
fn eks_web_identity() {
    const ROLE: &str = "arn:aws:iam::111122223333:role/reporter";
    let sts = Fake::https(|call| {
        let fields = form(&call.body);
        if [&fields["Action"], &fields["RoleArn"], &fields["WebIdentityToken"]]
            != ["AssumeRoleWithWebIdentity", ROLE, "pod-token"]
        {
            return Answer::text(400, "");
        }
        let expiry = aws::role_credentials()["Expiration"].as_str().unwrap().to_owned();
        let reply = format!(
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
             <AccessKeyId>{ACCESS_KEY_ID}</AccessKeyId><SecretAccessKey>{SECRET_ACCESS_KEY}\
             </SecretAccessKey><SessionToken>{SESSION_TOKEN}</SessionToken><Expiration>{expiry}\
             </Expiration></Credentials></AssumeRoleWithWebIdentityResult>\
             </AssumeRoleWithWebIdentityResponse>"
        );
        Answer::text(200, reply)
    });
    let rig = Rig::start();
    let mut command = rig.at("token", AWS);
    command.env("AWS_WEB_IDENTITY_TOKEN_FILE", rig.sandbox.write("pod-token", "pod-token"));
    rig.assert_granted(command.env("AWS_ROLE_ARN", ROLE).env("AWS_ENDPOINT_URL_STS", &sts.url));
}

#[test]
fn an_instance_unless_its_metadata_is_switched_off() {
    let (rig, instance) = (Rig::start(), aws::instance_metadata());
    let mut command = rig.at("token", AWS);
    command.env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &instance.url);
    assert_fails(&mut command, 2, "found no identity");
    assert!(instance.calls().is_empty());
    rig.assert_granted(command.env_remove("AWS_EC2_METADATA_DISABLED"));
    assert_eq!(last_host(&rig), "sts.eu-west-1.amazonaws.com");
    rig.assert_granted(command.env("FEDERANT_ID_TOKEN", "other").args(["--source", "aws"]));
}

fn write_aws_file(rig: &Rig, instance: &Fake, session_url: Value) {
    let metadata = format!("{}/latest/meta-data", instance.url);
    let source = json!({
        "environment_id": "aws1",
        "region_url": format!("{metadata}/placement/availability-zone"),
        "url": format!("{metadata}/iam/security-credentials"),
        "regional_cred_verification_url":
            format!("https://sts.{{region}}.amazonaws.com?{}", aws::QUERY),
        "imdsv2_session_token_url": session_url,
    });
    rig.write_credentials(
        source,
        json!({"audience": audience(AWS), "subject_token_type": AWS_TYPE}),
    );
}

#[test]
fn gclouds_file_works_on_an_instance_and_also_on_ecs() {
    let (rig, instance) = (Rig::start(), aws::instance_metadata());
    write_aws_file(&rig, &instance, json!(format!("{}/latest/api/token", instance.url)));
    let mut command = rig.federant(&["token", "--credentials", "credentials.json"]);
    rig.assert_granted(&mut command);
    assert_eq!((instance.calls().len(), &*last_host(&rig)), (4, "sts.eu-west-1.amazonaws.com"));

    let (_endpoint, variables) = container_endpoint();
    rig.assert_granted(command.envs(variables));
    assert_eq!((instance.calls().len(), &*last_host(&rig)), (4, "sts.eu-north-1.amazonaws.com"));
}

#[test]
fn a_file_without_a_session_url_speaks_imdsv1() {
    let instance =
        Fake::http(|call| match (&*call.method, call.path.rsplit('/').next().unwrap()) {
            ("GET", "availability-zone") => Answer::text(200, "us-west-2a"),
            ("GET", "security-credentials") => Answer::text(200, aws::ROLE),
            ("GET", aws::ROLE) => Answer::json(200, aws::role_credentials()),
            _ => Answer::text(404, ""),
        });
    let rig = Rig::start();
    write_aws_file(&rig, &instance, Value::Null);
    rig.assert_granted(&mut rig.federant(&["token", "--credentials", "credentials.json"]));
}

#[test]
fn a_refusal_shows_the_role_and_the_platform_that_was_passed_over() {
    let rig = Rig::start();
    let (_endpoint, variables) = container_endpoint();
    let mut command = rig.federant(&["token", "--provider", AWS, "--service-account", UNBOUND]);
    command.envs(variables).env("GITHUB_ACTIONS", "true").args(["--setup", "federant.yaml"]);
    let ran = assert_fails(&mut command, 1, &format!("\"arn\": \"{}\"", aws::ARN));
    for text in ["id-token: write", "Refused at the binding stage"] {
        assert!(ran.stderr.contains(text), "{ran}");
    }
    for secret in [SECRET_ACCESS_KEY, SESSION_TOKEN, "Signature="] {
        assert!(!ran.stderr.contains(secret), "{ran}");
    }
}

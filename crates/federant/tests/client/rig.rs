//! A broker with fakes behind it, and the platforms that a workload may run on.
//!
//! Every address that the client knows by default is moved to loopback here.

use std::collections::HashMap;
use std::process::Command;

use federant_testkit::fake::{Answer, Call, Fake};
use federant_testkit::google::{BUCKET_READER, Google};
use federant_testkit::http_client::{JWT, audience};
use federant_testkit::issuer::{Key, merged, valid_claims};
use federant_testkit::terraform::Terraform;
use federant_testkit::{Ran, Sandbox, Served, aws, now, sandbox};
use serde_json::{Value, json};

const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/jobs";
pub(crate) const OIDC: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/oidc";
pub(crate) const AWS: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/machines";
pub(crate) const RUNS: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/runs";
/// Like [`OIDC`], but it allows only [`CUSTOM_AUDIENCE`].
pub(crate) const CUSTOM: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/custom";
pub(crate) const CUSTOM_AUDIENCE: &str = "api://acme";

pub(crate) const ACCOUNT: &str = BUCKET_READER;
pub(crate) const UNBOUND: &str = "admin@acme-prod.iam.gserviceaccount.com";
/// The job reaches it only through [`ACCOUNT`].
pub(crate) const DELEGATED: &str = "auditor@acme-prod.iam.gserviceaccount.com";
pub(crate) const NOWHERE: &str = "http://127.0.0.1:9";
const ISSUER: &str = "https://ci.example.com";

pub(crate) type Variables = Vec<(&'static str, String)>;

pub(crate) struct Rig {
    pub(crate) broker: Served,
    pub(crate) google: Google,
    pub(crate) terraform: Terraform,
    pub(crate) aws_sts: Fake,
    pub(crate) key: Key,
    pub(crate) sandbox: Sandbox,
}

impl Rig {
    pub(crate) fn start() -> Self {
        let (sandbox, key, aws_sts) = (sandbox!(), Key::ec("ci"), aws::sts());
        let (google, terraform) = (Google::start(), Terraform::start());
        let mut command = sandbox.serve(&setup(&key));
        google
            .connect(sandbox.with_tls(&mut command))
            .env("FEDERANT_TERRAFORM_URL", &terraform.fake.url)
            .env("FEDERANT_AWS_STS_URL", &aws_sts.url);
        Self { broker: Served::start(&mut command), google, terraform, aws_sts, key, sandbox }
    }

    /// Makes the broker stand where Google would.
    pub(crate) fn confine<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("FEDERANT_STS_URL", &self.broker.url)
            .env("FEDERANT_IAM_CREDENTIALS_URL", &self.broker.url)
            .env("AWS_ENDPOINT_URL_STS", &self.aws_sts.url)
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", NOWHERE)
            .env("AZURE_POD_IDENTITY_AUTHORITY_HOST", NOWHERE)
            .env("SSL_CERT_FILE", self.sandbox.path("ca.pem"))
    }

    pub(crate) fn federant(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.federant(args);
        self.confine(&mut command);
        command
    }

    /// `federant SUBCOMMAND` for [`ACCOUNT`] at `provider`.
    pub(crate) fn at(&self, subcommand: &str, provider: &str) -> Command {
        self.federant(&[subcommand, "--provider", provider, "--service-account", ACCOUNT])
    }

    /// A job's token that the provider [`OIDC`] admits, with `changes`.
    pub(crate) fn job_token(&self, changes: Value) -> String {
        job_token(&self.key, changes)
    }

    /// Writes `credentials.json` for the provider [`OIDC`] at the broker.
    pub(crate) fn write_credentials(&self, source: Value, changes: Value) {
        let url = &self.broker.url;
        let file = json!({
            "type": "external_account",
            "audience": audience(OIDC),
            "subject_token_type": JWT,
            "token_url": format!("{url}/v1/token"),
            "service_account_impersonation_url":
                format!("{url}/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"),
            "credential_source": source,
        });
        self.sandbox.write("credentials.json", merged(file, changes).to_string());
    }

    /// Checks that `command` prints a token that Google minted for [`ACCOUNT`].
    #[track_caller]
    pub(crate) fn assert_granted(&self, command: &mut Command) {
        assert_eq!(self.google.account_of(Ran::of(command).success()), ACCOUNT);
    }

    /// GitHub's endpoint, whose tokens live for `seconds` and have `changes`.
    pub(crate) fn github_runner(&self, seconds: i64, changes: Value) -> (Fake, Variables) {
        let key = self.key.clone();
        let runner = Fake::https(move |call| {
            let query = form(&call.query);
            if call.method != "GET" || call.bearer_token() != "runner-secret" {
                return Answer::json(401, json!({"message": "Bad credentials"}));
            }
            if query.get("api-version").is_none_or(|version| version != "2.0") {
                return Answer::text(400, "");
            }
            let audience = query.get("audience").map_or("https://github.com/acme", String::as_str);
            let claims = merged(json!({"aud": audience, "exp": now() + seconds}), changes.clone());
            Answer::json(200, json!({"count": 1, "value": job_token(&key, claims)}))
        });
        let variables = vec![
            ("GITHUB_ACTIONS", "true".to_owned()),
            ("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/1/idtoken?api-version=2.0", runner.url)),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner-secret".to_owned()),
        ];
        (runner, variables)
    }
}

pub(crate) fn job_token(key: &Key, changes: Value) -> String {
    let claims = json!({"sub": "job-1", "aud": token_audience(OIDC), "org": "acme"});
    key.sign(&merged(valid_claims(ISSUER, claims), changes))
}

pub(crate) fn token_audience(provider: &str) -> String {
    format!("https:{}", audience(provider))
}

/// The credential endpoint of an ECS task or of EKS Pod Identity.
pub(crate) fn container_endpoint() -> (Fake, Variables) {
    let endpoint = Fake::http(|call| match (call.path.as_str(), call.header("authorization")) {
        ("/v2/credentials/task", "task-secret") => Answer::json(200, aws::role_credentials()),
        _ => Answer::json(400, json!({"code": "InvalidIdInRequest", "message": "not found"})),
    });
    let variables = vec![
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}/v2/credentials/task", endpoint.url)),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "task-secret".to_owned()),
        ("AWS_REGION", "eu-north-1".to_owned()),
    ];
    (endpoint, variables)
}

/// Google's STS with no allowance for clock skew. Its tokens expire with the subject token, as
/// Google's do, and are `federated.EXPIRY`.
pub(crate) fn strict_sts() -> Fake {
    Fake::http(|call: &Call| {
        let fields = form(&call.body);
        let is_exchange = (call.method.as_str(), call.path.as_str()) == ("POST", "/v1/token")
            && call.header("content-type") == "application/x-www-form-urlencoded"
            && fields["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
            && fields["requested_token_type"] == "urn:ietf:params:oauth:token-type:access_token"
            && !fields["scope"].is_empty();
        match claims_of(&fields["subject_token"])["exp"].as_i64() {
            Some(expiry) if is_exchange && expiry > now() => Answer::json(
                200,
                json!({
                    "access_token": format!("federated.{expiry}"),
                    "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
                    "token_type": "Bearer",
                    "expires_in": expiry - now() - 1,
                }),
            ),
            _ => {
                Answer::json(400, json!({"error": "invalid_grant", "error_description": "Stale."}))
            }
        }
    })
}

/// Checks lines of `SECONDS federated.EXPIRY`: each token was good when it was asked for, and the
/// last was asked for at least `seconds` after the first had expired.
#[track_caller]
pub(crate) fn assert_outlived_first_token(lines: &str, seconds: i64) {
    let uses = lines.lines().map(|line| line.split_once(" federated.").unwrap());
    let uses: Vec<(i64, i64)> =
        uses.map(|(time, expiry)| (time.parse().unwrap(), expiry.parse().unwrap())).collect();
    assert!(uses.iter().all(|(time, expiry)| time < expiry), "{lines}");
    assert!(uses.last().unwrap().0 >= uses[0].1 + seconds, "{lines}");
}

pub(crate) fn form(text: &str) -> HashMap<String, String> {
    let url = reqwest::Url::parse(&format!("form:?{text}")).unwrap();
    url.query_pairs().into_owned().collect()
}

/// `null` if it is no JWT.
pub(crate) fn claims_of(token: &str) -> Value {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap_or_default());
    serde_json::from_slice(&payload.unwrap_or_default()).unwrap_or_default()
}

#[track_caller]
pub(crate) fn assert_fails(command: &mut Command, code: i32, message: &str) -> Ran {
    let ran = Ran::of(command);
    assert!(
        ran.code == Some(code) && ran.stdout.is_empty() && ran.stderr.contains(message),
        "{ran}"
    );
    ran
}

fn setup(key: &Key) -> String {
    let (keys, aws_account) = (key.jwks(), aws::ACCOUNT);
    format!(
        r#"version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      jobs:
        providers:
          oidc:
            oidc:
              issuer_uri: {ISSUER}
              jwks_json: '{keys}'
            attribute_mapping:
              google.subject: assertion.sub
            attribute_condition: assertion.org == 'acme'
          custom:
            oidc:
              issuer_uri: {ISSUER}
              jwks_json: '{keys}'
              allowed_audiences: ["{CUSTOM_AUDIENCE}"]
            attribute_mapping:
              google.subject: assertion.sub
          machines:
            aws:
              account_id: "{aws_account}"
              require_signed_target: true
          runs:
            terraform_run: {{}}
            attribute_mapping:
              google.subject: assertion.terraform_workspace_id
            attribute_condition: assertion.terraform_organization_name == 'acme'
service_accounts:
  {ACCOUNT}:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principal://iam.googleapis.com/{POOL}/subject/job-1
          - principal://iam.googleapis.com/{POOL}/subject/ws-acmenetwork
          - principalSet://iam.googleapis.com/{POOL}/attribute.aws_role/arn:aws:sts::{aws_account}:assumed-role/reporter
      - role: roles/iam.serviceAccountTokenCreator
        members:
          - principal://iam.googleapis.com/{POOL}/subject/delegator
  {DELEGATED}:
    bindings:
      - role: roles/iam.serviceAccountTokenCreator
        members:
          - serviceAccount:{ACCOUNT}
  {UNBOUND}:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principal://iam.googleapis.com/{POOL}/subject/job-2
terraform_workspaces:
  acme/network: {ACCOUNT}
"#
    )
}

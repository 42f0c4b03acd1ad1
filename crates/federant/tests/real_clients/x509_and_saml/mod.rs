//! A company's own certificates and assertions, made by OpenSSL and xmlsec.

mod emulated;
mod saml;
mod x509;

use federant_testkit::google::Google;
use federant_testkit::http_client::audience;
use federant_testkit::{Ran, Sandbox, Served};
use serde_json::{Value, json};

const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/machines";
const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";

fn provider() -> String {
    format!("{POOL}/providers/company")
}

/// The provider has these `fields`, and the subject `build-01` may act as the deployer.
fn setup(fields: &str) -> String {
    format!(
        r#"version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      machines:
        providers:
          company: {{{fields}}}
service_accounts:
  {DEPLOYER}:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members: ["principal://iam.googleapis.com/{POOL}/subject/build-01"]
"#
    )
}

/// Runs a script that stops at its first failure, and gives what it printed.
#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) -> String {
    Ran::of(sandbox.with_clients("bash").args(["-euo", "pipefail", "-c", script]))
        .success()
        .to_owned()
}

/// A broker that serves TLS, with a fake Google behind it.
struct Deployment {
    broker: Served,
    google: Google,
    sandbox: Sandbox,
}

impl Deployment {
    fn start(sandbox: Sandbox, fields: &str) -> Self {
        let google = Google::start();
        let mut command = sandbox.serve(&setup(fields));
        let broker =
            Served::start(google.connect(sandbox.with_tls(&mut command)).env("DEBUG", "true"));
        Self { broker, google, sandbox }
    }

    fn write_credentials(&self, token_type: &str, source: Value) {
        let url = &self.broker.url;
        let file = json!({
            "type": "external_account",
            "audience": audience(&provider()),
            "subject_token_type": token_type,
            "token_url": format!("{url}/v1/token"),
            "service_account_impersonation_url":
                format!("{url}/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken"),
            "credential_source": source,
        });
        self.sandbox.write("credentials.json", file.to_string());
    }

    /// Asks for a token with `credentials.json` as the Application Default Credentials.
    fn run(&self, program: &str, args: [&str; 2]) -> Ran {
        Ran::of(
            (self.sandbox.with_clients(program).args(args))
                .env("GOOGLE_APPLICATION_CREDENTIALS", self.sandbox.path("credentials.json"))
                .env("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")
                .env("GOOGLE_CLOUD_PROJECT", "acme-prod"),
        )
    }

    fn python(&self) -> Ran {
        self.run("python", ["-c", PYTHON])
    }

    #[track_caller]
    fn assert_gets_the_deployer(&self, ran: &Ran) {
        assert_eq!(self.google.account_of(ran.success()), DEPLOYER);
    }

    /// The audit record of the exchange with this number, from 0.
    fn exchange_record(&self, number: usize) -> Value {
        federant_testkit::eventually("an exchange", || {
            self.broker.records().into_iter().filter(|record| record["call"] == "token").nth(number)
        })
    }
}

const PYTHON: &str = "import google.auth, google.auth.transport.requests as transport
credentials, _ = google.auth.default(scopes=['https://www.googleapis.com/auth/cloud-platform'])
credentials.refresh(transport.Request())
print(credentials.token)";

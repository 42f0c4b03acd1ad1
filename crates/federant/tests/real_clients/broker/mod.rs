//! Clients of `serve`.

mod aws;
mod cloud_run;
mod memory_cap;
mod oidc;
mod replicas;
mod run_tokens;

use std::process::Command;

use federant_testkit::google::Google;
use federant_testkit::http_client::audience;
use federant_testkit::issuer::Issuer;
use federant_testkit::{Ran, Sandbox, Served, repository, sandbox};
use serde_json::{Value, json};

const ACTIONS: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/github/providers/actions";
const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";

/// A broker that serves TLS, with a fake Google behind it.
struct Deployment {
    broker: Served,
    google: Google,
    sandbox: Sandbox,
}

impl Deployment {
    fn start(setup: &str, variables: &[(&str, &str)]) -> Self {
        let (sandbox, google) = (sandbox!(), Google::start());
        let mut command = sandbox.serve(setup);
        let broker = Served::start(
            google.connect(sandbox.with_tls(&mut command)).envs(variables.iter().copied()),
        );
        Self { broker, google, sandbox }
    }

    fn credential_file(
        &self,
        provider: &str,
        account: &str,
        token_type: &str,
        source: Value,
    ) -> Value {
        let url = &self.broker.url;
        json!({
            "universe_domain": "googleapis.com",
            "type": "external_account",
            "audience": audience(provider),
            "subject_token_type": token_type,
            "token_url": format!("{url}/v1/token"),
            "service_account_impersonation_url":
                format!("{url}/v1/projects/-/serviceAccounts/{account}:generateAccessToken"),
            "credential_source": source,
        })
    }

    /// A client that finds `credentials.json` as its Application Default Credentials.
    fn client(&self, program: &str) -> Command {
        let mut command = self.sandbox.with_clients(program);
        command
            .env("GOOGLE_APPLICATION_CREDENTIALS", self.sandbox.path("credentials.json"))
            .env("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")
            .env("GOOGLE_CLOUD_PROJECT", "acme-prod");
        command
    }

    fn python(&self) -> Ran {
        let program = "import google.auth, google.auth.transport.requests as transport
credentials, _ = google.auth.default(scopes=['https://www.googleapis.com/auth/cloud-platform'])
credentials.refresh(transport.Request())
print(credentials.token)";
        Ran::of(self.client("python").args(["-c", program]))
    }

    fn node(&self) -> Ran {
        let program = "const { GoogleAuth } = require('google-auth-library');
new GoogleAuth({ scopes: 'https://www.googleapis.com/auth/cloud-platform' }).getAccessToken().then(console.log);";
        Ran::of(self.client("node").args(["-e", program]))
    }

    fn gcloud(&self) -> Ran {
        Ran::of(self.client("gcloud").args(["auth", "login", "--cred-file=credentials.json"]))
            .success();
        Ran::of(self.client("gcloud").args(["auth", "print-access-token"]))
    }

    /// Checks that Python, Node and gcloud each get a token for `account` with `file`.
    #[track_caller]
    fn assert_every_client_gets(&self, account: &str, file: &Value) {
        self.sandbox.write("credentials.json", file.to_string());
        for ran in [self.python(), self.node(), self.gcloud()] {
            assert_eq!(self.google.account_of(ran.success()), account);
        }
    }
}

fn example(path: &str) -> String {
    std::fs::read_to_string(repository("examples").join(path)).unwrap()
}

/// The pipelines example, with `issuer` in GitHub's place.
fn pipelines_trusting(issuer: &Issuer) -> String {
    example("pipelines/federant.yaml")
        .replace("https://token.actions.githubusercontent.com", &issuer.fake.url)
}

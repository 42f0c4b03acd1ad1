//! One broker whose provider trusts a company's own certificates, for X.509 and for SAML.

use std::process::Command;

use federant_testkit::google::Google;
use federant_testkit::http_client::Reply;
use federant_testkit::{Ran, Sandbox, Served, sandbox};
use serde_json::Value;

use crate::rig::{DEPLOYER, POOL, provider};

pub(crate) struct CertificateRig {
    pub(crate) broker: Served,
    pub(crate) google: Google,
    pub(crate) sandbox: Sandbox,
}

pub(crate) fn own_provider() -> String {
    provider("certificates")
}

/// The provider has these `fields`, and the subject `build-01` may act as the deployer.
pub(crate) fn setup(fields: &[&str]) -> String {
    let fields = fields.join("\n            ");
    format!(
        r#"version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      pipelines:
        providers:
          certificates:
            {fields}
service_accounts:
  {DEPLOYER}:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members: ["principal://iam.googleapis.com/{POOL}/subject/build-01"]
"#
    )
}

/// The errors with which `serve` refuses to start.
#[track_caller]
pub(crate) fn start_errors(fields: &[&str]) -> String {
    let sandbox = sandbox!();
    let ran = Ran::of(sandbox.with_tls(&mut sandbox.serve(&setup(fields))));
    assert_eq!(ran.code, Some(2), "{ran}");
    ran.stderr
}

impl CertificateRig {
    /// It serves TLS, and its audit records hold claims.
    pub(crate) fn start(fields: &[&str]) -> Self {
        Self::start_with(&setup(fields), |sandbox, command| {
            sandbox.with_tls(command);
        })
    }

    pub(crate) fn start_with(setup: &str, adjust: impl FnOnce(&Sandbox, &mut Command)) -> Self {
        let (sandbox, google) = (sandbox!(), Google::start());
        let mut command = sandbox.serve(setup);
        adjust(&sandbox, google.connect(&mut command).env("DEBUG", "true"));
        Self { broker: Served::start(&mut command), google, sandbox }
    }

    pub(crate) fn reload(&self, fields: &[&str]) {
        crate::rig::reload(&self.broker, &self.sandbox, &setup(fields));
    }

    /// What a use of the federated token in `reply` gets.
    pub(crate) fn status_of_use(&self, reply: &Reply) -> u16 {
        self.broker.impersonate(reply.field("access_token"), DEPLOYER).status
    }

    /// The claims of an exchange that must have been granted.
    #[track_caller]
    pub(crate) fn claims(&self, reply: &Reply) -> Value {
        let mut record = self.broker.record_of(reply);
        assert_eq!(reply.status, 200, "{record}");
        record["claims"].take()
    }

    /// Checks that the credential stage refused for `reason`, with a message that holds `evidence`.
    #[track_caller]
    pub(crate) fn assert_refused(&self, reply: &Reply, reason: &str, evidence: &str) {
        let record = self.broker.record_of(reply);
        assert_eq!(
            (reply.status, &reply.body["error"]),
            (400, &"invalid_grant".into()),
            "{record}"
        );
        assert_eq!(record["evidence"]["reason"], reason, "{record}");
        assert!(record["message"].as_str().unwrap().contains(evidence), "{record}");
        assert_eq!((record.get("subject"), record.get("claims")), (None, None), "{record}");
    }

    #[track_caller]
    pub(crate) fn assert_gets_the_deployer(&self, reply: &Reply) {
        let minted = self.broker.impersonate(reply.field("access_token"), DEPLOYER);
        assert_eq!(self.google.account_of(minted.field("accessToken")), DEPLOYER);
    }
}

//! One broker with a provider of each kind, and a fake behind each.

use std::process::Command;

use federant_testkit::fake::Fake;
use federant_testkit::google::{BROKER, Google, OUT_OF_REACH};
use federant_testkit::http_client::{AWS, JWT, Reply, audience, send};
use federant_testkit::issuer::{Issuer, merged, valid_claims};
use federant_testkit::terraform::{Run, Terraform};
use federant_testkit::{Sandbox, Served, aws, sandbox};
use serde_json::{Value, json};

pub(crate) const POOL: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/pipelines";
pub(crate) const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";
pub(crate) const SIGNER: &str = "signer@acme-prod.iam.gserviceaccount.com";
pub(crate) const PLANNER: &str = "planner@acme-prod.iam.gserviceaccount.com";

pub(crate) fn provider(id: &str) -> String {
    format!("{POOL}/providers/{id}")
}

pub(crate) struct Rig {
    pub(crate) broker: Served,
    pub(crate) world: World,
}

pub(crate) struct World {
    pub(crate) sandbox: Sandbox,
    pub(crate) issuer: Issuer,
    pub(crate) google: Google,
    pub(crate) terraform: Terraform,
    pub(crate) sts: Fake,
}

impl World {
    pub(crate) fn new() -> Self {
        let (issuer, google, terraform) = (Issuer::start(), Google::start(), Terraform::start());
        Self { sandbox: sandbox!(), issuer, google, terraform, sts: aws::sts() }
    }

    pub(crate) fn setup(&self) -> String {
        let (issuer, account) = (&self.issuer.fake.url, aws::ACCOUNT);
        let set = format!("principalSet://iam.googleapis.com/{POOL}");
        format!(
            r#"version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      pipelines:
        providers:
          builds:
            oidc:
              issuer_uri: {issuer}
            attribute_mapping:
              google.subject: assertion.sub
              google.groups: assertion.groups
              attribute.team: assertion.team
            attribute_condition: assertion.org == 'acme'
          machines:
            aws:
              account_id: "{account}"
          runs:
            terraform_run: {{}}
            attribute_mapping:
              google.subject: assertion.terraform_workspace_id + ':' + assertion.terraform_run_phase
            attribute_condition: assertion.terraform_organization_name == 'acme'
service_accounts:
  {DEPLOYER}:
    unique_id: "100000000000000000001"
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - &web {set}/attribute.team/web
          - {set}/attribute.aws_role/arn:aws:sts::{account}:assumed-role/reporter
          - principal://iam.googleapis.com/{POOL}/subject/ws-acmenetwork:apply
  {SIGNER}:
    bindings:
      - {{role: roles/iam.serviceAccountTokenCreator, members: [*web]}}
  {PLANNER}:
    bindings:
      - role: roles/iam.serviceAccountTokenCreator
        members: ["serviceAccount:{SIGNER}", "serviceAccount:{DEPLOYER}", "serviceAccount:{BROKER}"]
  {BROKER}:
    bindings:
      - {{role: roles/iam.serviceAccountTokenCreator, members: [*web]}}
  {OUT_OF_REACH}:
    bindings:
      - {{role: roles/iam.serviceAccountTokenCreator, members: [*web]}}
terraform_workspaces:
  acme/network: {DEPLOYER}
  acme/split: {{plan: {PLANNER}, apply: {DEPLOYER}}}
  acme/apply-only: {{apply: {DEPLOYER}}}
  acme/renamed: {DEPLOYER}
  ws-acmerenamed: {PLANNER}
  acme/self: {BROKER}
"#
        )
    }

    pub(crate) fn command(&self, setup: &str) -> Command {
        let mut command = self.sandbox.serve(setup);
        self.google
            .connect(&mut command)
            .env("FEDERANT_TERRAFORM_URL", &self.terraform.fake.url)
            .env("FEDERANT_AWS_STS_URL", &self.sts.url);
        command
    }

    /// Claims that the provider `builds` admits to the team `web`, with `changes`.
    pub(crate) fn claims(&self, changes: Value) -> Value {
        let claims = json!({"sub": "job-1", "aud": audience(&provider("builds")), "org": "acme", "team": "web"});
        merged(valid_claims(&self.issuer.fake.url, claims), changes)
    }

    pub(crate) fn token(&self, changes: Value) -> String {
        self.issuer.key().sign(&self.claims(changes))
    }

    /// Writes the usual set-up with the first `from` replaced by `to`.
    #[track_caller]
    pub(crate) fn edit(&self, from: &str, to: &str) {
        assert!(self.setup().contains(from), "{from}");
        self.sandbox.write("federant.yaml", self.setup().replacen(from, to, 1));
    }
}

impl Rig {
    pub(crate) fn start() -> Self {
        Self::start_with(|_, _| {})
    }

    pub(crate) fn start_with(adjust: impl FnOnce(&World, &mut Command)) -> Self {
        let world = World::new();
        let mut command = world.command(&world.setup());
        adjust(&world, &mut command);
        Self { broker: Served::start(&mut command), world }
    }

    /// Starts with the first `from` in the usual set-up replaced by `to`.
    pub(crate) fn start_edited(from: &str, to: &str) -> Self {
        Self::start_with(|world, _| world.edit(from, to))
    }

    pub(crate) fn exchange(&self, token: &str) -> Reply {
        self.broker.exchange(&provider("builds"), token, JWT)
    }

    pub(crate) fn exchange_claims(&self, changes: Value) -> Reply {
        self.exchange(&self.world.token(changes))
    }

    pub(crate) fn federated_token(&self) -> String {
        self.exchange_claims(json!({})).field("access_token").to_owned()
    }

    pub(crate) fn exchange_aws(&self, request: &Value) -> Reply {
        self.broker.exchange(&provider("machines"), &aws::subject_token(request), AWS)
    }

    pub(crate) fn run(&self, id: &str, workspace: &str, status: &str) -> Run {
        self.world.terraform.set(Run::new(id, workspace, status))
    }

    pub(crate) fn workspace_token(&self, credential: &Value) -> Reply {
        send(self.broker.post("/generate_token").json(credential))
    }

    /// Replaces the set-up, and waits until the broker has taken it up.
    pub(crate) fn reload(&self, setup: &str) {
        reload(&self.broker, &self.world.sandbox, setup);
    }

    /// The `cause` in the audit record of a failure.
    #[track_caller]
    pub(crate) fn cause(&self, reply: &Reply) -> String {
        let record = self.broker.record_of(reply);
        assert_eq!(record["outcome"], "failed", "{record}");
        record["cause"].as_str().unwrap().to_owned()
    }

    /// The `reason` in the audit record of a refusal.
    #[track_caller]
    pub(crate) fn reason(&self, reply: &Reply) -> String {
        let record = self.broker.record_of(reply);
        record["evidence"]["reason"].as_str().unwrap_or_else(|| panic!("{record}")).to_owned()
    }

    #[track_caller]
    pub(crate) fn assert_google_was_not_called(&self) {
        assert_eq!(
            self.world.google.iam.calls().len() + self.world.google.metadata.calls().len(),
            0
        );
    }
}

pub(crate) fn reload(broker: &Served, sandbox: &Sandbox, setup: &str) {
    let earlier = broker.output().matches("reloaded the set-up").count();
    sandbox.write("federant.yaml", setup);
    broker.await_message("reloaded the set-up", earlier + 1);
}

/// A valid AWS request for the provider `machines`.
pub(crate) fn aws_request() -> Value {
    aws::Signing::new(&audience(&provider("machines"))).request()
}

#[track_caller]
pub(crate) fn assert_oauth_error(reply: &Reply, error: &str, description_start: &str) {
    assert_eq!((reply.status, reply.body["error"].as_str()), (400, Some(error)), "{}", reply.body);
    let description = reply.body["error_description"].as_str().unwrap();
    assert!(description.starts_with(description_start), "{description}");
}

//! The set-ups that Google's guide to deployment pipelines describes.

use federant_testkit::google::Google;
use federant_testkit::http_client::{CLOUD_PLATFORM, JWT, audience, send};
use federant_testkit::issuer::{Key, merged, valid_claims};
use federant_testkit::{Sandbox, Served, sandbox};
use serde_json::{Value, json};

use crate::rig::{POOL, provider};

struct Pipelines {
    broker: Served,
    google: Google,
    key: Key,
    _sandbox: Sandbox,
}

fn account(name: &str) -> String {
    format!("{name}@acme-prod.iam.gserviceaccount.com")
}

impl Pipelines {
    fn start() -> Self {
        let (sandbox, google, key) = (sandbox!(), Google::start(), Key::rsa());
        let (jwks, pool) = (key.jwks(), format!("//iam.googleapis.com/{POOL}"));
        let setup = format!(
            r#"version: 1
projects:
  acme-prod:
    number: 123456789012
    bindings:
      - role: projects/acme-prod/roles/minter
        members: [principalSet:{pool}/attribute.repository/acme/admin]
    pools:
      pipelines:
        providers:
          github:
            oidc: {{issuer_uri: "https://token.actions.githubusercontent.com/", jwks_json: {jwks}}}
            attribute_mapping:
              google.subject: assertion.sub
              google.groups: "[assertion.repository_owner]"
              attribute.repository: assertion.repository
              attribute.branch: assertion.ref.extract('refs/heads/{{branch}}')
            attribute_condition: assertion.repository_owner=='acme' && attribute.branch != ''
          terraform:
            oidc: {{issuer_uri: "https://app.terraform.io", jwks_json: {jwks}}}
            attribute_mapping:
              google.subject: assertion.terraform_workspace_id
            attribute_condition: assertion.terraform_organization_id=='org-1'
custom_roles:
  projects/acme-prod/roles/minter:
    permissions: [iam.serviceAccounts.getAccessToken]
service_accounts:
  by-subject@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: &user roles/iam.workloadIdentityUser
        members:
          - principal:{pool}/subject/repo:acme/app:ref:refs/heads/main
          - principal:{pool}/subject/ws-1
  by-group@acme-prod.iam.gserviceaccount.com:
    bindings: [{{role: *user, members: [principalSet:{pool}/group/acme]}}]
  by-attribute@acme-prod.iam.gserviceaccount.com:
    bindings: [{{role: *user, members: [principalSet:{pool}/attribute.repository/acme/app]}}]
  whole-pool@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: *user
        members: &everyone ["principalSet:{pool}/*"]
        condition: {{title: for now, expression: "request.time < timestamp('2999-01-01T00:00:00Z')"}}
  lapsed@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: *user
        members: *everyone
        condition: {{title: over, expression: "request.time < timestamp('2020-01-01T00:00:00Z')"}}
      - {{role: roles/iam.serviceAccountUser, members: *everyone}}
  switched-off@acme-prod.iam.gserviceaccount.com:
    disabled: true
    bindings: [{{role: *user, members: *everyone}}]
  elsewhere@acme-dev.iam.gserviceaccount.com: {{}}
"#
        );
        let broker = Served::start(google.connect(&mut sandbox.serve(&setup)));
        Self { broker, google, key, _sandbox: sandbox }
    }

    fn token(&self, issuer: &str, id: &str, claims: Value) -> String {
        let audience = json!({"aud": format!("https:{}", audience(&provider(id)))});
        self.key.sign(&valid_claims(issuer, merged(claims, audience)))
    }

    fn github(&self, repository: &str, git_ref: &str) -> String {
        let claims = json!({
            "sub": format!("repo:{repository}:ref:{git_ref}"),
            "repository": repository,
            "repository_owner": repository.split('/').next(),
            "ref": git_ref,
        });
        self.token("https://token.actions.githubusercontent.com", "github", claims)
    }

    /// The accounts that `token` can become, or `None` if the provider refuses it.
    fn reach(&self, id: &str, token: &str) -> Option<Vec<&'static str>> {
        let reply = self.broker.exchange(&provider(id), token, JWT);
        let federated = reply.body["access_token"].as_str()?;
        assert_eq!(
            self.broker.impersonate(federated, "elsewhere@acme-dev.iam.gserviceaccount.com").status,
            403
        );
        let names =
            ["by-subject", "by-group", "by-attribute", "whole-pool", "lapsed", "switched-off"];
        Some(
            names
                .into_iter()
                .filter(|name| self.broker.impersonate(federated, &account(name)).status == 200)
                .collect(),
        )
    }
}

#[test]
fn github_tokens_reach_what_their_members_say() {
    let pipelines = Pipelines::start();
    let reach =
        |repository, git_ref| pipelines.reach("github", &pipelines.github(repository, git_ref));
    assert_eq!(
        reach("acme/app", "refs/heads/main").unwrap(),
        ["by-subject", "by-group", "by-attribute", "whole-pool"]
    );
    assert_eq!(
        reach("acme/app", "refs/heads/main2").unwrap(),
        ["by-group", "by-attribute", "whole-pool"]
    );
    assert_eq!(reach("acme/App", "refs/heads/main").unwrap(), ["by-group", "whole-pool"]);
    assert_eq!(
        reach("acme/admin", "refs/heads/main").unwrap(),
        ["by-subject", "by-group", "by-attribute", "whole-pool", "lapsed"],
        "a project's binding holds for its own enabled accounts"
    );
    assert_eq!(reach("acme/app", "refs/pull/1/merge"), None);
    assert_eq!(reach("globex/app", "refs/heads/main"), None);
}

#[test]
fn terraform_tokens_reach_what_their_members_say() {
    let pipelines = Pipelines::start();
    let reach = |organization: &str, workspace: &str| {
        let claims = json!({"sub": "x", "terraform_organization_id": organization, "terraform_workspace_id": workspace});
        pipelines
            .reach("terraform", &pipelines.token("https://app.terraform.io", "terraform", claims))
    };
    assert_eq!(reach("org-1", "ws-1").unwrap(), ["by-subject", "whole-pool"]);
    assert_eq!(reach("org-1", "ws-2").unwrap(), ["whole-pool"]);
    assert_eq!(reach("org-2", "ws-1"), None);
    assert_eq!(
        pipelines.reach("terraform", &pipelines.github("acme/app", "refs/heads/main")),
        None
    );
}

/// What google-github-actions/auth sends. The real-client suite runs its credential file.
#[test]
fn the_github_actions_requests_are_served() {
    let pipelines = Pipelines::start();
    let exchange = json!({
        "audience": audience(&provider("github")),
        "grantType": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requestedTokenType": "urn:ietf:params:oauth:token-type:access_token",
        "scope": CLOUD_PLATFORM,
        "subjectTokenType": JWT,
        "subjectToken": pipelines.github("acme/app", "refs/heads/main"),
    });
    let reply = send(pipelines.broker.post("/v1/token").json(&exchange));
    let call = |method, body| {
        pipelines.broker.call(reply.field("access_token"), &account("by-subject"), method, body)
    };
    let minted = call(
        "generateAccessToken",
        json!({"delegates": [], "lifetime": "3600s", "scope": [CLOUD_PLATFORM]}),
    );
    assert_eq!(pipelines.google.account_of(minted.field("accessToken")), account("by-subject"));
    let id_token = call(
        "generateIdToken",
        json!({"delegates": [], "audience": "https://app.example", "includeEmail": false}),
    );
    assert_eq!(id_token.field("token").split('.').count(), 3);
}

//! Set-ups and tokens of a chosen size, and a broker that serves them with its audit log on.

use std::fmt::Write;
use std::fs::File;
use std::process::Command;
use std::time::Instant;

use federant_testkit::http_client::{JWT, audience, exchange_fields};
use federant_testkit::issuer::{Key, merged, valid_claims};
use federant_testkit::{Sandbox, Served, sandbox};
use serde_json::{Value, json};

use crate::load::{self, Load};

pub(crate) const GITHUB: &str = "https://token.actions.githubusercontent.com";
pub(crate) const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/pool-0";
pub(crate) const ACCOUNT: &str = "account-0@acme-prod.iam.gserviceaccount.com";
pub(crate) const CONDITION: &str =
    "assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'";

pub(crate) fn provider(id: &str) -> String {
    format!("{POOL}/providers/{id}")
}

/// `count` pools with one GitHub provider each, and as many accounts with `members` members each.
pub(crate) fn setup(count: usize, members: usize, key: &Key) -> String {
    let mut yaml =
        "version: 1\nprojects:\n  acme-prod:\n    number: '123456789012'\n    pools:\n".to_owned();
    for n in 0..count {
        let (jwks, condition) =
            (key.jwks(), CONDITION.replace("1000001", &(1_000_001 + n).to_string()));
        write!(
            yaml,
            "      pool-{n}:
        providers:
          github:
            oidc:
              issuer_uri: {GITHUB}
              jwks_json: '{jwks}'
            attribute_mapping:
              google.subject: assertion.sub
              attribute.repository_id: assertion.repository_id
              attribute.ref: assertion.ref
            attribute_condition: {condition}
"
        )
        .unwrap();
    }
    yaml += "service_accounts:\n";
    for n in 0..count {
        let (account, pool) =
            (ACCOUNT.replace("-0", &format!("-{n}")), POOL.replace("-0", &format!("-{n}")));
        writeln!(yaml, "  {account}:\n    bindings:\n      - role: roles/iam.workloadIdentityUser\n        members:").unwrap();
        for id in (2_000_002..).take(members) {
            writeln!(
                yaml,
                "          - principalSet://iam.googleapis.com/{pool}/attribute.repository_id/{id}"
            )
            .unwrap();
        }
    }
    yaml
}

/// The claims of a GitHub job, each job's its own.
pub(crate) fn claims(job: usize) -> Value {
    let (sha, workflow) =
        (format!("{job:040x}"), "acme/app/.github/workflows/deploy.yml@refs/heads/main");
    let claims = json!({
        "jti": format!("{job:08x}-0000-4000-8000-000000000000"), "aud": format!("https:{}", audience(&provider("github"))),
        "sub": "repo:acme/app:ref:refs/heads/main", "exp": federant_testkit::now() + 3600,
        "ref": "refs/heads/main", "ref_type": "branch", "ref_protected": "true", "head_ref": "", "base_ref": "", "sha": sha,
        "repository": "acme/app", "repository_id": "2000002", "repository_visibility": "private",
        "repository_owner": "acme", "repository_owner_id": "1000001", "actor": "octocat", "actor_id": "583231",
        "run_id": job.to_string(), "run_number": "42", "run_attempt": "1", "event_name": "push",
        "workflow": "deploy", "workflow_ref": workflow, "workflow_sha": sha,
        "job_workflow_ref": workflow, "job_workflow_sha": sha, "runner_environment": "github-hosted",
    });
    valid_claims(GITHUB, claims)
}

pub(crate) fn tokens(count: usize, key: &Key, changes: &Value) -> Vec<String> {
    (0..count).map(|job| key.sign(&merged(claims(job), changes.clone()))).collect()
}

pub(crate) struct Broker {
    pub(crate) served: Served,
    _sandbox: Sandbox,
}

impl Broker {
    pub(crate) fn start(setup: &str, adjust: impl FnOnce(&Sandbox, &mut Command)) -> Self {
        let sandbox = sandbox!();
        let mut command = sandbox.serve(setup);
        adjust(&sandbox, &mut command);
        let served = Served::start_logging_to(
            &mut command,
            File::create(sandbox.path("audit.log")).unwrap(),
        );
        Self { served, _sandbox: sandbox }
    }

    /// Posts to `path` once for each item.
    pub(crate) fn load<T>(
        &self,
        path: &str,
        items: impl IntoIterator<Item = T>,
        fill: impl Fn(reqwest::RequestBuilder, T) -> reqwest::RequestBuilder,
    ) -> Load {
        let (client, url) = (load::client(), format!("{}{path}", self.served.url));
        let requests = items.into_iter().map(|item| fill(client.post(&url), item).build().unwrap());
        Load { process: self.served.child.id(), requests: requests.collect(), status: 200 }
    }

    pub(crate) fn exchanges(&self, tokens: &[String]) -> Load {
        self.load("/v1/token", tokens, |request, token| {
            request.form(&exchange_fields(&provider("github"), token, JWT))
        })
    }
}

/// From the start of the process to its first answer, and the memory that it has used by then.
pub(crate) fn start_up() {
    println!("| Providers | Members | Ready after, ms | MiB |\n|--:|--:|--:|--:|");
    for (count, members) in [(3, 5), (100, 100), (1000, 100)] {
        let sandbox = sandbox!();
        let mut command = sandbox.serve(&setup(count, members, &Key::rsa()));
        let (times, memory) = (0..7)
            .map(|_| {
                let start = Instant::now();
                let served = Served::start(&mut command);
                assert_eq!(served.get("/health").status, 200);
                (start.elapsed().as_secs_f64() * 1e3, load::peak_mebibytes(served.child.id()))
            })
            .unzip();
        println!(
            "| {count} | {} | {:.0} | {:.0} |",
            count * members,
            crate::median(times),
            crate::median(memory)
        );
    }
}

//! A running `federant emulate`, and the calls that the tests make to it.

use std::collections::HashMap;
use std::fs::File;
use std::process::{Child, Command};

use federant_testkit::http_client::{CLOUD_PLATFORM, JWT, Reply, exchange_fields, send, trusting};
use federant_testkit::{Sandbox, eventually, repository};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

/// The names in the quickstart's set-up.
pub(crate) const POOL: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/pipelines";
pub(crate) const GITHUB: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github";
pub(crate) const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";
pub(crate) const POOLS: &str = "projects/acme-prod/locations/global/workloadIdentityPools";

pub(crate) fn quickstart() -> String {
    std::fs::read_to_string(repository("examples/quickstart/federant.yaml")).unwrap()
}

/// It is killed, with no chance to tidy up, when dropped.
pub(crate) struct Emulated<'a> {
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) variables: HashMap<String, String>,
    pub(crate) client: Client,
    child: Child,
}

impl<'a> Emulated<'a> {
    #[track_caller]
    pub(crate) fn with_setup(sandbox: &'a Sandbox, setup: &str) -> Self {
        sandbox.write("setup.yaml", setup);
        Self::start(sandbox, &["setup.yaml"])
    }

    #[track_caller]
    pub(crate) fn start(sandbox: &'a Sandbox, arguments: &[&str]) -> Self {
        Self::run(sandbox, sandbox.federant(&["emulate"]).args(arguments))
    }

    #[track_caller]
    pub(crate) fn run(sandbox: &'a Sandbox, emulate: &mut Command) -> Self {
        let log = File::create(sandbox.path("emulator.log")).unwrap();
        let mut child = emulate.stderr(log).spawn().unwrap();
        eventually("the emulator", || {
            assert!(child.try_wait().unwrap().is_none(), "{}", sandbox.read("emulator.log"));
            sandbox.read("emulator.log").contains("listening on").then_some(())
        });
        let variables = exported(&sandbox.read(".federant/env"));
        let client = trusting(&sandbox.read(".federant/ca.pem")).build().unwrap();
        Self { sandbox, variables, client, child }
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let url = format!("{}{path}", self.variables["FEDERANT_URL"]);
        self.client.request(method.parse().unwrap(), url)
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        send(self.request("GET", path))
    }

    /// `line` is a method and a path under `/v1/`.
    pub(crate) fn admin_request(&self, line: &str, body: &Value) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        let request = self.request(method, &format!("/v1/{path}"));
        let request = request.bearer_auth(&self.variables["FEDERANT_ADMIN_TOKEN"]);
        if body.is_null() { request } else { request.json(body) }
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str, body: Value) -> Value {
        let reply = send(self.admin_request(line, &body));
        assert_eq!(reply.status, 200, "{line}: {}", reply.body);
        reply.body
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null)
    }

    /// The error of a call that must fail and leave the state as it was.
    #[track_caller]
    pub(crate) fn refused(&self, line: &str, body: Value) -> String {
        let before = self.state();
        let Reply { status, body, .. } = send(self.admin_request(line, &body));
        assert_eq!((&body["error"]["code"], self.state()), (&json!(status), before), "{body}");
        let text = |field| body["error"][field].as_str().unwrap();
        format!("{status} {}: {}", text("status"), text("message"))
    }

    pub(crate) fn state(&self) -> String {
        self.sandbox.read(".federant/federant.yaml")
    }

    #[track_caller]
    pub(crate) fn await_log(&self, text: &str) {
        eventually(text, || self.sandbox.read("emulator.log").contains(text).then_some(()));
    }

    /// A program that has read `DIR/env`.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = self.sandbox.program(program);
        command.envs(&self.variables);
        command
    }

    #[track_caller]
    pub(crate) fn mint(&self, arguments: &str) -> String {
        let arguments: Vec<_> = ["mint"].into_iter().chain(arguments.split(' ')).collect();
        self.sandbox.run(&arguments).success().to_owned()
    }

    pub(crate) fn exchange(&self, provider: &str, token: &str, token_type: &str) -> Reply {
        send(self.request("POST", "/v1/token").form(&exchange_fields(provider, token, token_type)))
    }

    /// The federated token of a push to the quickstart's repository.
    #[track_caller]
    pub(crate) fn federated(&self) -> String {
        let token = self.mint("--provider github --as github:push");
        self.exchange(GITHUB, &token, JWT).field("access_token").to_owned()
    }

    pub(crate) fn call(&self, federated: &str, method: &str, body: Value) -> Reply {
        let path = format!("/v1/projects/-/serviceAccounts/{DEPLOYER}:{method}");
        send(self.request("POST", &path).bearer_auth(federated).json(&body))
    }

    pub(crate) fn impersonate(&self, federated: &str) -> Reply {
        self.call(federated, "generateAccessToken", json!({"scope": [CLOUD_PLATFORM]}))
    }

    /// `line` is a method and a whole path.
    pub(crate) fn send_as(&self, token: &str, line: &str, body: Value) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let request = self.request(method, path).bearer_auth(token);
        send(if body.is_null() { request } else { request.json(&body) })
    }

    pub(crate) fn admin(&self) -> &str {
        &self.variables["FEDERANT_ADMIN_TOKEN"]
    }

    /// Replaces the policy of `name`, which is a path under `/v1/`, with one binding.
    #[track_caller]
    pub(crate) fn bind(&self, name: &str, role: &str, member: &str) {
        let policy = json!({"bindings": [{"role": role, "members": [member]}]});
        self.ok(&format!("POST {name}:setIamPolicy"), json!({"policy": policy}));
    }

    pub(crate) fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Emulated<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The variables that some `export` lines set.
pub(crate) fn exported(script: &str) -> HashMap<String, String> {
    let pairs = script.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.trim_matches('\'').to_owned())).collect()
}

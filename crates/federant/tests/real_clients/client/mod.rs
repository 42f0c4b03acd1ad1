//! Programs under `exec`, and credential files that `federant` writes.

mod action;
mod exec;
mod files;
mod process;
#[expect(dead_code, reason = "the tests that need no other programs use the rest")]
#[path = "../../client/rig.rs"]
mod rig;
mod tools;

use std::process::Command;

use rig::{ACCOUNT, Rig};

const PYTHON: &str = "import google.auth, google.auth.transport.requests as transport
credentials, project = google.auth.default(scopes=['https://www.googleapis.com/auth/cloud-platform'])
credentials.refresh(transport.Request())
assert project == 'acme-prod', project
print(credentials.token)";

const NODE: &str = "const { GoogleAuth } = require('google-auth-library');
const auth = new GoogleAuth({ scopes: 'https://www.googleapis.com/auth/cloud-platform' });
auth.getProjectId().then((project) => require('assert').equal(project, 'acme-prod'));
auth.getAccessToken().then(console.log);";

/// Commands that each print the access token of their default credentials.
const CLIENTS: [&[&str]; 3] =
    [&["python", "-c", PYTHON], &["node", "-e", NODE], &["gcloud", "auth", "print-access-token"]];

impl Rig {
    /// A program and its arguments, with the real clients at hand.
    fn client(&self, words: &[&str]) -> Command {
        let mut command = self.sandbox.with_clients(words[0]);
        self.confine(&mut command).args(&words[1..]);
        command
    }

    fn exec(&self, provider: &str, words: &[&str]) -> Command {
        let mut command = self.client(&["federant", "exec", "--provider", provider]);
        command.args(["--service-account", ACCOUNT, "--project", "acme-prod", "--"]).args(words);
        command
    }
}

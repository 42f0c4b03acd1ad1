//! Clients of `emulate`.

#[path = "../../emulator/emulated.rs"]
#[expect(dead_code, reason = "the emulator's own tests use the rest")]
mod emulated;
mod gcloud;
mod guides;
mod init;
mod page;
mod proxy;
mod storage;
mod terraform;
mod trial;

use federant_testkit::{Ran, Sandbox, repository};

use emulated::Emulated;

const NUMBER: &str = "123456789012";

/// An empty emulator that knows the number of `demo-project`.
fn empty(sandbox: &Sandbox) -> Emulated<'_> {
    Emulated::start(sandbox, &["--project-number", &format!("demo-project={NUMBER}")])
}

impl Emulated<'_> {
    /// Runs `script` in a shell that has read `DIR/env`.
    fn shell(&self, script: &str) -> Ran {
        let script = format!(". .federant/env\n{script}");
        Ran::of(self.sandbox.with_clients("bash").args(["-euo", "pipefail", "-c", &script]))
    }

    /// The account whose access token `script` prints last.
    #[track_caller]
    fn owner_of_token(&self, script: &str) -> String {
        let ran = self.shell(script);
        let token = ran.success().lines().last().unwrap();
        let id = self.get(&format!("/tokeninfo?access_token={token}")).field("azp").to_owned();
        self.read(&format!("projects/-/serviceAccounts/{id}"))["email"].as_str().unwrap().to_owned()
    }
}

/// The first shell block under a heading of the manual.
fn manuals_script(page: &str, heading: &str) -> String {
    let manual = std::fs::read_to_string(repository(&format!("docs/{page}"))).unwrap();
    let section = manual.split_once(&format!("# {heading}\n")).unwrap().1;
    let block = section.split_once("```sh\n").unwrap().1;
    block.split_once("```").unwrap().0.to_owned()
}

/// Prints an access token from Application Default Credentials, in Python.
const PYTHON_TOKEN: &str = r#"python -c '
import google.auth, google.auth.transport.requests as transport
credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
credentials.refresh(transport.Request())
print(credentials.token)'"#;

const NODE_TOKEN: &str = r#"node -e '
const {GoogleAuth} = require("google-auth-library");
new GoogleAuth({scopes: "https://www.googleapis.com/auth/cloud-platform"}).getAccessToken().then(console.log)'"#;

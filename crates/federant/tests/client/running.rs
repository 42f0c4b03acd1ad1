//! A command under `exec`, held while a test talks to the listener or sends signals.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use federant_testkit::http_client::{JWT, Reply, client, exchange_fields, send};
use federant_testkit::issuer::merged;
use federant_testkit::{Ran, eventually};
use serde_json::{Value, json};

use crate::rig::{OIDC, Rig};

pub(crate) fn exec(rig: &Rig, options: &[&str], script: &str) -> Command {
    let mut command = rig.at("exec", OIDC);
    std::fs::create_dir_all(rig.sandbox.path("tmp")).unwrap();
    command
        .env("FEDERANT_ID_TOKEN", rig.job_token(json!({})))
        .env("TMPDIR", rig.sandbox.path("tmp"));
    command.args(options).args(["--", "sh", "-c", script]);
    command
}

pub(crate) fn assert_nothing_is_left(rig: &Rig) {
    assert_eq!(rig.sandbox.path("tmp").read_dir().unwrap().count(), 0);
}

/// Tells that the command runs, and then waits until its input is closed.
pub(crate) const WAIT: &str = r#"echo "$FEDERANT_CREDENTIALS" >started; read -r _"#;

pub(crate) struct Running {
    pub(crate) child: Child,
    pub(crate) credential_file: PathBuf,
}

impl Running {
    pub(crate) fn start(rig: &Rig, command: &mut Command) -> Self {
        let _ = std::fs::remove_file(rig.sandbox.path("started"));
        let child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let credential_file = eventually("the command", || {
            let line = std::fs::read_to_string(rig.sandbox.path("started")).ok()?;
            Some(line.strip_suffix('\n')?.into())
        });
        Self { child, credential_file }
    }

    pub(crate) fn file(&self) -> Value {
        serde_json::from_slice(&std::fs::read(&self.credential_file).unwrap()).unwrap()
    }

    pub(crate) fn post(&self, url_field: &str, fields: &Value) -> Reply {
        send(client().post(self.file()[url_field].as_str().unwrap()).form(fields))
    }

    /// The URL and the form of an exchange at the listener.
    pub(crate) fn exchange_request(&self, changes: Value) -> (String, Value) {
        let file = self.file();
        let secret = std::fs::read_to_string(file["credential_source"]["file"].as_str().unwrap());
        let fields = merged(exchange_fields(OIDC, &secret.unwrap(), JWT), changes);
        (file["token_url"].as_str().unwrap().to_owned(), fields)
    }

    pub(crate) fn exchange(&self, changes: Value) -> Reply {
        self.post("token_url", &self.exchange_request(changes).1)
    }

    pub(crate) fn signal(&self, name: &str) {
        kill(name, &self.child.id().to_string());
    }

    /// The process must lead its group.
    pub(crate) fn signal_group(&self, name: &str) {
        kill(name, &format!("-{}", self.child.id()));
    }

    pub(crate) fn finish(self) -> Ran {
        self.child.wait_with_output().unwrap().into()
    }
}

fn kill(name: &str, target: &str) {
    let kill = format!("kill -s {name} -- {target}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

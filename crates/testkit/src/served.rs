//! A running `federant serve`.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::http_client::{CLOUD_PLATFORM, Reply, client, exchange_fields, send};
use crate::{Sandbox, eventually, pki};

type Lines = Arc<Mutex<Vec<String>>>;

/// It is killed when dropped.
pub struct Served {
    pub url: String,
    pub child: Child,
    stdout: Lines,
    stderr: Lines,
}

impl Sandbox {
    /// The command for a broker on a free port, which trusts the fakes' certificates.
    pub fn serve(&self, setup: &str) -> Command {
        self.write("federant.yaml", setup);
        let mut command = self.federant(&["serve", "federant.yaml"]);
        command
            .env("FEDERANT_LISTEN", "127.0.0.1:0")
            .env("SSL_CERT_FILE", self.write("ca.pem", pki::authority_pem()));
        command
    }

    /// Makes a broker serve TLS, with a certificate from `ca.pem`.
    pub fn with_tls<'a>(&self, broker: &'a mut Command) -> &'a mut Command {
        let (chain, key) = pki::server_certificate();
        broker
            .arg("--tls-cert")
            .arg(self.write("tls.crt", chain))
            .arg("--tls-key")
            .arg(self.write("tls.key", key))
    }
}

impl Served {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let mut served = Self::start_unread(command);
        served.read_log();
        served
    }

    /// Leaves the audit log in its pipe until [`Self::read_log`].
    #[track_caller]
    pub fn start_unread(command: &mut Command) -> Self {
        Self::start_logging_to(command, Stdio::piped())
    }

    #[track_caller]
    pub fn start_logging_to(command: &mut Command, log: impl Into<Stdio>) -> Self {
        let mut child = command.stdout(log).stderr(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stderr.take().unwrap());
        let stderr = Lines::default();
        let url = output.by_ref().lines().map(Result::unwrap).find_map(|line| {
            stderr.lock().unwrap().push(line.clone());
            Some(line.strip_prefix("listening on ")?.replace("0.0.0.0", "127.0.0.1"))
        });
        collect(output, &stderr);
        let served = Self { url: url.unwrap_or_default(), child, stdout: Lines::default(), stderr };
        assert!(!served.url.is_empty(), "the broker did not start:\n{}", served.output());
        served
    }

    pub fn read_log(&mut self) {
        collect(BufReader::new(self.child.stdout.take().unwrap()), &self.stdout);
    }

    pub fn get(&self, path: &str) -> Reply {
        send(client().get(format!("{}{path}", self.url)))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        client().post(format!("{}{path}", self.url))
    }

    pub fn exchange(&self, provider: &str, token: &str, token_type: &str) -> Reply {
        send(self.post("/v1/token").form(&exchange_fields(provider, token, token_type)))
    }

    pub fn call(&self, federated_token: &str, account: &str, method: &str, body: Value) -> Reply {
        let path = format!("/v1/projects/-/serviceAccounts/{account}:{method}");
        send(self.post(&path).bearer_auth(federated_token).json(&body))
    }

    pub fn impersonate(&self, federated_token: &str, account: &str) -> Reply {
        self.call(
            federated_token,
            account,
            "generateAccessToken",
            json!({"scope": [CLOUD_PLATFORM]}),
        )
    }

    /// The audit log so far.
    pub fn records(&self) -> Vec<Value> {
        self.stdout.lock().unwrap().iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The audit record of the request that got `reply`.
    #[track_caller]
    pub fn record_of(&self, reply: &Reply) -> Value {
        let id = reply.headers["x-request-id"].to_str().unwrap();
        eventually("an audit record", || {
            self.records().into_iter().find(|record| record["request_id"] == id)
        })
    }

    /// Waits until `count` messages in the log hold `text`, and returns the last.
    #[track_caller]
    pub fn await_message(&self, text: &str, count: usize) -> String {
        eventually(text, || {
            let messages =
                self.records().into_iter().map(|line| line["message"].as_str().unwrap().to_owned());
            messages.filter(|message| message.contains(text)).nth(count - 1)
        })
    }

    /// All that it has printed.
    pub fn output(&self) -> String {
        [&self.stderr, &self.stdout].map(|lines| lines.lock().unwrap().join("\n")).join("\n")
    }

    /// Sends SIGTERM.
    pub fn ask_to_stop(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn collect(output: BufReader<impl Read + Send + 'static>, lines: &Lines) {
    let lines = Arc::clone(lines);
    thread::spawn(move || {
        output.lines().map_while(Result::ok).for_each(|line| lines.lock().unwrap().push(line))
    });
}

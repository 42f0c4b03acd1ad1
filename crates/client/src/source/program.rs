//! Programs that print a token.

use std::process::{Output, Stdio};
use std::time::Duration;

use federant_core::text::redacted;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::Error;

/// A SAML response is some tens of KiB.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct Program {
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) environment: Vec<(&'static str, String)>,
    pub(super) time_limit: Duration,
}

impl Program {
    pub(super) fn new(name: &str, arguments: &[&str]) -> Self {
        Self {
            name: name.to_owned(),
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
            environment: Vec::new(),
            time_limit: Duration::from_secs(30),
        }
    }

    /// What it prints, provided that it succeeds.
    pub(super) async fn stdout(&self) -> Result<String, Error> {
        let output = self.output().await?;
        if !output.status.success() {
            return Err(self.failure(&output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub(super) async fn output(&self) -> Result<Output, Error> {
        let run = async {
            let mut child = Command::new(&self.name)
                .args(&self.arguments)
                .envs(self.environment.iter().cloned())
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .kill_on_drop(true)
                .spawn()?;
            let (stdout, stderr) =
                tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
            Ok::<_, std::io::Error>(Output { status: child.wait().await?, stdout, stderr })
        };
        match tokio::time::timeout(self.time_limit, run).await {
            Ok(Ok(output)) => Ok(output),
            Ok(Err(error)) => Err(self.error(&format!("cannot be run: {error}"))),
            Err(_) => {
                Err(self.error(&format!("did not end within {} s", self.time_limit.as_secs_f32())))
            }
        }
    }

    pub(super) fn failure(&self, output: &Output) -> Error {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let last_words = stderr.trim().lines().last().map(|line| format!(": {}", redacted(line)));
        self.error(&format!("failed ({}){}", output.status, last_words.unwrap_or_default()))
    }

    /// The arguments stay out of it, since one may be a secret.
    pub(super) fn error(&self, predicate: &str) -> Error {
        Error::NoSubject(format!("`{}` {predicate}", self.name))
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await? as u64 > MAX_OUTPUT_BYTES
    {
        return Err(std::io::Error::other("it printed more than 1 MiB"));
    }
    Ok(bytes)
}

//! The workload's side: `token`, `exec`, `subject-token`, `credential-config` and `github-login`.

mod credential_config;
mod exec;
mod failure;
mod github;
mod identity;
mod runtime;
mod session;
mod subject_token;
mod token;
mod values;

use super::Outcome;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Print a Google access token or ID token for this workload
    Token(Box<token::Token>),
    /// Run a command with Google credentials that keep refreshing
    Exec(Box<exec::Exec>),
    /// Supply this workload's own token to Google's libraries, as their executable source
    SubjectToken(Box<subject_token::SubjectToken>),
    /// Write a credential file, as gcloud's create-cred-config does
    CredentialConfig(Box<credential_config::CredentialConfig>),
    /// Authenticate the later steps of a GitHub Actions job
    GithubLogin(Box<github::Login>),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Token(command) => command.run(),
            Self::Exec(command) => command.run(),
            Self::SubjectToken(command) => command.run(),
            Self::CredentialConfig(command) => command.run(),
            Self::GithubLogin(command) => command.run(),
        }
    }
}

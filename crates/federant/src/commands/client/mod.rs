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

pub(crate) use credential_config::CredentialConfig;
pub(crate) use exec::Exec;
pub(crate) use github::Login;
pub(crate) use subject_token::SubjectToken;
pub(crate) use token::Token;

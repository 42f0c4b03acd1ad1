//! The server and the files of one command, for as long as it runs.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use federant_broker::server::Server;
use federant_client::tools;
use federant_core::names::AccountEmail;
use tempfile::TempDir;

use crate::Tokens;
use crate::environment::Environment;
use crate::listener::Listener;
use crate::metadata::Metadata;

pub struct Options<'a> {
    /// The project for gcloud, Terraform and Google's libraries.
    pub project: Option<&'a str>,
    /// Whether libraries get a credential file, which they prefer to the metadata server.
    pub export_file: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on loopback")]
    Listen(#[source] io::Error),
    #[error("no random numbers: {0}")]
    Random(getrandom::Error),
    #[error("cannot write in {}", env::temp_dir().display())]
    Write(#[source] Box<dyn std::error::Error + Send + Sync>),
}

/// Its files go when it is dropped.
pub struct Served {
    folder: TempDir,
    /// The GKE plugin uses this file if it is run by its full path. It must not find the user's
    /// token there, nor leave ours.
    plugin_cache: Option<PathBuf>,
}

impl Served {
    pub fn new() -> Result<Self, Error> {
        let folder =
            tools::private_folder(&env::temp_dir()).map_err(|it| Error::Write(it.into()))?;
        let served = Self { folder, plugin_cache: tools::plugin_cache() };
        served.forget_plugins_token();
        Ok(served)
    }

    /// What must be removed if this process is killed.
    pub fn paths(&self) -> Vec<PathBuf> {
        [self.folder.path().to_owned()].into_iter().chain(self.plugin_cache.clone()).collect()
    }

    /// Starts the server on the current runtime, and leads `command` to it.
    pub async fn serve(
        &self,
        tokens: Tokens,
        options: Options<'_>,
        command: &mut Command,
    ) -> Result<(), Error> {
        let server =
            Server::bind((Ipv4Addr::LOCALHOST, 0).into(), None).await.map_err(Error::Listen)?;
        let address = server.address().map_err(Error::Listen)?;
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(Error::Random)?;
        let (secret, tokens) = (const_hex::encode(secret), Arc::new(tokens));

        let accounts_project = || AccountEmail::parse(tokens.account()?)?.project();
        let metadata = Metadata {
            project: options
                .project
                .map(str::to_owned)
                .or_else(tools::project)
                .or_else(accounts_project),
            tokens: Arc::clone(&tokens),
        };
        let environment = Environment {
            folder: self.folder.path(),
            address,
            secret: &secret,
            audience: tokens.audience(),
            account: metadata.account(),
            project: options.project,
            export_file: options.export_file,
        };
        environment.apply_to(command).map_err(Error::Write)?;

        let listener = Listener { address, secret: secret.into(), tokens, metadata };
        tokio::spawn(server.run(Arc::new(listener), std::future::pending()));
        Ok(())
    }

    fn forget_plugins_token(&self) {
        drop(self.plugin_cache.as_ref().map(fs::remove_file));
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.forget_plugins_token();
    }
}

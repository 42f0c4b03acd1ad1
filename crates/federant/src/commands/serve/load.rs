//! Reads what `serve` needs from disk, at the start and at each reload alike.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use federant_broker::server::Tls;
use federant_broker::watch::WatchedFiles;
use federant_broker::{CheckedPolicy, Deployment};
use federant_core::secure_url::SecureUrl;
use federant_core::source::Source;
use federant_core::{Diagnostic, Model, Setup};
use federant_setup::{config, text};
use secrecy::SecretString;

use crate::print::Mistakes;

const MAPPING: &str = "SA_MAPPING_CONFIG";
const USUAL_FILE: &str = "federant.yaml";

pub(super) struct SetupSource {
    file: Option<PathBuf>,
    mapping: Option<Arc<Source>>,
    terraform_url: Option<SecureUrl>,
    /// Replicas with keys of their own making would refuse each other's tokens.
    may_have_pools: bool,
    serves_tls: bool,
}

impl SetupSource {
    pub(super) fn new(
        file: Option<PathBuf>,
        terraform_url: Option<SecureUrl>,
        may_have_pools: bool,
        serves_tls: bool,
    ) -> anyhow::Result<Self> {
        let mapping = variable(MAPPING)?.map(|json| Source::new(MAPPING, json));
        let file = match (file, &mapping) {
            (None, None) if Path::new(USUAL_FILE).exists() => Some(USUAL_FILE.into()),
            (None, None) => bail!("there is no set-up: name a {USUAL_FILE}, or set {MAPPING}"),
            (file, _) => file,
        };
        if let Some(path) = &file {
            ensure!(
                !path.is_dir() && path.extension().is_none_or(|extension| extension != "tf"),
                "`serve` reads only a {USUAL_FILE}, so that no token rests on a guess; `federant export {}` writes one",
                path.display(),
            );
        }
        Ok(Self { file, mapping, terraform_url, may_have_pools, serves_tls })
    }

    pub(super) fn files(&self) -> WatchedFiles {
        WatchedFiles::new(self.file.iter().cloned().collect())
    }

    /// The policy and the warnings about it. Any error refuses the whole.
    pub(super) fn load(&self) -> anyhow::Result<(CheckedPolicy, Vec<Diagnostic>)> {
        let (mut setup, mut problems) = match &self.file {
            Some(path) => {
                config::read(&Source::new(path.display().to_string(), text::read_file(path)?))
            }
            None => (Setup::default(), Vec::new()),
        };
        if let Some(mapping) = &self.mapping {
            let (workspaces, mistakes) = config::read_workspaces(mapping);
            setup.terraform_workspaces.extend(workspaces);
            problems.extend(mistakes);
        }
        setup.terraform_url.clone_from(&self.terraform_url);

        let model = Model::new(setup);
        let deployment = Deployment { serves_tls: self.serves_tls };
        let checked = CheckedPolicy::check(&model, problems, deployment, chrono::Utc::now());
        let checked = checked.map_err(Mistakes)?;
        ensure!(
            self.may_have_pools || model.pools().is_empty(),
            "a broker with pools that listens beyond loopback needs {TOKEN_KEYS}; `federant keygen` makes a key",
        );
        Ok(checked)
    }
}

pub(super) struct TlsFiles {
    chain: PathBuf,
    key: PathBuf,
}

impl TlsFiles {
    pub(super) fn new(chain: PathBuf, key: PathBuf) -> Self {
        Self { chain, key }
    }

    pub(super) fn files(&self) -> WatchedFiles {
        WatchedFiles::new(vec![self.chain.clone(), self.key.clone()])
    }

    pub(super) fn load(&self) -> anyhow::Result<Tls> {
        let key = SecretString::from(text::read_file(&self.key)?);
        Tls::new(&text::read_file(&self.chain)?, &key).with_context(|| {
            format!("cannot serve TLS with {} and {}", self.chain.display(), self.key.display())
        })
    }
}

pub(super) const TOKEN_KEYS: &str = "FEDERANT_TOKEN_KEYS";

/// A variable of the environment. An empty one counts as not set.
pub(super) fn variable(name: &str) -> anyhow::Result<Option<String>> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value
        .map(|value| value.into_string().ok().with_context(|| format!("{name} is not UTF-8")))
        .transpose()
}

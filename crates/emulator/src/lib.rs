//! Google's side of federation on one machine: the real broker, with stand-ins all around it.
//!
//! ```text
//! command --proxy--> router --> broker --> local minter       the one decision path
//!                       |         '------> stand-ins          AWS STS, Terraform, a GitHub runner
//!                       |-----> admin API --> store           DIR/federant.yaml
//!                       |-----> storage ----> store           buckets and small objects
//!                       '-----> live page
//! ```
//!
//! Nothing here decides who gets a token, who holds a permission, or which set-up is valid: the broker and core do.

mod access;
mod admin;
mod call;
mod destination;
mod environment;
mod error;
mod fingerprint;
mod folder;
mod front;
mod google;
mod keys;
mod page;
mod ports;
mod problems;
mod proxy;
mod router;
mod services;
mod stand_ins;
mod storage;
mod store;
mod trial;
mod variables;
mod workload;

use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLockReadGuard};

use federant_analysis::Redactor;
use federant_broker::audit::AuditLog;
use federant_broker::{Broker, CheckedPolicy, TokenKeys, Upstreams};
use federant_core::jose::KeySet;
use federant_core::secure_url::SecureUrl;

pub use destination::AllowedHost;
pub use error::Error;
use folder::{Folder, Lock};
use keys::{Authority, Keys, Signer};
use ports::Ports;
pub use problems::problems_in;
use services::Services;
pub use stand_ins::Mint;
use store::Store;
pub use store::{Began, Start};
pub use trial::Trial;
pub use variables::Variables;
pub use workload::{Minted, Workload};

/// Whom the admin token stands for.
const ADMIN_EMAIL: &str = "admin@federant.test";

pub struct Options {
    pub dir: PathBuf,
    pub start: Start,
    /// The project of commands that name none. Without it, that of the last start.
    pub project: Option<String>,
    pub allowed_hosts: Vec<AllowedHost>,
    /// What a Terraform trial may do outside its private copy.
    pub allowed_effects: Vec<String>,
    pub audit: AuditLog,
    /// Takes sensitive values out of what the page is sent.
    pub redactor: fn() -> RwLockReadGuard<'static, Redactor>,
}

/// A running emulator. It serves for as long as the runtime that started it lasts.
pub struct Emulator {
    pub url: String,
    pub variables: Variables,
    pub began: Began,
    folder: Folder,
    _lock: Lock,
}

impl Emulator {
    /// It needs Tokio's multi-thread runtime.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let Options { dir, start, project, allowed_hosts, allowed_effects, audit, redactor } =
            options;
        let (folder, lock) = Folder::claim(&dir)?;
        let (store, began) = Store::open(&folder, start)?;
        let (store, keys) = (Arc::new(store), Arc::new(Keys::open(&folder)?));
        let authority = Authority::open(&folder)?;
        let (ports, servers) = Ports::listen(&folder, authority.loopback()?).await?;

        let feed = Arc::new(page::Feed::new(Arc::clone(&store)));
        let stand_ins = SecureUrl::parse_base(&ports.plain_url()).map_err(std::io::Error::other)?;
        let options = federant_broker::Options {
            token_keys: TokenKeys::parse(&keys.secret.derive("federated tokens"))
                .map_err(Error::key)?,
            minter: Box::new(google::LocalMinter { keys: keys.clone(), store: store.clone() }),
            audit: audit.clone(),
            observer: Some(feed.clone()),
            upstreams: Upstreams { terraform: Some(stand_ins.clone()), aws_sts: Some(stand_ins) },
            trusted_proxies: 0,
        };
        let test_keys = keys.signing(Signer::TestIssuer)?.jwk_set().to_string();
        let (test_keys, _) = KeySet::parse(test_keys.as_bytes()).map_err(Error::key)?;
        let snapshot = store.current();
        let broker = Broker::new(
            CheckedPolicy::danger_unchecked(Arc::clone(snapshot.model.policy())),
            options,
        )
        .danger_be_as_lenient_as_google()
        .danger_trust_for_every_issuer(test_keys)
        .danger_trust_for_every_x509_and_saml_provider(keys.test_certificate()?);

        let services = Services {
            broker,
            folder: folder.clone(),
            store,
            keys,
            authority,
            ports,
            allowed_hosts,
            feed,
            audit,
            redactor,
        };
        let variables =
            environment::prepare(&services, &folder, project.as_deref(), &allowed_effects)?;
        page::write_shortcut(&services, &folder)?;

        let front = Arc::new(front::Front(Arc::new(services)));
        for server in servers {
            tokio::spawn(server.run(Arc::clone(&front), std::future::pending()));
        }
        Ok(Self { url: ports.url(), variables, began, folder, _lock: lock })
    }

    /// The file that holds the state of the emulator in `dir`.
    pub fn state_file(dir: &Path) -> PathBuf {
        dir.join(folder::SETUP)
    }

    /// The variables, as a file for a shell to read.
    pub fn env_file(&self) -> PathBuf {
        self.folder.path(folder::ENV)
    }

    /// A file that leads a browser to the live page, whose address holds the admin token.
    pub fn page_file(&self) -> PathBuf {
        self.folder.path(folder::PAGE)
    }
}

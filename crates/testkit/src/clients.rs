//! The real clients that `scripts/real-clients` installs, each in a [`Sandbox`].

use std::path::PathBuf;
use std::process::Command;

use crate::Sandbox;

/// A path under the folder of installed tools.
pub fn tool(path: &str) -> PathBuf {
    let interfaces = std::fs::read_to_string("/proc/net/route").unwrap();
    assert_eq!(
        interfaces.lines().skip(1).count(),
        0,
        "there is a network; run scripts/real-clients"
    );
    PathBuf::from(std::env::var_os("REAL_CLIENT_TOOLS").expect("run scripts/real-clients"))
        .join(path)
}

impl Sandbox {
    /// Any program, with all that the real clients need in its environment. They trust `ca.pem`.
    pub fn with_clients(&self, program: &str) -> Command {
        let mirror = tool("conda/plugins");
        let terraformrc = format!(
            "provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"
        );
        let mut command = self.program_with_path(program, [tool("python/bin"), tool("conda/bin")]);
        command
            .env("NODE_PATH", tool("node/node_modules"))
            .env("TF_CLI_CONFIG_FILE", self.write("terraformrc", terraformrc))
            .env("CLOUDSDK_PYTHON", tool("conda/bin/python"))
            .env("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false")
            .env("CLOUDSDK_CORE_DISABLE_PROMPTS", "1")
            .env("CLOUDSDK_CORE_DISABLE_USAGE_REPORTING", "true")
            .env("CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true")
            .env("CHECKPOINT_DISABLE", "1")
            .env("METADATA_SERVER_DETECTION", "none")
            .env("NO_GCE_CHECK", "true")
            // Terraform's provider calls Google at each start, and only a refusal stops it retrying.
            .env("HTTPS_PROXY", "http://127.0.0.1:9")
            .env("NO_PROXY", "127.0.0.1,localhost");
        let authority = self.write("ca.pem", crate::pki::authority_pem());
        for name in [
            "SSL_CERT_FILE",
            "REQUESTS_CA_BUNDLE",
            "NODE_EXTRA_CA_CERTS",
            "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
        ] {
            command.env(name, &authority);
        }
        command
    }
}

//! The README's first command.

use federant_testkit::{Ran, repository, sandbox};

#[test]
fn shows_one_grant_and_one_explained_refusal_each_time() {
    let sandbox = sandbox!();
    let [setup, script] = ["federant.yaml", "demo.sh"]
        .map(|name| repository(&format!("examples/quickstart/{name}")).display().to_string());
    for _ in 0..2 {
        let mut emulate = sandbox.federant(&["emulate", &setup, "--", "sh", &script]);
        // Under `cargo run`, the binary is not on the path.
        let ran = Ran::of(emulate.env("PATH", "/usr/bin:/bin"));
        assert!(ran.success().contains("Got ya29.emulated."), "{ran}");
        assert!(ran.stdout.contains("refused the token exchange: unauthorized_client"), "{ran}");
        assert!(ran.stdout.contains("actual: assertion.ref is `refs/pull/"), "{ran}");
        assert!(ran.stderr.contains("as deployer@acme-prod.iam.gserviceaccount.com"), "{ran}");
        assert!(ran.stderr.contains("at the condition stage"), "{ran}");
    }
    assert_eq!(sandbox.read(".federant/.gitignore"), "*\n");
}

//! The README's first command.

use federant_testkit::{repository, sandbox};

#[test]
fn shows_one_grant_and_one_explained_refusal_each_time() {
    let sandbox = sandbox!();
    let [setup, script] = ["federant.yaml", "demo.sh"]
        .map(|name| repository(&format!("examples/quickstart/{name}")).display().to_string());
    for _ in 0..2 {
        let ran = sandbox.run(&["emulate", &setup, "--", "sh", &script]);
        assert!(ran.success().contains("Got ya29.emulated."), "{ran}");
        assert!(ran.stdout.contains("refs/pull/"), "{ran}");
        assert!(ran.stderr.contains("as deployer@acme-prod.iam.gserviceaccount.com"), "{ran}");
        assert!(ran.stderr.contains("at the condition stage"), "{ran}");
    }
    assert_eq!(sandbox.read(".federant/.gitignore"), "*\n");
}

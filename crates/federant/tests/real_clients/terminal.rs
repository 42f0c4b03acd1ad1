//! What only a terminal sees. util-linux's `script` provides one.

use federant_testkit::{Ran, repository, sandbox};

#[test]
fn progress_shows_until_the_answer_comes() {
    let sandbox = sandbox!();
    let slow = format!(
        "(for _ in $(seq 200); do grep -q 'set-up, 1 s' seen || sleep 0.1; done; cat {:?}) | federant who -",
        repository("examples/pipelines/federant.yaml")
    );
    let ran = Ran::of(sandbox.program("script").args(["-qfc", &slow, "seen"]));
    let (progress, answer) = ran.success().rsplit_once("\r\x1b[K").unwrap();
    assert!(progress.contains("reading the set-up, 1 s"), "{ran}");
    assert!(answer.starts_with("deployer@"), "{ran}");
}

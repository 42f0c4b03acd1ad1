//! Cloud Storage's clients, which check each object against its hashes.

use federant_testkit::sandbox;

use super::emulated::{DEPLOYER, Emulated, quickstart};

#[test]
fn objects_keep_their_bytes_through_python_and_gcloud() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let program = r#"
from google.cloud import storage
bucket = storage.Client().create_bucket("files")
content = bytes(range(256)) * 40 + b"\r\n--\r\n"
bucket.blob("a b/é+%.bin").upload_from_string(content)
assert bucket.blob("a b/é+%.bin").download_as_bytes() == content
assert bucket.blob("a b/é+%.bin").download_as_bytes(start=2, end=4) == b"\2\3\4"
with bucket.blob("streamed.txt").open("w") as stream:
    stream.write("streamed")
bucket.blob("empty").upload_from_string("")
open("expected.bin", "wb").write(content)
print(*[blob.name for blob in bucket.list_blobs(page_size=1)], sep=",")
"#;
    sandbox.write("main.py", program);
    let ran = emulator.shell(&format!(
        r#"python main.py
gcloud storage cp 'gs://files/a b/é+%.bin' copy.bin
gcloud storage cp copy.bin gs://files/again.bin
gcloud storage cat gs://files/again.bin | cmp - expected.bin
gcloud storage ls gs://files
! gcloud storage cat gs://files/streamed.txt --impersonate-service-account={DEPLOYER}
gcloud storage rm --recursive gs://files"#
    ));
    let listed =
        ["a b/", "again.bin", "empty", "streamed.txt"].map(|it| format!("gs://files/{it}"));
    let mut lines: Vec<_> = ran.success().lines().collect();
    assert_eq!(lines.remove(0), "a b/é+%.bin,empty,streamed.txt");
    lines.sort_unstable();
    assert_eq!(lines, listed);
    assert!(ran.stderr.contains(&format!("No binding gives it to `{DEPLOYER}`")), "{ran}");
    assert!(!emulator.state().contains("files"));
}

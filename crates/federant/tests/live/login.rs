//! Whose credentials read the project.

use federant_testkit::fake::{Answer, Fake};
use federant_testkit::{Ran, sandbox};

use crate::fake::{TOKEN, google, pointed_at};

const CHECK: [&str; 2] = ["check", "gcp://acme-prod"];

#[test]
fn a_token_comes_from_a_file_and_one_that_is_refused_is_not_shown() {
    let (google, sandbox) = (google(1, |_| None), sandbox!());
    let mut command = pointed_at(&google, &sandbox, &CHECK);
    command.env("CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", sandbox.write("token", format!("{TOKEN}\r\n")));
    Ran::of(&mut command).success();

    let ran = Ran::of(command.env("CLOUDSDK_AUTH_ACCESS_TOKEN", "SECRET"));
    assert!(ran.code == Some(2) && ran.stderr.contains("log in again"), "{ran}");
    assert!(!ran.to_string().contains("SECRET"), "{ran}");
}

#[cfg(unix)]
#[test]
fn gcloud_comes_before_the_metadata_server_even_if_its_login_is_broken() {
    use std::os::unix::fs::PermissionsExt;

    let (google, sandbox) = (google(1, |_| None), sandbox!());
    let metadata = Fake::http(|_| Answer::text(400, ""));
    let with_gcloud = |script: &str| {
        let path = sandbox.write("bin/gcloud", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700)).unwrap();
        let mut command = pointed_at(&google, &sandbox, &CHECK);
        Ran::of(command.env("PATH", sandbox.path("bin")).env("GCE_METADATA_HOST", metadata.host()))
    };
    with_gcloud(&format!("[ $CLOUDSDK_CORE_CHECK_GCE_METADATA = false ] && echo {TOKEN}"))
        .success();
    let ran =
        with_gcloud("[ $2 = list ] && echo ada@acme.example || { echo Expired >&2; exit 1; }");
    assert!(ran.code == Some(2) && ran.stderr.contains("gcloud's login: Expired"), "{ran}");
    assert!(metadata.calls().is_empty());

    let ran = with_gcloud("[ $2 = list ]");
    assert!(ran.code == Some(2) && ran.stderr.contains("found no credentials"), "{ran}");
    assert!(!metadata.calls().is_empty());
}

#[test]
fn a_name_that_is_no_project_is_refused_before_any_call() {
    let (google, sandbox) = (google(1, |_| None), sandbox!());
    for input in ["gcp://", "gcp://Acme Prod", "gcp://acme-prod/../x", "gcp://acme?x"] {
        let mut command = pointed_at(&google, &sandbox, &["check", input]);
        let ran = Ran::of(command.env("CLOUDSDK_AUTH_ACCESS_TOKEN", TOKEN));
        assert!(ran.code == Some(2) && ran.stderr.contains("id or number"), "{ran}");
    }
    assert!(google.calls().is_empty());
}

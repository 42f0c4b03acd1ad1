//! What the command is given, and what it is kept from.

use federant_testkit::{Ran, sandbox};

#[test]
fn stdout_and_the_exit_code_are_the_commands() {
    let ran = sandbox!().run(&["emulate", "--", "sh", "-c", "echo data; exit 7"]);
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (Some(7), "data\n", ""));
}

#[test]
fn real_credentials_are_out_of_the_commands_reach_and_the_env_file_does_the_same() {
    let sandbox = sandbox!();
    let real = [
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_CREDENTIALS",
        "GOOGLE_OAUTH_ACCESS_TOKEN",
        "GOOGLE_IAM_BETA_CUSTOM_ENDPOINT",
        "CLOUDSDK_CONFIG",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_IAM",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "NO_PROXY",
    ]
    .map(|name| (name, "REAL"));
    let dir = "it's a $folder";
    let mut emulate = sandbox.federant(&["emulate", "--dir", dir, "--", "sh", "-c", "env | sort"]);
    let given = Ran::of(emulate.envs(real));
    assert!(!given.success().contains("REAL") && given.stdout.contains(dir), "{given}");
    assert!(given.stderr.contains("GOOGLE_APPLICATION_CREDENTIALS now names"), "{given}");

    let mut shell = sandbox.program("sh");
    let sourced = Ran::of(shell.args(["-c", ". \"./$0/env\"; env | sort", dir]).envs(real));
    assert_eq!(sourced.success(), given.success());
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_the_folder() {
    let sandbox = sandbox!();
    sandbox.run(&["emulate", "--", "true"]).success();
    let open = ["(", "-perm", "-040", "-o", "-perm", "-004", ")", "!", "-empty"];
    assert_eq!(Ran::of(sandbox.program("find").arg(".federant").args(open)).success(), "");
}

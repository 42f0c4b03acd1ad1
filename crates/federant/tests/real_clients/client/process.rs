//! `exec` and the search among processes, users and mounts, which takes root or a terminal.

use federant_testkit::Ran;
use serde_json::json;

use super::rig::{ACCOUNT, OIDC, Rig, assert_fails};

/// `federant exec -- sh -c SCRIPT` behind the words of `wrapper`.
fn wrapped(rig: &Rig, wrapper: &[&str], script: &str) -> Ran {
    let mut command = rig.client(wrapper);
    command.args(["federant", "exec", "--provider", OIDC, "--service-account", ACCOUNT]);
    command.args(["--", "sh", "-c", script]).env("FEDERANT_ID_TOKEN", rig.job_token(json!({})));
    Ran::of(&mut command)
}

#[test]
fn as_pid_1_it_reaps_orphans_and_passes_signals_on() {
    // A zombie keeps its entry in /proc. Each loop ends by itself if the product fails.
    let script = r#"orphan=$(sleep 0.2 >/dev/null & echo $!)
        for turn in $(seq 300); do [ -e /proc/$orphan ] && sleep 0.1; done
        [ -e /proc/$orphan ] && exit 1
        trap 'federant token && exit 9' TERM
        kill -TERM 1
        for turn in $(seq 300); do sleep 0.1; done"#;
    let rig = Rig::start();
    let ran = wrapped(&rig, &["unshare", "--pid", "--fork", "--mount-proc"], script);
    assert_eq!(ran.code, Some(9), "{ran}");
    assert_eq!(rig.google.account_of(ran.stdout.trim()), ACCOUNT);
}

#[test]
fn ctrl_c_at_a_terminal_reaches_the_command_once() {
    let terminal = "import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
os.read(terminal, 100)
os.write(terminal, b'\\x03')
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    // Two signals that come together count as one, so `exec` is held until the first has arrived.
    let counter = "import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
os.kill(os.getppid(), signal.SIGSTOP)
os.write(1, b'ready')
count = int(signal.sigtimedwait([signal.SIGINT], 60) is not None)
os.kill(os.getppid(), signal.SIGCONT)
sys.exit(10 + count + int(signal.sigtimedwait([signal.SIGINT], 2) is not None))";
    let rig = Rig::start();
    rig.sandbox.write("counter.py", counter);
    let ran = wrapped(&rig, &["python", "-c", terminal], "exec python counter.py");
    assert_eq!(ran.code, Some(11), "{ran}");
}

#[test]
fn job_control_and_prompts_work() {
    let terminal = r#"import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp('bash', ['bash', '--norc', '-i'])
seen = b''
for keys, expected in [
    ('federant exec --provider "$PROVIDER" --service-account "$ACCOUNT" -- sh prompt.sh\n', 'name?'),
    ('\x1a', 'Stopped'),
    ('bg; wait; echo "waits"-for-the-terminal\n', 'waits-for'),
    ('fg; echo "ended"-$?\nada\n', 'ended-7'),
]:
    os.write(terminal, keys.encode())
    while expected.encode() not in seen:
        seen += os.read(terminal, 1000)
print(seen.decode())"#;
    let rig = Rig::start();
    rig.sandbox
        .write("prompt.sh", "echo 'name?'; read -r name </dev/tty; echo hello $name; exit 7");
    let mut command = rig.client(&["timeout", "120", "python", "-c", terminal]);
    command.envs([("PROVIDER", OIDC), ("ACCOUNT", ACCOUNT)]);
    let ran = Ran::of(command.env("FEDERANT_ID_TOKEN", rig.job_token(json!({}))));
    assert!(ran.success().contains("hello ada"), "{ran}");
}

#[test]
fn another_user_gets_nothing() {
    let script = r#"as_other() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }
        as_other /bin/cat "$(dirname "$FEDERANT_CREDENTIALS")/secret"
        url=http://$GCE_METADATA_HOST/computeMetadata/v1/instance/service-accounts/default/token
        for run in as_other env; do
            $run /usr/bin/curl -qso /dev/null -w '%{http_code} ' -H 'Metadata-Flavor: Google' "$url"
        done"#;
    let ran = wrapped(&Rig::start(), &["env"], script);
    assert!(ran.stdout == "403 200 " && ran.stderr.contains("secret: Permission denied"), "{ran}");
}

#[test]
fn a_pods_projected_token_is_found_and_its_api_token_is_not() {
    let rig = Rig::start();
    let token = rig.job_token(json!({}));
    let mut pod = rig.client(&["unshare", "--mount", "sh", "-c"]);
    pod.arg(r#"mount --bind pod /var/run && exec "$@""#).args(["sh", "federant", "token"]);
    pod.args(["--provider", OIDC, "--service-account", ACCOUNT]);
    rig.sandbox.write("pod/secrets/kubernetes.io/serviceaccount/token", &token);
    assert_fails(pod.env("KUBERNETES_SERVICE_HOST", "127.0.0.1"), 2, "Most likely:\n  kubernetes");
    rig.sandbox.write("pod/service-account/token", &token);
    rig.assert_granted(&mut pod);
}

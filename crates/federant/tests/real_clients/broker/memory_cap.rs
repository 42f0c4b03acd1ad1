//! The broker at its limits, with no more memory than the Kubernetes manifests give it.

use std::io::ErrorKind;
use std::time::Duration;

use federant_testkit::http_client::{JWT, audience};
use federant_testkit::issuer::Issuer;
use federant_testkit::{Served, sandbox};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use super::{ACTIONS, pipelines_trusting};

/// Sends as much of a nearly whole request as the broker takes, and leaves it hanging.
async fn hang(address: String, request: std::sync::Arc<str>) -> Option<TcpStream> {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.2:0".parse().unwrap()).unwrap();
    let mut stream = socket.connect(address.parse().unwrap()).await.ok()?;
    let _ = timeout(Duration::from_secs(2), stream.write_all(request.as_bytes())).await;
    Some(stream)
}

#[test]
fn a_caller_that_takes_all_it_can_neither_exhausts_memory_nor_keeps_others_out() {
    rlimit::increase_nofile_limit(8192).unwrap();
    let (sandbox, issuer) = (sandbox!(), Issuer::start());
    let setup = pipelines_trusting(&issuer);
    sandbox.write("federant.yaml", setup);
    let mut command = sandbox.with_clients("prlimit");
    command.arg(format!("--data={}", 512 << 20)).args([
        "federant",
        "serve",
        "--listen=127.0.0.1:0",
    ]);
    let broker = Served::start(command.env("TOKIO_WORKER_THREADS", "2"));
    let exchange = |padding: String| {
        let claims = json!({
            "sub": "x", "aud": audience(ACTIONS), "repository_owner_id": "1000001", "repository_id": "1", "run_id": "1",
            "padding": padding,
        });
        broker.exchange(ACTIONS, &issuer.token(claims), JWT).status
    };

    let runtime = tokio::runtime::Runtime::new().unwrap();
    for body in [32 << 10, 256 << 10] {
        let head = format!(
            "POST /v1/token HTTP/1.1\r\nX: {}\r\nContent-Length: {body}\r\n\r\n",
            "x".repeat(30_000)
        );
        let (address, request) =
            (broker.url.replace("http://", ""), (head + &"x".repeat(body - 1)).into());
        let hanging = runtime.block_on(async {
            let attempts =
                (0..2500).map(|_| hang(address.clone(), std::sync::Arc::clone(&request)));
            attempts.collect::<tokio::task::JoinSet<_>>().join_all().await
        });
        assert_eq!([String::new(), "x".repeat(40_000)].map(exchange), [200; 2]);
        let is_unanswered = |stream: TcpStream| {
            stream
                .into_std()
                .unwrap()
                .peek(&mut [0])
                .is_err_and(|it| it.kind() == ErrorKind::WouldBlock)
        };
        let unanswered = hanging.into_iter().flatten().map(is_unanswered).filter(|it| *it).count();
        assert!(unanswered > 500, "the exchanges waited for all but {unanswered} to time out");
    }
}

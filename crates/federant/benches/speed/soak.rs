//! Ten minutes of good and bad requests, to see that memory stays flat.

use std::time::Instant;

use federant_testkit::aws;
use federant_testkit::fake::Fake;
use federant_testkit::google::Google;
use federant_testkit::http_client::{AWS, CLOUD_PLATFORM, JWT, audience, exchange_fields};
use federant_testkit::issuer::Key;
use federant_testkit::terraform::{Run, Terraform};
use serde_json::json;

use crate::broker::{self, ACCOUNT, Broker, provider};
use crate::endpoints::with_every_kind;
use crate::load::{self, Load};

const BATCH: usize = 200;

pub(crate) fn run() {
    let (google, terraform, sts, key) =
        (Google::start(), Terraform::start(), aws::sts(), Key::rsa());
    let broker = Broker::start(&with_every_kind(&key), |sandbox, command| {
        // The log would come to gigabytes.
        std::os::unix::fs::symlink("/dev/null", sandbox.path("audit.log")).unwrap();
        crate::endpoints::connect(command, &google, &terraform, &sts)
            .args(["--trusted-proxies=1", "--metrics-listen=127.0.0.1:0"]);
    });
    let run = terraform.set(Run::new("run-1", "acme/network", "applying")).credential();
    let failing = |status, load| Load { status, ..load };
    let (start, mut requests, mut minute) = (Instant::now(), 0, 0);

    println!("| Minute | Requests | Peak MiB so far |\n|--:|--:|--:|");
    while minute < 10 {
        // Whatever a caller chooses is new each time, so that anything kept for it would add up.
        let fresh = requests..requests + BATCH;
        let tokens = broker::tokens(BATCH, &key, &json!({"sub": format!("job-{requests}")}));
        let federated = broker
            .served
            .exchange(&provider("github"), &tokens[0], JWT)
            .field("access_token")
            .to_owned();
        let target = audience(&provider("machines"));
        let forged = aws::subject_token(
            &aws::Signing { secret: "wrong", ..aws::Signing::new(&target) }.request(),
        );
        let mint = format!("/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken");
        for load in [
            broker.exchanges(&tokens),
            broker.load(&mint, 0..BATCH, |request, _| {
                request.bearer_auth(&federated).json(&json!({"scope": [CLOUD_PLATFORM]}))
            }),
            broker.load("/generate_token", 0..BATCH, |request, _| request.json(&run)),
            failing(
                400,
                broker.exchanges(&broker::tokens(
                    BATCH,
                    &Key::ec(&format!("key-{requests}")),
                    &json!({}),
                )),
            ),
            failing(
                400,
                broker.load("/v1/token", fresh.clone(), |request, n| {
                    request.form(&exchange_fields(&provider(&format!("made-up-{n}")), "x", JWT))
                }),
            ),
            failing(
                400,
                broker.load("/v1/token", fresh, |request, n| {
                    let caller = std::net::Ipv4Addr::from_bits(n as u32).to_string();
                    request.header("x-forwarded-for", caller).form(&exchange_fields(
                        &provider("machines"),
                        &forged,
                        AWS,
                    ))
                }),
            ),
            failing(
                400,
                broker.load("/v1/token", 0..BATCH / 10, |request, _| {
                    request.body(vec![b'%'; 200_000])
                }),
            ),
        ] {
            load.round();
            requests += load.requests.len();
        }
        [&google.iam, &terraform.fake, &sts].into_iter().for_each(Fake::forget_calls);
        if start.elapsed().as_secs() / 60 > minute {
            minute += 1;
            println!(
                "| {minute} | {requests} | {:.1} |",
                load::peak_mebibytes(broker.served.child.id())
            );
        }
    }
}

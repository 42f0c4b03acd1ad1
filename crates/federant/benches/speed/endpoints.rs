//! Every endpoint and kind of credential, against the plain exchange.

use std::process::Command;
use std::time::{Duration, Instant};

use federant_testkit::fake::{Fake, Fault};
use federant_testkit::google::Google;
use federant_testkit::http_client::{AWS, CLOUD_PLATFORM, JWT, audience, exchange_fields, send};
use federant_testkit::issuer::Key;
use federant_testkit::terraform::{Run, Terraform};
use federant_testkit::{Sandbox, aws};
use serde_json::{Value, json};

use crate::broker::{self, ACCOUNT, Broker, CONDITION, provider};
use crate::load::{self, Load};

const REQUESTS: usize = 2000;

const OTHER_KINDS: &str = "        providers:
          machines: {aws: {account_id: '111122223333'}}
          runs: {terraform_run: {}}
";

pub(crate) fn with_every_kind(key: &Key) -> String {
    broker::setup(3, 5, key).replace("        providers:\n", OTHER_KINDS)
}

pub(crate) fn connect<'a>(
    broker: &'a mut Command,
    google: &Google,
    terraform: &Terraform,
    sts: &Fake,
) -> &'a mut Command {
    (google.connect(broker))
        .env("FEDERANT_TERRAFORM_URL", &terraform.fake.url)
        .env("FEDERANT_AWS_STS_URL", &sts.url)
        .env("SA_MAPPING_CONFIG", json!({"acme/network": ACCOUNT}).to_string())
}

pub(crate) fn compare() {
    let (google, terraform, sts) = (Google::start(), Terraform::start(), aws::sts());
    let connected = |_: &Sandbox, command: &mut Command| {
        connect(command, &google, &terraform, &sts);
    };
    let (rsa, ec) = (Key::rsa(), Key::ec("ec"));
    let small = with_every_kind(&rsa);
    let edited = |from: &str, to: &str| Broker::start(&small.replacen(from, to, 1), connected);

    let usual = Broker::start(&small, connected);
    let large = Broker::start(&broker::setup(1000, 100, &rsa), connected);
    let with_ec = Broker::start(&broker::setup(3, 5, &ec), connected);
    let with_pattern =
        edited(CONDITION, &format!("{CONDITION} && assertion.repository.matches('^acme/[a-z]+$')"));
    let with_groups = edited("attribute.ref: assertion.ref", "google.groups: assertion.groups");
    let with_signing = edited("workloadIdentityUser", "serviceAccountTokenCreator");
    let with_tls = Broker::start(&small, |sandbox, command| {
        connected(sandbox, sandbox.with_tls(command));
    });

    let tokens = broker::tokens(REQUESTS, &rsa, &json!({}));
    let groups = json!({"groups": (0..400).map(|n| format!("team-{n:08}")).collect::<Vec<_>>()});
    let same = |id: &str, token: &str, token_type: &str| {
        let fields = exchange_fields(&provider(id), token, token_type);
        usual.load("/v1/token", 0..REQUESTS, |request, _| request.form(&fields))
    };
    let federated = |broker: &Broker| {
        broker
            .served
            .exchange(&provider("github"), &tokens[0], JWT)
            .field("access_token")
            .to_owned()
    };
    let call = |broker: &Broker, method: &str, body: Value| {
        let (path, token) =
            (format!("/v1/projects/-/serviceAccounts/{ACCOUNT}:{method}"), federated(broker));
        broker.load(&path, 0..REQUESTS, |request, _| request.bearer_auth(&token).json(&body))
    };
    let mint = |broker| call(broker, "generateAccessToken", json!({"scope": [CLOUD_PLATFORM]}));
    let run = terraform.set(Run::new("run-1", "acme/network", "applying")).credential();
    let (aws_token, introspected) = (
        aws::subject_token(&aws::Signing::new(&audience(&provider("machines"))).request()),
        federated(&usual),
    );

    let loads = [
        ("Exchange: RS256, a form, HTTP", usual.exchanges(&tokens)),
        (
            "as JSON",
            usual.load("/v1/token", &tokens, |request, token| {
                request.json(&exchange_fields(&provider("github"), token, JWT))
            }),
        ),
        ("over TLS", with_tls.exchanges(&tokens)),
        (
            "over TLS, each on a new connection",
            with_tls.load("/v1/token", &tokens, |request, token| {
                let fields = exchange_fields(&provider("github"), token, JWT);
                request.header("connection", "close").form(&fields)
            }),
        ),
        ("ES256", with_ec.exchanges(&broker::tokens(REQUESTS, &ec, &json!({})))),
        ("a condition with `matches`", with_pattern.exchanges(&tokens)),
        ("400 groups", with_groups.exchanges(&broker::tokens(REQUESTS, &rsa, &groups))),
        ("1,000 providers and 100,000 members", large.exchanges(&tokens)),
        (
            "refused by the condition",
            Load {
                status: 400,
                ..usual.exchanges(&broker::tokens(REQUESTS, &rsa, &json!({"ref": "x"})))
            },
        ),
        ("AWS, one call out", same("machines", &aws_token, AWS)),
        ("a run token, three calls out over TLS", same("runs", &run.to_string(), JWT)),
        (
            "Introspection",
            usual.load("/v1/introspect", 0..REQUESTS, |request, _| {
                request.form(&[("token", &introspected)])
            }),
        ),
        ("`generateAccessToken`, one call out", mint(&usual)),
        ("1,000 providers and 100,000 members", mint(&large)),
        (
            "`generateIdToken`",
            call(&usual, "generateIdToken", json!({"audience": "https://app.example"})),
        ),
        ("`signJwt`", call(&with_signing, "signJwt", json!({"payload": "{}"}))),
        ("`signBlob`", call(&with_signing, "signBlob", json!({"payload": "YWJj"}))),
        (
            "The workspace call, four calls out",
            usual.load("/generate_token", 0..REQUESTS, |request, _| request.json(&run)),
        ),
    ];
    let costs = load::costs(&loads.each_ref().map(|(_, load)| load));
    println!("| Request | CPU, µs | Against the first |\n|---|--:|--:|");
    for ((name, _), cost) in loads.iter().zip(&costs) {
        println!("| {name} | {cost:.0} | {:.2} |", cost / costs[0]);
    }

    for upstream in [&terraform.fake, &google.iam] {
        upstream.keep_failing(Fault::Delay(Duration::from_millis(50)));
    }
    let times = (0..15).map(|_| {
        let start = Instant::now();
        send(usual.served.post("/generate_token").json(&run)).field("token");
        start.elapsed().as_secs_f64() * 1e3
    });
    println!(
        "\nWith 50 ms upstreams the workspace call takes {:.0} ms.",
        crate::median(times.collect())
    );
}

//! What a live server asks of the diagnosis, which no command does.

use federant_analysis::explain::{Credential, Explainer, Explanation, Request, Status, Target};
use federant_core::names::ProviderName;
use federant_core::policy::Identity;
use federant_core::refusal::CredentialFault;
use federant_core::source::Source;
use federant_core::{Model, Stage};
use serde_json::{Map, Value, json};

use crate::scene::{ACCOUNT, PROVIDER, Scene};

fn explain(scene: &Scene, credential: Credential, account: &str) -> Explanation {
    let (setup, _) = federant_setup::config::read(&Source::new("setup", scene.setup.to_string()));
    let model = Model::new(setup);
    let target = Target { service_account: Some(account.into()), ..Target::default() };
    let request =
        Request { provider: Some(PROVIDER.into()), credential, target, now: chrono::Utc::now() };
    Explainer::new(&model).complete().explain(&request).unwrap()
}

#[test]
fn an_exchanged_token_depends_on_its_pool_and_not_on_its_provider() {
    let provider = ProviderName::parse(PROVIDER).unwrap();
    let identity = Identity { provider, subject: "job:7".into(), groups: None, attributes: vec![] };
    let verdict = |scene: Scene, account| {
        let explanation = explain(
            &scene,
            Credential::Exchanged { claims: Map::new(), identity: identity.clone() },
            account,
        );
        (explanation.allowed, explanation.stage)
    };
    let scene = || Scene::private(json!({}));
    let removed = || scene().pools(&["pool", "providers", "main"], Value::Null);
    let refused = |stage| (Some(false), Some(stage));

    assert_eq!(verdict(scene().provider(&["disabled"], true), ACCOUNT), (Some(true), None));
    assert_eq!(verdict(removed(), ACCOUNT), (Some(true), None));
    assert_eq!(verdict(removed().bound("subject/other"), ACCOUNT), refused(Stage::Binding));
    assert_eq!(
        verdict(removed().pools(&["pool", "disabled"], true), ACCOUNT),
        refused(Stage::Provider)
    );
    assert_eq!(
        verdict(scene().pools(&["pool", "disabled"], true), ACCOUNT),
        refused(Stage::Provider)
    );
    assert_eq!(
        verdict(scene(), "other@acme-prod.iam.gserviceaccount.com"),
        refused(Stage::Binding)
    );
}

#[test]
fn a_credential_that_cannot_be_read_is_judged_no_further() {
    let fault = CredentialFault::NotAJwt { reason: "it is empty".into() };
    let explanation = explain(
        &Scene::github(),
        Credential::Presented { claims: Map::new(), fault: Some(fault) },
        ACCOUNT,
    );
    let statuses: Vec<_> = explanation.steps.iter().map(|step| step.status).collect();
    assert_eq!(statuses[..3], [Status::Passed, Status::Refused, Status::Skipped]);
    assert_eq!(explanation.cause, "The token is not a JWT: it is empty.");
}

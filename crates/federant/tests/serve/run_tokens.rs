//! Terraform run tokens, at the workspace call and at `/v1/token`.

use std::time::Duration;

use federant_testkit::fake::{Answer, Fault};
use federant_testkit::http_client::{CLOUD_PLATFORM, JWT, client, send};
use federant_testkit::terraform::{ORGANIZATION_TOKEN, Run, TEAM_TOKEN, TokenOwner, USER_TOKEN};
use federant_testkit::{Served, eventually};
use serde_json::{Value, json};

use crate::rig::{DEPLOYER, PLANNER, Rig, World, assert_oauth_error, provider};

fn error(key: &str, text: &str) -> Value {
    json!({"status": "error", key: text, "token": null})
}

#[test]
fn a_mapping_and_a_port_are_a_whole_set_up() {
    let world = World::new();
    let mut command = world.sandbox.federant(&["serve"]);
    (world.google.connect(&mut command))
        .env("SA_MAPPING_CONFIG", json!({"acme/network": DEPLOYER}).to_string())
        .env("PORT", "0")
        .env("FEDERANT_TERRAFORM_URL", &world.terraform.fake.url)
        .env(
            "SSL_CERT_FILE",
            world.sandbox.write("ca.pem", federant_testkit::pki::authority_pem()),
        );
    let broker = Served::start(&mut command);
    assert!(broker.output().contains("listening on http://0.0.0.0:"));

    let run = world.terraform.set(Run::new("run-1", "acme/network", "planning"));
    for request in [broker.post("/"), broker.post("/generate_token"), client().get(&broker.url)] {
        let reply = send(request.json(&run.credential()));
        assert_eq!(reply.body, json!({"status": "success", "token": reply.field("token")}));
        assert_eq!(world.google.account_of(reply.field("token")), DEPLOYER);
    }
    assert_eq!(
        world.google.iam.calls()[0].json(),
        json!({"scope": [CLOUD_PLATFORM], "lifetime": "3600s"})
    );
}

#[test]
fn only_the_runs_own_token_is_accepted() {
    let rig = Rig::start();
    rig.run("run-1", "acme/network", "applying");
    let neighbour = rig.run("run-2", "globex/app", "planning").token();
    let not_this_run = (403, "Token does not belong to this run");
    for (token, (status, text), reason) in [
        (USER_TOKEN, (400, "Token does not belong to a service account"), "run_user_token"),
        (TEAM_TOKEN, not_this_run, "run_other_token"),
        (ORGANIZATION_TOKEN, not_this_run, "run_other_token"),
        (&neighbour, not_this_run, "run_mismatch"),
        ("revoked", (401, "Unauthorized"), "run_unauthorized"),
        ("", (401, "Unauthorized"), "run_unauthorized"),
        ("x\r\nHost: y", (401, "Unauthorized"), "run_unauthorized"),
    ] {
        let credential = json!({"TFC_TOKEN": token, "RUN_ID": "run-1"});
        let reply = rig.workspace_token(&credential);
        assert_eq!((reply.status, &reply.body), (status, &error("msg", text)));
        assert_eq!(rig.reason(&reply), reason);
        assert_oauth_error(
            &rig.broker.exchange(&provider("runs"), &credential.to_string(), JWT),
            "invalid_grant",
            "",
        );
    }
    rig.assert_google_was_not_called();
}

#[test]
fn a_token_that_names_no_run_is_tied_to_its_workspace_and_counts_as_a_plan() {
    for token_owner in [TokenOwner::Organization, TokenOwner::Unnamed] {
        let rig = Rig::start();
        let run = |id, workspace| {
            rig.world.terraform.set(Run { token_owner, ..Run::new(id, workspace, "applying") })
        };
        let split = run("run-1", "acme/split");
        let reply = rig.workspace_token(&split.credential());
        assert_eq!(rig.world.google.account_of(reply.field("token")), PLANNER);
        assert_eq!(rig.broker.record_of(&reply)["run_token_rule"], "workspace");
        assert_eq!(rig.workspace_token(&run("run-2", "acme/apply-only").credential()).status, 404);

        let neighbour = json!({"TFC_TOKEN": run("run-3", "acme/app").token(), "RUN_ID": "run-1"});
        assert_eq!(rig.reason(&rig.workspace_token(&neighbour)), "run_other_token");
        run("run-4", "acme/split");
        assert_eq!(rig.reason(&rig.workspace_token(&split.credential())), "run_mismatch");
    }
}

#[test]
fn an_account_that_names_no_run_and_is_no_organizations_is_refused() {
    let rig = Rig::start();
    let run = rig.run("run-1", "acme/network", "applying");
    let account = json!({"data": {"id": "run-1", "attributes": {"is-service-account": true, "username": "run-1"}}});
    rig.world.terraform.fake.keep_failing(Fault::Answer(Answer::json(200, account)));
    assert_eq!(rig.reason(&rig.workspace_token(&run.credential())), "run_other_token");
}

#[test]
fn a_run_that_terraform_does_not_show_is_refused() {
    let terraform = federant_testkit::fake::Fake::http(|call| match call.path.as_str() {
        "/api/v2/account/details" => Answer::json(
            200,
            json!({"data": {
                "attributes": {"is-service-account": true},
                "relationships": {"authenticated-resource": {"data": {"type": "runs", "id": "run-1"}}},
            }}),
        ),
        _ => Answer::json(404, json!({"errors": [{"status": "404", "title": "not found"}]})),
    });
    let rig = Rig::start_with(|_, command| {
        command.env("FEDERANT_TERRAFORM_URL", &terraform.url);
    });
    let reply = rig.workspace_token(&json!({"TFC_TOKEN": "t", "RUN_ID": "run-1"}));
    assert_eq!((reply.status, reply.body), (404, error("msg", "run not found")));
}

#[test]
fn a_malformed_request_never_reaches_terraform() {
    let rig = Rig::start();
    let not_json = json!({"status": "error", "message": "invalid or missing JSON request body"});
    let valid = json!({"TFC_TOKEN": TEAM_TOKEN, "RUN_ID": "run-1"}).to_string();
    for (content_type, body) in
        [("application/json", ""), ("application/json", "{"), ("text/plain", &valid)]
    {
        let reply =
            send(rig.broker.post("/").header("content-type", content_type).body(body.to_owned()));
        assert_eq!((reply.status, reply.body), (400, not_json.clone()));
    }
    let ids = ["run-1/../../account/details", "run-1?x=1", "run-1\n", "run-", "ws-1", ""];
    let shapes = [
        json!({"TFC_TOKEN": "t"}),
        json!({"TFC_TOKEN": "t", "RUN_ID": 1}),
        json!({"TFC_TOKEN": "t", "RUN_ID": "run-1", "MORE": "x"}),
        json!(["t", "run-1"]),
    ];
    for body in
        shapes.into_iter().chain(ids.map(|id| json!({"TFC_TOKEN": TEAM_TOKEN, "RUN_ID": id})))
    {
        let reply = rig.workspace_token(&body);
        let message = reply.body["message"].as_str().unwrap();
        assert!(message.starts_with("Invalid JSON schema in request body from client: "), "{body}");
        assert_eq!((reply.status, &reply.body), (400, &error("message", message)));
    }
    assert!(rig.world.terraform.fake.calls().is_empty());
}

#[test]
fn the_workspace_and_the_phase_choose_the_account() {
    let rig = Rig::start();
    let account = |workspace, status, speculative| {
        let run =
            rig.world.terraform.set(Run { speculative, ..Run::new("run-1", workspace, status) });
        let reply = rig.workspace_token(&run.credential());
        match reply.body["token"].as_str() {
            Some(token) => rig.world.google.account_of(token),
            None => format!("{} {}", reply.status, reply.body["msg"].as_str().unwrap()),
        }
    };
    assert_eq!(account("acme/network", "planning", true), DEPLOYER);
    assert_eq!(account("acme/split", "planning", false), PLANNER);
    assert_eq!(account("acme/split", "applying", false), DEPLOYER);
    assert_eq!(account("acme/split", "applying", true), PLANNER);
    assert_eq!(account("acme/renamed", "applying", false), PLANNER, "an id outranks a name");
    assert_eq!(
        account("acme/apply-only", "planning", false),
        "404 no identity for workspace: acme/apply-only"
    );
    assert_eq!(
        account("globex/network", "applying", false),
        "404 no identity for workspace: globex/network"
    );
    assert_eq!(account("acme/self", "applying", false), "403 Forbidden");
    for status in ["pending", "planned", "applied", "errored"] {
        assert_eq!(
            account("acme/network", status, false),
            "400 run status not planning or applying"
        );
    }
}

#[test]
fn a_provider_puts_runs_through_conditions_and_bindings() {
    let rig = Rig::start_with(|_, command| {
        command.env("DEBUG", "true");
    });
    let exchange =
        |run: Run| rig.broker.exchange(&provider("runs"), &run.credential().to_string(), JWT);
    let applying = exchange(rig.run("run-1", "acme/network", "applying"));
    assert_eq!(applying.body["expires_in"], 600);
    assert_eq!(rig.broker.record_of(&applying)["run_token_rule"], "run");
    assert_eq!(rig.broker.impersonate(applying.field("access_token"), DEPLOYER).status, 200);
    assert_eq!(
        rig.broker.record_of(&applying)["claims"],
        json!({
            "terraform_organization_name": "acme",
            "terraform_project_id": "prj-default",
            "terraform_run_id": "run-1",
            "terraform_run_phase": "apply",
            "terraform_workspace_id": "ws-acmenetwork",
            "terraform_workspace_name": "network",
        })
    );
    let planning = exchange(rig.run("run-2", "acme/network", "planning"));
    assert_eq!(
        rig.broker.impersonate(planning.field("access_token"), DEPLOYER).status,
        403,
        "the mapping is apart"
    );
    assert_eq!(
        rig.reason(&exchange(rig.run("run-3", "globex/network", "applying"))),
        "condition_not_met"
    );
}

#[test]
fn the_account_and_the_run_are_asked_for_together() {
    let rig = Rig::start();
    let credential = rig.run("run-1", "acme/network", "applying").credential();
    let terraform = &rig.world.terraform.fake;
    terraform.keep_failing(Fault::HANG);
    let _ = rig.broker.post("/").json(&credential).timeout(Duration::from_millis(500)).send();
    eventually("both calls, though neither is answered", || {
        (terraform.calls().len() == 2).then_some(())
    });
}

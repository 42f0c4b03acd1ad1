//! The verdicts of `diff`.

use federant_testkit::sandbox;
use serde_json::json;

use crate::{ACCOUNT, Example, OWNER, is_allowed, terraform};

const REPOSITORY: &str = "attribute.repository_id/2000002";
const OTHER: &str = "admin@acme.iam.gserviceaccount.com";

/// The verdicts from `old` to `new`, and back. Plain witnesses are checked on the way.
#[track_caller]
fn verdicts(old: &Example, new: &Example) -> [String; 2] {
    let sandbox = sandbox!();
    old.write(&sandbox, "old.yaml");
    new.write(&sandbox, "new.yaml");
    [["old.yaml", "new.yaml"], ["new.yaml", "old.yaml"]].map(|[from, to]| {
        let ran = sandbox.run(&["diff", from, to, "--format", "json"]);
        let report = ran.json();
        for witness in report["witnesses"].as_array().unwrap() {
            let is_plain =
                ["permission", "at", "resource"].iter().all(|key| witness.get(key).is_none());
            if is_plain && witness["through"] == json!([]) && witness["service_account"].is_string()
            {
                let is_gain = witness["change"] == "gained";
                assert_eq!(
                    [from, to].map(|setup| is_allowed(&sandbox, &[setup], witness)),
                    [!is_gain, is_gain],
                    "{ran}"
                );
            }
        }
        let verdict = report["verdict"].as_str().unwrap();
        assert_eq!(
            ran.code,
            Some(match verdict {
                "wider" => 1,
                "unknown" => 3,
                _ => 0,
            }),
            "{ran}"
        );
        verdict.to_owned()
    })
}

const SAME: [&str; 2] = ["same", "same"];
const WIDER: [&str; 2] = ["wider", "narrower"];

#[test]
fn conditions_are_compared_by_meaning() {
    let main = "assertion.ref == 'refs/heads/main'";
    for (old, new, expected) in [
        ("assertion.repository_owner == 'acme'", "assertion.repository.startsWith('acme/')", SAME),
        (
            "assertion.ref in ['refs/heads/a', 'refs/heads/b']",
            "assertion.ref.matches('^refs/heads/[ab]$')",
            SAME,
        ),
        ("assertion.ref_type == 'tag'", "attribute.ref.startsWith('refs/tags/')", SAME),
        ("size(assertion.ref) < 50", "size( assertion['ref'] )<50", SAME),
        (main, "assertion.ref.startsWith('refs/heads/main')", WIDER),
        (main, "assertion.ref.matches('refs/heads/main')", WIDER),
        (
            "assertion.environment != 'test'",
            "!has(assertion.environment) || assertion.environment != 'test'",
            WIDER,
        ),
        (main, "assertion.ref == 'refs/heads/next'", ["wider", "wider"]),
        ("size(assertion.ref) < 50", "size(assertion.ref) < 60", ["wider", "narrower"]),
        ("assertion.ref.reverse() < 'a'", "assertion.ref.reverse() < 'b'", ["unknown", "unknown"]),
    ] {
        let [old, new] = [old, new]
            .map(|clause| Example::github(&format!("{OWNER} && ({clause})"), &[REPOSITORY]));
        assert_eq!(verdicts(&old, &new), expected, "{}", new.0);
    }
}

#[test]
fn the_condition_and_the_members_count_together() {
    let member = ["attribute.repository/acme/app"];
    let narrow = Example::github("assertion.repository == 'acme/app'", &member);
    assert_eq!(
        verdicts(&narrow, &Example::github("assertion.repository_owner == 'acme'", &member)),
        WIDER,
        "more repositories enter the pool, though no member here takes them in"
    );
    assert_eq!(
        verdicts(&narrow, &Example::github("assertion.repository == 'acme/app'", &["*"])),
        SAME
    );
    assert_eq!(
        verdicts(&narrow, &Example::github("assertion.repository_owner == 'acme'", &["*"])),
        WIDER
    );
    // With the bindings elsewhere, the condition is all there is to go by.
    let unbound = |condition| Example::github(condition, &[]);
    assert_eq!(
        verdicts(
            &unbound("assertion.repository == 'acme/app'"),
            &unbound("assertion.repository_owner == 'acme'")
        ),
        WIDER
    );
}

#[test]
fn every_other_setting_that_decides_is_compared() {
    let old = Example::github(OWNER, &[REPOSITORY]);
    assert_eq!(
        verdicts(&old.clone().with(|provider| provider["disabled"] = json!(true)), &old),
        WIDER
    );
    assert_eq!(verdicts(&old, &old.clone().bind(OTHER, "workloadIdentityUser", REPOSITORY)), WIDER);
    assert_eq!(
        verdicts(&old, &old.clone().bind(ACCOUNT, "serviceAccountTokenCreator", REPOSITORY)),
        WIDER
    );
    assert_eq!(verdicts(&old, &old.clone().map("attribute.actor", "assertion.actor")), SAME);
    assert_eq!(
        verdicts(&old, &old.clone().map("attribute.repository_id", "assertion.run_id")),
        ["wider", "wider"]
    );

    let oidc = |key: &str, value| old.clone().with(|provider| provider["oidc"][key] = value);
    let audiences = |list| oidc("allowed_audiences", list);
    assert_eq!(verdicts(&audiences(json!(["a"])), &audiences(json!(["a", "b"]))), WIDER);
    assert_eq!(verdicts(&audiences(json!(["b", "a"])), &audiences(json!(["a", "b"]))), SAME);
    assert_eq!(
        verdicts(&old, &oidc("issuer_uri", json!("https://git.acme.example/_services/token"))),
        ["wider", "wider"]
    );
    assert_eq!(
        verdicts(&old, &oidc("issuer_uri", json!("https://token.actions.githubusercontent.com/"))),
        SAME
    );
    assert_eq!(
        verdicts(&old, &oidc("jwks_json", json!(r#"{"keys": []}"#))),
        ["unknown", "unknown"]
    );

    let mut expiring = old.clone();
    expiring.0["service_accounts"][ACCOUNT]["bindings"][0]["condition"] = json!({ "title": "for now", "expression": "request.time < timestamp('2090-01-01T00:00:00Z')" });
    assert_eq!(verdicts(&expiring, &old), WIDER);
    assert_eq!(verdicts(&expiring, &expiring), SAME);
}

#[test]
fn a_subject_that_no_longer_overflows_is_a_gain() {
    let short = Example::github(OWNER, &[REPOSITORY]);
    let subject = |expression| short.clone().map("google.subject", expression);
    assert_eq!(verdicts(&subject("assertion.sub"), &short), WIDER);
    assert_eq!(verdicts(&subject("'github:' + assertion.sub"), &subject("assertion.sub")), WIDER);
    assert_eq!(verdicts(&subject("assertion.run_id"), &short), SAME);
}

#[test]
fn a_private_issuer_may_give_any_claims() {
    let private = |condition| Example::new("https://id.acme.example", condition, &["subject/job"]);
    assert_eq!(
        verdicts(&private(""), &private("").map("attribute.team", "assertion.org.team")),
        SAME
    );
    assert_eq!(
        verdicts(&private("assertion.verified == true"), &private("has(assertion.verified)")),
        WIDER
    );
    assert_eq!(
        verdicts(
            &private("'a' in assertion.groups && assertion.n == 2"),
            &private("'a' in assertion.groups")
        ),
        WIDER
    );
}

#[test]
fn a_link_between_accounts_counts_if_anyone_reaches_its_start() {
    let old = Example::github(OWNER, &[REPOSITORY]);
    let linked = |from: &str| {
        old.clone().bind(OTHER, "serviceAccountTokenCreator", &format!("serviceAccount:{from}"))
    };
    assert_eq!(verdicts(&old, &linked(ACCOUNT)), WIDER);
    assert_eq!(verdicts(&old, &linked("idle@acme.iam.gserviceaccount.com")), SAME);
}

#[test]
fn the_workspace_mapping_is_compared() {
    let mapping = |entries| Example(json!({ "version": 1, "terraform_workspaces": entries }));
    let [old, new] =
        [json!({ "acme/network": { "apply": ACCOUNT } }), json!({ "acme/network": ACCOUNT })]
            .map(mapping);
    let sandbox = sandbox!();
    old.write(&sandbox, "old.yaml");
    new.write(&sandbox, "new.yaml");
    let report = sandbox.run(&["diff", "old.yaml", "new.yaml", "--format", "json"]).json();
    assert_eq!(
        (&report["verdict"], &report["witnesses"][0]["claims"]["terraform_run_phase"]),
        (&json!("wider"), &json!("plan"))
    );
}

#[test]
fn unknown_values_count_as_the_same_only_where_they_are_used_alike() {
    let verdict = |old: [&str; 2], new: [&str; 2], extra: [&str; 2]| {
        let sandbox = sandbox!();
        for (folder, [condition, selector], extra) in
            [("old", old, extra[0]), ("new", new, extra[1])]
        {
            let variable = "variable \"owner\" {}\n";
            sandbox.write(
                &format!("{folder}/main.tf"),
                format!("{variable}{extra}\n{}", terraform(condition, selector)),
            );
        }
        sandbox.run(&["diff", "old", "new", "--format", "json"]).json()["verdict"].clone()
    };
    let unknown = [
        r#""assertion.repository_owner == '${var.owner}'""#,
        "attribute.repository/${var.owner}/app",
    ];
    assert_eq!(verdict(unknown, unknown, ["", "# moved\n\n"]), "same");
    assert_eq!(verdict(unknown, [unknown[0], "*"], ["", ""]), "wider");
    assert_eq!(
        verdict(
            unknown,
            [r#""assertion.repository_owner != '${var.owner}'""#, unknown[1]],
            ["", ""]
        ),
        "wider"
    );

    let known = [r#""assertion.repository_owner == 'acme'""#, "attribute.repository/acme/app"];
    let module = |version| {
        format!(
            "module \"extra\" {{\n  source = \"acme/iam/google\"\n  version = \"{version}\"\n}}"
        )
    };
    assert_eq!(verdict(known, known, [&module("1.0.0"), &module("1.0.0")]), "same");
    assert_eq!(verdict(known, known, [&module("1.0.0"), &module("2.0.0")]), "unknown");
    assert_eq!(verdict(known, known, ["", &module("1.0.0")]), "unknown");
    let unchanged = module("1.0.0");
    let same_module = [unchanged.as_str(); 2];
    assert_eq!(
        verdict(known, [known[0], "attribute.repository/globex/app"], same_module),
        "unknown"
    );
    assert_eq!(verdict([known[0], "*"], known, same_module), "narrower");
    let wider = [r#""assertion.repository_owner in ['acme', 'globex']""#, known[1]];
    assert_eq!(verdict(known, wider, same_module), "wider");
}

#[test]
fn a_custom_role_is_compared_by_what_it_holds() {
    let holding = |permissions: &[&str]| {
        let mut example = Example::github(OWNER, &[REPOSITORY]);
        example.0["custom_roles"] =
            json!({ "projects/acme/roles/ci": { "permissions": permissions } });
        example.0["service_accounts"][ACCOUNT]["bindings"][0]["role"] =
            json!("projects/acme/roles/ci");
        example
    };
    let token = "iam.serviceAccounts.getAccessToken";
    assert_eq!(
        verdicts(&holding(&[token]), &holding(&[token, "iam.serviceAccountKeys.create"])),
        WIDER
    );
    assert_eq!(
        verdicts(
            &holding(&[token, "iam.serviceAccounts.getOpenIdToken"]),
            &Example::github(OWNER, &[REPOSITORY])
        ),
        SAME
    );
}

#[test]
fn the_gate_can_be_set() {
    let sandbox = sandbox!();
    Example::github(OWNER, &[REPOSITORY]).write(&sandbox, "narrow.yaml");
    Example::github(OWNER, &["*"]).write(&sandbox, "wide.yaml");
    let code = |old, new, gate| sandbox.run(&["diff", old, new, "--fail-on", gate]).code.unwrap();
    assert_eq!(
        ["never", "wider", "narrower"].map(|gate| code("narrow.yaml", "wide.yaml", gate)),
        [0, 1, 1]
    );
    assert_eq!(
        ["never", "wider", "narrower"].map(|gate| code("wide.yaml", "narrow.yaml", gate)),
        [0, 0, 1]
    );
}

#[test]
fn a_new_expression_that_does_not_compile_never_passes_as_narrower() {
    let sound = Example::github(OWNER, &[REPOSITORY]);
    let exotic = "cel.bind(x, assertion.ref, x != '')";
    for broken in [
        Example::github(exotic, &[REPOSITORY]),
        sound.clone().map("attribute.repository_id", "assertion.?actor_id.orValue('')"),
    ] {
        assert_eq!(verdicts(&sound, &broken), ["unknown", "unknown"]);
        assert_eq!(verdicts(&broken, &broken), SAME);
    }
}

#[test]
fn a_member_that_takes_in_the_workloads_account_is_never_the_same() {
    let old = Example::github(OWNER, &[REPOSITORY]);
    for (member, verdict) in [
        ("allUsers", "wider"),
        ("allAuthenticatedUsers", "wider"),
        (
            "principalSet://cloudresourcemanager.googleapis.com/projects/1/type/ServiceAccount",
            "wider",
        ),
        ("serviceAccount:Deployer@acme.iam.gserviceaccount.com", "wider"),
    ] {
        let new = old.clone().bind(OTHER, "serviceAccountTokenCreator", member);
        assert_eq!(verdicts(&old, &new)[0], verdict, "{member}");
        assert_eq!(verdicts(&new, &new), SAME);
    }
}

//! Variables that nobody sets, and whose defaults are empty.

use crate::*;

const LIST: &str = "variable \"owners\" {\ntype = list(string)\ndefault = []\n}\n";
const MAP: &str = "variable \"owners\" { default = {} }\n";
const AMONG: &str = r#""assertion.repository_owner_id in ${jsonencode(var.owners)}""#;

fn check(source: &str) -> (i32, Value) {
    run(&with(&[("main.tf", source)]), &["check"])
}

/// `source` with one more line in each resource of this type.
fn with_line(source: &str, kind: &str, line: &str) -> String {
    let start = format!("resource \"{kind}\"");
    let lines = source.lines().map(|it| match it.starts_with(&start) {
        true => format!("{it}\n{line}\n"),
        false => format!("{it}\n"),
    });
    lines.collect()
}

#[test]
fn an_empty_collection_that_a_condition_needs_is_a_symbol() {
    let joined =
        r#"join(" || ", [for id in var.owners : "assertion.repository_owner_id == '${id}'"])"#;
    let listed =
        r#""assertion.repository_owner_id in [${join(", ", formatlist("'%s'", var.owners))}]""#;
    let bracketed = format!(r#""assertion.ref != '${{var.ref}}' && (${{{joined}}})""#);
    let keys = AMONG.replace("var.owners", "keys(var.owners)");
    for (condition, variable, code) in [
        (AMONG, LIST, 0),
        (joined, LIST, 0),
        (listed, LIST, 0),
        (&bracketed, LIST, 0),
        ("local.among", &format!("{LIST}locals {{ among = {AMONG} }}\n"), 0),
        (&keys, MAP, 3),
        (&AMONG.replace("var.owners", "coalesce(var.owners, [])"), &LIST.replace("[]", "null"), 3),
    ] {
        let (actual, report) = check(&(root(ACME, condition) + variable + "variable \"ref\" {}"));
        assert_eq!(actual, code, "{condition}: {report}");
        assert_has(report, "`var.owners` has only an empty or placeholder default");
    }
}

#[test]
fn an_empty_collection_that_the_author_provides_for_counts_as_it_is() {
    let extra = AMONG.replace("var.owners", r#"concat(["1000001"], var.owners)"#);
    let either =
        AMONG.replace("\"assertion", "\"assertion.repository_owner_id == '1' || assertion");
    let chosen = format!("length(var.owners) > 0 ? {AMONG} : \"\"");
    for (condition, code) in [(extra, 0), (either, 0), (chosen, 1)] {
        let (actual, report) = check(&(root(ACME, &condition) + LIST));
        assert_eq!(actual, code, "{condition}: {report}");
        assert!(!report.to_string().contains("placeholder default"), "{condition}: {report}");
    }
    let sandbox = with(&[("main.tf", &(root(ACME, AMONG) + LIST))]);
    assert_eq!(run(&sandbox, &["check", "--var", "owners=[]"]).0, 1);
    let exported = sandbox.run(&["export", "--project-number", "acme-prod=123456789012"]);
    assert_has(exported.success(), "repository_owner_id in []");
}

#[test]
fn an_empty_collection_is_a_symbol_if_an_account_has_no_other_workload() {
    let grant = |kind: &str, members: &str| {
        format!(
            "resource \"google_service_account_iam_{kind}\" \"listed\" {{\n{members}\n\
             service_account_id = google_service_account.deployer.name\n\
             role = \"roles/iam.workloadIdentityUser\"\n}}\n{LIST}"
        )
    };
    let member = |name: &str| {
        let pool = "${google_iam_workload_identity_pool.ci.name}";
        format!("\"principalSet://iam.googleapis.com/{pool}/attribute.ref/${{{name}}}\"")
    };
    let account =
        "resource \"google_service_account\" \"deployer\" { account_id = \"deployer\" }\n";
    let each = format!("for_each = toset(var.owners)\nmember = {}", member("each.key"));
    for grant in [
        grant("member", &each),
        grant("member", &each).replace("workloadIdentityUser", "serviceAccountTokenCreator"),
        grant("binding", &format!("members = [for it in var.owners : {}]", member("it"))),
    ] {
        let who =
            |source: String| run(&with(&[("main.tf", &source)]), &["who"]).1["targets"].take();
        assert_has(who(pool(ACME, PINNED) + account + &grant), "attribute.ref/${var.owners[*]}");
        assert!(!who(root(ACME, PINNED) + &grant).to_string().contains("var.owners"));
    }
}

#[test]
fn a_change_from_or_to_an_empty_default_is_judged_as_it_is_written() {
    let (empty, one) = (root(ACME, AMONG) + LIST, root(ACME, AMONG) + &LIST.replace("[]", "[1]"));
    let sandbox = with(&[("empty/main.tf", &empty), ("one/main.tf", &one)]);
    for (old, new, verdict) in
        [("empty", "one", "wider"), ("one", "empty", "narrower"), ("empty", "empty", "same")]
    {
        assert_eq!(run(&sandbox, &["diff", old, new]).1["verdict"], verdict);
    }
}

#[test]
fn the_variable_that_would_switch_federation_on_is_named() {
    let switched = |line: &str| {
        let source = pool(ACME, PINNED).replace(
            "google_iam_workload_identity_pool.ci.workload_identity_pool_id",
            "\"ci-pool\"",
        );
        let source = with_line(&source, "google_iam_workload_identity_pool", line);
        with_line(&source, "google_iam_workload_identity_pool_provider", line)
    };
    let call = "module \"ci\" {\nsource = \"./ci\"\ncount = local.on ? 1 : 0\n}\n";
    for (source, default) in [
        (switched("count = var.repo != \"\" ? 1 : 0"), "\"\""),
        (switched("count = var.repo ? 1 : 0"), "false"),
        (switched("for_each = var.repo"), "{}"),
        (format!("{call}locals {{ on = var.repo != null }}\n"), "null"),
    ] {
        let source = format!("{source}variable \"repo\" {{ default = {default} }}");
        let sandbox = with(&[("main.tf", &source)]);
        if source.starts_with(call) {
            sandbox.write("ci/main.tf", pool(ACME, PINNED));
        }
        let (code, report) = run(&sandbox, &["check"]);
        assert_eq!(code, 3, "{report}");
        assert_has(
            &report["assumptions"],
            "is not created with the default of `var.repo`; pass `--var repo=VALUE`",
        );
    }
    assert_eq!(texts(&check(&switched("count = 0")).1["assumptions"]), [""; 0]);
}

#[test]
fn only_a_condition_that_a_caller_could_set_is_left_to_one() {
    let module = |condition| root(ACME, condition).replace("provider \"google\"", "locals");
    let variable = "variable \"condition\" { default = null }\n";
    for (locals, code) in [("null", 1), ("\"\"", 1), ("var.condition", 3)] {
        let source = format!("{}{variable}locals {{ it = {locals} }}", module("local.it"));
        let (actual, report) = check(&source);
        assert_eq!((actual, found(&report, "open-issuer").len()), (code, usize::from(code == 1)));
    }
    let sandbox = with(&[
        ("main.tf", "module \"ci\" { source = \"./ci\" }"),
        ("ci/main.tf", &(module("var.condition") + variable)),
    ]);
    assert_eq!(found(&run(&sandbox, &["check"]).1, "open-issuer"), ["ci/main.tf"]);
}

#[test]
fn the_accounts_that_google_makes_for_its_services_are_no_outside_parties() {
    for (resource, member) in [
        ("google_project_service_identity", "${IT.member}"),
        ("google_project_service_identity", "serviceAccount:${IT.email}"),
        ("google_logging_project_sink", "${IT.writer_identity}"),
        ("google_sql_database_instance", "serviceAccount:${IT.service_account_email_address}"),
    ] {
        let member = member.replace("IT", &format!("{resource}.it"));
        let grant = format!(
            "resource \"{resource}\" \"it\" {{}}\n\
             resource \"google_project_iam_member\" \"agent\" {{\n\
             role = \"roles/iam.serviceAccountTokenCreator\"\nmember = \"{member}\"\n}}"
        );
        let (code, report) = run(&with(&[("main.tf", &(root(ACME, PINNED) + &grant))]), &["who"]);
        assert_eq!(code, 0, "{report}");
        assert!(!report["targets"].to_string().contains(resource), "{report}");
    }
}

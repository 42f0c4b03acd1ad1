//! The evaluator against Terraform's own answers.

use federant_core::source::Source;

use crate::*;

/// The values of `expressions`, as JSON.
fn evaluate(expressions: &[&str]) -> Vec<String> {
    let accounts = expressions.iter().enumerate().map(|(at, expression)| {
        format!(
            "resource \"google_service_account\" \"a{at}\" {{\n  account_id = \"case-{at}\"\n  \
             description = jsonencode({expression})\n}}\n"
        )
    });
    let for_all = r#"
resource "google_project_iam_member" "all" {
  role   = "roles/iam.workloadIdentityUser"
  member = "${local.repo}/acme/app"
}"#;
    let ran = export(&terraform(&(accounts.collect::<String>() + for_all)), &["."]);
    let (setup, _) = federant_setup::config::read(&Source::new("", ran.success()));
    let cases = setup.service_accounts.into_iter().filter(|it| it.email.value.starts_with("case-"));
    cases.map(|it| it.labels.description.map_or("unknown".to_owned(), |text| text.value)).collect()
}

#[test]
fn expressions_have_the_values_that_terraform_gives_them() {
    let cases = include_str!("expressions.txt").split("\n\n").skip(1);
    let (expressions, answers): (Vec<_>, Vec<_>) =
        cases.map(|case| case.trim().split_once('\n').unwrap()).unzip();
    let values = evaluate(&expressions);
    assert_eq!(values.len(), answers.len());
    let cases = expressions.iter().zip(answers).zip(&values);
    let wrong: Vec<_> = cases.filter(|((_, answer), value)| answer != value).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn heredocs_lose_their_indentation_and_carriage_returns() {
    let heredoc = "<<-EOT\n    a ${1}\n      b\n    EOT\n";
    let looped = "<<EOT\n%{ for x in [1, 2] ~}\n  ${x}\n%{ endfor ~}\nend\nEOT\n";
    assert_eq!(
        evaluate(&[heredoc, &heredoc.replace('\n', "\r\n"), looped]),
        [r#""a 1\n  b\n""#, r#""a 1\n  b\n""#, r#""  1\n  2\nend\n""#]
    );
}

#[test]
fn lines_may_break_anywhere_in_an_objects_for() {
    let expression = "{\n for x in [1, 2] : x =>\n x == 1 # the first\n // or not\n ? \"#a\"\n : \"b\"\n if x > 0 &&\n x < 9\n}";
    assert_eq!(evaluate(&[expression]), [r##"{"1":"#a","2":"b"}"##]);
}

#[test]
fn lines_may_not_break_elsewhere() {
    let sandbox = terraform("locals {\n  a = true\n    ? 1 : 2\n}\n");
    assert_fails(&export(&sandbox, &["."]), 2, &["invalid HCL", "main.tf:3:5"]);
}

#[test]
fn a_repeated_key_does_not_shift_later_places() {
    let sandbox =
        terraform(&format!("locals {{ m = {{ a = 1, a = 2, a = 3 }} }}\n{}", binding("[var.who]")));
    assert_fails(&export(&sandbox, &["."]), 2, &["main.tf:6:25", "| ", "^^^^^^^\n"]);
}

#[test]
fn try_does_not_hide_what_is_merely_not_evaluated() {
    assert_eq!(evaluate(&["try(yamlencode(1), \"other\")", "can(uuid())"]), ["unknown"; 2]);
}

use super::*;
use crate::Claims;

const CLAIMS: &str = r#"{"sub": "repo:é/app", "ref": "refs/heads/dev", "n": 2, "digits": "١٢",
    "groups": ["a", "b"], "k.io": {"ns": "pay"}}"#;

fn with_inputs<T>(text: &str, run: impl FnOnce(&Expression, &Inputs<'_>) -> T) -> T {
    let expression = Expression::compile(text, Scope::Condition).unwrap();
    let claims = Claims::parse(CLAIMS).unwrap();
    run(&expression, &Inputs::of_claims(&claims, expression.reads()))
}

/// The first mistake's message, the text that it underlines, and its help.
fn mistake(text: &str, scope: Scope) -> (String, &str, String) {
    let mistake = Expression::compile(text, scope).unwrap_err().remove(0);
    (mistake.message, text.get(mistake.range).unwrap(), mistake.help.unwrap_or_default())
}

#[test]
fn extract_follows_googles_table() {
    let text = "projects/_/buckets/acme/objects/lake/orders/date=2019-11-03/aef8";
    for (template, expected) in [
        ("/date={date}/", "2019-11-03"),
        ("buckets/{name}/", "acme"),
        ("{start}/objects/lake", "projects/_/buckets/acme"),
        ("orders/{end}", "date=2019-11-03/aef8"),
        ("{all}", text),
        ("/orders/{empty}date", ""),
        ("/orders/{none}/date=", ""),
        ("/date=2019-11-03/{id}/lake", ""),
        ("absent/{id}", ""),
    ] {
        assert_eq!(extract(text, template), Some(expected), "{template}");
    }
    for template in ["none", "{}", "{a}{b}", "{a-b}"] {
        assert_eq!(extract(text, template), None, "{template}");
    }
}

#[test]
fn the_cel_that_people_write_holds() {
    for text in [
        "assertion.n == 2 && assertion.n > 1",
        "assertion['k.io']['ns'] == 'pay' && assertion['k.io'].ns in ['pay']",
        "has(assertion.ref) && !has(assertion.absent)",
        "'ref' in assertion && size(assertion) == 6",
        "assertion.absent == 'x' || true",
        "assertion.ref.split('/')[2].upperAscii().lowerAscii() == 'dev'",
        "assertion.groups.join('+') == 'a+b' && assertion.groups.all(assertion, assertion != 'c')",
        "{'refs/heads/dev': 'test'}[assertion.ref] == 'test'",
        "assertion.ref.extract('heads/{branch}') == 'dev'",
        r"assertion.ref.matches('^refs/[\\w]+/d') && matches(assertion.ref, 'de' + 'v$')",
        r"!assertion.digits.matches('^\\d+$')",
        "type(assertion.ref) == string",
    ] {
        assert_eq!(with_inputs(text, Expression::evaluate), Ok(Value::Bool(true)), "{text}");
    }
}

#[test]
fn iteration_is_bounded() {
    let list = "[1,2,3,4,5,6,7,8,9,10]";
    let text =
        (0..6).fold("true".to_owned(), |inner, level| format!("{list}.all(x{level}, {inner})"));
    assert!(matches!(
        with_inputs(&text, Expression::evaluate),
        Err(ExecutionError::IterationBudgetExceeded { .. })
    ));
}

#[test]
fn mistakes_point_at_their_text() {
    let condition = |text| mistake(text, Scope::Condition);
    assert_eq!(
        condition("assertion.a == 'é' && terraform_workspace_id == 'ws'"),
        (
            "unknown variable `terraform_workspace_id`".into(),
            "terraform_workspace_id",
            "write `assertion.terraform_workspace_id` for a claim, or `'terraform_workspace_id'` for a string".into()
        )
    );
    assert_eq!(
        condition("assertion.a.startswith('x')"),
        ("unknown function `startswith`".into(), "startswith", "did you mean `startsWith`?".into())
    );
    assert_eq!(condition("attributes.a == 'x'").2, "did you mean `attribute`?");
    assert_eq!(condition("assertion.a.endsWith()").0, "no method `endsWith` takes 0 argument(s)");
    assert_eq!(condition("assertion.a.matches('(')").1, "'('");
    assert_eq!(condition("assertion.a.extract('x') == ''").1, "'x'");
    assert_eq!(
        condition("assertion.a == 'x' || 'y'").0,
        "`||` takes booleans, but is given a string"
    );
    assert_eq!(condition("true &&\n'é' + assertion.a = 'x'").2, "compare with `==`");
    assert_eq!(mistake("google.subject", Scope::Mapping).2, "only `assertion` can be used here");
}

#[test]
fn hostile_expressions_are_refused_without_overflowing_the_stack() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(1000), close.repeat(1000));
    for text in
        [nested("(", ")"), nested("[", "]"), nested("1+", ""), nested("", ".a"), "1".repeat(5000)]
    {
        assert!(Expression::compile(&text, Scope::Condition).is_err(), "{text:.20}");
    }
}

#[test]
fn failing_clauses_show_their_values() {
    let text = "(assertion.sub != 'é(' && assertion.n == 3)\n && (assertion.ref == ')' || false) && assertion.env == 'x'";
    let clauses = with_inputs(text, Expression::failing_clauses);
    assert_eq!(
        clauses.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "`assertion.n == 3` does not hold: assertion.n is 2",
            r#"`(assertion.ref == ')' || false)` does not hold: assertion.ref is "refs/heads/dev""#,
            "`assertion.env == 'x'` does not hold: assertion.env is missing",
        ]
    );
}

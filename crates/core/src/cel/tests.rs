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
fn a_mistake_of_syntax_is_told_in_plain_words() {
    for (text, fault, help) in [
        ("assertion.a = '1'", "`=` is not allowed here", "`==`"),
        ("assertion.a == '1' and true", "`and` is not allowed here", "`&&`"),
        ("assertion.a not in ['1']", "`not` is not allowed here", "`!(...)`"),
        ("assertion.a in ['1' '2']", "`'2'` is not allowed here", "missing before it"),
        ("assertion.a == '1')", "`)` is not allowed here", "remove it"),
        ("assertion.a == “1”", "`“` is not allowed here", "straight quotes"),
        ("assertion.a == '1", "a string is never closed", "closing quote"),
        (r"assertion.a.matches('a\.b')", r"the string 'a\.b' has an escape", "twice"),
        ("(assertion.a == '1'", "the expression ends too early", "every bracket"),
        ("assertion.a == '1' &&\n", "the expression ends too early", "last clause"),
        ("assertion.a == '1' ? true", "the expression ends too early", "last clause"),
    ] {
        let said = mistake(text, Scope::Condition);
        assert!(said.0.contains(fault) && said.2.contains(help), "{text}: {said:?}");
    }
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

#[test]
fn patterns_mean_what_they_mean_to_re2() {
    for (pattern, matching, other) in [
        (r"^\Qv1.\E\d$", "v1.2", "v1x2"),
        (r"^\Q(a", "(a", "a"),
        (r"^{a}$", "{a}", "a"),
        (r"^a{,2}$", "a{,2}", "aa"),
        (r"^a{1, 2}$", "a{1, 2}", "a"),
        (r"^a{2,}$", "aaa", "a"),
        (r"^[^[]+$", "a]", "a["),
        (r"^[]a]$", "]", "b"),
        (r"^[a&&b~~]$", "&", "c"),
        (r"^[+--]$", ",", "."),
        (r"^[\w-.]+$", "a-.", "/"),
        (r"^[[:alpha:]-]+$", "a-", "1"),
        (r"^\101\0\x{42}$", "A\0B", "AB"),
        (r"^\p{^Greek}\pL$", "aα", "αa"),
    ] {
        let regex = regex::Regex::new(&regex_syntax(pattern)).unwrap();
        assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
    }
    for pattern in ["[a", r"(a)\1", "a\\", "[b-a]"] {
        assert!(regex::Regex::new(&regex_syntax(pattern)).is_err(), "{pattern}");
    }
}

#[test]
fn a_binding_is_decided_from_what_is_known() {
    let request = Request {
        resource_name: Some("projects/_/buckets/assets"),
        ..Request::at("2029-06-01T12:00:00Z".parse().unwrap())
    };
    for (text, expected) in [
        ("request.time < date('2030-01-01')", Some(true)),
        ("request.time < date('2029-06-01')", Some(false)),
        ("request.time.getHours('Europe/Berlin') == 14", Some(true)),
        ("request.time.getDayOfWeek('-05:00') == 5", Some(true)),
        ("resource['name'].extract('buckets/{name}') == 'assets'", Some(true)),
        ("resource.type == 'storage.googleapis.com/Bucket'", None),
        ("!has(resource.type)", None),
        ("destination.port == 22 || resource.name.endsWith('/assets')", Some(true)),
        ("destination.ip == '10.0.0.1' && resource.name.endsWith('/logs')", Some(false)),
        ("!resource.matchTag('1/env', 'prod') && resource.name != ''", None),
        ("'accessPolicies/1/accessLevels/office' in request.auth.access_levels", None),
        ("api.getAttribute('iam.googleapis.com/modifiedGrantsByRole', []).hasOnly(['a'])", None),
        ("!compute.isForwardingRuleCreationOperation()", None),
        ("compute.matchLoadBalancingSchemes(['INTERNAL']) ? false : 1 > 2", Some(false)),
    ] {
        let condition = Expression::compile(text, Scope::Binding).unwrap();
        assert_eq!(condition.decide(&request), expected, "{text}");
    }
    assert_eq!(mistake("date('2030-01-01')", Scope::Condition).0, "unknown function `date`");
}

#[test]
fn an_expression_that_multiplies_a_value_is_refused() {
    let repeated = |start: &str, call: &str, times| format!("{start}{}", call.repeat(times));
    for text in [
        repeated("assertion.sub", ".replace('', 'aaaaaaaaa')", 9),
        repeated("'a'", ".replace('a', 'aaaaaaaaa')", 12),
        repeated("assertion.sub", ".replace('a', assertion.sub)", 5),
        repeated("['a']", ".map(x, x + x)", 40),
        repeated("['a']", ".map(x, [x, x])", 40),
        repeated("assertion.sub", ".split('').join('aaaaaaaaa')", 12),
        repeated("[[1]]", ".map(x, x + x)", 40),
    ] {
        let (message, ..) = mistake(&text, Scope::Condition);
        assert_eq!(message, "this can build a value of more than 1048576 bytes", "{text}");
    }
    for text in [
        repeated("assertion.sub", ".replace('/', '-').replace('refs/heads/', '')", 20),
        repeated("assertion.sub", ".replace('/', '%2F')", 6),
        repeated("assertion.sub", ".split('/').join(':')", 3),
        "assertion.groups.filter(g, g != '').map(g, assertion.org + '/' + g).join(',')".to_owned(),
    ] {
        assert!(Expression::compile(&text, Scope::Mapping).is_ok(), "{text}");
    }
}

#[test]
fn deep_nesting_is_refused_in_a_sentence() {
    for depth in 90..200 {
        let text = format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
        if let Err(mistakes) = Expression::compile(&text, Scope::Condition) {
            assert_eq!(mistakes[0].message, "the expression nests more than 95 brackets");
        } else {
            assert!(depth < 100);
        }
    }
}

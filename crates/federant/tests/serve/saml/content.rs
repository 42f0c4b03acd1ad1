//! Each of Google's rules on what a signed document says, broken by itself.

use federant_testkit::saml::{ENTITY_ID, instant, response};

use super::{assertion, edited, element, start};
use crate::certificate_rig::own_provider;

/// `xml` with an attribute of its first `owner` set to `value`, or taken away.
#[track_caller]
fn with_attribute(xml: &str, owner: &str, name: &str, value: Option<&str>) -> String {
    let (before, rest) = xml.split_at(xml.find(&format!("<{owner} ")).unwrap());
    let (head, rest) = rest.split_once(&format!(" {name}=\"")).unwrap();
    let attribute = value.map(|value| format!(" {name}=\"{value}\"")).unwrap_or_default();
    format!("{before}{head}{attribute}{}", rest.split_once('"').unwrap().1)
}

const ENDS: [(&str, &str); 3] = [
    ("saml:SubjectConfirmationData", "NotOnOrAfter"),
    ("saml:Conditions", "NotOnOrAfter"),
    ("saml:AuthnStatement", "SessionNotOnOrAfter"),
];

#[test]
fn each_rule_for_an_assertion() {
    let (rig, signer) = start();
    let xml = assertion();
    let edit = |from: &str, to: &str| edited(&xml, from, to);
    let without = |name| edit(element(&xml, name), "");
    let twice = |name| edit(element(&xml, name), &element(&xml, name).repeat(2));
    let add_condition =
        |condition: &str| edit("</saml:Conditions>", &format!("{condition}</saml:Conditions>"));
    let other_audience = element(&xml, "saml:AudienceRestriction").replace("certificates", "other");
    let data = "saml:SubjectConfirmationData";
    #[rustfmt::skip]
    let table = [
        (edit(ENTITY_ID, "https://idp.acme.example/saml/"), "saml_issuer", "is `https://idp.acme.example/saml/`, but"),
        (twice("saml:Issuer"), "saml_content", "more than one `Issuer`"),
        (without("saml:NameID"), "saml_content", "has no `NameID`"),
        (twice("saml:NameID"), "saml_content", "more than one `NameID`"),
        (twice("saml:Subject"), "saml_content", "more than one `Subject`"),
        (edit("build-01", ""), "saml_content", "`NameID` must be plain text"),
        (edit("build-01", "<b>build-01</b>"), "saml_content", "`NameID` must be plain text"),
        (without("saml:SubjectConfirmation"), "saml_content", "has no `SubjectConfirmation`"),
        (twice("saml:SubjectConfirmation"), "saml_content", "more than one `SubjectConfirmation`"),
        (edit("cm:bearer", "cm:holder-of-key"), "saml_content", "cm:holder-of-key`, not"),
        (without(data), "saml_content", "has no `SubjectConfirmationData`"),
        (with_attribute(&xml, data, "NotOnOrAfter", None), "saml_content", "has no `NotOnOrAfter`"),
        (with_attribute(&xml, data, "NotOnOrAfter", Some("never")), "saml_content", "is not a time"),
        (edit("Data NotOn", &format!("Data NotBefore=\"{}\" NotOn", instant(-60))), "saml_content", "has a `NotBefore`"),
        (with_attribute(&xml, "saml:Conditions", "NotBefore", Some(&instant(200))), "saml_time", "`NotBefore` of `Conditions`"),
        (edit("providers/certificates", "providers/other"), "saml_audience", "providers/other`], but"),
        (edit("https://iam.", "//iam."), "saml_audience", "is [`//iam."),
        (without("saml:AudienceRestriction"), "saml_audience", "is [], but"),
        (without("saml:Conditions"), "saml_audience", "is [], but"),
        (add_condition(&other_audience), "saml_audience", "providers/other`], but"),
        (twice("saml:Conditions"), "saml_content", "more than one `Conditions`"),
        (add_condition("<saml:OneTimeUse></saml:OneTimeUse>"), "saml_content", "`OneTimeUse` cannot be enforced"),
        (without("saml:AuthnStatement"), "saml_content", "has no `AuthnStatement`"),
        (edit(" Name=\"groups\"", ""), "saml_content", "an `Attribute` has no `Name`"),
    ];
    for (xml, reason, evidence) in table {
        rig.assert_refused(&rig.send(&signer.sign(&xml)), reason, evidence);
    }
    for (owner, name) in ENDS {
        let reply = rig.send(&signer.sign(&with_attribute(&xml, owner, name, Some(&instant(-61)))));
        rig.assert_refused(
            &reply,
            "saml_time",
            &format!("`{name}` of `{}`", owner.replace("saml:", "")),
        );
    }
}

#[test]
fn what_the_rules_leave_open_is_accepted() {
    let (rig, signer) = start();
    let xml = assertion();
    let starting = |time: Option<&str>| with_attribute(&xml, "saml:Conditions", "NotBefore", time);
    let audience = format!("https://iam.googleapis.com/{}", own_provider());
    for xml in [
        starting(None),
        starting(Some(&instant(30))),
        starting(Some(&instant(0).replace('Z', ".1234567Z"))),
        starting(Some(&instant(3600).replace('Z', "+01:00"))),
        starting(Some(&instant(0).replace('Z', ""))),
        with_attribute(&xml, "saml:Conditions", "NotOnOrAfter", None),
        with_attribute(&xml, "saml:AuthnStatement", "SessionNotOnOrAfter", None),
        edited(&xml, &audience, &format!("other</saml:Audience><saml:Audience>\n  {audience}\n")),
        edited(&xml, element(&xml, "saml:AttributeStatement"), ""),
    ] {
        rig.assert_gets_the_deployer(&rig.send(&signer.sign(&xml)));
    }
}

#[test]
fn a_token_ends_with_the_earliest_end_and_within_an_hour() {
    let (rig, signer) = start();
    let ending = |xml: &str, (owner, name), seconds| {
        with_attribute(xml, owner, name, Some(&instant(seconds)))
    };
    let lifetime = |xml: &str| rig.send(&signer.sign(xml)).body["expires_in"].as_i64().unwrap();
    let long = ENDS.into_iter().fold(assertion(), |xml, end| ending(&xml, end, 86_400));
    assert_eq!(lifetime(&long), 3600);
    for end in ENDS {
        assert!((500..=600).contains(&lifetime(&ending(&long, end, 600))));
        // Within the allowance for skew.
        assert!((1..=58).contains(&lifetime(&ending(&long, end, -2))));
    }
}

#[test]
fn each_rule_for_a_response() {
    let (rig, signer) = start();
    let xml = response(&assertion());
    let issued = |time: Option<&str>| with_attribute(&xml, "samlp:Response", "IssueInstant", time);
    let denied = edited(
        &response(""),
        "status:Success\">",
        "status:Responder\"><samlp:StatusCode Value=\"RequestDenied\"></samlp:StatusCode>",
    );
    #[rustfmt::skip]
    let table = [
        (edited(&xml, "status:Success", "status:Requester"), "saml_status", "status:Requester`"),
        (denied, "saml_status", "status:Responder`, `RequestDenied`"),
        (edited(&xml, element(&xml, "samlp:Status"), ""), "saml_format", "has no `Status`"),
        (response(""), "saml_structure", "has no `Assertion`"),
        (edited(&xml, ENTITY_ID, "https://other.example"), "saml_issuer", "`https://other.example`"),
        (issued(Some(&instant(-3601))), "saml_time", "`IssueInstant` of `Response`"),
        (issued(Some(&instant(200))), "saml_time", "`IssueInstant` of `Response`"),
        (issued(None), "saml_content", "has no `IssueInstant`"),
    ];
    for (xml, reason, evidence) in table {
        rig.assert_refused(&rig.send(&signer.sign(&xml)), reason, evidence);
    }
    rig.assert_gets_the_deployer(&rig.send(&signer.sign(&issued(Some(&instant(-3400))))));
}

//! Documents that xmlsec signs, laid out as real identity providers lay them out.

use federant_testkit::http_client::Reply;
use federant_testkit::saml::{self, ENTITY_ID, SAML2, instant, saml_block};
use federant_testkit::{Ran, Sandbox, sandbox};
use serde_json::json;

use super::{Deployment, provider, setup, shell};

const MAPPING: &str = "attribute_mapping: {google.subject: assertion.subject}";

/// Makes `NAME.key` and `NAME.pem`, and gives the certificate in base64.
fn certificate(sandbox: &Sandbox, name: &str, key: &str) -> String {
    shell(
        sandbox,
        &format!(
            "openssl req -x509 -newkey {key} -nodes -keyout {name}.key -subj /CN={name} -days 365 -out {name}.pem
            openssl x509 -in {name}.pem -outform der | base64"
        ),
    )
}

fn deploy() -> Deployment {
    let sandbox = sandbox!();
    let keys = [
        ("rsa", "rsa:2048"),
        ("p256", "ec -pkeyopt ec_paramgen_curve:P-256"),
        ("p384", "ec -pkeyopt ec_paramgen_curve:P-384"),
    ];
    let metadata = saml::metadata(keys.map(|(name, key)| certificate(&sandbox, name, key)));
    Deployment::start(sandbox, &format!("{}, {MAPPING}", saml_block(&metadata)))
}

/// A signature for xmlsec to fill in.
fn template(id: &str, method: &str, digest: &str) -> String {
    format!(
        r##"<ds:Signature xmlns:ds="http://www.w3.org/2000/09/xmldsig#">
  <ds:SignedInfo>
    <ds:CanonicalizationMethod Algorithm="http://www.w3.org/2001/10/xml-exc-c14n#" />
    <ds:SignatureMethod Algorithm="http://www.w3.org/{method}" />
    <ds:Reference URI="#{id}">
      <ds:Transforms>
        <ds:Transform Algorithm="http://www.w3.org/2000/09/xmldsig#enveloped-signature" />
        <ds:Transform Algorithm="http://www.w3.org/2001/10/xml-exc-c14n#">
          <ec:InclusiveNamespaces xmlns:ec="http://www.w3.org/2001/10/xml-exc-c14n#" PrefixList="xs" />
        </ds:Transform>
      </ds:Transforms>
      <ds:DigestMethod Algorithm="http://www.w3.org/{digest}" />
      <ds:DigestValue />
    </ds:Reference>
  </ds:SignedInfo>
  <ds:SignatureValue />
  <KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><ds:X509Data><ds:X509Certificate /></ds:X509Data></KeyInfo>
</ds:Signature>"##
    )
}

const RSA_SHA256: &str = "2001/04/xmldsig-more#rsa-sha256";
const SHA256: &str = "2001/04/xmlenc#sha256";

/// Far from canonical: a default namespace, unused prefixes, comments, references and CDATA.
fn assertion(signature: &str) -> String {
    let (start, end, provider) = (instant(0), instant(300), provider());
    format!(
        r#"<Assertion Version='2.0' ID="_a1" IssueInstant="{start}" xmlns="urn:oasis:names:tc:SAML:2.0:assertion"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:unused="urn:unused">
  <Issuer>{ENTITY_ID}</Issuer>{signature}
  <Subject>
    <NameID Format="urn:oasis:names:tc:SAML:1.1:nameid-format:unspecified">build<!-- a comment -->-01</NameID>
    <SubjectConfirmation Method="urn:oasis:names:tc:SAML:2.0:cm:bearer">
      <SubjectConfirmationData Recipient="https://sts.googleapis.com/v1/token?a=1&amp;b=2" NotOnOrAfter="{end}" />
    </SubjectConfirmation>
  </Subject>
  <Conditions NotOnOrAfter="{end}" NotBefore="{start}">
    <AudienceRestriction><Audience>https://iam.googleapis.com/{provider}</Audience></AudienceRestriction>
  </Conditions>
  <AttributeStatement>
    <Attribute Name="http://schemas.xmlsoap.org/claims/Group" a:OriginalIssuer="a&#9;b" xmlns:a="urn:claims">
      <AttributeValue xsi:type="xs:string">R&amp;D &#x1F680; Zürich</AttributeValue>
      <AttributeValue xml:lang="en"><![CDATA[<web>]]>&#13;</AttributeValue>
      <AttributeValue xsi:nil="true" />
    </Attribute>
  </AttributeStatement>
  <AuthnStatement AuthnInstant="{start}" />
</Assertion>"#
    )
}

fn response(signature: &str, assertion: &str) -> String {
    format!(
        r#"<samlp:Response xmlns:xs="http://www.w3.org/2001/XMLSchema" Version="2.0" ID="_r1" IssueInstant="{}" xmlns:samlp="urn:oasis:names:tc:SAML:2.0:protocol">
  <Issuer xmlns="urn:oasis:names:tc:SAML:2.0:assertion">{ENTITY_ID}</Issuer>{signature}
  <samlp:Status><samlp:StatusCode Value="urn:oasis:names:tc:SAML:2.0:status:Success" /></samlp:Status>
  {assertion}
</samlp:Response>"#,
        instant(0)
    )
}

const IDS: &str = "--id-attr:ID urn:oasis:names:tc:SAML:2.0:assertion:Assertion --id-attr:ID urn:oasis:names:tc:SAML:2.0:protocol:Response";

impl Deployment {
    /// Fills in the first signature.
    fn sign(&self, key: &str, xml: &str) -> String {
        self.sandbox.write("template.xml", xml);
        let signed = shell(
            &self.sandbox,
            &format!(
                "xmlsec1 --sign --lax-key-search --privkey-pem {key}.key,{key}.pem {IDS} template.xml"
            ),
        );
        signed.split_once("?>\n").unwrap().1.to_owned()
    }

    fn exchange(&self, xml: &str) -> Reply {
        self.broker.exchange(&provider(), &saml::token(xml), SAML2)
    }
}

#[test]
fn what_xmlsec_signs_is_accepted() {
    let deployment = deploy();
    let expected = json!({
        "subject": "build-01",
        "attributes": {"http://schemas.xmlsoap.org/claims/Group": ["R&D \u{1f680} Zürich", "<web>\r", ""]},
    });
    for (key, method, digest) in [
        ("rsa", RSA_SHA256, SHA256),
        ("rsa", "2001/04/xmldsig-more#rsa-sha384", "2001/04/xmldsig-more#sha384"),
        ("rsa", "2001/04/xmldsig-more#rsa-sha512", "2001/04/xmlenc#sha512"),
        ("p256", "2001/04/xmldsig-more#ecdsa-sha256", SHA256),
        ("p384", "2001/04/xmldsig-more#ecdsa-sha384", SHA256),
        ("p384", "2001/04/xmldsig-more#ecdsa-sha512", SHA256),
    ] {
        let signed = deployment.sign(key, &assertion(&template("_a1", method, digest)));
        let around =
            |inner: &str| deployment.sign(key, &response(&template("_r1", method, digest), inner));
        for xml in [response("", &signed), around(&assertion("")), around(&signed), signed] {
            let record = deployment.broker.record_of(&deployment.exchange(&xml));
            assert_eq!(
                (&record["outcome"], &record["claims"]),
                (&json!("granted"), &expected),
                "{record}\n{xml}"
            );
        }
    }
}

#[test]
fn a_genuine_signature_over_sha1_is_refused() {
    let deployment = deploy();
    for (method, digest) in
        [("2000/09/xmldsig#rsa-sha1", SHA256), (RSA_SHA256, "2000/09/xmldsig#sha1")]
    {
        let reply = deployment
            .exchange(&deployment.sign("rsa", &assertion(&template("_a1", method, digest))));
        assert_eq!(deployment.broker.record_of(&reply)["evidence"]["reason"], "saml_algorithm");
    }
}

#[test]
fn a_short_signing_key_stops_the_broker() {
    let sandbox = sandbox!();
    let metadata = saml::metadata([certificate(&sandbox, "short", "rsa:1024")]);
    let ran = Ran::of(&mut sandbox.serve(&setup(&format!("{}, {MAPPING}", saml_block(&metadata)))));
    assert!(ran.code == Some(2) && ran.stderr.contains("`CN=short` is RSA of 1024 bits"), "{ran}");
}

#[test]
fn xmlsec_verifies_what_the_default_tests_sign() {
    let sandbox = sandbox!();
    for signer in [saml::Signer::rsa(), saml::Signer::ec("Acme SSO")] {
        sandbox.write("signer.pem", signer.0.pem());
        sandbox.write(
            "signed.xml",
            signer.sign(&saml::response(&saml::assertion(&provider(), "build-01"))),
        );
        shell(
            &sandbox,
            &format!(
                "xmlsec1 --verify --lax-key-search --insecure --pubkey-cert-pem signer.pem {IDS} signed.xml"
            ),
        );
    }
}

#[test]
fn python_gets_a_token_from_a_file_and_from_an_executable() {
    let deployment = deploy();
    let signed =
        deployment.sign("rsa", &response("", &assertion(&template("_a1", RSA_SHA256, SHA256))));
    let token = saml::token(&signed);
    let reply = json!({"version": 1, "success": true, "token_type": SAML2, "saml_response": token});
    let command =
        format!("/bin/cat {}", deployment.sandbox.write("reply.json", reply.to_string()).display());
    let file = deployment.sandbox.write("assertion.txt", token + "\n");
    for source in [json!({"file": file}), json!({"executable": {"command": command}})] {
        deployment.write_credentials(SAML2, source);
        deployment.assert_gets_the_deployer(&deployment.python());
    }
}

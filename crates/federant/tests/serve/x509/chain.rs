//! Each rule for a chain, broken by itself.

use federant_testkit::certificates::rcgen::{
    self, BasicConstraints, CertificateParams, CustomExtension, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use federant_testkit::certificates::{Certified, DAY, Draft, rsa_key, x509_block};

use super::{dns, leaf, root, uri};
use crate::certificate_rig::CertificateRig;

fn issuer() -> Draft {
    Draft::authority("Acme Machines")
}

fn key(algorithm: &'static rcgen::SignatureAlgorithm) -> KeyPair {
    KeyPair::generate_for(algorithm).unwrap()
}

pub(super) fn permit(names: &[&str]) -> impl FnOnce(&mut CertificateParams) {
    let permitted_subtrees =
        names.iter().map(|&name| GeneralSubtree::DnsName(name.into())).collect();
    |params| {
        params.name_constraints =
            Some(NameConstraints { permitted_subtrees, excluded_subtrees: vec![] })
    }
}

/// A constraint that permits only the URIs on the host `acme`.
pub(super) fn permit_uris(params: &mut CertificateParams) {
    let der = b"\x30\x0a\xa0\x08\x30\x06\x86\x04acme".to_vec();
    params.custom_extensions.push(CustomExtension::from_oid_content(&[2, 5, 29, 30], der));
}

#[test]
fn intermediates_come_from_the_token_or_the_trust_store() {
    let (root, other_root) = (root(), Draft::authority("Other Root").self_signed());
    let stored = Draft::authority("Acme Europe").with_key(rsa_key()).signed_by(&root);
    let sent = issuer().with_key(key(&rcgen::PKCS_ECDSA_P384_SHA384)).signed_by(&stored);
    let rig = CertificateRig::start(&[&x509_block(&[&other_root, &root], &[&stored])]);
    let leaf = leaf().signed_by(&sent);
    for chain in [&[&leaf, &sent][..], &[&leaf, &sent, &stored, &root], &[&leaf, &root, &sent]] {
        rig.assert_gets_the_deployer(&rig.show(chain));
    }
    let evidence = "`CN=build-01` was issued by `CN=Acme Machines`, which leads to no trust anchor";
    rig.assert_refused(&rig.show(&[&leaf]), "x509_untrusted", evidence);
}

#[test]
fn only_an_anchor_ends_a_chain() {
    let (root, stranger) = (root(), Draft::authority("Stranger").self_signed());
    let (anchor, sibling) =
        (issuer().signed_by(&root), Draft::authority("Acme Laptops").signed_by(&root));
    let rig = CertificateRig::start(&[&x509_block(&[&anchor], &[&stranger])]);
    rig.assert_gets_the_deployer(&rig.show(&[&leaf().signed_by(&anchor)]));
    for chain in [
        &[&leaf().signed_by(&sibling), &sibling, &root][..],
        &[&leaf().signed_by(&stranger), &stranger],
        &[&leaf().self_signed(), &anchor],
    ] {
        rig.assert_refused(&rig.show(chain), "x509_untrusted", "trusts [`CN=Acme Machines`]");
    }
}

#[test]
fn a_namesake_of_an_authority_is_not_that_authority() {
    let (root, namesake) = (root(), root());
    let rig = CertificateRig::trusting(&[&root]);
    let below = issuer().signed_by(&namesake);
    for chain in
        [&[&leaf().signed_by(&namesake), &namesake][..], &[&leaf().signed_by(&below), &below]]
    {
        rig.assert_refused(&rig.show(chain), "x509_signature", "`CN=Acme Root`");
    }
    let both = CertificateRig::trusting(&[&root, &namesake]);
    both.assert_gets_the_deployer(&both.show(&[&leaf().signed_by(&namesake)]));
}

#[test]
fn each_rule_for_the_leaf() {
    let root = root();
    let rig = CertificateRig::trusting(&[&root]);
    let critical = |params: &mut CertificateParams| {
        let mut extension =
            CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 32473, 1], vec![5, 0]);
        extension.set_criticality(true);
        params.custom_extensions.push(extension);
    };
    #[rustfmt::skip]
    let table = [
        (leaf().valid(-DAY, -5), "x509_time", "`CN=build-01` is valid from"),
        (leaf().valid(600, DAY), "x509_time", "`CN=build-01` is valid from"),
        (leaf().valid(-DAY, 389 * DAY + 1), "x509_lifetime", "valid for 391 days"),
        (leaf().with_key(key(&rcgen::PKCS_ED25519)), "x509_key", "is Ed25519"),
        (leaf().with_key(key(&rcgen::PKCS_ECDSA_P521_SHA512)), "x509_key", "another curve"),
        (leaf().with(|p| p.key_usages = vec![KeyUsagePurpose::KeyEncipherment]), "x509_usage", "lacks `digitalSignature`"),
        (leaf().with(|p| p.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth]), "x509_usage", "lacks `clientAuth`"),
        (leaf().with(|p| p.is_ca = IsCa::Ca(BasicConstraints::Unconstrained)), "x509_leaf_is_authority", "`CN=build-01`"),
        (leaf().with(critical), "x509_invalid", "an unknown extension is marked critical"),
    ];
    for (draft, reason, evidence) in table {
        rig.assert_refused(&rig.show(&[&draft.signed_by(&root)]), reason, evidence);
    }

    let unrestricted = |params: &mut CertificateParams| {
        (params.key_usages, params.extended_key_usages, params.is_ca) =
            (vec![], vec![], IsCa::NoCa);
    };
    let on_p384 = leaf().with_key(key(&rcgen::PKCS_ECDSA_P384_SHA384));
    for draft in [leaf().valid(-DAY, 389 * DAY), leaf().with(unrestricted), on_p384] {
        rig.assert_gets_the_deployer(&rig.show(&[&draft.signed_by(&root)]));
    }
}

#[test]
fn each_rule_for_an_intermediate() {
    let root = root();
    let rig = CertificateRig::trusting(&[&root]);
    let eleven = ["acme.example"; 11];
    #[rustfmt::skip]
    let table = [
        (issuer().valid(-DAY, -5), "x509_time", "`CN=Acme Machines` is valid from"),
        (issuer().with(|p| p.is_ca = IsCa::ExplicitNoCa), "x509_not_an_authority", "`CN=Acme Machines`"),
        (issuer().with(|p| p.is_ca = IsCa::NoCa), "x509_not_an_authority", "`CN=Acme Machines`"),
        (issuer().with(|p| p.key_usages = vec![KeyUsagePurpose::CrlSign]), "x509_usage", "lacks `keyCertSign`"),
        (issuer().with(|p| p.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth]), "x509_usage", "lacks `clientAuth`"),
        (issuer().with_key(key(&rcgen::PKCS_ED25519)), "x509_key", "`CN=Acme Machines` is Ed25519"),
        (issuer().with(permit(&eleven)), "x509_too_many_name_constraints", "has 11"),
    ];
    for (draft, reason, evidence) in table {
        let issuer = draft.signed_by(&root);
        rig.assert_refused(&rig.show(&[&leaf().signed_by(&issuer), &issuer]), reason, evidence);
    }
    let issuer = issuer().with(permit(&["build-01"; 10])).signed_by(&root);
    rig.assert_gets_the_deployer(&rig.show(&[&leaf().signed_by(&issuer), &issuer]));
}

#[test]
fn a_path_that_breaks_a_rule_does_not_hide_a_good_one() {
    let root = root();
    let version = |draft: Draft| draft.with_key(rsa_key()).signed_by(&root);
    let expired = version(issuer().valid(-DAY, -5));
    let unfit = version(issuer().with(|params| params.key_usages = vec![KeyUsagePurpose::CrlSign]));
    let renewed = version(issuer());
    let rig = CertificateRig::trusting(&[&root]);
    rig.assert_gets_the_deployer(&rig.show(&[
        &leaf().signed_by(&expired),
        &expired,
        &unfit,
        &renewed,
    ]));
}

#[test]
fn an_anchor_is_held_to_its_own_dates_and_path_length() {
    let expired = Draft::authority("Old Root").valid(-DAY, -5).self_signed();
    let only_leaves =
        |params: &mut CertificateParams| params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let (root, flat) = (root(), Draft::authority("Flat Root").with(only_leaves).self_signed());
    let rig = CertificateRig::trusting(&[&expired, &flat, &root]);
    assert!(rig.broker.output().contains("warning: the certificate `CN=Old Root` is valid from"));
    rig.assert_refused(&rig.show(&[&leaf().signed_by(&expired)]), "x509_time", "`CN=Old Root`");

    let flat_issuer = Draft::authority("Flat Issuer").with(only_leaves).signed_by(&root);
    for (above, name) in [(&flat, "`CN=Flat Root`"), (&flat_issuer, "`CN=Flat Issuer`")] {
        rig.assert_gets_the_deployer(&rig.show(&[&leaf().signed_by(above), above]));
        let below = issuer().signed_by(above);
        let reply = rig.show(&[&leaf().signed_by(&below), &below, above]);
        rig.assert_refused(&reply, "x509_path_length", name);
    }
}

#[test]
fn a_chain_has_at_most_five_certificates() {
    let mut line = vec![root()];
    for level in 1..=4 {
        line.insert(0, Draft::authority(&format!("Level {level}")).signed_by(&line[0]));
    }
    let line: Vec<&Certified> = line.iter().collect();
    let rig = CertificateRig::trusting(&[line[4]]);
    let show =
        |issuers: &[&Certified]| rig.show(&[&[&leaf().signed_by(issuers[0])], issuers].concat());
    rig.assert_gets_the_deployer(&show(&line[1..4]));
    rig.assert_gets_the_deployer(&show(&line[1..]));
    rig.assert_refused(&show(&line[..4]), "x509_depth", "has 6 certificates");
    rig.assert_refused(&show(&line), "x509_depth", "has 6 certificates");
}

#[test]
fn name_constraints_hold_for_every_name() {
    let root =
        Draft::authority("Acme Root").with(permit(&["acme.example", "build-01"])).self_signed();
    let issuer = issuer().with(|params| {
        let excluded_subtrees = vec![GeneralSubtree::DnsName("prod.acme.example".into())];
        params.name_constraints =
            Some(NameConstraints { permitted_subtrees: vec![], excluded_subtrees });
    });
    let issuer = issuer.signed_by(&root);
    let rig = CertificateRig::trusting(&[&root]);
    let show = |names: &[&str]| {
        let leaf = leaf()
            .with(|params| params.subject_alt_names = names.iter().copied().map(dns).collect());
        rig.show(&[&leaf.signed_by(&issuer), &issuer])
    };
    rig.assert_gets_the_deployer(&show(&["a.acme.example"]));
    for names in [
        &["a.globex.example"][..],
        &["a.acme.example", "notacme.example"],
        &["a.prod.acme.example"],
    ] {
        rig.assert_refused(&show(names), "x509_name_constraint", "`CN=Acme Machines`");
    }
}

#[test]
fn name_constraints_hold_for_a_common_name_that_the_provider_reads() {
    let root = root();
    let issuer = issuer().with(permit(&[".dev.example"])).signed_by(&root);
    let show = |rig: &CertificateRig, name| {
        let leaf = Draft::client(name).with(|it| it.subject_alt_names = vec![dns("a.dev.example")]);
        rig.show(&[&leaf.signed_by(&issuer), &issuer])
    };
    let rig = CertificateRig::trusting(&[&root]);
    for name in ["build-01", "a.prod.example", "notdev.example", "dev.example"] {
        rig.assert_refused(&show(&rig, name), "x509_name_constraint", "common name");
    }
    assert_eq!(show(&rig, "A.Dev.Example").status, 200);

    let by_dns_name = "attribute_mapping: {google.subject: assertion.san.dns}";
    let rig = CertificateRig::start(&[&x509_block(&[&root], &[]), by_dns_name]);
    assert_eq!(show(&rig, "Build server").status, 200);
}

#[test]
fn a_token_ends_when_its_chain_no_longer_leads_to_an_anchor() {
    let root = root();
    let (kept, dropped) = (issuer().signed_by(&root), Draft::authority("Old").signed_by(&root));
    let rig = CertificateRig::trusting(&[&root]);
    let replies = [&kept, &dropped].map(|issuer| rig.show(&[&leaf().signed_by(issuer), issuer]));
    rig.reload(&[&x509_block(&[&kept], &[])]);
    assert_eq!(replies.map(|reply| rig.status_of_use(&reply)), [200, 401]);
}

#[test]
fn a_name_constraint_that_cannot_be_checked_refuses() {
    let root = Draft::authority("Acme Root").with(permit_uris).self_signed();
    let rig = CertificateRig::trusting(&[&root]);
    assert!(
        rig.broker
            .output()
            .contains("cannot check the name constraints of `CN=Acme Root` on any URI")
    );
    let outside = leaf().with(|params| params.subject_alt_names = vec![uri("spiffe://globex/one")]);
    rig.assert_refused(&rig.show(&[&outside.signed_by(&root)]), "x509_name_constraint", "");
}

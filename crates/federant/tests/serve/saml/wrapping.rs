//! However a signed document's elements are moved, copied and wrapped, it gives the identity that
//! was signed, or none.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use federant_testkit::saml::{self, response};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{assertion, edited, start};
use crate::certificate_rig::own_provider;

/// A document as a list of its tags and texts, so that an element is a range.
#[derive(Clone)]
struct Pieces(Vec<String>);

impl Pieces {
    fn of(xml: &str) -> Self {
        let marked = xml.replace('<', "\0<").replace('>', ">\0");
        Self(
            marked
                .split('\0')
                .filter(|piece| !piece.trim().is_empty() || *piece == "\n")
                .map(str::to_owned)
                .collect(),
        )
    }

    fn starts(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&at| depth_change(&self.0[at]) > 0)
    }

    /// One element. Those that say who and what is signed come up more often.
    fn element(&self, choice: Index) -> Range<usize> {
        let weight = |at: usize| match self.0[at].split([':', ' ', '>']).nth(1) {
            Some("Assertion" | "Signature") => 8,
            Some("Response" | "Subject" | "NameID" | "Attribute") => 3,
            _ => 1,
        };
        let starts: Vec<_> = self.starts().flat_map(|at| vec![at; weight(at)]).collect();
        self.element_at(*choice.get(&starts))
    }

    fn element_at(&self, start: usize) -> Range<usize> {
        let mut depth = 0;
        let is_end = |piece: &String| {
            depth += depth_change(piece);
            depth == 0
        };
        start..start + self.0[start..].iter().position(is_end).unwrap() + 1
    }

    /// A place inside the root, more often one that no signature covers.
    fn place(&self, choice: Index) -> usize {
        let weight = |at: usize| match self.0[at].as_str() {
            "</ds:KeyInfo>" | "</ds:X509Data>" | "</samlp:Response>" | "<samlp:Status>" => 20,
            piece if piece.starts_with("<saml:Assertion") => 20,
            _ => 1,
        };
        *choice.get(&(1..self.0.len()).flat_map(|at| vec![at; weight(at)]).collect::<Vec<_>>())
    }

    fn insert(&mut self, place: Index, pieces: Vec<String>) {
        let at = self.place(place);
        self.0.splice(at..at, pieces);
    }

    fn apply(&mut self, (kind, what, place): (u8, Index, Index), forged: &Self) {
        let chosen = self.element(what);
        match kind {
            0 if chosen.start > 0 => {
                let moved = self.0.drain(chosen).collect();
                self.insert(place, moved);
            }
            1 => self.insert(place, self.0[chosen].to_vec()),
            2 => self.insert(place, forged.0[forged.element(what)].to_vec()),
            // Wraps the element in a forged one, or in one that may hold anything.
            3 => {
                let mut outer = Self(forged.0[forged.element(place)].to_vec());
                outer.insert(what, self.0[chosen.clone()].to_vec());
                self.0.splice(chosen, outer.0);
            }
            4 => {
                let name = place.get(&["samlp:Extensions", "saml:Advice", "ds:Object"]);
                self.0.insert(chosen.end, format!("</{name}>"));
                self.0.insert(chosen.start, format!("<{name}>"));
            }
            // Puts the forged element of the same name in its stead, and keeps it elsewhere.
            5 if chosen.start > 0 => {
                let twin = forged.named_like(&self.0[chosen.start]).map(|it| forged.0[it].to_vec());
                let replaced = self.0.splice(chosen, twin.unwrap_or_default()).collect();
                self.insert(place, replaced);
            }
            6 if chosen.start > 0 => drop(self.0.drain(chosen)),
            7.. => drop(self.hand_over_signature(forged, what, place)),
            _ => {}
        }
    }

    /// The forged twin of the signed element takes its signature, and holds what that still covers.
    fn hand_over_signature(
        &mut self,
        forged: &Self,
        is_sibling: Index,
        place: Index,
    ) -> Option<()> {
        let signature = self.named_like("<ds:Signature>")?;
        let parent = self.starts().filter(|&at| at < signature.start);
        let signed =
            parent.map(|at| self.element_at(at)).filter(|it| it.end > signature.end).last()?;
        let mut twin = Self(forged.0[forged.named_like(&self.0[signed.start])?].to_vec());
        let covered =
            [&self.0[signed.start..signature.start], &self.0[signature.end..signed.end]].concat();
        let after_issuer = twin.named_like("<saml:Issuer>")?.end;
        twin.0.splice(after_issuer..after_issuer, self.0[signature].to_vec());
        let at = *is_sibling.get(&[twin.place(place), after_issuer, twin.0.len() - 1]);
        twin.0.splice(at..at, covered);
        self.0.splice(signed, twin.0);
        Some(())
    }

    /// The first element with the same name as `tag`.
    fn named_like(&self, tag: &str) -> Option<Range<usize>> {
        let name = |tag: &str| tag.split([' ', '>']).next().map(str::to_owned);
        self.starts().find(|&at| name(&self.0[at]) == name(tag)).map(|at| self.element_at(at))
    }

    /// Declares every prefix at the root, so that a moved element is still well-formed.
    fn to_xml(&self) -> String {
        let mut root = self.0[0].clone();
        for (prefix, name) in [
            ("saml", "urn:oasis:names:tc:SAML:2.0:assertion"),
            ("samlp", "urn:oasis:names:tc:SAML:2.0:protocol"),
            ("ds", "http://www.w3.org/2000/09/xmldsig#"),
        ] {
            if !root.contains(&format!("xmlns:{prefix}=")) {
                root = root.replace('>', &format!(" xmlns:{prefix}=\"{name}\">"));
            }
        }
        root + &self.0[1..].concat()
    }
}

fn depth_change(piece: &str) -> i32 {
    match piece.as_bytes() {
        [b'<', b'/', ..] => -1,
        [b'<', ..] => 1,
        _ => 0,
    }
}

#[test]
fn no_rearrangement_changes_the_identity() {
    let (rig, signer) = start();
    let signed = signer.sign(&assertion());
    let identity = rig.claims(&rig.send(&signed));
    let genuine = [response(&signed), signer.sign(&response(&assertion())), signed]
        .map(|xml| Pieces::of(&xml));
    let forged = response(&edited(&saml::assertion(&own_provider(), "admin"), ">web<", ">admins<"));
    let forged = [Pieces::of(&forged.replace("ID=\"_", "ID=\"_forged_")), Pieces::of(&forged)];

    let outcomes = RefCell::new(BTreeMap::<String, usize>::new());
    let steps = prop::collection::vec((0..9u8, any::<Index>(), any::<Index>()), 1..4);
    let config = Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(
        &(0..3usize, 0..2usize, steps),
        |(document, forgery, steps)| {
            let mut pieces = genuine[document].clone();
            steps.into_iter().for_each(|step| pieces.apply(step, &forged[forgery]));
            let xml = pieces.to_xml();
            let reply = rig.send(&xml);
            if reply.status == 200 {
                prop_assert_eq!(&rig.claims(&reply), &identity, "{}", xml);
            }
            let outcome = reply.body["error_description"].as_str().unwrap_or("accepted");
            *outcomes.borrow_mut().entry(outcome.to_owned()).or_default() += 1;
            Ok(())
        },
    );
    result.unwrap();
    // Enough documents got as far as the signature, and past it, for this to mean something.
    let outcomes = outcomes.into_inner();
    assert!(
        outcomes["accepted"] > 50 && outcomes["Unable to verify the SAML signature."] > 50,
        "{outcomes:?}"
    );
}

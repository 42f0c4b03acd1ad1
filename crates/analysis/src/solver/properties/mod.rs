//! The solver against the real engine, on generated expressions and tokens.
//!
//! `SOLVER_CASES` sets the number of cases for each issuer, and `SOLVER_SEED` the first seed.

mod dice;
mod expressions;
mod tokens;

use federant_core::issuers::IssuerModel;
use federant_core::member::Selector;
use federant_core::policy::{Identity, Provider};
use federant_core::refusal::Refusal;
use federant_core::source::Source;
use federant_core::{Claims, Policy, Setup, Time};
use serde_json::{Value, json};

use super::{Holder, Set, Solver, SymbolicProvider, TENANT, Token};
use dice::Dice;
use expressions::Writer;
use tokens::Sample;

/// The share of cases, in percent, that the solver must decide for every token.
const FLOOR: usize = 85;

fn seeds(usual_count: u64) -> std::ops::Range<u64> {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let first = setting("SOLVER_SEED", 0);
    first..first + setting("SOLVER_CASES", usual_count)
}

/// One provider, which maps `attribute.key`.
#[derive(Debug)]
struct Case {
    issuer: &'static str,
    condition: String,
    key: String,
    /// What a member asks `attribute.key` to be.
    value: String,
}

impl Case {
    fn new(issuer: &'static str, writer: &mut Writer<'_>) -> Self {
        Self {
            issuer,
            key: writer.mapping(),
            condition: writer.condition(),
            value: writer.literal(),
        }
    }

    fn compile(&self) -> (Setup, Policy) {
        let provider = json!({
            "oidc": { "issuer_uri": self.issuer, "allowed_audiences": [tokens::AUDIENCE] },
            "attribute_mapping": { "google.subject": "'one'", "attribute.key": self.key },
            "attribute_condition": self.condition,
        });
        let pools = json!({ "pool": { "providers": { "first": provider } } });
        let file =
            json!({ "version": 1, "projects": { "acme": { "number": "1", "pools": pools } } });
        let (setup, problems) =
            federant_setup::config::read(&Source::new("federant.yaml", file.to_string()));
        assert!(problems.is_empty(), "{problems:?}");
        let (policy, _) = Policy::compile(&setup);
        (setup, policy)
    }

    /// Whether the solver decided the case. It must never disagree with the engine.
    fn check(&self, samples: &[Sample]) -> bool {
        let (setup, policy) = self.compile();
        let provider = policy.providers().next().unwrap();
        let declared = &setup.projects[0].pools[0].providers[0];
        let solver = Solver::new();
        let selector = Selector::Attribute { name: "key".to_owned(), value: self.value.clone() };
        let solved = solver.ask(|| {
            let issuer = solver.issuer(&[provider], &[])?;
            let symbolic = SymbolicProvider::new(&solver, issuer, provider, Some(declared))?;
            let selected = solver.and(symbolic.admitted, symbolic.selected(&solver, &selector)?)?;
            let strangers = solver.unnamed(symbolic.open_to, TENANT, &symbolic.literals)?;
            Ok((symbolic, selected, strangers))
        });
        let Ok((symbolic, selected, strangers)) = solved else { return false };

        for sample in samples {
            let identity = admit(provider, &sample.claims);
            let is_selected =
                identity.as_ref().is_ok_and(|it| it.attribute("key") == Some(&self.value));
            for (set, engine) in [(symbolic.admitted, identity.is_ok()), (selected, is_selected)] {
                let [may, must] = sample.is_in(&solver, set);
                assert!(may || !engine, "the solver leaves out {:?} in {self:#?}", sample.claims);
                assert!(
                    !must || engine,
                    "the solver lets in {:?} in {self:#?}, against {identity:?}",
                    sample.claims
                );
            }
            let gets_in = sample.is_stranger && identity.is_ok();
            assert!(!(gets_in && strangers.is_empty()), "{:?} passes {self:#?}", sample.claims);
        }
        let is_decided = solver.is_exact(symbolic.admitted) && solver.is_exact(selected);
        if is_decided {
            self.check_witness(&solver, &symbolic, symbolic.admitted);
        }
        is_decided
    }

    fn check_witness(&self, solver: &Solver, symbolic: &SymbolicProvider<'_>, set: Set) {
        let first = solver.ask(|| symbolic.find(solver, set, Holder::Anyone, Some));
        if let Ok(Some(token)) = first {
            assert!(admit(symbolic.provider, &token).is_ok(), "{token:?} fails {self:#?}");
        }
    }
}

fn admit(provider: &Provider, token: &Token) -> Result<Identity, Refusal> {
    let mut token = token.clone();
    token.extend([("iat".to_owned(), 0.into()), ("exp".to_owned(), 60.into())]);
    let text = Value::from(token).to_string();
    provider.trace(&Claims::parse(&text).unwrap(), Time::UNIX_EPOCH).verdict()
}

fn assert_floor(decided: &[bool]) {
    let count = decided.iter().filter(|is_decided| **is_decided).count();
    println!("decided {count} of {}", decided.len());
    assert!(count * 100 >= decided.len() * FLOOR, "decided only {count} of {}", decided.len());
}

#[test]
fn the_solver_agrees_with_the_engine_on_every_shared_issuer() {
    let check_issuer = |model: &IssuerModel| {
        let options = tokens::options(model);
        let check = |seed| {
            let mut dice = Dice::new(seed, model.id);
            let samples = tokens::of_table(model, &options, &mut dice);
            Case::new(model.shared_uris[0], &mut Writer::new(&mut dice, &samples)).check(&samples)
        };
        Vec::from_iter(seeds(4).map(check))
    };
    // Run tokens are no OIDC tokens, and have no `sub`.
    let shared = IssuerModel::all()
        .filter(|model| !model.shared_uris.is_empty() && model.claims().contains(&"sub"));
    let decided: Vec<_> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(shared.map(|model| scope.spawn(move || check_issuer(model))));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_floor(&decided);
}

#[test]
fn the_solver_agrees_with_the_engine_on_claims_of_any_type() {
    const ISSUER: &str = "https://id.acme.example";
    for seed in seeds(40) {
        let mut dice = Dice::new(seed, ISSUER);
        let samples = tokens::of_any_type(ISSUER, &mut dice);
        Case::new(ISSUER, &mut Writer::new(&mut dice, &samples)).check(&samples);
    }
}

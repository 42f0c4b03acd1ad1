//! Makes one set-up of the parts that are applied together.

use std::collections::BTreeSet;

use federant_core::Setup;
use federant_core::setup::{Assumption, UnknownPart};
use federant_core::source::Span;

use super::parts::{Content, Part, Variant};
use super::states::Outputs;
use crate::documents::Document;
use crate::google::{Declared, Draft, Evidence, Names};
use crate::paths::shown;
use crate::terraform::Extras;
use crate::{Error, Options, gcloud};

/// A set-up that has been evaluated once, to see which project numbers it leaves open.
pub(super) struct Join<'a> {
    all: &'a [Part],
    picks: Vec<(&'a Part, &'a Variant)>,
    tags: &'a BTreeSet<String>,
    declared: Vec<Declared>,
    extras: Vec<Extras>,
    pub(super) evidence: Evidence,
    pub(super) names: Names,
}

impl<'a> Join<'a> {
    pub(super) fn start(
        all: &'a [Part],
        picks: Vec<(&'a Part, &'a Variant)>,
        tags: &'a BTreeSet<String>,
        options: &Options,
    ) -> Result<Self, Error> {
        let (mut names, outputs) = (Names::new(options), Outputs::new(all, tags));
        let evaluated =
            picks.iter().map(|(part, variant)| declare(part, variant, &mut names, &outputs));
        let (mut declared, extras): (Vec<_>, Vec<_>) = evaluated.collect::<Result<_, _>>()?;
        gcloud::find_owners(&mut declared, options);
        let mut evidence = Evidence::default();
        for (((part, variant), declared), extras) in picks.iter().zip(&declared).zip(&extras) {
            match &variant.content {
                Content::Document(Document::Config(setup)) => evidence.add_setup(setup),
                _ => evidence.add(declared, part.project.as_deref()),
            }
            extras.brokers.iter().for_each(|setup| evidence.add_setup(setup));
        }
        names.learn(&evidence, options)?;
        Ok(Self { all, picks, tags, declared, extras, evidence, names })
    }

    /// The set-up, and the modules that it lacks but is unlikely to need.
    pub(super) fn finish(self) -> Result<(Setup, Vec<UnknownPart>), Error> {
        let Self { all, picks, tags, mut declared, mut extras, mut names, .. } = self;
        if let [(_, Variant { content: Content::Document(Document::Config(setup)), .. })] =
            picks[..]
        {
            return Ok((names.number_projects(Setup::clone(setup)), Vec::new()));
        }
        if names.take_stale() {
            let outputs = Outputs::new(all, tags);
            for (((part, variant), declared), extras) in
                picks.iter().zip(&mut declared).zip(&mut extras)
            {
                if !matches!(variant.content, Content::Document(Document::Export(_))) {
                    (*declared, *extras) = declare(part, variant, &mut names, &outputs)?;
                }
            }
        }
        let (mut draft, mut unlikely_modules) = (Draft::new(names), Vec::new());
        for (((_, variant), declared), extras) in picks.iter().zip(declared).zip(extras) {
            match &variant.content {
                Content::Document(Document::Config(setup)) => draft.add_setup(Setup::clone(setup)),
                _ => draft.add(declared),
            }
            extras.brokers.into_iter().for_each(|setup| draft.add_setup(setup));
            unlikely_modules.extend(extras.unlikely_modules);
        }
        Ok((draft.finish().map_err(Error::Mistakes)?, unlikely_modules))
    }
}

pub(super) fn declare(
    part: &Part,
    variant: &Variant,
    names: &mut Names,
    outputs: &Outputs<'_>,
) -> Result<(Declared, Extras), Error> {
    let (mut declared, mut extras) = (Declared::default(), Extras::default());
    match &variant.content {
        Content::Terraform(configuration) => {
            (declared, extras) = configuration.evaluate(names, outputs)?
        }
        Content::Document(Document::Shown(shown)) => declared = shown.declare(names),
        Content::Document(Document::Export(export)) => declared = export.declare(),
        Content::Document(Document::Config(_) | Document::Pipeline) => {}
        Content::Unreadable(_) if !part.matters => {}
        Content::Unreadable(failure) => declared.unknown_parts.push(part.unknown(failure)),
    }
    if let Some(sentence) = &variant.choice.assumption {
        let span = Span::named(shown(&part.path));
        declared.assume(&span, Assumption::Other(sentence.clone()));
    }
    Ok((declared, extras))
}

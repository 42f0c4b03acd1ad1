//! Members that bind nobody, or too many.

use federant_core::cel::Flaw;
use federant_core::member::{FederatedMember, Member, MemberError, Selector};
use federant_core::names::PoolName;
use federant_core::policy::{Provider, SUBJECT};
use federant_core::roles::WORKLOAD_IDENTITY_USER;
use federant_core::setup::PartKind;
use federant_core::text::did_you_mean;

use super::{Check, Code, Finding, Severity};
use crate::access::{Grant, Grantee, UnknownAnswer, Way};
use crate::solver::{Holder, Set, Solved, TENANT};

impl Check<'_, '_> {
    pub(super) fn members(&mut self) {
        for (position, grant) in self.analysis.graph.grants.iter().enumerate() {
            self.findings.extend(public_account(grant));
            if grant.is_inherited {
                continue;
            }
            let question = format!("who reaches {}", grant.target);
            match &grant.grantee {
                Grantee::Federated(member) => {
                    self.attempt(grant.span, &question, |check| {
                        check.federated(position, grant, member)
                    });
                }
                Grantee::Invalid(text, error) => {
                    self.findings.push(self.malformed(grant, text, error).on(grant))
                }
                Grantee::Unknown(unknown) => {
                    self.findings.push(
                        Finding::undecided(grant.span, &question, unknown.clone().into()).on(grant),
                    );
                }
                _ => {}
            }
        }
    }

    fn malformed(&self, grant: &Grant<'_>, text: &str, error: &MemberError) -> Finding {
        let (lint, fix) = match (error, error.meant()) {
            (MemberError::ProjectId(member), _) => {
                let setup = self.analysis.graph.setup;
                let project =
                    setup.projects.iter().find(|project| project.id.value == member.pool.project());
                let number =
                    project.and_then(|project| Some(project.number.as_ref()?.value.as_str()));
                let number =
                    number.filter(|number| setup.stand_in(number).is_none()).unwrap_or("NUMBER");
                (
                    Code::ProjectIdInPrincipal,
                    format!("write `projects/{number}`; a pool's `name` attribute has it"),
                )
            }
            (_, Some(meant)) => (Code::MalformedPrincipal, format!("write `{meant}`")),
            (_, None) => {
                let fix = "write `principalSet://iam.googleapis.com/`, the pool's `name` attribute, and `/attribute.NAME/VALUE`";
                (Code::MalformedPrincipal, fix.to_owned())
            }
        };
        Finding::new(
            lint,
            Severity::Error,
            grant.span,
            format!("the member `{text}` is invalid: {error}"),
            fix,
        )
    }

    fn federated(
        &mut self,
        position: usize,
        grant: &Grant<'_>,
        member: &FederatedMember,
    ) -> Solved<()> {
        self.role(position, grant, member)?;
        if member.selector == Selector::WholePool {
            self.whole_pool(position, grant, &member.pool)?;
        }
        let fault =
            match self.missing_pool(grant, &member.pool).or_else(|| self.unmapped(grant, member)) {
                None => self.unmatched(position, grant, member)?,
                fault => fault,
            };
        match fault {
            Some(fault) => self.findings.push(fault.on(grant)),
            None => self.legacy_member(position, grant, &member.pool)?,
        }
        Ok(())
    }

    fn role(&mut self, position: usize, grant: &Grant<'_>, member: &FederatedMember) -> Solved<()> {
        let (graph, solver) = (&self.analysis.graph, self.solver);
        let Some(role) = grant.binding.map(|binding| &binding.role).filter(|_| !grant.is_useful())
        else {
            return Ok(());
        };
        let question = format!("what the role of `{}` on {} allows", member.selector, grant.target);
        if let Some(why) = graph.unknown_role(grant) {
            self.findings.push(Finding::undecided(&role.span, &question, why).on(grant));
            return Ok(());
        }

        let is_same = |other: &Grant<'_>| match &other.grantee {
            Grantee::Federated(other) => {
                other.pool == member.pool
                    && [&member.selector, &Selector::WholePool].contains(&&other.selector)
            }
            unknown => unknown.may_be_in(&member.pool),
        };
        let working = || {
            graph
                .positions_on(&grant.target)
                .iter()
                .filter(|&&other| self.analysis.grant(other).impersonates())
        };
        if working().any(|&other| is_same(self.analysis.grant(other))) {
            return Ok(());
        }
        for door in self.analysis.doors(&member.pool) {
            let theirs = solver
                .any(working().map(|&other| door.selection(other)).collect::<Solved<Vec<_>>>()?)?;
            if door
                .admitted
                .meeting(solver, solver.and(theirs, door.selection(position)?)?)
                .next()
                .is_some()
            {
                return Ok(());
            }
        }
        // A workload that holds roles directly may need to attach the account, and no more.
        let mut in_pool =
            graph.grants_of(&member.pool).iter().map(|&other| self.analysis.grant(other));
        let severity = match in_pool.any(|other| other.is_useful() && is_same(other)) {
            true => Severity::Warning,
            false => self.error_unless_hidden(|hidden| matches!(hidden, PartKind::Bindings { .. })),
        };
        let message = format!(
            "`{}` has `{}` on {}, which cannot create tokens",
            member.selector,
            grant.role(),
            grant.target
        );
        let fix = format!("grant `{WORKLOAD_IDENTITY_USER}`");
        self.findings
            .push(Finding::new(Code::WrongRole, severity, &role.span, message, fix).on(grant));
        Ok(())
    }

    fn whole_pool(&mut self, position: usize, grant: &Grant<'_>, pool: &PoolName) -> Solved<()> {
        let (mut stranger, mut anyone) = (None, None);
        for met in self.analysis.ways_to(position) {
            let Ok((way @ Way { entrance, symbolic }, set)) = met else { continue };
            if anyone.is_none() {
                anyone = self.analysis.show(way, set, Holder::Anyone, Some(grant))?.yes();
            }
            if entrance.provider.is_shared() && stranger.is_none() {
                let set = self.solver.unnamed(symbolic.open_to, TENANT, &symbolic.literals)?;
                stranger = self
                    .analysis
                    .show(way, set, Holder::Unnamed(TENANT, &symbolic.literals), Some(grant))?
                    .yes();
            }
        }
        let (severity, whom) = match stranger {
            Some(_) => (Severity::Error, "strangers among them"),
            None => (Severity::Warning, "from whichever provider it has or gets"),
        };
        let message = format!(
            "every identity of the pool `{}`, {whom}, has `{}` on {}",
            pool.id(),
            grant.role(),
            grant.target
        );
        let fix =
            "bind `attribute.NAME/VALUE` or `subject/VALUE` for just the workloads that need it";
        let finding = Finding::new(Code::WholePool, severity, grant.span, message, fix);
        self.findings.push(finding.on(grant).shown_by(stranger.or(anyone)));
        Ok(())
    }

    fn missing_pool(&self, grant: &Grant<'_>, pool: &PoolName) -> Option<Finding> {
        let graph = &self.analysis.graph;
        if graph.pools.contains(pool) {
            return None;
        }
        let (id, project) = (pool.id(), pool.project());
        let siblings =
            || graph.pools.iter().filter(|other| other.project() == project).map(PoolName::id);
        if siblings().next().is_some() {
            let fix = did_you_mean(id, siblings()).unwrap_or_else(|| {
                format!(
                    "name one of its pools, such as `{}`, or add the input that declares this one",
                    siblings().next().unwrap_or_default()
                )
            });
            let severity = self.error_unless_hidden(|hidden| matches!(hidden, PartKind::Providers));
            let message = format!(
                "the project {} has no pool `{id}` in these inputs, so `{}` binds nobody",
                graph.setup.stand_in(project).unwrap_or(project),
                grant.member()
            );
            return Some(Finding::new(Code::UnknownPool, severity, grant.span, message, fix));
        }
        let unnumbered = graph.pools.iter().find_map(|other| graph.setup.stand_in(other.project()));
        let remedy = match unnumbered {
            Some(own) => format!(
                "if {project} is `{own}`, name one of its pools; otherwise add the input that declares this one"
            ),
            None => "add the input that declares it".to_owned(),
        };
        let why = UnknownAnswer::beyond(
            format!("no input declares the pool `{id}` of the project {project}"),
            remedy,
        );
        let finding = Finding::undecided(grant.span, &format!("who reaches {}", grant.target), why);
        Some(if unnumbered.is_some() {
            Finding { id: Code::UnknownPool, ..finding }
        } else {
            finding
        })
    }

    fn unmapped(&self, grant: &Grant<'_>, member: &FederatedMember) -> Option<Finding> {
        let key = member.selector.key().filter(|key| key != SUBJECT)?;
        let providers =
            self.analysis.graph.entrances_of(&member.pool).iter().map(|entrance| entrance.provider);
        let keys = || providers.clone().flat_map(Provider::mappings).map(|(key, _)| key);
        if keys().any(|mapped| mapped == key)
            || keys().next().is_none()
            || providers.clone().any(|p| p.mapping().is_err())
        {
            return None;
        }
        let message = format!(
            "no provider of the pool `{}` maps `{key}`, so `{}` binds nobody",
            member.pool.id(),
            member.selector
        );
        let claim = key.rsplit('.').next().unwrap_or_default();
        let fix = did_you_mean(&key, keys()).unwrap_or_else(|| {
            format!("add it to `attribute_mapping`, as in `{key} = assertion.{claim}`")
        });
        let severity = self.error_unless_hidden(|hidden| matches!(hidden, PartKind::Providers));
        let span = grant.span.find(&key).unwrap_or_else(|| grant.span.clone());
        Some(Finding::new(Code::UnmappedAttribute, severity, &span, message, fix))
    }

    fn unmatched(
        &self,
        position: usize,
        grant: &Grant<'_>,
        member: &FederatedMember,
    ) -> Solved<Option<Finding>> {
        let (analysis, value, pool) = (self.analysis, grant.value(), &member.pool);
        let no_wildcards = "a `*` in a value is no wildcard: map an attribute that has the same value for all of them, and bind that";
        let is_too_long = matches!(member.selector, Selector::Subject(_))
            && value.len() > Provider::MAX_SUBJECT_BYTES;
        if !is_too_long && analysis.ways_to(position).next().transpose()?.is_some() {
            let message =
                format!("`{}` matches only a value that has a real `*` in it", member.selector);
            let finding = Finding::new(
                Code::LiteralWildcard,
                Severity::Warning,
                grant.span,
                message,
                no_wildcards,
            );
            return Ok(value.contains('*').then_some(finding));
        }
        let doors = analysis.doors(pool);
        // A provider that admits nobody has a finding of its own.
        let is_broken =
            |&at: &usize| analysis.way(at).is_ok_and(|way| way.symbolic.admitted.is_empty());
        if doors.iter().flat_map(|door| &door.entrances).any(is_broken) {
            return Ok(None);
        }

        let mut severity = self.error_unless_hidden(|hidden| matches!(hidden, PartKind::Providers));
        let is_mapped =
            doors.iter().any(|door| door.selection(position).is_ok_and(|set| !set.is_empty()));
        let (reason, fix) = if doors.is_empty() {
            severity = Severity::Warning;
            ("the pool has no provider", "add one, or add the input that declares it".to_owned())
        } else if is_too_long {
            (
                "a subject has at most 127 bytes",
                "map a shorter subject, or bind an attribute".to_owned(),
            )
        } else if is_mapped {
            (
                "the condition refuses every token that has this value",
                "correct the member, or let the condition admit it".to_owned(),
            )
        } else if value.contains('*') {
            ("no token is mapped to this value", no_wildcards.to_owned())
        } else if value.contains("/attribute.") {
            let fix = "a member names one attribute: map one that joins both claims, and bind that";
            ("no token is mapped to this value", fix.to_owned())
        } else {
            let example = self.example_value(pool, &member.selector)?;
            let fix = example.map_or("correct the member or the mapping".to_owned(), |example| {
                format!("its values look like `{example}`")
            });
            ("no token is mapped to this value", fix)
        };
        let message =
            format!("`{}` on {} can never match: {reason}", member.selector, grant.target);
        Ok(Some(Finding::new(Code::NeverMatches, severity, grant.span, message, fix)))
    }

    /// What some admitted token has where the selector looks.
    fn example_value(&self, pool: &PoolName, selector: &Selector) -> Solved<Option<String>> {
        let first = self.analysis.doors(pool).iter().find_map(|door| door.entrances.first());
        let Some(Way { entrance, symbolic }) =
            first.map(|&at| self.analysis.way(at)).transpose()?
        else {
            return Ok(None);
        };
        symbolic.find(self.solver, symbolic.admitted, Holder::Anyone, |token| {
            let identity = entrance.trace(&token, self.analysis.graph.now)?.verdict().ok()?;
            match selector {
                Selector::Attribute { name, .. } => identity.attribute(name).map(str::to_owned),
                Selector::Group(_) => identity.groups?.pop(),
                _ => Some(identity.subject),
            }
        })
    }

    pub(super) fn admits_nobody(&mut self, Way { entrance, symbolic }: Way<'_, '_>) {
        let has_cause =
            entrance.provider.flaws().iter().any(|(flaw, _)| *flaw != Flaw::UnknownClaim);
        if symbolic.admitted != Set::NONE || has_cause || !symbolic.wrong_types.is_empty() {
            return;
        }
        let (span, fix) = match symbolic.condition.is_empty() {
            true => (
                entrance.condition_span(),
                "look for clauses that exclude each other, and for values that the claims cannot have, such as `1` or `true` where the claim is a string",
            ),
            false => (
                entrance.mapping_span(SUBJECT),
                "map the subject from a claim that the admitted tokens have, and check the audience",
            ),
        };
        let message = format!(
            "no token of {} can pass the provider `{}`",
            entrance.origin(),
            entrance.label()
        );
        self.findings.push(
            Finding::new(Code::NeverMatches, Severity::Error, span, message, fix).of(entrance),
        );
    }
}

fn public_account(grant: &Grant<'_>) -> Option<Finding> {
    let Grantee::UnknownAccount(_) = grant.grantee else { return None };
    (grant.impersonates()
        && matches!(grant.member().parse(), Ok(Member::AllUsers | Member::AllAuthenticatedUsers)))
    .then(|| {
        let message = format!(
            "through `{}`, anyone with a Google account can act as {}",
            grant.member(),
            grant.target
        );
        let fix = "bind just the workloads that need it";
        Finding::new(Code::PublicAccount, Severity::Error, grant.span, message, fix).on(grant)
    })
}

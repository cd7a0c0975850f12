//! A fault in words.

use super::link::{Fault, Linker, Problem, Site};

/// What is expected, by whom, and what became of it.
pub(super) fn describe(linker: &Linker, fault: Fault, site: Option<Site>) -> String {
    let own = || linker.spell_class(fault.class);
    let other = || fault.other.map(|other| linker.spell_class(other)).unwrap_or_default();
    let used = |outcome: &str| {
        let site = site.expect("a reference has a place");
        format!(
            "{} uses {}, which {outcome}",
            linker.spell(site.method),
            linker.spell_target(site).with_parameters()
        )
    };
    match fault.problem {
        Problem::MissingClass => {
            let user = site.map(|site| linker.spell(site.method).to_string()).unwrap_or_default();
            format!("{user} uses {}, which is in no jar", subject(linker, fault, site))
        }
        Problem::MissingMember => used("is not there"),
        Problem::NotPublic => used("is not public there"),
        Problem::ChangedKind => used("has changed between class and interface, or become abstract"),
        Problem::ChangedStatic => used("has changed between static and not"),
        Problem::MissingSupertype(_) => {
            format!("{} extends {}, which is in no jar", own(), subject(linker, fault, site))
        }
        Problem::ChangedSupertype => {
            format!(
                "{} extends {}, which has become final, or changed between class and interface",
                own(),
                other()
            )
        }
        Problem::Unimplemented(key) => {
            let method = fault.other.map(|other| linker.words(other).method(key).with_parameters());
            format!("{} does not implement {}", own(), method.unwrap_or_default())
        }
        Problem::TooNew => {
            format!("{} needs Java {}", own(), linker.classes[fault.class].class.java)
        }
    }
}

/// The class that is missing, or not as expected.
pub(super) fn subject(linker: &Linker, fault: Fault, site: Option<Site>) -> String {
    match (fault.problem, fault.other, site) {
        (Problem::MissingSupertype(name), ..) => linker.words(fault.class).supertype(name).class,
        (_, Some(other), _) => linker.spell_class(other),
        (Problem::MissingClass, _, Some(site)) => linker.spell_target(site).class,
        _ => linker.spell_class(fault.class),
    }
}

//! From hundreds of broken links to the few causes behind them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::class::Name;
use super::class_path::{JarId, Part};
use super::entries::Entries;
use super::index::{Index, JarFile};
use super::layout::Role;
use super::link::{Fault, Linker, Problem, Site, Strength};
use super::{Scene, evidence, versions};
use crate::Finding;

const SHOWN: usize = 3;
/// Spelling a fault reads its class again. The strongest come first.
const MOST_SPELLED: usize = 300;
/// A library keeps what is optional to a few classes; what this many of them use, it needs.
const WIDELY_USED: usize = 12;
/// Parts of Spark that a distribution leaves out.
const SPARK_CONNECTORS: [&str; 6] =
    ["kafka010", "avro", "protobuf", "kinesis", "internal.io.cloud", "connect"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// Each of these four names the jar that was built for something else.
    Java(JarId),
    Scala(JarId),
    Spark(JarId),
    Hadoop(JarId),
    /// The jar whose classes are used, and one of the user's that it hides.
    Conflict(JarId, Option<JarId>),
    /// The user's jar that Spark trips over.
    Displaced(JarId),
    Provided(usize),
    /// The start of a package.
    Missing(String),
}

#[derive(Clone, Copy)]
struct Case {
    strength: Strength,
    fault: Fault,
    site: Option<Site>,
}

pub(super) fn findings(scene: &Scene, linker: &Linker, entries: &Entries) -> Vec<Finding> {
    let strength = |fault: Fault, site| match site {
        // The object is made for certain, but the method need not be called.
        _ if matches!(fault.problem, Problem::Unimplemented(_)) => Strength::Possible,
        Some(site) => entries.strength(linker, site),
        None if entries.main_needs(linker, fault.class) => Strength::Certain,
        None => Strength::Likely,
    };
    let cases = linker.faults.iter().map(|&(fault, site)| Case {
        strength: strength(fault, site),
        fault,
        site,
    });
    let mut cases: Vec<Case> = cases.filter(|case| is_the_users(linker, case.fault)).collect();
    cases.sort_by_key(|case| (case.strength, is_missing(case.fault)));
    if cases.is_empty() {
        return Vec::new();
    }

    let provided: Option<Vec<_>> =
        scene.target.provided.iter().map(|jar| JarFile::at(&jar.name, &jar.path)).collect();
    let provided = provided.and_then(|jars| Index::of(&jars, Some(scene.subject.cache)));
    let (mut groups, mut known) = (BTreeMap::<Cause, Vec<Case>>::new(), HashMap::new());
    for case in cases {
        let identity = (
            linker.jar_of(case.fault.class),
            missing_name(linker, case),
            case.fault.other,
            case.fault.problem == Problem::TooNew,
        );
        if known.len() < MOST_SPELLED || known.contains_key(&identity) {
            let cause = known
                .entry(identity)
                .or_insert_with(|| cause(scene, linker, case, provided.as_ref()));
            groups.entry(cause.clone()).or_default().push(case);
        }
    }
    absorb_into_scala(linker, &mut groups);
    // The other Scala's own library is reached only through code that is reported already.
    groups.retain(|cause, _| !matches!(cause, Cause::Scala(jar) if scene.path.jar(*jar).name.contains("scala-library")));
    groups.retain(|cause, cases| is_reported(scene, linker, cause, cases));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, cases)| cases[0].strength);
    groups.into_iter().map(|(cause, cases)| finding(scene, linker, &cause, &cases)).collect()
}

fn is_missing(fault: Fault) -> bool {
    matches!(fault.problem, Problem::MissingClass | Problem::MissingSupertype(_))
}

fn missing_name(linker: &Linker, Case { fault, site, .. }: Case) -> Option<Name> {
    match (fault.problem, site) {
        (Problem::MissingSupertype(name), _) => Some(name),
        (Problem::MissingClass, Some(site)) => Some(linker.reference(site).class),
        _ => None,
    }
}

/// Spark's jars have broken links among themselves, which nothing ever takes. So have a library's.
fn is_the_users(linker: &Linker, fault: Fault) -> bool {
    let (own, other) = (linker.jar_of(fault.class), fault.other.map(|other| linker.jar_of(other)));
    !own.part.is_the_targets() || other.is_some_and(|other| !other.part.is_the_targets())
}

fn cause(scene: &Scene, linker: &Linker, case: Case, provided: Option<&Index>) -> Cause {
    let own = linker.jar_of(case.fault.class);
    let subject = evidence::subject(linker, case.fault, case.site);
    let holder = case.fault.other.map(|other| linker.jar_of(other));
    let is_connector = |name: &&str| {
        ["", "sql.", "streaming."]
            .iter()
            .any(|parent| subject.starts_with(&format!("org.apache.spark.{parent}{name}.")))
    };
    let in_provided = provided.and_then(|index| index.find(Name::dotted(&subject)).next());
    let is_targets = holder.is_none_or(|jar| jar.part.is_the_targets());
    match holder {
        _ if case.fault.problem == Problem::TooNew => Cause::Java(own),
        Some(holder) if own.part.is_the_targets() => Cause::Displaced(holder),
        _ if is_targets && subject.starts_with("scala.") && has_scala_package(scene, &subject) => {
            Cause::Scala(own)
        }
        _ if is_targets
            && subject.starts_with("org.apache.spark.")
            && !SPARK_CONNECTORS.iter().any(is_connector) =>
        {
            Cause::Spark(own)
        }
        _ if is_targets
            && subject.starts_with("org.apache.hadoop.")
            && versions::is_hadoops(&scene.path.jar(own).name) =>
        {
            Cause::Hadoop(own)
        }
        Some(holder) => Cause::Conflict(holder, hidden_by(scene, holder, Name::dotted(&subject))),
        None => match in_provided {
            Some((number, _)) => Cause::Provided(number),
            None => Cause::Missing(
                subject
                    .split('.')
                    .take_while(|part| !part.starts_with(char::is_uppercase))
                    .take(3)
                    .collect::<Vec<_>>()
                    .join("."),
            ),
        },
    }
}

/// Some `scala` packages are libraries of their own.
fn has_scala_package(scene: &Scene, class: &str) -> bool {
    let modules = [
        "scala.xml.",
        "scala.util.parsing.",
        "scala.collection.compat.",
        "scala.compat.java8.",
        "scala.tools.",
    ];
    !modules.iter().any(|module| class.starts_with(module))
        && scene.path.find("scala.Predef").is_some()
}

fn hidden_by(scene: &Scene, winner: JarId, class: Name) -> Option<JarId> {
    scene
        .path
        .copies(class, true)
        .map(|entry| entry.jar)
        .find(|jar| *jar != winner && !jar.part.is_the_targets())
}

/// Spark's own signatures change with Scala's collections.
fn absorb_into_scala(linker: &Linker, groups: &mut BTreeMap<Cause, Vec<Case>>) {
    let is_for_other_scala = |groups: &BTreeMap<Cause, _>, case: &Case| {
        groups.contains_key(&Cause::Scala(linker.jar_of(case.fault.class)))
    };
    for (cause, cases) in groups
        .clone()
        .into_iter()
        .filter(|(cause, _)| matches!(cause, Cause::Spark(_) | Cause::Conflict(..)))
    {
        if cases.iter().all(|case| is_for_other_scala(groups, case)) {
            groups.remove(&cause);
            for case in cases {
                groups.entry(Cause::Scala(linker.jar_of(case.fault.class))).or_default().push(case);
            }
        }
    }
    groups.values_mut().for_each(|cases| cases.sort_by_key(|case| case.strength));
}

fn is_reported(scene: &Scene, linker: &Linker, cause: &Cause, cases: &[Case]) -> bool {
    let users = cases.iter().map(|case| case.fault.class).collect::<BTreeSet<_>>().len();
    let is_likely = cases[0].strength < Strength::Possible;
    match cause {
        // What only the driver is given, only the driver may need.
        Cause::Missing(_) | Cause::Provided(_) if scene.path.layout.role == Role::Executor => false,
        Cause::Missing(_) => (is_likely || users >= WIDELY_USED) && !scene.may_have_unseen_jars(),
        Cause::Provided(_) => !scene.may_have_unseen_jars(),
        // A Java class that implements one of Scala's traits lacks methods that scalac would add.
        Cause::Scala(_) => {
            cases.iter().any(|case| !matches!(case.fault.problem, Problem::Unimplemented(_)))
        }
        // A library may hold a class for each Java, and choose.
        Cause::Java(_) => is_likely,
        // Within one jar, the code knows what it may use.
        Cause::Conflict(holder, None) => {
            is_likely || cases.iter().any(|case| linker.jar_of(case.fault.class) != *holder)
        }
        _ => true,
    }
}

fn finding(scene: &Scene, linker: &Linker, cause: &Cause, cases: &[Case]) -> Finding {
    let (runtime, fixes) = (&scene.subject.submission.runtime, &scene.fixes);
    let name = |jar: &JarId| &scene.path.jar(*jar).name;
    let Case { fault, site, strength } = cases[0];
    let (user, subject) = (linker.jar_of(fault.class), evidence::subject(linker, fault, site));
    let mut is_certain = strength == Strength::Certain && scene.proves();
    let mut finding = match cause {
        Cause::Java(jar) => {
            is_certain &= scene.target.java.is_some();
            let (needed, java) =
                (linker.classes[fault.class].class.java, linker.java.unwrap_or_default());
            let limit = match scene.target.java {
                Some(_) => format!("the driver runs on Java {java}"),
                None => format!("Spark {} runs on Java {java} at most", runtime.version),
            };
            let message = format!("{} is built for Java {needed}, but {limit}", name(jar));
            Finding::new(
                "class-version",
                message,
                fixes.older_java(name(jar), jar.part == Part::Application, java),
            )
        }
        Cause::Scala(jar) => {
            let built = versions::scala_in_name(name(jar)).filter(|scala| *scala != runtime.scala);
            let built = built.map_or("another Scala".to_owned(), |scala| format!("Scala {scala}"));
            let message = format!(
                "{} is built for {built}, but Spark {} runs Scala {}",
                name(jar),
                runtime.version,
                runtime.scala
            );
            Finding::new(
                "scala-version",
                message,
                fixes.other_scala(name(jar), jar.part == Part::Application),
            )
        }
        Cause::Spark(jar) => {
            let message =
                format!("{} is built for another Spark than {}", name(jar), runtime.version);
            Finding::new(
                "spark-version",
                message,
                fixes.other_spark(name(jar), jar.part == Part::Application),
            )
        }
        Cause::Hadoop(jar) => versions::hadoop_mismatch(scene, name(jar)),
        Cause::Conflict(holder, hidden) => {
            let owner = if holder.part.is_the_targets() { "Spark's " } else { "" };
            let message = match hidden {
                Some(hidden) => format!(
                    "{owner}{} comes before {}, and lacks what {} needs",
                    name(holder),
                    name(hidden),
                    name(&user)
                ),
                None => format!(
                    "{} is built for another version of {owner}{}",
                    name(&user),
                    name(holder)
                ),
            };
            let fix = match holder.part.is_the_targets() {
                true => fixes.relocate(&subject, name(holder)),
                false => fixes.one_version(name(holder)),
            };
            Finding::new("library-conflict", message, fix)
        }
        Cause::Displaced(jar) => {
            let key = &scene.path.layout.ahead_key;
            let message = format!("{key} puts {} before Spark's own, which Spark needs", name(jar));
            Finding::new(
                "spark-displaced",
                message,
                format!("take it out of {key}; {}", fixes.relocation(&subject)),
            )
        }
        Cause::Provided(number) => {
            let library = &scene.target.provided[*number];
            let message =
                format!("the build takes {} as provided, but the target lacks it", library.name);
            Finding::new("provided-missing", message, fixes.not_provided(&library.identity))
        }
        Cause::Missing(_) => Finding::new(
            "missing-class",
            format!("{} needs {subject}, which no jar has", name(&user)),
            fixes.ship_class(&subject),
        ),
    };
    let mut faults = BTreeSet::new();
    let distinct: Vec<&Case> = cases
        .iter()
        .filter(|case| {
            faults.insert((
                case.fault.class,
                case.site
                    .filter(|site| site.method.class == case.fault.class)
                    .map(|site| site.reference),
            ))
        })
        .collect();
    finding.evidence.extend(
        distinct.iter().take(SHOWN).map(|case| evidence::describe(linker, case.fault, case.site)),
    );
    finding.evidence.dedup();
    finding
        .evidence
        .extend((distinct.len() > SHOWN).then(|| format!("and {} more", distinct.len() - SHOWN)));
    finding.proven(is_certain)
}

//! Following an application's code as the JVM would link it.

mod certain;
mod jdk;
mod load;
mod reach;
mod summaries;

pub(super) use self::certain::Strength;
pub(super) use self::load::{ClassId, Found, Loaded};
pub(super) use self::summaries::Summaries;
use super::class::{Key, Kind, Name, QuickMap, QuickSet, Reference, Spelled, Use, Words};
use super::class_path::{ClassPath, JarId};

/// A member of a loaded class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub class: ClassId,
    pub member: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    Class(ClassId),
    Member(Node),
    Broken(Fault),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Fault {
    /// The class whose expectation is not met.
    pub class: ClassId,
    pub problem: Problem,
    /// The class that does not meet it, if there is one.
    pub other: Option<ClassId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Problem {
    MissingClass,
    MissingMember,
    NotPublic,
    /// Class against interface, or concrete against abstract.
    ChangedKind,
    ChangedStatic,
    MissingSupertype(Name),
    ChangedSupertype,
    Unimplemented(Key),
    TooNew,
}

/// A place in reachable code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub method: Node,
    pub reference: u16,
}

pub(super) struct Linker<'a> {
    pub path: &'a ClassPath<'a>,
    pub summaries: Summaries<'a>,
    /// The newest class files that the JVM takes.
    pub java: Option<u32>,
    /// Spark's own code is followed too, where the user's jars replace some of its classes.
    pub enters_spark: bool,
    pub classes: Vec<Loaded>,
    /// Each method that can run, in the order found.
    pub reached: Vec<Node>,
    /// With where each was met; nowhere for a class that Spark loads by name.
    pub faults: Vec<(Fault, Option<Site>)>,
    /// By name, from the JVM's loader and from the user's.
    found: [QuickMap<Name, Found>; 2],
    followed: usize,
    called: QuickSet<Key>,
    /// Methods of objects that exist, which nothing has called yet.
    waiting: QuickMap<Key, Vec<Node>>,
}

impl<'a> Linker<'a> {
    pub fn new(path: &'a ClassPath<'a>, summaries: Summaries<'a>, java: Option<u32>) -> Self {
        Self {
            path,
            summaries,
            java,
            enters_spark: false,
            classes: Vec::new(),
            reached: Vec::new(),
            faults: Vec::new(),
            found: Default::default(),
            followed: 0,
            called: QuickSet::default(),
            waiting: QuickMap::default(),
        }
    }

    pub fn jar_of(&self, class: ClassId) -> JarId {
        self.classes[class].entry.jar
    }

    pub fn uses(&self, method: Node) -> &[Use] {
        self.classes[method.class].class.uses_of(method.member)
    }

    pub fn reference(&self, Site { method, reference }: Site) -> Reference {
        self.classes[method.class].class.references[usize::from(reference)]
    }

    /// In the user's reachable code.
    pub fn sites_of(&self, kind: Kind) -> impl Iterator<Item = Site> {
        let methods =
            self.reached.iter().filter(|method| !self.jar_of(method.class).part.is_the_targets());
        let sites = methods.flat_map(|&method| {
            self.uses(method).iter().map(move |used| Site { method, reference: used.reference })
        });
        sites.filter(move |site| self.reference(*site).kind == kind)
    }

    pub fn link_at(&self, Site { method, reference }: Site) -> Option<Link> {
        self.classes[method.class].links[usize::from(reference)]
    }

    pub fn words(&self, class: ClassId) -> Words {
        Words(self.path.read(self.classes[class].entry).unwrap_or_default())
    }

    pub fn spell_class(&self, class: ClassId) -> String {
        self.words(class).method(Key::default()).class
    }

    pub fn spell(&self, method: Node) -> Spelled {
        self.words(method.class).method(self.classes[method.class].class.members[method.member].key)
    }

    /// What the code there refers to.
    pub fn spell_target(&self, site: Site) -> Spelled {
        self.words(site.method.class)
            .constants(&[self.reference(site).constant])
            .pop()
            .unwrap_or_default()
    }
}

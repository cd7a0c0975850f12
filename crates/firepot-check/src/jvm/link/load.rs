//! Loading a class and resolving a member, by the JVM's rules.

use std::sync::Arc;

use noak::AccessFlags as Access;

use super::{Fault, Link, Linker, Node, Problem, jdk};
use crate::jvm::class::{Call, Class, Key, Kind, Name, Reference};
use crate::jvm::class_path::Entry;

/// Ends a hierarchy that is circular, or made to exhaust the stack.
const DEEPEST: usize = 100;

pub(in crate::jvm) type ClassId = usize;

pub(in crate::jvm) struct Loaded {
    pub name: Name,
    pub entry: Entry,
    pub class: Arc<Class>,
    /// Itself, its superclasses, and then its interfaces.
    pub lineage: Arc<[ClassId]>,
    /// Its supertypes that are in no jar, and so the JDK's.
    pub jdk_types: Vec<Name>,
    /// A supertype could not be read, so it may have any member.
    pub is_partial: bool,
    /// Why the JVM cannot load it.
    pub fault: Option<Fault>,
    /// By reference, once resolved.
    pub links: Vec<Option<Link>>,
    /// By member.
    pub reached: Vec<bool>,
    pub is_made: bool,
    /// Whether a subclass is made.
    pub has_heir: bool,
    /// The static initializers that its first use runs.
    pub initializers: Vec<Node>,
}

#[derive(Clone, Copy)]
pub(in crate::jvm) enum Found {
    Class(ClassId),
    Missing,
    /// The JDK's, or unreadable.
    Unknown,
}

impl Found {
    pub fn id(self) -> Option<ClassId> {
        if let Self::Class(id) = self { Some(id) } else { None }
    }
}

impl Linker<'_> {
    pub fn load(&mut self, name: Name, from_user_loader: bool) -> Found {
        self.load_within(name, from_user_loader, DEEPEST)
    }

    fn load_within(&mut self, name: Name, from_user_loader: bool, depth: usize) -> Found {
        if let Some(found) = self.found[usize::from(from_user_loader)].get(&name) {
            return *found;
        }
        // For a class that turns out to extend itself.
        self.found[usize::from(from_user_loader)].insert(name, Found::Unknown);
        let entry = self.path.copies(name, from_user_loader).next();
        let found = match entry {
            None if name.may_be_in_jdk() => Found::Unknown,
            None => Found::Missing,
            Some(_) if depth == 0 => Found::Unknown,
            Some(entry) if from_user_loader && !entry.jar.part.is_in_user_loader() => {
                self.load_within(name, false, depth)
            }
            Some(entry) => match self.summaries.get(self.path, name, entry) {
                Some(class) => Found::Class(self.define(name, entry, class, depth)),
                None => Found::Unknown,
            },
        };
        self.found[usize::from(from_user_loader)].insert(name, found);
        found
    }

    fn define(&mut self, name: Name, entry: Entry, class: Arc<Class>, depth: usize) -> ClassId {
        let from_user_loader = entry.jar.part.is_in_user_loader();
        let supertypes: Vec<Found> = class
            .supertypes
            .iter()
            .map(|name| self.load_within(*name, from_user_loader, depth - 1))
            .collect();
        let id = self.classes.len();
        let (mut lineage, mut jdk_types, mut is_partial) = (vec![id], Vec::new(), false);
        let own = |problem, other| Some(Fault { class: id, problem, other });
        let mut fault =
            self.java.filter(|java| u32::from(class.java) > *java).and(own(Problem::TooNew, None));
        for (place, (name, found)) in class.supertypes.iter().zip(supertypes).enumerate() {
            match found {
                Found::Missing => fault = fault.or(own(Problem::MissingSupertype(*name), None)),
                Found::Unknown if name.may_be_in_jdk() => jdk_types.push(*name),
                Found::Unknown => is_partial = true,
                Found::Class(other) => {
                    let supertype = &self.classes[other];
                    let flags = supertype.class.flags;
                    let has_changed =
                        flags.has(Access::INTERFACE) == (place == 0) || flags.has(Access::FINAL);
                    let changed =
                        own(Problem::ChangedSupertype, Some(other)).filter(|_| has_changed);
                    fault = fault.or(supertype.fault).or(changed);
                    is_partial |= supertype.is_partial;
                    extend_anew(&mut lineage, &supertype.lineage);
                    extend_anew(&mut jdk_types, &supertype.jdk_types);
                }
            }
        }
        lineage[1..].sort_by_key(|other| self.classes[*other].class.flags.has(Access::INTERFACE));
        let superclass = lineage
            .get(1)
            .filter(|other| !self.classes[**other].class.flags.has(Access::INTERFACE));
        let mut initializers =
            superclass.map(|other| self.classes[*other].initializers.clone()).unwrap_or_default();
        initializers.extend(
            class.find(Key::of("<clinit>", "()V")).map(|member| Node { class: id, member }),
        );
        self.classes.push(Loaded {
            initializers,
            has_heir: false,
            links: vec![None; class.references.len()],
            reached: vec![false; class.members.len()],
            lineage: lineage.into(),
            is_made: false,
            name,
            entry,
            class,
            jdk_types,
            is_partial,
            fault,
        });
        id
    }

    pub(super) fn resolve(&mut self, from: ClassId, reference: Reference) -> Link {
        let broken = |problem, other| Link::Broken(Fault { class: from, problem, other });
        let from_user_loader = self.classes[from].entry.jar.part.is_in_user_loader();
        let id = match self.load(reference.class, from_user_loader) {
            Found::Class(id) => id,
            Found::Missing => return broken(Problem::MissingClass, None),
            Found::Unknown => return Link::Unknown,
        };
        let owner = &self.classes[id];
        let is_neighbour = |other: &Loaded| other.class.package == self.classes[from].class.package;
        if let Some(fault) = owner.fault {
            return Link::Broken(fault);
        } else if !owner.class.flags.has(Access::PUBLIC) && !is_neighbour(owner) {
            return broken(Problem::NotPublic, Some(id));
        }
        let wants_static = match reference.kind {
            Kind::Call { on_interface, .. }
                if on_interface != owner.class.flags.has(Access::INTERFACE) =>
            {
                return broken(Problem::ChangedKind, Some(id));
            }
            Kind::New if owner.class.flags.has(Access::ABSTRACT | Access::INTERFACE) => {
                return broken(Problem::ChangedKind, Some(id));
            }
            Kind::Call { how: Call::Static, .. } | Kind::StaticField => true,
            Kind::Call { .. } | Kind::Field => false,
            _ => return Link::Class(id),
        };
        let Some(node) = self.member_of(id, reference.member) else {
            let is_unsure = owner.is_partial || self.jdk_may_supply(id, reference, wants_static);
            return if is_unsure {
                Link::Unknown
            } else {
                broken(Problem::MissingMember, Some(id))
            };
        };
        let holder = &self.classes[node.class];
        let flags = holder.class.members[node.member].flags;
        if flags.has(Access::STATIC) != wants_static {
            broken(Problem::ChangedStatic, Some(node.class))
        } else if !flags.has(Access::PUBLIC | Access::PROTECTED) && !is_neighbour(holder) {
            broken(Problem::NotPublic, Some(node.class))
        } else {
            Link::Member(node)
        }
    }

    /// Its own or the nearest inherited one.
    pub fn member_of(&self, id: ClassId, key: Key) -> Option<Node> {
        let lineage = &self.classes[id].lineage;
        let searched = if key.is_initializer() { &lineage[..1] } else { lineage };
        searched.iter().find_map(|class| {
            Some(Node { class: *class, member: self.classes[*class].class.find(key)? })
        })
    }

    fn jdk_may_supply(&self, id: ClassId, reference: Reference, is_static: bool) -> bool {
        // Static methods come only from superclasses, and `jdk_types` starts with the JDK's.
        let types = &self.classes[id].jdk_types;
        let from_superclass = is_static && reference.kind != Kind::StaticField;
        let count = if from_superclass { 1 } else { types.len() };
        types.iter().take(count).any(|class| jdk::may_declare(*class, reference.member))
    }
}

fn extend_anew<T: PartialEq + Copy>(list: &mut Vec<T>, more: &[T]) {
    let known = list.len();
    for item in more {
        if !list[..known].contains(item) {
            list.push(*item);
        }
    }
}

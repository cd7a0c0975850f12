//! Which places in reachable code must run once some methods are entered.

use super::{ClassId, Link, Linker, Node, Site};
use crate::jvm::class::{Call, Certainty, Key, Kind, QuickSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::jvm) enum Strength {
    /// The driver cannot succeed without passing it.
    Certain,
    /// In the application's own code, or sure to follow from that or from a plug-in's start.
    Likely,
    Possible,
}

impl Linker<'_> {
    /// The places that run unless something before them fails.
    pub fn sure_sites(&self, entries: &[Node], minds_exits: bool) -> QuickSet<Site> {
        let stoppers = if minds_exits { self.stoppers() } else { Stoppers::default() };
        let (mut sites, mut seen) =
            (QuickSet::default(), QuickSet::<Node>::from_iter(entries.iter().copied()));
        let mut pending = entries.to_vec();
        while let Some(method) = pending.pop() {
            for used in self.uses(method) {
                let site = Site { method, reference: used.reference };
                if used.certainty == Certainty::Must {
                    sites.insert(site);
                    let calls = self.certain_calls(site).chain(self.only_receiver(site));
                    pending.extend(calls.filter(|node| {
                        self.classes[node.class].reached[node.member] && seen.insert(*node)
                    }));
                }
                if stoppers.has(self, site) {
                    break;
                }
            }
        }
        sites
    }

    /// The target of a virtual call on a class of which no subclass is made.
    fn only_receiver(&self, site: Site) -> Option<Node> {
        let Some(Link::Member(node)) = self.link_at(site) else { return None };
        let is_own = self.jar_of(node.class) == self.jar_of(site.method.class)
            && self.classes[node.class].is_made;
        let reference = self.reference(site);
        let is_virtual = matches!(reference.kind, Kind::Call { how: Call::Virtual, .. });
        (is_virtual && is_own && !self.classes[node.class].has_heir).then_some(node)
    }

    fn stoppers(&self) -> Stoppers {
        let mut stoppers = Stoppers::default();
        loop {
            let before = stoppers.methods.len();
            // Callees were mostly found after their callers.
            for &method in self.reached.iter().rev() {
                let member = self.classes[method.class].class.members[method.member];
                let mut sites =
                    self.uses(method).iter().map(|used| Site { method, reference: used.reference });
                if member.may_stop || sites.any(|site| stoppers.has(self, site)) {
                    stoppers.methods.insert(method);
                    stoppers.keys.insert(member.key);
                    stoppers.classes.insert(method.class);
                }
            }
            if stoppers.methods.len() == before {
                return stoppers;
            }
        }
    }
}

/// The methods that may end the JVM with success or wait for ever, themselves or through others.
#[derive(Default)]
struct Stoppers {
    methods: QuickSet<Node>,
    keys: QuickSet<Key>,
    classes: QuickSet<ClassId>,
}

impl Stoppers {
    fn has(&self, linker: &Linker, site: Site) -> bool {
        if self.methods.is_empty() {
            return false;
        }
        let reference = linker.reference(site);
        let is_virtual = matches!(reference.kind, Kind::Call { how: Call::Virtual, .. });
        match (linker.link_at(site), reference.kind) {
            // Whoever is given the new object may call it back.
            (Some(Link::Class(id)), Kind::New) => {
                linker.classes[id].lineage.iter().any(|class| self.classes.contains(class))
            }
            _ if is_virtual && self.keys.contains(&reference.member) => true,
            _ => linker.certain_calls(site).any(|node| self.methods.contains(&node)),
        }
    }
}

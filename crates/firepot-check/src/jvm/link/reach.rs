//! What can run: a method that is called on a class that is made, or that Spark or the JDK calls
//! back. Spark's own code is taken to link, and is not followed.

use noak::AccessFlags as Access;

use super::{ClassId, Fault, Found, Link, Linker, Node, Problem, Site, jdk};
use crate::jvm::class::{Call, Certainty, Key, Kind, Name, QuickSet, Use};

impl Linker<'_> {
    /// A class that Spark loads by name. Returns its constructors, or the static method `key`.
    pub fn start_at(&mut self, name: Name, key: Option<Key>) -> Vec<Node> {
        let Found::Class(id) = self.load(name, true) else { return Vec::new() };
        if let Some(fault) = self.classes[id].fault {
            self.faults.push((fault, None));
            return Vec::new();
        }
        let mut entries = self.classes[id].initializers.clone();
        match key {
            Some(key) => entries.extend(self.member_of(id, key)),
            None => {
                self.make(id, None);
                let members = self.classes[id].class.members.iter().enumerate();
                let constructors = members.filter(|(_, member)| member.key.is_initializer());
                entries.extend(constructors.map(|(member, _)| Node { class: id, member }));
            }
        }
        entries.iter().for_each(|node| self.reach(*node));
        entries
    }

    pub fn reach(&mut self, node: Node) {
        if self.follows(node.class)
            && !std::mem::replace(&mut self.classes[node.class].reached[node.member], true)
        {
            self.reached.push(node);
        }
    }

    /// Follows everything that has been reached, a wave at a time.
    pub fn follow(&mut self) {
        while self.followed < self.reached.len() {
            let wave = self.reached[self.followed..].to_vec();
            self.followed = self.reached.len();
            self.read_ahead(&wave);
            for method in wave {
                let class = self.classes[method.class].class.clone();
                for Use { reference, certainty } in class.uses_of(method.member) {
                    if *certainty != Certainty::Guarded {
                        self.follow_site(Site { method, reference: *reference });
                    }
                }
            }
        }
    }

    fn read_ahead(&mut self, wave: &[Node]) {
        let (mut asked, mut wanted) = (QuickSet::default(), Vec::new());
        for method in wave {
            let from = &self.classes[method.class];
            let from_user_loader = from.entry.jar.part.is_in_user_loader();
            for used in self
                .uses(*method)
                .iter()
                .filter(|used| from.links[usize::from(used.reference)].is_none())
            {
                let name = from.class.references[usize::from(used.reference)].class;
                if !self.found[usize::from(from_user_loader)].contains_key(&name)
                    && asked.insert(name)
                {
                    wanted.extend(
                        self.path.copies(name, from_user_loader).next().map(|entry| (name, entry)),
                    );
                }
            }
        }
        self.summaries.read_ahead(self.path, wanted);
    }

    fn follow_site(&mut self, site: Site) {
        let (from, slot) = (site.method.class, usize::from(site.reference));
        let reference = self.classes[from].class.references[slot];
        let known = self.link_at(site);
        let link = match (known, reference.kind) {
            (Some(link), _) => link,
            (_, Kind::LocalMaster | Kind::Format) => Link::Unknown,
            _ => self.resolve(from, reference),
        };
        if let Link::Broken(fault) = link {
            self.faults.push((fault, Some(site)));
        }
        if known.is_some() {
            return;
        }
        self.classes[from].links[slot] = Some(link);
        if let Kind::Call { how: Call::Virtual, .. } = reference.kind
            && self.called.insert(reference.member)
        {
            self.waiting
                .remove(&reference.member)
                .into_iter()
                .flatten()
                .for_each(|node| self.reach(node));
        }
        if let (Link::Class(id), Kind::New) = (link, reference.kind) {
            self.make(id, Some(site));
        }
        let is_new = |node: &Node| {
            !self.classes[node.class].reached[node.member] && self.follows(node.class)
        };
        let calls: Vec<Node> = self.certain_calls(site).filter(is_new).collect();
        calls.into_iter().for_each(|node| self.reach(node));
    }

    /// What runs whenever the site does, whatever objects it is given.
    pub(super) fn certain_calls(&self, site: Site) -> impl Iterator<Item = Node> {
        let (initialized, called) = match (self.link_at(site), self.reference(site).kind) {
            (Some(Link::Class(id)), Kind::New) => (Some(id), None),
            (Some(Link::Member(node)), Kind::StaticField) => (Some(node.class), None),
            (Some(Link::Member(node)), Kind::Call { how: Call::Static, .. }) => {
                (Some(node.class), Some(node))
            }
            (Some(Link::Member(node)), Kind::Call { how, .. }) => {
                let class = &self.classes[node.class].class;
                let is_exact = how == Call::Exact
                    || class.flags.has(Access::FINAL)
                    || class.members[node.member].flags.has(Access::FINAL | Access::PRIVATE);
                (None, is_exact.then_some(node))
            }
            _ => (None, None),
        };
        let initializers = initialized.map_or(&[][..], |id| &self.classes[id].initializers);
        initializers.iter().copied().chain(called)
    }

    fn make(&mut self, id: ClassId, site: Option<Site>) {
        if std::mem::replace(&mut self.classes[id].is_made, true) || !self.follows(id) {
            return;
        }
        let (lineage, mut implemented) = (self.classes[id].lineage.clone(), QuickSet::default());
        let mut abstract_methods = Vec::new();
        for &holder in lineage.iter() {
            self.classes[holder].has_heir |= holder != id;
            let class = self.classes[holder].class.clone();
            for (member, found) in class.members.iter().enumerate() {
                let node = Node { class: holder, member };
                if !found.is_method
                    || found.key.is_initializer()
                    || found.flags.has(Access::STATIC | Access::PRIVATE)
                {
                    continue;
                } else if found.flags.has(Access::ABSTRACT) {
                    // A compiler does not ask that a synthetic one be implemented.
                    let is_synthetic = found.flags.has(Access::SYNTHETIC);
                    abstract_methods.extend((!is_synthetic).then_some((found.key, holder)));
                } else if !implemented.insert(found.key)
                    || !self.follows(holder)
                    || self.classes[holder].reached[member]
                {
                    continue;
                } else if self.called.contains(&found.key) || self.is_called_back(id, found.key) {
                    self.reach(node);
                } else {
                    self.waiting.entry(found.key).or_default().push(node);
                }
            }
        }
        let made = &self.classes[id];
        if made.is_partial || made.class.flags.has(Access::ABSTRACT) {
            return;
        }
        for (key, holder) in abstract_methods {
            if !implemented.contains(&key)
                && self.jar_of(holder) != self.jar_of(id)
                && !made.jdk_types.iter().take(1).any(|class| jdk::may_declare(*class, key))
            {
                self.faults.push((
                    Fault { class: id, problem: Problem::Unimplemented(key), other: Some(holder) },
                    site,
                ));
            }
        }
    }

    fn is_called_back(&self, id: ClassId, key: Key) -> bool {
        let made = &self.classes[id];
        let declares = |other: &ClassId| {
            !self.follows(*other) && self.classes[*other].class.find(key).is_some()
        };
        made.lineage.iter().any(declares)
            || made.jdk_types.iter().any(|class| jdk::may_declare(*class, key))
    }

    fn follows(&self, class: ClassId) -> bool {
        self.enters_spark || !self.jar_of(class).part.is_the_targets()
    }
}

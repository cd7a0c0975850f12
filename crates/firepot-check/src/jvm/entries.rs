//! Where Spark enters the user's code: the main class, and classes that it loads by name.

use std::cell::OnceCell;

use firepot_jvm::Jar;
use firepot_spark::{Language, Submission};
use noak::AccessFlags as Access;

use super::class::{Key, Name, QuickSet};
use super::class_path::{JarId, Part};
use super::link::{ClassId, Found, Linker, Node, Site, Strength};
use super::{Scene, data_sources, versions};
use crate::Finding;

const MAIN: (&str, &str) = ("main", "([Ljava/lang/String;)V");
const CLASS_KEYS: [&str; 8] = [
    "spark.extraListeners",
    "spark.plugins",
    "spark.serializer",
    "spark.shuffle.manager",
    "spark.kryo.registrator",
    "spark.sql.extensions",
    "spark.sql.queryExecutionListeners",
    "spark.sql.streaming.streamingQueryListeners",
];
const SERVICES: [&str; 3] =
    [data_sources::SERVICE, "org.apache.hadoop.fs.FileSystem", "java.sql.Driver"];
/// Hadoop's own defaults name them, so no service file need.
const FILE_SYSTEMS: [&str; 2] =
    ["org.apache.hadoop.fs.s3a.S3AFileSystem", "org.apache.hadoop.fs.azurebfs.AzureBlobFileSystem"];
const SPARKS_OWN: [&str; 2] =
    ["org.apache.spark.SparkContext", "org.apache.spark.executor.Executor"];
const SAMPLED_CLASSES: usize = 30;

pub(super) struct Entries {
    main: Vec<Node>,
    main_class: Option<ClassId>,
    plug_ins: Vec<Node>,
    /// Worked out only once something is found.
    certain_but_for_exits: OnceCell<QuickSet<Site>>,
    certain: OnceCell<QuickSet<Site>>,
    likely: OnceCell<QuickSet<Site>>,
}

/// Each class with its key.
pub(super) fn named_in_settings(Submission { settings, .. }: &Submission) -> Vec<(String, String)> {
    let is_catalog =
        |key: &str| key.strip_prefix("spark.sql.catalog.").is_some_and(|name| !name.contains('.'));
    let keys = settings.iter().map(|(key, _)| key);
    let keys = keys.filter(|key| is_catalog(key) || CLASS_KEYS.contains(key));
    let classes = keys.flat_map(|key| {
        settings.list(key).into_iter().map(move |class| (class.to_owned(), key.to_owned()))
    });
    classes.filter(|(class, _)| class.contains('.')).collect()
}

impl Entries {
    pub fn follow(scene: &Scene, linker: &mut Linker, named: &[(String, String)]) -> Self {
        let (path, app) = (scene.path, &scene.subject.submission.app);
        let in_spark = |name| path.copies_in(Part::Spark, name).next().map(|entry| entry.place.crc);
        let mut ahead = path
            .entries_in(Part::Ahead)
            .filter(|(name, _)| *name != Name::of("META-INF/MANIFEST.MF"));
        linker.enters_spark =
            ahead.any(|(name, entry)| in_spark(name).is_some_and(|crc| crc != entry.place.crc));

        let main_name = app.main_class.as_deref().map(Name::dotted);
        let main = main_name.map(|name| linker.start_at(name, Some(Key::of(MAIN.0, MAIN.1))));
        let main_class = main_name.and_then(|name| linker.load(name, true).id());
        let providers = SERVICES.iter().flat_map(|service| path.providers(service));
        let providers =
            providers.filter(|(_, jar)| !jar.part.is_the_targets()).map(|(class, _)| class);
        let fixed = FILE_SYSTEMS.iter().chain(SPARKS_OWN.iter().filter(|_| linker.enters_spark));
        let names = providers
            .chain(named.iter().map(|(class, _)| class.clone()))
            .chain(fixed.map(ToString::to_string));
        let names: Vec<Name> = names.map(|name| Name::dotted(&name)).collect();
        let mut plug_ins: Vec<Node> =
            names.into_iter().flat_map(|name| linker.start_at(name, None)).collect();

        // Python calls into a jar by name, so one that is named for another Scala is sampled.
        let is_suspect = |jar: &JarId| {
            app.language == Language::Python
                && versions::scala_in_name(&path.jar(*jar).name)
                    .is_some_and(|scala| scala != scene.subject.submission.runtime.scala)
        };
        for jar in path.users_jars().filter(is_suspect) {
            for (name, _) in path
                .entries_in(jar.part)
                .filter(|(_, entry)| entry.jar == jar)
                .take(SAMPLED_CLASSES)
            {
                plug_ins.extend(linker.start_at(name, None));
            }
        }
        linker.follow();
        Self {
            main: main.unwrap_or_default(),
            main_class,
            plug_ins,
            certain_but_for_exits: OnceCell::new(),
            certain: OnceCell::new(),
            likely: OnceCell::new(),
        }
    }

    pub fn strength(&self, linker: &Linker, site: Site) -> Strength {
        let likely = || {
            let own = linker.reached.iter().filter(|method| self.is_own(linker, method.class));
            linker.sure_sites(&own.chain(&self.plug_ins).copied().collect::<Vec<_>>(), false)
        };
        let is_sure = |sites: &OnceCell<QuickSet<Site>>, minds_exits| {
            sites.get_or_init(|| linker.sure_sites(&self.main, minds_exits)).contains(&site)
        };
        // Finding the exits takes a pass over all code, and is seldom needed.
        if is_sure(&self.certain_but_for_exits, false) && is_sure(&self.certain, true) {
            Strength::Certain
        } else if self.is_own(linker, site.method.class)
            || self.likely.get_or_init(likely).contains(&site)
        {
            Strength::Likely
        } else {
            Strength::Possible
        }
    }

    /// Whether the main class is `class`, or cannot be loaded without it.
    pub fn main_needs(&self, linker: &Linker, class: ClassId) -> bool {
        self.main_class.is_some_and(|main| {
            linker.classes[main].fault.is_some_and(|fault| fault.class == class)
        })
    }

    /// The application's own code, as against the libraries in its fat jar.
    pub fn is_own(&self, linker: &Linker, class: ClassId) -> bool {
        self.main_class.is_some_and(|main| {
            linker.jar_of(main) == linker.jar_of(class)
                && linker.classes[main].class.family == linker.classes[class].class.family
        })
    }
}

pub(super) fn main_class(scene: &Scene, linker: &mut Linker) -> Option<Finding> {
    let (layout, app) = (scene.path.layout, &scene.subject.submission.app);
    let jar = layout.application.first()?;
    let message = match &app.main_class {
        None => format!("{} names no main class", jar.name),
        Some(name) => match linker.load(Name::dotted(name), true) {
            Found::Missing if scene.may_have_unseen_jars() => return None,
            Found::Missing if scene.path.find(&format!("BOOT-INF.classes.{name}")).is_some() => {
                let message =
                    format!("{} is a Spring Boot jar, whose classes Spark cannot load", jar.name);
                return Some(
                    Finding::new(
                        "main-class",
                        message,
                        "submit the plain jar, and its libraries with --jars",
                    )
                    .proven(true),
                );
            }
            Found::Missing => format!("there is no class {name} in {}", jar.name),
            Found::Class(id) if linker.classes[id].fault.is_none() && !has_main(linker, id) => {
                format!("{name} has no public static main method")
            }
            _ => return None,
        },
    };
    let mains = Jar::open(&jar.path)
        .and_then(|mut jar| jar.contents())
        .map(|found| found.mains)
        .unwrap_or_default();
    let fix = match &mains[..] {
        [] => {
            "add `public static void main(String[])`; in Scala, put `main` in an object".to_owned()
        }
        _ => format!("pass --class with one of: {}", mains[..mains.len().min(8)].join(", ")),
    };
    Some(Finding::new("main-class", message, fix).proven(scene.proves()))
}

fn has_main(linker: &Linker, id: ClassId) -> bool {
    let is_static = |node: Node| {
        let flags = linker.classes[node.class].class.members[node.member].flags;
        flags.has(Access::STATIC) && flags.has(Access::PUBLIC)
    };
    let own = &linker.classes[id];
    let is_application = |other: &ClassId| {
        linker.classes[*other].name == Name::dotted("org.apache.spark.deploy.SparkApplication")
    };
    own.is_partial
        || own.lineage.iter().any(is_application)
        || linker.member_of(id, Key::of(MAIN.0, MAIN.1)).is_some_and(is_static)
}

/// Never an error, since the code may change the setting or start no SparkContext.
pub(super) fn missing_plug_ins(scene: &Scene, named: &[(String, String)]) -> Option<Finding> {
    let mut missing = named.iter().filter(|(class, _)| scene.path.find(class).is_none()).peekable();
    let (class, _) = missing.peek().filter(|_| !scene.may_have_unseen_jars())?;
    let finding =
        Finding::new("missing-class", format!("no jar has {class}"), scene.fixes.ship_class(class));
    Some(
        missing
            .fold(finding, |finding, (class, key)| finding.because(format!("{key} names {class}"))),
    )
}

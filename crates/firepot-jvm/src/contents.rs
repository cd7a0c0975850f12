//! What a set of classes adds up to, and choosing its main class.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_report::refuse;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::ClassFile;

/// Methods with which code finds the jar that it came from, to hand it on whole.
const FINDS_ITS_JAR: [&str; 4] = ["jarOfClass", "jarOfObject", "setJars", "getCodeSource"];
/// Names that only one Scala library has.
const SCALA_MARKS: [(&str, &str); 5] = [
    ("scala/Serializable", "2.12"),
    ("scala/collection/mutable/WrappedArray", "2.12"),
    ("scala/collection/generic/CanBuildFrom", "2.12"),
    ("scala/runtime/ModuleSerializationProxy", "2.13"),
    ("scala/collection/immutable/ArraySeq", "2.13"),
];
const MOST_LISTED: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    pub classes: usize,
    pub mains: Vec<String>,
    /// The oldest Java that can load every class.
    pub java: u32,
    pub uses_scala: bool,
    /// The Scala binary version, where the code gives it away.
    pub scala: Option<String>,
    /// Why the code must stay in one jar with its dependencies, if it must.
    pub needs_one_jar: Option<String>,
}

impl Contents {
    /// Of a compiler's output folders, which need not exist.
    pub(crate) fn of_folders(folders: &[PathBuf]) -> Result<Self> {
        let mut contents = Self::default();
        for folder in folders {
            for entry in WalkDir::new(folder).sort_by_file_name().into_iter().flatten() {
                let path = entry.path();
                if path.extension() == Some("class".as_ref())
                    && !path.starts_with(folder.join("META-INF"))
                {
                    let add = |bytes: Vec<u8>| contents.add(&ClassFile::parse(&bytes)?);
                    fs::read(path)
                        .map_err(Into::into)
                        .and_then(add)
                        .with_context(|| format!("cannot read {}", path.display()))?;
                }
            }
        }
        Ok(contents)
    }

    pub fn add(&mut self, class: &ClassFile) -> Result<()> {
        self.classes += 1;
        self.java = self.java.max(class.java_version());
        if class.has_main()? {
            self.mains.push(class.name()?);
        }
        for text in class.texts() {
            if self.needs_one_jar.is_none() && FINDS_ITS_JAR.contains(&text) {
                self.needs_one_jar = Some(format!("{} calls {text}", class.name()?));
            }
            if text.contains("scala/") {
                self.uses_scala = true;
                let mark = SCALA_MARKS.iter().find(|(name, _)| text.contains(name));
                self.scala = self.scala.take().or(mark.map(|(_, version)| version.to_string()));
            }
        }
        Ok(())
    }

    /// `named` may leave out the package. What the build `declared` only settles a choice, since
    /// such declarations often name a class that is gone.
    pub fn choose_main(
        &self,
        named: Option<&str>,
        declared: Option<&str>,
        place: &str,
    ) -> Result<String> {
        let is_named = |main: &&String| {
            named.is_none_or(|name| *main == name || main.ends_with(&format!(".{name}")))
        };
        let candidates: Vec<&String> = self.mains.iter().filter(is_named).collect();
        let exact = candidates.iter().find(|main| Some(main.as_str()) == named.or(declared));
        match (exact, &candidates[..], named) {
            (Some(main), ..) | (None, [main], _) => Ok(main.to_string()),
            (_, [], Some(name)) if !self.mains.is_empty() => refuse!(
                "{place} has no class `{name}` with a main method";
                "pass --main with one of:{}", listing(self.mains.iter())
            ),
            (_, [], _) => refuse!(
                "{place} has no class with a main method";
                "add `public static void main(String[])`; in Scala, put `main` in an object"
            ),
            _ => refuse!(
                "{place} has {} main classes", candidates.len();
                "pass --main, or set `main` in firepot.toml, to one of:{}", listing(candidates.into_iter())
            ),
        }
    }
}

fn listing<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(MOST_LISTED);
    let rest = (more > 0).then(|| format!("\n  and {more} more"));
    names.take(MOST_LISTED).map(|name| format!("\n  {name}")).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_main_is_chosen_only_when_the_choice_is_clear() {
        let contents = Contents {
            mains: ["a.Etl", "b.Etl", "b.Tool"].map(String::from).into(),
            ..Default::default()
        };
        let choose = |named, declared| contents.choose_main(named, declared, "x").ok();
        assert_eq!(choose(Some("Tool"), Some("a.Etl")).unwrap(), "b.Tool");
        assert_eq!(choose(None, Some("a.Etl")).unwrap(), "a.Etl");
        assert_eq!(choose(None, Some("gone.Main")), None);
        assert_eq!(choose(Some("Etl"), None), None);
        assert_eq!(choose(Some("ool"), None), None);
    }
}

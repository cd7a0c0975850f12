//! Reads what `dependency:tree -Dverbose` and `dependency:list` write for a module.
//!
//! The list has the versions that won and their files. Only the verbose tree has every edge: a
//! jar hangs under its first parent alone, and under the others as "omitted".

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::Dependencies;
use crate::dependencies::Dependency;

pub(super) const GOALS: [&str; 5] = [
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:tree",
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:list",
    "-Dverbose",
    "-DoutputAbsoluteArtifactFilename",
    "-DappendOutput",
];
const LIST_HEADING: &str = "The following files have been resolved:";
const SCOPES: [&str; 5] = ["compile", "runtime", "provided", "test", "system"];

/// `module` is the `group:artifact` whose section to read.
pub(super) fn parse(output: &str, module: &str) -> Result<Dependencies> {
    let heading = format!("{module}:");
    let mut lines = output.lines().skip_while(|line| !line.starts_with(&heading));
    lines.next().with_context(|| format!("Maven listed no dependencies for {module}"))?;
    let tree: Vec<&str> = lines.by_ref().take_while(|line| line.trim() != LIST_HEADING).collect();
    let listed = lines.take_while(|line| line.starts_with(' ')).filter_map(parse_listed);
    let (keys, mut dependencies): (Vec<String>, Vec<Dependency>) = listed.unzip();
    let index: HashMap<&str, usize> = keys.iter().map(String::as_str).zip(0..).collect();

    let mut ancestors: Vec<Option<usize>> = Vec::new();
    for line in tree {
        let Some((indent, node)) = line.split_once("- ") else { continue };
        let fields: Vec<&str> =
            node.trim_start_matches('(').split(' ').next().unwrap_or_default().split(':').collect();
        let found = index.get(&*fields[..fields.len().saturating_sub(2)].join(":")).copied();
        ancestors.truncate(indent.len() / 3);
        match (ancestors.last(), found) {
            (None, Some(child)) => dependencies[child].is_direct = true,
            (Some(Some(parent)), Some(child)) => dependencies[*parent].children.push(child),
            _ => {}
        }
        ancestors.push(found);
    }
    Ok(Dependencies(dependencies))
}

/// `group:artifact:type[:classifier]:version:scope:path[ (optional)][ -- module name]`
fn parse_listed(line: &str) -> Option<(String, Dependency)> {
    let fields: Vec<&str> = line.trim_start().split(':').collect();
    let scope_at = (4..6).find(|at| fields.get(*at).is_some_and(|field| SCOPES.contains(field)))?;
    let (version, scope, rest) =
        (fields[scope_at - 1], fields[scope_at], fields[scope_at + 1..].join(":"));
    let path = rest.split(" -- module ").next()?.split('\u{1b}').next()?.trim_end();
    let path = PathBuf::from(path.strip_suffix(" (optional)").unwrap_or(path));
    // A `system` jar is in no repository, so the cluster will not have it; the JDK's own aside.
    let is_own_file = scope == "system"
        && !path.ends_with("lib/tools.jar")
        && !path.ends_with("lib/jconsole.jar");
    let dependency = Dependency {
        group: fields[0].to_owned(),
        artifact: fields[1].to_owned(),
        classifier: if scope_at == 5 { fields[3].to_owned() } else { String::new() },
        version: version.to_owned(),
        is_needed: matches!(scope, "compile" | "runtime") || is_own_file,
        has_no_jar: !path.is_dir() && path.extension().is_none_or(|suffix| suffix != "jar"),
        is_volatile: version.ends_with("-SNAPSHOT") || is_own_file,
        path,
        ..Dependency::default()
    };
    Some((fields[..scope_at - 1].join(":"), dependency))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "\
x:other:jar:1

The following files have been resolved:
   none

x:app:jar:1
+- s:spark:jar:3:provided
|  \\- n:netty:jar:linux:4:compile (scope not updated to compile)
\\- k:kafka:jar:1-SNAPSHOT:compile
   \\- (n:netty:jar:linux:3:compile - omitted for conflict with 4)

The following files have been resolved:
   s:spark:jar:3:provided:/m 2/spark.jar
   n:netty:jar:linux:4:compile:/m 2/a:b/netty.jar -- module io.netty [auto]
   k:kafka:jar:1-SNAPSHOT:compile:/m 2/kafka.jar (optional) -- module kafka (auto)

";

    #[test]
    fn a_jar_under_a_provided_one_is_reached_by_its_omitted_edge() {
        let dependencies = parse(OUTPUT, "x:app").unwrap();
        let reached = dependencies.reachable(|_| false);
        let rows: Vec<_> = reached
            .iter()
            .map(|found| (found.path.to_str().unwrap(), &*found.classifier, found.is_volatile))
            .collect();
        assert_eq!(rows, [("/m 2/a:b/netty.jar", "linux", false), ("/m 2/kafka.jar", "", true)]);
        assert!(parse(OUTPUT, "x:other").unwrap().0.is_empty());
    }
}

//! Whether to start warm, and the JVM options for it. None overrides one that the user gave.

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::{Environment, Runtime, Settings};
use regex::Regex;

pub const WARM_START_KEY: &str = "spark.firepot.warmStart";
pub const WARM_START_VARIABLE: &str = "FIREPOT_WARM_START";

/// Options by which a user takes charge of class sharing, for Rust and bash alike.
pub const OWN_SHARING: &str = "-Xshare|-XX:[+-]?(Shared|Archive|AutoCreateShared|AOT|DumpLoaded)";
/// The same for the compilers.
pub const OWN_COMPILER: &str = "-Xint|-Xcomp|-XX:[+-]?(Tier|CompileThreshold|CompilationMode)";
/// And for its log.
pub const OWN_LOGGING: &str = "-Xlog|-verbose";

/// The optimizing compiler otherwise spends a third of a short job on code that has run its last.
/// A loop that is really hot passes these counts within milliseconds.
const LATER_OPTIMIZER: [&str; 4] = [
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
];
/// A JVM that rejects a cache says so on stdout, under log tags that differ by version.
const WARNINGS_TO_STDERR: [&str; 2] = ["-Xlog:all=off", "-Xlog:all=warning:stderr"];

/// The setting beats the variable, which beats `usual`.
pub fn is_warm_start_on(
    settings: &Settings,
    environment: &Environment,
    usual: bool,
) -> Result<bool> {
    Ok(match (settings.boolean(WARM_START_KEY)?, environment.get(WARM_START_VARIABLE)) {
        (Some(is_on), _) => is_on,
        (None, None) => usual,
        (None, Some(text)) => match text.parse() {
            Ok(is_on) => is_on,
            Err(_) => refuse!("{WARM_START_VARIABLE} is `{text}`"; "set it to true or false"),
        },
    })
}

/// What the user's own options for one JVM leave to firepot.
pub struct Tuning {
    given: String,
    /// The JVM reads its variables before firepot's options, which would undo this.
    logs_by_variable: bool,
    may_be_java_8: bool,
}

impl Tuning {
    /// `variable` looks one up in the JVM's environment.
    pub fn beside<'a>(
        options: &str,
        variable: impl Fn(&str) -> Option<&'a str>,
        spark: &Runtime,
    ) -> Self {
        let names = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
        let variables = Vec::from_iter(names.into_iter().filter_map(variable)).join(" ");
        Self {
            given: format!("{options} {variables}"),
            logs_by_variable: find(OWN_LOGGING, &variables).is_some(),
            may_be_java_8: spark.minimum_java < 11,
        }
    }

    /// For the JVM of `role`, such as `driver` or `yarn.am`, whose variables are under `variables`.
    pub fn of_role(role: &str, variables: &str, settings: &Settings, spark: &Runtime) -> Self {
        let options = ["default", "extra"].map(|kind| {
            settings.get(&format!("spark.{role}.{kind}JavaOptions")).unwrap_or_default()
        });
        Self::beside(&options.join(" "), |name| settings.get(&format!("{variables}.{name}")), spark)
    }

    /// Fails if the user has taken charge of class sharing.
    pub fn allows_cache(&self) -> Result<()> {
        find(OWN_SHARING, &self.given)
            .map_or(Ok(()), |own| anyhow::bail!("the JVM's options have {own}"))
    }

    pub fn for_compiler(&self) -> Vec<String> {
        let options =
            LATER_OPTIMIZER.into_iter().filter(|_| find(OWN_COMPILER, &self.given).is_none());
        options.map(String::from).collect()
    }

    /// For a JVM that starts elsewhere or later. A damaged file would crash it, so it reads the
    /// checksums, which takes a tenth of a second.
    pub fn for_cache(&self, path: &str) -> Vec<String> {
        [self.for_intact_cache(path), vec!["-XX:+VerifySharedSpaces".to_owned()]].concat()
    }

    /// For a file whose seal firepot has just checked.
    pub fn for_intact_cache(&self, path: &str) -> Vec<String> {
        let tolerance = self.may_be_java_8.then_some("-XX:+IgnoreUnrecognizedVMOptions");
        let options = tolerance
            .into_iter()
            .chain(WARNINGS_TO_STDERR.into_iter().filter(|_| !self.logs_by_variable))
            .map(String::from);
        options.chain([format!("-XX:SharedArchiveFile={path}")]).collect()
    }
}

fn find<'a>(pattern: &str, options: &'a str) -> Option<&'a str> {
    // Most jobs give no such options, and building a pattern takes a fraction of a millisecond.
    let pattern = options.contains('-').then(|| Regex::new(&format!(r"({pattern})[^ ]*")))?;
    Some(pattern.expect("the pattern is valid").find(options)?.as_str())
}

/// Puts `options`, which hold no blanks, before those that `key` has.
pub fn prepend_options(settings: &mut Settings, key: &str, options: &[String]) {
    let all = Vec::from_iter(options.iter().map(String::as_str).chain(settings.get(key)));
    if !options.is_empty() {
        settings.derive(key, all.join(" "));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_options_keep_ours_away() {
        for (given, has_cache, has_compiler) in [
            ("", true, true),
            ("-XX:+UseG1GC -Xss4m -Dshare=off", true, true),
            ("-Xshare:off", false, true),
            ("-XX:SharedArchiveFile=mine.jsa", false, true),
            ("-XX:AOTCache=mine.aot", false, true),
            ("-XX:TieredStopAtLevel=1", true, false),
            ("-XX:-TieredCompilation", true, false),
        ] {
            let tuning =
                Tuning { given: given.to_owned(), logs_by_variable: false, may_be_java_8: false };
            let found = (tuning.allows_cache().is_ok(), !tuning.for_compiler().is_empty());
            assert_eq!(found, (has_cache, has_compiler), "{given}");
        }
    }
}

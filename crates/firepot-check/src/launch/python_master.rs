//! A master written into a Python script, where it beats `--master`.

use firepot_spark::{DeployMode, Master, Origin, Submission};

use crate::Finding;

/// What precedes the string that names a master, with blanks left out.
const SETTERS: [&str; 7] = [
    ".master(",
    ".setMaster(",
    "SparkContext(",
    "SparkContext(master=",
    ".set(\"spark.master\",",
    ".config(\"spark.master\",",
    "{\"spark.master\":",
];

pub(super) fn check(submission: &Submission, name: &str, script: &str) -> Option<Finding> {
    let given = submission.settings.setting("spark.master")?;
    if given.origin == Origin::Default {
        return None;
    }
    let found = fixed_master(script).filter(|found| found.kind != submission.master)?;
    // YARN's ApplicationMaster waits for a SparkContext of its own kind, and fails without one.
    let is_fatal = (submission.master, submission.deploy_mode, found.kind)
        == (Master::Yarn, DeployMode::Cluster, Master::Local);
    let finding = Finding::new(
        "python-master",
        format!("{name} sets its own master, so the one from {} is ignored", given.origin),
        "take the master out of the script, and pass --master local[*] to run it here",
    );
    let master = firepot_spark::redact_urls(&found.master);
    let evidence = format!("the statement on line {} asks for `{master}`", found.line);
    Some(finding.because(evidence).proven(is_fatal && found.always_runs))
}

struct FixedMaster {
    master: String,
    kind: Master,
    line: usize,
    always_runs: bool,
}

/// The first one that is neither a fallback nor a test's.
fn fixed_master(script: &str) -> Option<FixedMaster> {
    let statements = statements(script);
    let mut blocks: Vec<&Statement> = Vec::new();
    let mut may_have_started = false;
    for statement in &statements {
        blocks.retain(|block| block.indent < statement.indent);
        let code = &statement.code;
        let starts_spark = code.contains("getOrCreate(") || code.contains("SparkContext(");
        let is_optional = statement.is_conditional
            || blocks.iter().any(|block| {
                block.is_conditional && !block.code.starts_with("if__name__==\"__main__\":")
                    || block.code.to_lowercase().contains("test")
            });
        if let Some((master, kind)) = master_in(code).filter(|_| !is_optional) {
            let is_in_function = blocks.iter().any(|block| !block.is_conditional);
            // A session that exists already keeps its master.
            let always_runs = starts_spark && !is_in_function && !may_have_started;
            return Some(FixedMaster { master, kind, line: statement.line, always_runs });
        }
        may_have_started |= starts_spark;
        blocks.push(statement);
    }
    None
}

fn master_in(code: &str) -> Option<(String, Master)> {
    SETTERS.iter().find_map(|setter| {
        let (master, rest) = code.split_once(setter)?.1.strip_prefix('"')?.split_once('"')?;
        let kind = match master {
            "yarn" => Master::Yarn,
            _ if master == "local" || master.starts_with("local[") => Master::Local,
            _ if master.starts_with("spark://") => Master::Standalone,
            _ if master.starts_with("k8s://") => Master::Kubernetes,
            _ => return None,
        };
        rest.starts_with([')', ',', '}']).then(|| (master.to_owned(), kind))
    })
}

#[derive(Default)]
struct Statement {
    line: usize,
    indent: usize,
    /// With no blanks or comments, and each string in `"` with its own quotes and brackets hidden.
    code: String,
    is_conditional: bool,
}

fn statements(script: &str) -> Vec<Statement> {
    let (mut all, mut current) = (Vec::new(), Statement::default());
    let (mut rest, mut line, mut depth) = (script.trim_start_matches('\u{feff}'), 1, 0usize);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '\\' => rest.find('\n').map_or(1, |end| end + 1),
            '"' | '\'' => string_length(rest),
            _ => rest.find(|next| !is_in_name(next)).unwrap_or(rest.len()).max(first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if current.code.is_empty() {
            current.line = line;
        }
        line += token.matches('\n').count();
        match first {
            '\n' if depth == 0 => {
                all.extend(Some(std::mem::take(&mut current)).filter(|done| !done.code.is_empty()))
            }
            ' ' | '\t' if current.code.is_empty() => current.indent += 1,
            '#' | '\\' | ' ' | '\t' | '\r' | '\n' => {}
            '"' | '\'' => {
                let text = token.trim_matches(first).replace(['"', '('], "_");
                current.code.extend(["\"", &text, "\""]);
            }
            _ => {
                depth += usize::from("([{".contains(first));
                depth = depth.saturating_sub(")]}".contains(first).into());
                current.is_conditional |=
                    ["if", "elif", "else", "except", "or", "case"].contains(&token);
                current.code.push_str(token);
            }
        }
    }
    all.push(current);
    all
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Of the string that `text` starts with, quotes included.
fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while at < bytes.len() && !bytes[at..].starts_with(quote) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + quote.len()).min(bytes.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_an_unconditional_master_counts() {
        let start = "(B.builder # if\n  .master( 'local[2]' ) \\\n  .getOrCreate())";
        for (script, expected) in [
            (format!("'''it's\n'''\ns = {start}"), Some((3, true))),
            (format!("if __name__ == '__main__':\r\n  s = {start}"), Some((2, true))),
            (format!("if a:\n  pass\ns = {start}"), Some((3, true))),
            (format!("def main():\n  s = {start}"), Some((2, false))),
            (format!("B.getOrCreate()\ns = {start}"), Some((2, false))),
            ("sc = SparkContext(\"local\", 'a')".into(), Some((1, true))),
            ("conf.set('spark.master', 'yarn')".into(), Some((1, false))),
            (format!("if debug:\n  a = 1\n\n  # b\n  s = {start}"), None),
            (format!("def test_a():\n  s = {start}"), None),
            (format!("s = given or {start}"), None),
            ("# B.master('local')\n\"\"\"B.master(\"local\")\"\"\"".into(), None),
            ("B.master(os.environ.get('M', 'local'))".into(), None),
            ("conf.setIfMissing('spark.master', 'local')".into(), None),
            ("conf.get('spark.master', 'local')".into(), None),
        ] {
            let found = fixed_master(&script).map(|found| (found.line, found.always_runs));
            assert_eq!(found, expected, "{script}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_panics(script in r#"(['"\\#\n ()é项]|\.master\(|local|if){0,30}"#) {
            fixed_master(&script);
        }
    }
}

//! What is sure to happen when a Python module is loaded.

use serde::{Deserialize, Serialize};

use crate::imports::modules_in;
use crate::statements::statements;

/// Code after which modules may be found in places that no setting names.
const CHANGES_IMPORTS: [&str; 17] = [
    "sys.path",
    "sys.modules",
    "meta_path",
    "__path__",
    "addsitedir",
    "addPyFile",
    "addFile",
    "addArchive",
    "addArtifact",
    "install_pypi_package",
    "findspark.",
    "pip.",
    "subprocess.",
    "os.system",
    "os.exec",
    "extractall",
    "exec(",
];

/// Every name of a statement repeats its package's, so a hostile one would fill the memory.
const LONGEST_IMPORT: usize = 4096;
const MOST_IMPORT_BYTES: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct Outline {
    /// The imports that nothing guards, with their lines, up to any change to how modules are
    /// found. `from a import b` gives both `a.b` and `a`.
    pub imports: Vec<(usize, String)>,
    pub changes_imports: bool,
    pub newest_syntax: Option<NewSyntax>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NewSyntax {
    /// The first minor version of Python 3 that parses it.
    pub minor: u64,
    pub what: String,
    pub line: usize,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let (mut outline, mut size) = (Self::default(), 0);
        for (line, code) in statements(text) {
            let new = new_syntax(code.trim());
            let new = new.map(|(minor, what)| NewSyntax { minor, what: what.to_owned(), line });
            outline.newest_syntax = outline.newest_syntax.max(new);
            let is_import = code.starts_with("import ") || code.starts_with("from ");
            let is_read = is_import && code.len() <= LONGEST_IMPORT && size <= MOST_IMPORT_BYTES;
            let modules = if is_read { modules_in(&code) } else { Vec::new() };
            size += modules.iter().map(String::len).sum::<usize>();
            outline.changes_imports |= is_import && !is_read;
            // `from sys import path` hides the later use.
            let changes = |text: &String| CHANGES_IMPORTS.iter().any(|sign| text.contains(sign));
            outline.changes_imports |= changes(&code) || modules.iter().any(changes);
            if !outline.changes_imports {
                outline.imports.extend(modules.into_iter().map(|module| (line, module)));
            }
        }
        outline
    }
}

fn new_syntax(code: &str) -> Option<(u64, &'static str)> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let code = code.strip_prefix("async ").unwrap_or(code);
    let (keyword, rest) = code.split_at(code.find(|next| !is_in_name(next))?);
    let rest = rest.trim_start();
    let name_length = rest.find(|next| !is_in_name(next)).unwrap_or(rest.len());
    let (name, after) = (&rest[..name_length], rest[name_length..].trim_start());
    // `type in [int, str]` is an old expression.
    let is_alias = !["", "in", "is", "or", "and", "if"].contains(&name)
        && after.starts_with(['=', '['])
        && !after.starts_with("==");
    match keyword {
        "type" if is_alias => Some((12, "a `type` statement")),
        "def" | "class" if after.starts_with('[') => Some((12, "a list of type parameters")),
        "except" if rest.starts_with('*') => Some((11, "`except*`")),
        "match" if rest.ends_with(':') => Some((10, "a `match` statement")),
        _ => code.contains(":=").then_some((8, "`:=`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_imports_that_must_run_count() {
        for (text, imports) in [
            ("\u{feff}import a, b.c as d\r\nfrom e import (\r\n f, # g\r\n)\r\n", "a b.c e.f e"),
            ("\"\"\"\nimport a\n\"\"\"\nx = '\\\nimport b'\nimport \\\n c", "c"),
            ("try:\n  import a\nexcept ImportError: import b\nif x: import c\n", ""),
            ("import a\nsys.path.append('x')\nimport b", "a"),
            ("import a\nfrom sys import path\nimport b", "a"),
            ("# sys.path\nx = 'sys.path'\nfrom . import a", ".a ."),
        ] {
            let found = Outline::of(text).imports.into_iter().map(|(_, module)| module);
            assert_eq!(Vec::from_iter(found).join(" "), imports, "{text}");
        }
        assert_eq!(Outline::of("'''\n\n'''\nx = (\n)\nimport a").imports, [(6, "a".to_owned())]);
    }

    #[test]
    fn new_syntax_is_told_from_old_uses_of_its_words() {
        for (text, minor) in [
            ("type Pair[T] = tuple[T, T]", Some(12)),
            ("  async def first[T](items): pass", Some(12)),
            ("except* OSError:", Some(11)),
            ("match (a,\n b):  # both", Some(10)),
            ("if (n := 1): pass", Some(8)),
            ("type = 1\ntype(x)[0] = 1\ntype in [int]\nmatch = d[1:]\nmatch: int = 1", None),
            ("f'{x:=10}'\ndef f(x=[1]): pass\n'''\nmatch x:\n'''", None),
        ] {
            assert_eq!(Outline::of(text).newest_syntax.map(|new| new.minor), minor, "{text}");
        }
    }
}

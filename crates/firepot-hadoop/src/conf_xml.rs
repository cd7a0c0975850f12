//! Hadoop's XML format for settings.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use firepot_report::refuse;
use firepot_spark::{Url, decode_text};
use roxmltree::{Document, Node, ParsingOptions};

const DEEPEST_INCLUDE: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Property {
    /// With none, a final property still keeps later files from setting one.
    pub value: Option<String>,
    pub is_final: bool,
}

/// The properties of `name` in order, from the first of `folders` that has it, as on a class path.
pub(crate) fn read(name: &str, folders: &[PathBuf]) -> Result<Vec<(String, Property)>> {
    let mut reader = Reader { folders, depth: 0, properties: Vec::new() };
    reader.find(name).map(|path| reader.read(&path)).transpose()?;
    Ok(reader.properties)
}

struct Reader<'a> {
    folders: &'a [PathBuf],
    depth: usize,
    properties: Vec<(String, Property)>,
}

impl Reader<'_> {
    fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        ensure!(self.depth < DEEPEST_INCLUDE, "{} includes itself", path.display());
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = decode_text(&bytes, declared_encoding(&bytes));
        let options = ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = Document::parse_with_options(&text, options)
            .with_context(|| format!("{} is not valid XML", path.display()))?;
        self.depth += 1;
        self.visit(document.root_element(), path)?;
        self.depth -= 1;
        Ok(())
    }

    fn visit(&mut self, node: Node, path: &Path) -> Result<()> {
        match (node.tag_name().name(), node.attribute("href")) {
            ("property", _) => {
                let is_final = field(node, "final").is_some_and(|text| text == "true");
                let property = Property { value: field(node, "value"), is_final };
                self.properties
                    .extend(field(node, "name").map(|name| (name.trim().to_owned(), property)));
                return Ok(());
            }
            ("include", Some(href)) => {
                // Hadoop looks on its class path and in the current folder, not beside the file.
                let direct = match Url::parse(href) {
                    Some(url) if url.scheme == "file" => url.path,
                    Some(_) => {
                        refuse!("{} includes {href}", path.display(); "include a copy of it on this machine")
                    }
                    None => href.to_owned(),
                };
                if let Some(file) = self
                    .find(&direct)
                    .or(Some(direct.into()).filter(|file: &PathBuf| file.is_file()))
                {
                    return self.read(&file);
                } else if !node.children().any(|child| child.has_tag_name("fallback")) {
                    refuse!("{} includes {href}, which does not exist", path.display(); "put it into HADOOP_CONF_DIR, or add an <xi:fallback/>");
                }
            }
            _ => {}
        }
        node.children().try_for_each(|child| self.visit(child, path))
    }
}

fn declared_encoding(bytes: &[u8]) -> Option<&str> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|byte| *byte == b'>').next()?;
    let (_, rest) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
    rest.split(['"', '\'']).nth(1)
}

/// The last such element that is not empty, else the attribute.
fn field(property: Node, name: &str) -> Option<String> {
    let text = |element: Node| -> String {
        element.children().filter(Node::is_text).filter_map(|part| part.text()).collect()
    };
    let mut texts = property.children().filter(|child| child.has_tag_name(name)).map(text);
    texts.rfind(|text| !text.is_empty()).or_else(|| property.attribute(name).map(String::from))
}

pub(crate) fn write(properties: &BTreeMap<String, Property>) -> String {
    let escape = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;")
    };
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n");
    for (name, Property { value, is_final }) in properties {
        let (name, value) = (escape(name), escape(value.as_deref().unwrap_or_default()));
        let _ = writeln!(
            xml,
            "<property><name>{name}</name><value>{value}</value><final>{is_final}</final></property>"
        );
    }
    xml + "</configuration>\n"
}

//! Hadoop's XML format for settings.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use firepot_content::read_text;
use roxmltree::{Document, Node, ParsingOptions};

const DEEPEST_INCLUDE: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Property {
    pub value: String,
    pub is_final: bool,
}

pub(crate) fn read(path: &Path) -> Result<Vec<(String, Property)>> {
    let mut properties = Vec::new();
    read_into(path, 0, &mut properties)?;
    Ok(properties)
}

fn read_into(path: &Path, depth: usize, out: &mut Vec<(String, Property)>) -> Result<()> {
    ensure!(depth < DEEPEST_INCLUDE, "{} includes itself", path.display());
    let text = read_text(path)?;
    let options = ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = Document::parse_with_options(&text, options)
        .with_context(|| format!("{} is not valid XML", path.display()))?;
    visit(document.root_element(), path, depth, out)
}

fn visit(node: Node, path: &Path, depth: usize, out: &mut Vec<(String, Property)>) -> Result<()> {
    match node.tag_name().name() {
        "property" => {
            if let Some((name, value)) = field(node, "name").zip(field(node, "value")) {
                let is_final = field(node, "final").is_some_and(|text| text.trim() == "true");
                out.push((name.trim().to_owned(), Property { value, is_final }));
            }
            return Ok(());
        }
        "include" => {
            let href = node.attribute("href").unwrap_or_default();
            let included = path.with_file_name(href.strip_prefix("file://").unwrap_or(href));
            if included.exists() || !node.children().any(|child| child.has_tag_name("fallback")) {
                return read_into(&included, depth + 1, out);
            }
        }
        _ => {}
    }
    node.children().try_for_each(|child| visit(child, path, depth, out))
}

fn field(property: Node, name: &str) -> Option<String> {
    let Some(element) = property.children().find(|child| child.has_tag_name(name)) else {
        return property.attribute(name).map(String::from);
    };
    let text: String =
        element.children().filter(Node::is_text).filter_map(|part| part.text()).collect();
    Some(text).filter(|text| !text.is_empty())
}

pub(crate) fn write(properties: &BTreeMap<String, Property>) -> String {
    let escape = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;")
    };
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n");
    for (name, Property { value, is_final }) in properties {
        let (name, value) = (escape(name), escape(value));
        let _ = writeln!(
            xml,
            "<property><name>{name}</name><value>{value}</value><final>{is_final}</final></property>"
        );
    }
    xml + "</configuration>\n"
}

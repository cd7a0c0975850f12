//! Short ways around a POM's XML.

use anyhow::Result;
use roxmltree::{Document, Node, ParsingOptions};

pub(super) fn parse(text: &str) -> Result<Document<'_>> {
    Ok(Document::parse_with_options(
        text,
        ParsingOptions { allow_dtd: true, ..Default::default() },
    )?)
}

pub(super) trait Element<'a>: Sized {
    /// The elements at a `/`-separated path of names, where `*` matches any.
    fn all(&self, path: &str) -> Vec<Self>;

    /// The element's own text, trimmed.
    fn value(&self) -> &'a str;

    fn values(&self, path: &str) -> Vec<&'a str> {
        self.all(path).iter().map(Self::value).filter(|value| !value.is_empty()).collect()
    }

    fn get(&self, path: &str) -> Option<&'a str> {
        self.values(path).first().copied()
    }

    fn string(&self, path: &str) -> String {
        self.get(path).unwrap_or_default().to_owned()
    }
}

impl<'a> Element<'a> for Node<'a, '_> {
    fn all(&self, path: &str) -> Vec<Self> {
        path.split('/').fold(vec![*self], |parents, name| {
            let children =
                parents.into_iter().flat_map(|parent| parent.children()).filter(Node::is_element);
            children.filter(|child| name == "*" || child.tag_name().name() == name).collect()
        })
    }

    fn value(&self) -> &'a str {
        let texts = self.children().filter(Node::is_text).filter_map(|child| child.text());
        texts.map(str::trim).find(|text| !text.is_empty()).unwrap_or_default()
    }
}

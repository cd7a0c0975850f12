//! The names and labels of one run's objects.

use firepot_content::unique_name;

const LONGEST_LABEL: usize = 63;

pub(crate) struct Names {
    pub app_id: String,
    /// Starts the name of most objects.
    pub prefix: String,
    pub app_label: String,
}

impl Names {
    pub fn new(app_name: &str) -> Self {
        let words = app_name.to_lowercase();
        let words = words
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let cleaned = Vec::from_iter(words).join("-");
        let cut =
            |length: usize| cleaned[..cleaned.len().min(length)].trim_end_matches('-').to_owned();
        let mut prefix =
            format!("{}-{}", cut(180), unique_name()).trim_start_matches('-').to_owned();
        // A Service's name must start with a letter.
        if prefix.starts_with(|first: char| first.is_ascii_digit()) {
            prefix.replace_range(..1, "x");
        }
        Self {
            app_id: format!("spark-{}{}", unique_name(), unique_name()),
            prefix,
            app_label: cut(LONGEST_LABEL),
        }
    }

    pub fn service(&self) -> String {
        let name = format!("{}-driver-svc", self.prefix);
        if name.len() <= LONGEST_LABEL {
            name
        } else {
            format!("spark-{}-driver-svc", &self.prefix[self.prefix.len() - 16..])
        }
    }
}

/// Whether `text` can stand in a URL as the name of a namespace or an object.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|character| {
            character.is_ascii_lowercase() || character.is_ascii_digit() || "-.".contains(character)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_application_name_gives_valid_names() {
        for name in ["com.example.My_Job", "数据", "2027 report", &"long ".repeat(80)] {
            let names = Names::new(name);
            assert!(is_name(&names.prefix) && names.prefix.len() < 200, "{}", names.prefix);
            assert!(
                names.service().len() <= LONGEST_LABEL
                    && names.service().starts_with(char::is_alphabetic)
            );
        }
        assert_eq!(Names::new(" com.example.My_Job!").app_label, "com-example-my-job");
    }
}

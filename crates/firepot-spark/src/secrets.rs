//! Keeping secret settings out of what firepot prints.

const MARKS: [&str; 7] =
    ["secret", "password", "token", "access.key", "accesskey", "account.key", "private.key"];
const HIDDEN: &str = "(redacted)";

/// Whether a setting looks as if it holds a credential. Like Spark's own test, this reads the
/// value too, since JVM options and JDBC URLs carry passwords.
pub fn is_secret(key: &str, value: &str) -> bool {
    let (key, text) = (key.to_lowercase(), value.to_lowercase());
    let assigns = |mark: &&str| text.split(mark).skip(1).any(|rest| rest.starts_with(['=', ':']));
    // These only name a Kubernetes Secret.
    let names_secret = [".pullsecrets", ".secrets.", ".secretkeyref.", ".tokensecret."]
        .iter()
        .any(|part| key.starts_with("spark.kubernetes.") && key.contains(part));
    MARKS.iter().any(|mark| !names_secret && key.contains(mark))
        || MARKS.iter().any(assigns)
        || redact_urls(value) != value
}

pub fn redact<'a>(key: &str, value: &'a str) -> &'a str {
    if is_secret(key, value) { HIDDEN } else { value }
}

/// `text` without the `user:password@` of any URL in it.
pub fn redact_urls(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', ' ', '\n', ',']).next().unwrap_or_default();
        clean.push_str("://");
        match authority.rfind('@').filter(|at| authority[..*at].contains(':')) {
            Some(at) => clean.extend([HIDDEN, &part[at..]]),
            None => clean.push_str(part),
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_in_keys_values_and_urls() {
        assert!(is_secret("spark.hadoop.fs.s3a.secret.key", "x"));
        assert!(is_secret("spark.driver.extraJavaOptions", "-Ddb.Password=x"));
        assert!(is_secret("spark.jars", "a.jar,https://me:x@host/b.jar"));
        assert!(!is_secret("spark.jars", "abfs://container@account/tokenizer.jar"));
        assert_eq!(redact_urls("get https://me:p@ss@host/a@b"), "get https://(redacted)@host/a@b");
    }
}

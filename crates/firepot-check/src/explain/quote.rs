//! Making a log's words fit to show: no secrets, no control characters, and short.

use firepot_spark::redact_urls;

use super::pattern;

const LONGEST: usize = 300;
/// Of the start of a line whose point lies far within it.
const LEAD: usize = 60;

pub fn clean(text: &[u8]) -> String {
    const NAME: &str = r"(?:secret|passw(?:or)?d|pwd|token|credentials?|signature|\bsig|(?:access|account|private|api)[._-]?key)(?:[._-]?(?:key|id))?";
    const VALUE: &str = r#"(?:"[^"]*"|'[^']*'|[^\s&;]*[^\s&;,)\]}])"#;
    // After a colon or a space, prose is as likely as a value, unless the name is a key or a flag.
    let assigned = pattern!(&format!(
        r#"(?i)((?:{NAME}|account\.key[\w.]*)["']?\s*(?:=>?|->)\s*|{NAME}["']\s*:\s*|(?:passw(?:or)?d|[._-]{NAME}):\s*|--[\w-]*{NAME}\s+|\bBearer |Authorization: Basic ){VALUE}|\bA[KS]IA[A-Z0-9]{{16}}\b|\beyJ[\w-]+\.[\w-]+\.[\w-]+"#
    ));
    let text =
        redact_urls(&String::from_utf8_lossy(&assigned.replace_all(text, b"${1}(redacted)")));
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// `text`, shortened so that what starts at byte `point` stays.
pub fn excerpt(text: &[u8], point: usize) -> String {
    // Cleaned first, as a cut could part a secret from its name.
    let (whole, before) = (clean(text), clean(&text[..point]).len());
    let cut = |from: usize, length: usize| {
        let (from, to) =
            (whole.floor_char_boundary(from), whole.floor_char_boundary(from + length));
        format!("{}{}", &whole[from..to], if to < whole.len() { "..." } else { "" })
    };
    match whole.len() > LONGEST && before > 2 * LEAD {
        true => format!("{} {}", cut(0, LEAD), cut(before, LONGEST - LEAD)),
        false => cut(0, LONGEST),
    }
}

#[test]
fn secrets_go_and_prose_stays() {
    for secret in [
        "jdbc:postgresql://db/x?user=a&password=hunter2&ssl=true",
        "jdbc:mysql://me:hunter2@db/x",
        "Map(user -> a, password -> hunter2)",
        "{'api_key': 'my hunter2'}",
        "fs.s3a.secret.key=hunter2",
        "fs.azure.account.key.a.dfs.core.windows.net=hunter2",
        "aws_secret_access_key: hunter2",
        "https://a/b?X-Amz-Signature=hunter2&sig=hunter2",
        "job.py --db-password hunter2",
        "Authorization: Bearer hunter2",
    ] {
        let cleaned = clean(secret.as_bytes());
        assert!(!cleaned.contains("hunter2") && cleaned.contains("(redacted)"), "{cleaned}");
    }
    let prose =
        "Unexpected token: END; Invalid signature file digest; password authentication failed";
    assert_eq!(clean(prose.as_bytes()), prose);
}

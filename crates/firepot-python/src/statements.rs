//! Python source as logical lines, with no comments and with every string emptied.

/// Each with the number of the line where it starts, and with its indentation.
pub(crate) fn statements(text: &str) -> Vec<(usize, String)> {
    let mut rest = text.trim_start_matches('\u{feff}');
    let (mut found, mut code) = (Vec::new(), String::new());
    let (mut line, mut start, mut depth) = (1, 1, 0_usize);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => {
                length = string_length(rest.as_bytes());
                code.push_str("''");
            }
            '\\' if rest[1..].starts_with('\n') => length = 2,
            '\\' if rest[1..].starts_with("\r\n") => length = 3,
            '\r' => {}
            '\n' if depth > 0 => code.push(' '),
            '\n' => {
                found.push((start, std::mem::take(&mut code)));
                found.pop_if(|(_, code)| code.trim().is_empty());
                start = line + 1;
            }
            _ => {
                depth += usize::from("([{".contains(first));
                depth = depth.saturating_sub(usize::from(")]}".contains(first)));
                code.push(first);
            }
        }
        line += rest[..length].bytes().filter(|byte| *byte == b'\n').count();
        rest = &rest[length..];
    }
    found.extend((!code.trim().is_empty()).then_some((start, code)));
    found
}

/// `text` starts with the opening quote. An unclosed string of one line ends with that line.
fn string_length(text: &[u8]) -> usize {
    let quote = &text[..if text.starts_with(&[text[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while at < text.len() {
        match text[at] {
            b'\\' if text[at + 1..].starts_with(b"\r\n") => at += 3,
            b'\\' => at += 2,
            b'\n' if quote.len() == 1 => return at,
            _ if text[at..].starts_with(quote) => return at + quote.len(),
            _ => at += 1,
        }
    }
    text.len()
}

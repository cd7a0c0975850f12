//! The layouts of log entries: Spark's plain and JSON ones, and what other programs put in front.

use serde_json::Value;

use super::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// The level stands within this many bytes of a line's start, after a time and a thread.
const HEADER: usize = 96;

/// Without the time that `kubectl logs --timestamps` adds, or the header of Airflow's task log.
pub fn unwrap(line: &[u8]) -> &[u8] {
    let wrapper = match line {
        [b'[', b'2', ..] => pattern!(r"^\[\d{4}-[^\]]*\] \{\w+\.py:\d+\} INFO -(?: |$)"),
        [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => pattern!(r"^[\dT:.+-]+Z? "),
        _ => return line,
    };
    wrapper.find(line).map_or(line, |found| &line[found.end()..])
}

/// The level of the entry that this line starts, and what follows it. It runs on every line.
pub fn header(line: &[u8]) -> Option<(Level, &[u8])> {
    if !matches!(line.first()?, b'0'..=b'9' | b'[' | b'{' | b'I' | b'W' | b'E' | b'D' | b'F') {
        return None;
    }
    let (mut at, end) = (0, line.len().min(HEADER));
    while at < end {
        if line[at] >= b'D' && (at == 0 || matches!(line[at - 1], b' ' | b'[' | b'"' | b'\t')) {
            let found = match &line[at..] {
                [b'I', b'N', b'F', b'O', rest @ ..]
                | [b'D', b'E', b'B', b'U', b'G', rest @ ..]
                | [b'T', b'R', b'A', b'C', b'E', rest @ ..] => Some((Level::Info, rest)),
                [b'W', b'A', b'R', b'N', b'I', b'N', b'G', rest @ ..]
                | [b'W', b'A', b'R', b'N', rest @ ..] => Some((Level::Warning, rest)),
                [b'E', b'R', b'R', b'O', b'R', rest @ ..]
                | [b'F', b'A', b'T', b'A', b'L', rest @ ..] => Some((Level::Error, rest)),
                // Prose, such as `Exception in thread "main" PSQLException: ERROR: ...`.
                _ if at == 0 && line[0] <= b'Z' => return None,
                _ => None,
            };
            if let Some((level, [b' ' | b']' | b':' | b'"' | b'\t', rest @ ..])) = found {
                return Some((level, rest.trim_ascii_start()));
            }
        }
        at += 1;
    }
    None
}

/// A structured entry, as the lines that the plain layout has for it.
pub fn from_json(line: &[u8]) -> Option<String> {
    let entry: Value = serde_json::from_slice(line).ok()?;
    let text = |value: &'_ Value| value.as_str().unwrap_or_default().to_owned();
    let message = entry["msg"].as_str().or(entry["message"].as_str())?;
    let mut plain = format!("{} {}: {message}", entry["level"].as_str()?, text(&entry["logger"]));
    let thrown = &entry["exception"];
    if let Some(whole) = thrown["stacktrace"].as_str().or(thrown.as_str()) {
        plain += &format!("\n{whole}");
    } else if thrown.is_object() {
        plain += &format!("\n{}: {}", text(&thrown["class"]), text(&thrown["msg"]));
        for frame in thrown["stacktrace"].as_array().into_iter().flatten() {
            let [class, method, file] = ["class", "method", "file"].map(|key| text(&frame[key]));
            plain += &format!("\n\tat {class}.{method}({file}:{})", frame["line"]);
        }
    }
    Some(plain)
}

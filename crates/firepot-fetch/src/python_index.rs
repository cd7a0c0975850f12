//! Where the user's uv and pip settings say that Python packages are.

use std::path::{Path, PathBuf};

use firepot_content::read_text;
use firepot_spark::Environment;

/// The index that uv or pip would use.
pub fn python_index(environment: &Environment) -> String {
    let variables = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"];
    let named = variables.iter().find_map(|name| environment.get(name));
    named
        .map(String::from)
        .or_else(|| uv_index(environment))
        .or_else(|| pip_setting("index-url", environment).pop())
        .unwrap_or_else(|| "https://pypi.org/simple".to_owned())
}

/// The index in the user's or the system's `uv.toml`.
pub fn uv_index(environment: &Environment) -> Option<String> {
    let files = [config_folder(environment).join("uv/uv.toml"), "/etc/uv/uv.toml".into()];
    files.iter().find_map(|path| index_in_uv_file(path))
}

/// The words of one of pip's settings, from its variable or else its files.
pub fn pip_setting(name: &str, environment: &Environment) -> Vec<String> {
    let files = [
        config_folder(environment).join("pip/pip.conf"),
        environment.path("HOME").unwrap_or_default().join(".pip/pip.conf"),
        PathBuf::from("/etc/pip.conf"),
    ];
    let mut files = environment.path("PIP_CONFIG_FILE").into_iter().chain(files);
    let variable = environment.get(&format!("PIP_{}", name.replace('-', "_").to_uppercase()));
    let value = variable
        .map(String::from)
        .or_else(|| files.find_map(|path| setting_in(&read_text(&path).ok()?, name)));
    value.unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn config_folder(environment: &Environment) -> PathBuf {
    let home = environment.path("HOME").unwrap_or_default();
    environment.path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"))
}

fn index_in_uv_file(path: &Path) -> Option<String> {
    let settings: toml::Value = toml::from_str(&read_text(path).ok()?).ok()?;
    let mut indexes = settings.get("index").and_then(toml::Value::as_array).into_iter().flatten();
    let default =
        indexes.find(|index| index.get("default").and_then(toml::Value::as_bool) == Some(true));
    Some(
        default
            .and_then(|index| index.get("url"))
            .or(settings.get("index-url"))?
            .as_str()?
            .to_owned(),
    )
}

fn setting_in(ini: &str, name: &str) -> Option<String> {
    let mut lines = ini.lines();
    let first = lines.find_map(|line| {
        let (key, value) = line.split_once(['=', ':'])?;
        (key.trim().replace('_', "-") == name).then_some(value)
    })?;
    let continued = lines.take_while(|line| line.starts_with([' ', '\t']) && !line.contains('='));
    Some(continued.fold(first.to_owned(), |value, more| value + more))
}

#[test]
fn a_setting_may_go_on_over_lines() {
    let ini =
        "[global]\r\nextra_index_url =\r\n  https://a\r\n  https://b\r\nindex-url = https://c";
    assert_eq!(setting_in(ini, "extra-index-url").unwrap(), "  https://a  https://b");
    assert_eq!(setting_in(ini, "index-url").unwrap(), " https://c");
}

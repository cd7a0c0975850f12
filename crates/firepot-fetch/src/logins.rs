//! Logins inside URLs, which must reach the server and nothing else.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static URL: LazyLock<Regex> = LazyLock::new(|| {
    // anaconda.org and its look-alikes take a token in the path.
    let pattern =
        r"(?<scheme>[a-z0-9]+://)(?<login>[^/\s]*@)?(?<host>[^/\s,]+)(?<token>/t/[^/\s]+)?";
    Regex::new(pattern).expect("valid")
});

pub fn without_logins(text: &str) -> String {
    let bare = |url: &Captures| match &url["scheme"] {
        // Its user is only a name, such as `git`.
        "ssh://" if !url.name("login").is_some_and(|login| login.as_str().contains(':')) => {
            url[0].to_owned()
        }
        scheme => format!("{scheme}{}", &url["host"]),
    };
    URL.replace_all(text, bare).into_owned()
}

/// `url` with the login that any of `known` gives its host.
pub fn with_login(url: &str, known: &[String]) -> String {
    let restore = |bare: &Captures| {
        let mut all = known.iter().flat_map(|text| URL.captures_iter(text));
        let found = all.find(|other| {
            other["host"] == bare["host"]
                && other["scheme"] == bare["scheme"]
                && other.name("login").or(other.name("token")).is_some()
        });
        found.as_ref().unwrap_or(bare)[0].to_owned()
    };
    URL.replace(url, restore).into_owned()
}

#[test]
fn a_login_is_taken_out_and_put_back() {
    for url in [
        "git+https://${TOKEN}@git.example/a.git@main",
        "https://me:p@ss@index.example:8443/simple",
        "https://conda.example/t/secret/team",
    ] {
        let bare = without_logins(url);
        assert!(!["TOKEN", "p@ss", "secret"].iter().any(|secret| bare.contains(secret)));
        assert_eq!(with_login(&bare, &[format!("name @ {url}")]), url);
    }
    assert_eq!(without_logins("git+ssh://git@host/a,ftp://me:x@b"), "git+ssh://git@host/a,ftp://b");
    assert_eq!(
        with_login("http://a.example/", &["https://me:x@a.example".into()]),
        "http://a.example/"
    );
}

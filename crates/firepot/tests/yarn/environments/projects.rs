//! Each way of saying what a project needs.

use std::fs;

use super::{ENV, listed};
use crate::common::mirror::python_lab;
use crate::common::servers::Server;
use crate::common::user::User;

const PROJECT: &str = "[project]
name = 'job'
version = '2.5'
requires-python = '>=3.10'
dependencies = ['six<1.17', 'py4j', 'colorama; os_name == \"nt\"']
optional-dependencies = { net = ['idna==3.7'] }
[dependency-groups]
dev = ['iniconfig']
";
const SERVER: &str = "import functools, http.server, sys
class Private(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers['Authorization'] == 'Basic bWU6aHVudGVyMg==':
            return super().send_head()
        self.send_error(401)
    def log_message(*_): pass
handler = functools.partial(Private, directory=sys.argv[2])
http.server.ThreadingHTTPServer(('127.0.0.1', int(sys.argv[1])), handler).serve_forever()";

/// The lab's packages behind the login me:hunter2.
fn private_server(user: &User) -> Server {
    Server::start(|port| user.command("python3", &["-c", SERVER, port, &python_lab("")]))
}

fn url(server: &Server, login: &str, path: &str) -> String {
    format!("http://{login}127.0.0.1:{}/{path}", server.port)
}

#[test]
fn the_lock_keeps_versions_until_it_is_deleted() {
    let user = User::of_python();
    user.write("requirements.txt", "\u{feff}-r more/base.txt\r\n")
        .write("more/base.txt", "six\n-c 限制.txt");
    assert_eq!(user.write("more/限制.txt", "six<1.17").packages(), "six 1.16.0");
    assert_eq!(user.write("more/限制.txt", "").packages(), "six 1.16.0");
    assert_eq!(
        user.write("more/base.txt", "six\niniconfig").packages(),
        "iniconfig 2.0.0, six 1.16.0"
    );
    fs::remove_file(user.folder.join("firepot.lock")).unwrap();
    assert_eq!(user.packages(), "iniconfig 2.0.0, six 1.17.0");
}

#[test]
fn a_local_package_is_built_anew_after_each_edit_and_the_projects_own_stays_out() {
    let user = User::of_python();
    user.write_package(".", "job", "'six'").write_package("libs/我的 库", "mine", "");
    user.write("libs/我的 库/src/mine/old.py", "")
        .write("requirements.txt", "-e .\n-e './libs/我的 库'");
    assert_eq!(user.packages(), "mine 1.0, six 1.17.0");
    fs::remove_file(user.folder.join("libs/我的 库/src/mine/old.py")).unwrap();
    user.edit("libs/我的 库/src/mine/__init__.py", "1", "2").edit(
        "libs/我的 库/pyproject.toml",
        "[]",
        "['iniconfig']",
    );
    assert_eq!(user.packages(), "iniconfig 2.0.0, mine 1.0, six 1.17.0");
    user.in_archive("import mine, importlib.util as u; print(mine.VALUE, u.find_spec('mine.old'))")
        .prints("2 None");
    let lock = fs::read_to_string(user.folder.join("firepot.lock")).unwrap();
    assert!(lock.contains("path = \"libs/我的 库\"") && !lock.contains("/tmp"), "{lock}");
}

#[test]
fn uv_and_standard_locks_are_followed_without_dev_groups() {
    let user = User::of_python();
    user.write("pyproject.toml", PROJECT);
    assert_eq!(user.packages(), "six 1.16.0");
    user.shell("rm firepot.lock; $TOOLS/uv lock -q --default-index $PIP_INDEX_URL").ok();
    user.edit("pyproject.toml", "six<1.17", "six");
    assert_eq!(user.packages(), "six 1.16.0");
    assert_eq!(
        user.write("firepot.toml", "python.extras = ['net']").packages(),
        "idna 3.7, six 1.16.0"
    );
    user.edit("pyproject.toml", "'six'", "'six>=1.17'")
        .env()
        .fails_with("uv.lock is out of date: pyproject.toml needs six>=1.17")
        .says("uv lock");
    user.edit("pyproject.toml", "six>=1.17", "six");
    user.shell("$TOOLS/uv export -q --frozen --no-dev --extra net -o pylock.toml; rm uv.lock").ok();
    assert_eq!(user.packages(), "idna 3.7, six 1.16.0");
    assert!(!user.folder.join("firepot.lock").exists());
}

#[test]
fn a_workspace_member_gets_its_siblings_from_the_shared_lock() {
    let user = User::of_python();
    user.write(
        "pyproject.toml",
        "[tool.uv]\nworkspace.members = ['all/*']\nsources.mine.workspace = true",
    );
    user.write_package("all/job", "job", "'mine'")
        .write_package("all/mine", "mine", "'six'")
        .write_package("all/other", "other", "'idna'");
    user.shell("$TOOLS/uv lock -q --default-index $PIP_INDEX_URL").ok();
    assert_eq!(listed(&user.firepot(&[&ENV, &["all/job"]]).ok()), "mine 1.0, six 1.17.0");
}

#[test]
fn a_variable_in_a_requirement_is_followed_and_stays_out_of_the_lock() {
    let mut user = User::of_python();
    let server = private_server(&user);
    user.write(
        "requirements.txt",
        format!(
            "six==${{SIX}}\nidna @ {}",
            url(&server, "me:hunter2@", "pypi/files/idna-3.7-py3-none-any.whl?key=${KEY}")
        ),
    );
    for version in ["1.16.0", "1.17.0"] {
        user.variables.extend([("SIX", version.into()), ("KEY", "sesame".into())]);
        assert_eq!(user.packages(), format!("idna 3.7, six {version}"));
    }
    user.shell("grep -F '?key=${KEY}' firepot.lock").ok();
}

#[test]
fn poetry_locks_of_both_ages_are_followed() {
    let mut user = User::of_python();
    let server = private_server(&user);
    let project = "[tool.poetry]
package-mode = false
[tool.poetry.dependencies]
python = '^3.10'
six = '<1.17'
colorama = { version = '*', platform = 'win32' }
idna = { version = '3.7', optional = true }
[tool.poetry.extras]
net = ['idna']
[tool.poetry.group.dev.dependencies]
iniconfig = '*'
[[tool.poetry.source]]
name = 'team'
";
    user.write("pyproject.toml", format!("{project}url = '{}'", url(&server, "", "pypi/simple")));
    user.variables.extend([
        ("POETRY_HTTP_BASIC_TEAM_USERNAME", "me".into()),
        ("POETRY_HTTP_BASIC_TEAM_PASSWORD", "hunter2".into()),
        ("PIP_INDEX_URL", url(&server, "", "nothing")),
    ]);
    user.shell("POETRY_CACHE_DIR=../poetry POETRY_VIRTUALENVS_CREATE=false $TOOLS/poetry lock -q")
        .ok();
    user.edit("pyproject.toml", "'<1.17'", "'^1.0'");
    for _new_then_old in 0..2 {
        assert_eq!(user.write("firepot.toml", "").packages(), "six 1.16.0");
        assert_eq!(
            user.write("firepot.toml", "python.extras = ['net']").packages(),
            "idna 3.7, six 1.16.0"
        );
        user.shell("sed -i -E '/^(groups|markers) = /d' poetry.lock").ok();
    }
    assert!(!user.folder.join("firepot.lock").exists());
}

#[test]
fn a_script_brings_its_own_and_the_wheels_choose_the_python() {
    let user = User::of_python();
    user.write("requirements.txt", "six")
        .write("job.py", "# /// script\r\n# dependencies = ['numpy==2.2.6']\r\n# ///\r\n");
    let ran = user.firepot(&[&["env", "job.py", "-o", "../env.tar.gz", "--json"]]).ok();
    assert_eq!((listed(&ran).as_str(), &ran.json()["python"]), ("numpy 2.2.6", &"3.10".into()));
}

#[test]
fn pip_keeps_what_conda_installed_unless_it_must_not() {
    let user = User::of_python();
    let file =
        "dependencies:\n- idna\n- pip:\n  - -r more.txt\nvariables:\n  TEAM: 数据 $a\n  LEVEL: 3";
    user.write("environment.yml", file).write("more.txt", "requests");
    assert!(!user.env().ok().stderr.contains("replaces"));
    user.write("more.txt", "requests\nidna==3.7").env().ok().says("pip's idna replaces conda's");
    let program = "import importlib.metadata as m, os
print([d.version for d in m.distributions(name='idna')], os.environ['TEAM'], os.environ['LEVEL'])";
    user.in_archive(program).prints("['3.7'] 数据 $a 3");
}

#[test]
fn logins_reach_private_servers_and_nothing_else() {
    let mut user = User::of_python();
    let server = private_server(&user);
    let cache = user.cache().display().to_string();
    user.variables.extend([
        ("PIP_INDEX_URL", String::new()),
        ("SECRET", "hunter2".into()),
        ("FIREPOT_CACHE_DIR", cache.clone()),
    ]);
    let file = format!(
        "channels: ['{}']\ndependencies:\n- pip:\n  - --index-url {}\n  - six\n  - idna @ {}",
        url(&server, "me:hunter2@", "conda/conda-forge"),
        url(&server, "me:${SECRET}@", "pypi/simple"),
        url(&server, "me:hunter2@", "pypi/files/idna-3.7-py3-none-any.whl"),
    );
    let ran = user.write("environment.yml", file).env().ok();
    assert_eq!(listed(&ran), "idna 3.7, six 1.17.0");
    let failed =
        user.edit("environment.yml", "idna-3.7", "idna-0.0").firepot(&[&ENV]).fails_with("idna");
    assert!(!format!("{ran:?}{failed:?}").contains("hunter2"));
    user.shell(&format!("! grep -rl 'me:hunter2' firepot.lock {cache}")).ok();
}

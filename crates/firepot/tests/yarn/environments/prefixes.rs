//! `firepot env --prefix`.

use super::listed;
use crate::common::user::User;

const PACK: [&str; 6] = ["env", "--prefix", "../prefix", "-o", "../env.tar.gz", "--json"];
const INSTALL: &str = "$TOOLS/uv pip install -q --python ../prefix --default-index $PIP_INDEX_URL";

#[test]
fn a_virtual_environment_gets_an_interpreter_and_its_editable_packages() {
    let user = User::of_python();
    user.write_package(".", "job", "'six', 'py4j'").write_package("../lib", "mine", "");
    user.shell(&format!(
        "/usr/bin/python3 -m venv --without-pip ../prefix; {INSTALL} -e . -e ../lib"
    ))
    .ok();
    assert_eq!(
        listed(&user.firepot(&[&PACK]).ok().says("leaving out job")),
        "mine 1.0, six 1.17.0"
    );
    user.shell("rm -r ../prefix ../lib").ok();
    let program =
        "import mine, os, six, sys\nprint(mine.VALUE, '解 压' in os.path.realpath(sys.executable))";
    user.in_archive(program).prints("1 True");
    user.firepot(&[&["env", "--prefix", ".", "-o", "x.tar.gz"]])
        .fails_with("neither a conda nor a virtual");
}

#[test]
fn a_conda_environment_that_pip_has_changed_is_packed_as_it_is() {
    let user = User::of_python();
    let create = "micromamba create -qy -r ../mamba -p ../prefix --override-channels -c $CONDA_CHANNEL_ALIAS/conda-forge python=3.10 idna";
    user.shell(&format!("MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY=false MAMBA_REGISTER_ENVS=false {create}; {INSTALL} idna==3.7 requests")).ok();
    user.firepot(&[&PACK]).ok();
    user.shell("echo 'EDITED = True' >>../prefix/lib/python3.10/site-packages/idna/new.py").ok();
    user.firepot(&[&PACK]).ok();
    user.shell("rm -r ../prefix").ok();
    let program = "import idna.new, zoneinfo\nprint(idna.__version__, idna.new.EDITED, '解 压' in zoneinfo.TZPATH[0])";
    user.in_archive(program).prints("3.7 True True");
    user.shell("cat '../解 压'/conda-meta/python-3.10.*.json").prints(r#""subdir":"linux-64"}"#);
    user.shell("'../解 压/bin/normalizer' --version").prints("Python 3.10");
}

//! Packages that cannot be had, and packages that must be compiled.

use super::ENV;
use crate::common::user::User;

const SETUP: &str = "import setuptools\nsetuptools.setup(name='fast', version='1.0', ext_modules=[setuptools.Extension('fast', ['fast.c'])])";
const SOURCE: &str = r#"#include <Python.h>
#include <dlfcn.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "compiled"};
PyMODINIT_FUNC PyInit_fast(void) { dlerror(); return PyModule_Create(&module); }"#;

/// Its `dlerror` is new in glibc 2.34.
fn with_source_package(source: &str) -> User {
    let user = User::of_python();
    user.write("fast-1.0/setup.py", SETUP).write("fast-1.0/fast.c", source);
    user.write("fast-1.0/PKG-INFO", "Metadata-Version: 2.2\nName: fast\nVersion: 1.0\n");
    user.shell("mkdir wheels; tar -czf wheels/fast-1.0.tar.gz fast-1.0").ok();
    user.write("requirements.txt", "--find-links wheels\nfast\nsix");
    user
}

#[test]
fn a_package_with_no_wheel_is_built_only_for_a_target_that_this_machine_fits() {
    let user = with_source_package(SOURCE);
    user.env()
        .fails_with("fast was compiled on this machine and needs glibc 2.34")
        .says("glibc = \"2.34\"");
    user.firepot(&[&ENV, &["--platform", "linux/arm64"]])
        .fails_with("cannot install fast 1.0")
        .says("cannot compile for linux/arm64");
    user.write("firepot.toml", "runtime.glibc = '2.34'").env().ok();
    user.in_archive("import fast; print(fast.__doc__)").prints("compiled");
}

#[test]
fn a_failed_build_names_the_package_and_skip_leaves_it_out() {
    let user = with_source_package("#error no such library");
    user.env()
        .fails_with("cannot install fast 1.0")
        .says("no such library")
        .says("skip = [\"fast\"]");
    assert_eq!(user.write("firepot.toml", "python.skip = ['Fast']").packages(), "six 1.17.0");
}

#[test]
fn wrong_pins_and_hashes_name_the_package_and_lose_nothing() {
    let user = User::of_python();
    user.write("requirements.txt", "six==1.16.0").env().ok();
    let state = || user.shell("cat firepot.lock ../env.tar.gz | sha256sum").ok().stdout;
    let before = state();
    user.write("requirements.txt", format!("six==1.16.0 --hash=sha256:{}", "0".repeat(64)));
    user.env().fails_with("cannot install six 1.16.0").says("correct the hash");
    user.write("requirements.txt", "six==0.0.1").env().fails_with("six==0.0.1").says("loosen");
    user.write("requirements.txt", "-r gone.txt").env().fails_with("gone.txt");
    user.write("environment.yml", "dependencies: [idna=0.0.1]")
        .env()
        .fails_with("idna")
        .says("loosen");
    assert_eq!(state(), before);
    user.write("firepot.lock", "<<<<<<< HEAD").env().fails_with("firepot.lock").says("delete it");
    user.write("firepot.lock", "version = 2").env().fails_with("from a later firepot");
}

//! What `firepot env` writes.

use std::fs;

use crate::common::user::{User, files_under};

#[test]
fn an_archive_runs_in_a_root_that_has_only_glibc() {
    let user = User::of_python();
    user.copy_forecast(false);
    user.env().ok();
    let program = "import datetime, os, sqlite3, ssl, sys, time, zoneinfo
opened = []
sys.addaudithook(lambda event, args: event == 'compile' and opened.append(args[1]))
import numpy, pandas, pyarrow, requests, sklearn.linear_model
print('compiled', [name for name in opened if str(name).endswith('.py')])
print('authorities', ssl.create_default_context().cert_store_stats()['x509_ca'] > 100)
print(datetime.datetime.fromtimestamp(0, zoneinfo.ZoneInfo('Asia/Tokyo')), time.localtime(0).tm_hour)
print(pyarrow.array(pandas.Series(numpy.eye(2) @ [1, 2])).to_pylist())";
    user.write("root/program.py", program);
    let script = r#"mkdir -p 'root/any 位置' root/dev; tar -xzf ../env.tar.gz -C 'root/any 位置'
        dpkg -L libc6 | grep -E '\.so\.[0-9]$' | xargs cp --parents -t root
        mknod root/dev/null c 1 3; mknod root/dev/urandom c 1 9; mkdir root/proc
        unshare --mount sh -c "mount --rbind /proc root/proc; env -i TZ=Asia/Tokyo $(which chroot) root '/any 位置/bin/python' /program.py""#;
    user.shell(script)
        .prints("compiled []\nauthorities True\n1970-01-01 09:00:00+09:00 9\n[1.0, 2.0]\n");
    user.shell("'root/any 位置/bin/f2py' -v").prints("2.2.6");
}

#[test]
fn an_arm64_archive_holds_only_arm64_binaries() {
    const AARCH64: u8 = 183;
    let user = User::of_python();
    user.write("requirements.txt", "numpy==2.2.6");
    user.firepot(&[&super::ENV, &["--platform", "linux/arm64"]]).ok();
    user.shell("mkdir arm; tar -xzf ../env.tar.gz -C arm; ls arm/lib/python3.10/site-packages/numpy/__pycache__/version*").ok();
    let files = files_under(&user.folder.join("arm"))
        .into_iter()
        .map(|path| (fs::read(&path).unwrap(), path));
    let binaries = Vec::from_iter(files.filter(|(bytes, _)| bytes.starts_with(b"\x7fELF")));
    assert!(binaries.len() > 50);
    for (bytes, path) in binaries {
        assert_eq!(bytes[18], AARCH64, "{}", path.display());
    }
}

#[test]
fn sets_that_hold_none_compile_to_the_same_bytes_every_time() {
    let user = User::of_python();
    let sets = (0..300).map(|number| {
        format!("    if x in {{None, (None, {number}), 'a{number}', 'b', 2.5}}: n += 1\n")
    });
    user.write_package("lib", "mine", "").write("requirements.txt", "./lib");
    user.write(
        "lib/src/mine/__init__.py",
        format!("def count(x):\n    n = 0\n{}    return n", String::from_iter(sets)),
    );
    let program = "import hashlib, mine
assert [mine.count(x) for x in (None, (None, 7), 'c')] == [300, 1, 0]
assert sum(isinstance(value, frozenset) for value in mine.count.__code__.co_consts) == 300
print(hashlib.sha256(open(mine.__cached__, 'rb').read()).hexdigest())";
    let [first, second] = ["1", "2"].map(|edit| {
        user.write("lib/README", edit).env().ok();
        user.in_archive(program).ok().stdout
    });
    assert_eq!(first, second);
}

#[test]
fn another_machine_builds_the_same_bytes_and_a_change_redoes_one_package() {
    let (first, mut second) = (User::of_python(), User::of_python().with_plain_folder());
    let cache = second.scratch.path().join("own 缓存");
    second.variables.extend([
        ("FIREPOT_CACHE_DIR", cache.display().to_string()),
        ("UV_CACHE_DIR", cache.join("uv").display().to_string()),
    ]);
    let archives = [&first, &second].map(|user| {
        user.write("requirements.txt", "six==1.16.0\nrequests").env().ok();
        (
            fs::read(user.folder.join("../env.tar.gz")).unwrap(),
            fs::read(user.folder.join("firepot.lock")).unwrap(),
        )
    });
    assert!(archives[0] == archives[1]);

    let entries = || fs::read_dir(cache.join("v1/entries")).unwrap().count();
    let before = entries();
    let debug = "$TOOLS/uv pip install -q --link-mode hardlink --default-index $PIP_INDEX_URL --target ../own six==1.17.0
        echo '__version__ = \"edited through a hard link\"' >>../own/six.py";
    second.shell(debug).ok();
    second.edit("requirements.txt", "1.16.0", "1.17.0").env().ok();
    assert_eq!(entries() - before, 2, "six's files, and their compressed bytes");
    second.write("../env.tar.gz", "damaged").env().ok();
    second.in_archive("import six; print(six.__version__)").prints("1.17.0");
}

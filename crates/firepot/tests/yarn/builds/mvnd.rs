use super::edit_loop::{self, MAIN};
use super::{Developer, output};
use crate::common::user::{eventually, files_under};
use crate::maven_project::{CSV, pom, printing};

#[test]
#[ignore = "needs MVND_HOME, since no package registry has mvnd"]
fn a_running_mvnd_is_never_stale() {
    let user = Developer::with_mvnd();
    let modules = "<packaging>pom</packaging><modules><module>the core</module><module>job</module><module>broken</module></modules>";
    user.write("pom.xml", pom("test:all:1", &[], modules));
    user.write("the core/pom.xml", pom("test:core:1", &[], ""));
    user.write("broken/pom.xml", pom("test:broken:1", &["no:such:1"], ""));
    let job = pom("test:job:1", &["test:core:1", CSV], "");
    user.write(
        "job/pom.xml",
        job.replace("1.10.0</version>", "1.10.0</version><scope>   test</scope>"),
    );
    user.write("firepot.toml", "[maven]\nargs = ['-Dpassword=hunter2']");
    edit_loop::every_change_takes_effect(&user, ["job/pom.xml", "   test<", "compile<"]);
    eventually("the earlier daemon has ended", || user.daemons().len() == 1);
    edit_loop::the_module_is_chosen_by_name_folder_or_main(&user);
    for file in [user.cache(), user.scratch.path().join("mvnd")]
        .iter()
        .flat_map(|folder| files_under(folder))
    {
        let bytes = std::fs::read(&file).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"), "{}", file.display());
    }

    user.stop_daemons();
    user.write("firepot.toml", "daemon = false").write(MAIN, printing("Main", "1"));
    assert_eq!((output(&user), user.daemons()), ("1".into(), Vec::new()));
}

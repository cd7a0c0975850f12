//! sbt, Gradle and mvnd: never stale with a daemon running, and building only what is needed.

mod developer;
mod edit_loop;
mod gradle;
mod mvnd;
mod sbt;

use std::fs::File;

pub use developer::Developer;

use crate::common::user::User;

pub fn output(user: &User) -> String {
    user.firepot(&[&["run"]]).ok().stdout.trim().to_owned()
}

pub fn is_reused(user: &User) -> bool {
    user.firepot(&[&["build", "--json"]]).ok().json()["build_reused"] == true
}

pub fn libraries(user: &User) -> String {
    user.firepot(&[&["build", "--json"]]).ok().json()["app"]["libraries"].to_string()
}

pub fn edit_keeping_mtime(user: &User, name: &str, from: &str, to: &str) {
    let modified = user.folder.join(name).metadata().unwrap().modified().unwrap();
    user.edit(name, from, to);
    File::open(user.folder.join(name)).unwrap().set_modified(modified).unwrap();
}

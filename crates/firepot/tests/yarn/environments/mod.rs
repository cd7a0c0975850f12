//! Python environments, with real uv, Poetry, conda packages and compilers.

mod archives;
mod jobs;
mod mistakes;
mod prefixes;
mod projects;

use crate::common::user::{Ran, User};

const ENV: [&str; 6] = ["env", "--output", "../env.tar.gz", "--python", "3.10", "--json"];

impl User {
    fn of_python() -> Self {
        Self::new().with_mirror()
    }

    fn env(&self) -> Ran {
        self.firepot(&[&ENV])
    }

    /// What `firepot env` packs, less the setuptools that every environment has.
    #[track_caller]
    fn packages(&self) -> String {
        listed(&self.env().ok())
    }

    /// Unpacks the archive afresh and runs a program on its Python.
    #[track_caller]
    fn in_archive(&self, program: &str) -> Ran {
        self.write("../program.py", program).shell(
            "cd ..; rm -rf '解 压'; mkdir '解 压'; tar -xzf env.tar.gz -C '解 压'; '解 压/bin/python' program.py",
        )
    }

    /// A package that setuptools builds, with one module.
    fn write_package(&self, folder: &str, name: &str, dependencies: &str) -> &Self {
        let project = format!(
            "[project]\nname = '{name}'\nversion = '1.0'\ndependencies = [{dependencies}]\n"
        );
        self.write(&format!("{folder}/pyproject.toml"), project)
            .write(&format!("{folder}/src/{name}/__init__.py"), "VALUE = 1")
    }
}

fn listed(ran: &Ran) -> String {
    let packages: Vec<String> = serde_json::from_value(ran.json()["packages"].clone()).unwrap();
    Vec::from_iter(packages.into_iter().filter(|name| !name.starts_with("setuptools"))).join(", ")
}

//! A user whose Python and conda packages come from the lab's copies.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::user::{Ran, User, lab};

const FORECAST: &str =
    "https://shop.example/?q=Lima+%26+Cusco: 18.0\nhttps://shop.example/?q=Oslo: 5.0\n";
const CONDA_FILE: &str = "channels: [conda-forge]
dependencies:
  - python=3.10
  - numpy
  - pandas
  - scikit-learn
  - pip:
      - pyarrow==21.0.0
      - requests==2.32.3
";

/// One for all tests, since each would spend seconds on the interpreter. Another build of firepot
/// gets another, as its packages may differ.
static SHARED_CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = fs::metadata(env!("CARGO_BIN_EXE_firepot")).unwrap().modified().unwrap();
    let all = Path::new(env!("CARGO_TARGET_TMPDIR")).join("environments");
    let cache =
        all.join(built.duration_since(std::time::UNIX_EPOCH).unwrap().as_nanos().to_string());
    if !cache.exists() {
        let _ = fs::remove_dir_all(&all);
    }
    cache
});

pub fn python_lab(name: &str) -> String {
    lab().join("python").join(name).display().to_string()
}

impl User {
    /// uv is not on `PATH`, so firepot fetches it.
    pub fn with_mirror(mut self) -> Self {
        self.variables.extend([
            ("CONDA_CHANNEL_ALIAS", format!("file://{}", python_lab("conda"))),
            ("PIP_INDEX_URL", format!("file://{}", python_lab("pypi/simple"))),
            ("PIP_FIND_LINKS", String::new()),
            ("UV_CACHE_DIR", SHARED_CACHE.join("uv").display().to_string()),
            ("FIREPOT_CACHE_DIR", SHARED_CACHE.display().to_string()),
            ("TOOLS", python_lab("tools/bin")),
        ]);
        self
    }

    /// The example that uses pandas UDFs, with its requirements or with a conda file instead.
    pub fn copy_forecast(&self, uses_conda: bool) {
        self.copy_example("python-forecast");
        self.write("firepot.toml", "runtime.python = '3.10'\n");
        if uses_conda {
            fs::remove_file(self.folder.join("requirements.txt")).unwrap();
            self.write("environment.yml", CONDA_FILE);
        }
    }
}

impl Ran {
    /// The interpreters are given as patterns for the end of their folders.
    #[track_caller]
    pub fn forecasts(self, driver: &str, executor: &str) -> Self {
        let expected =
            format!(r"(?m)^driver: /.*{driver}/bin/python\nexecutor: .*{executor}/bin/python$");
        let ran = self.prints(FORECAST);
        assert!(Regex::new(&expected).unwrap().is_match(&ran.stdout), "{}", ran.stdout);
        ran
    }
}

//! What a process finds when it starts in an image.

use crate::Base;

impl Base {
    /// False only if there is certainly nothing at that path.
    pub fn may_have(&self, path: &str) -> bool {
        self.facts.may_have(path)
    }

    pub fn working_folder(&self) -> &str {
        self.config["config"]["WorkingDir"].as_str().filter(|path| !path.is_empty()).unwrap_or("/")
    }

    /// Of the image's user, unless that is root or has no entry in `/etc/passwd`.
    pub fn home(&self) -> Option<String> {
        let user = self.config["config"]["User"].as_str()?.split(':').next()?;
        let passwd = String::from_utf8(self.facts.read("/etc/passwd")?).ok()?;
        passwd.lines().find_map(|line| match Vec::from_iter(line.split(':'))[..] {
            [name, _, uid, _, _, home, ..] if uid != "0" && [name, uid].contains(&user) => {
                Some(home.to_owned())
            }
            _ => None,
        })
    }
}

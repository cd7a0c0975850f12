//! Files that are neither on this machine nor on the staging file system. As in Spark, the client
//! reads them, so the nodes need neither a route nor a login to where they lie.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use firepot_content::{Blob, Digest, map_parallel};
use firepot_fetch::reqwest::StatusCode;
use firepot_fetch::{Fetched, HttpError, fetch_source};
use firepot_hadoop::{FileSystem, explain_failure, is_supported};
use firepot_report::{Hint, causes, interrupt};
use firepot_spark::{Location, Resource, Submission, Url};

use crate::delivery::SparkFiles;
use crate::hand_over::is_same_file_system;
use crate::{Yarn, in_place};

fn is_on_server(url: &Url) -> bool {
    matches!(url.scheme.as_str(), "http" | "https" | "ftp")
}

fn is_readable(url: &Url) -> bool {
    is_on_server(url) || is_supported(url)
}

/// Why only Spark's client can read one of the files, if that is so.
pub(crate) fn needs_jvm(submission: &Submission, spark: &mut SparkFiles) -> Option<String> {
    let app = &submission.app;
    let lists = [&app.jars, &app.py_files, &app.files, &app.archives].into_iter().flatten();
    let mut all = lists.chain([&app.primary]).chain(spark.all().map(|resource| &*resource));
    all.find_map(|resource| match &resource.location {
        Location::Remote(url) if !is_readable(url) => {
            Some(format!("firepot has no client for `{}:` URLs", url.scheme))
        }
        _ => resource.is_folder_here().then(|| format!("{} is a folder", resource.file_name())),
    })
}

impl Yarn<'_> {
    /// Expands remote globs, and brings here what lies on another file system or a server.
    pub(crate) fn gather(&self, submission: &mut Submission, spark: &mut SparkFiles) -> Result<()> {
        let app = &mut submission.app;
        for list in
            [&mut app.jars, &mut app.py_files, &mut app.files, &mut app.archives, &mut spark.jars]
        {
            self.expand_globs(list)?;
        }
        self.bring_here(app.code().chain(spark.all()).collect(), true)?;
        self.bring_here(app.files.iter_mut().chain(&mut app.archives).collect(), false)
    }

    /// Java may have a proxy, a certificate or a credential provider that firepot lacks, so most
    /// failures are a reason to hand over. `submission` is then left as it was.
    pub(crate) fn gather_or_step_back(
        &self,
        submission: &mut Submission,
        spark: &mut SparkFiles,
    ) -> Result<Option<String>> {
        let as_given = submission.app.clone();
        let Err(error) = self.gather(submission, spark) else { return Ok(None) };
        let is_absent = |cause: &(dyn Error + 'static)| {
            matches!(cause.downcast_ref(), Some(HttpError::Status(StatusCode::NOT_FOUND)))
                || cause
                    .downcast_ref()
                    .is_some_and(|error: &io::Error| error.kind() == ErrorKind::NotFound)
        };
        if error.chain().any(is_absent) || interrupt::requested() {
            return Err(error);
        }
        submission.app = as_given;
        Ok(Some(format!("a file could not be read here: {}", causes(&error).join(": "))))
    }

    /// So that a hand-over's code comes from the store too. Spark's client fetches what is left.
    pub(crate) fn gather_code_if_possible(&self, submission: &mut Submission) {
        let app = &mut submission.app;
        let mut jars = app.jars.clone();
        if self.expand_globs(&mut jars).is_ok() {
            app.jars = jars;
            let _ = self.bring_here(app.code().collect(), true);
        }
    }

    fn expand_globs(&self, list: &mut Vec<Resource>) -> Result<()> {
        for resource in std::mem::take(list) {
            match &resource.location {
                Location::Remote(url) if is_supported(url) && Url::is_glob(&url.path) => {
                    let url = self.conf.qualify(url)?;
                    let matches = in_place::matches(&url, self.files_at(&url)?.as_ref())?;
                    list.extend(resource.at_each(matches)?);
                }
                _ => list.push(resource),
            }
        }
        Ok(())
    }

    fn bring_here(&self, resources: Vec<&mut Resource>, is_code: bool) -> Result<()> {
        let (staging, mut foreign) = (self.staging_folder(""), Vec::new());
        for resource in resources {
            if let Location::Remote(url) = &resource.location
                && is_readable(url)
            {
                let url = self.conf.qualify(url)?;
                foreign.extend((!is_same_file_system(&url, &staging)).then_some((url, resource)));
            }
        }
        let copies = map_parallel(&foreign, |(url, _)| self.copy_of(url, is_code))?;
        for ((_, resource), copy) in foreign.into_iter().zip(copies) {
            resource.location = Location::Made(copy);
        }
        Ok(())
    }

    /// Code is kept, and fetched again only when it has changed. Other files may hold secrets.
    fn copy_of(&self, url: &Url, is_code: bool) -> Result<Blob> {
        let key = Digest::of_key(&("source", url.to_string()));
        let kept = self.cache.recall::<(String, PathBuf)>(&key);
        let (known, path) = kept.filter(|(_, path)| self.cache.still_keeps(path)).unzip();
        let mut file = self.cache.unnamed_file()?;
        let fetched = match is_on_server(url) {
            true => fetch_source(&self.with_login(url)?, known.as_deref(), &mut file)?,
            false => read(self.files_at(url)?.as_ref(), url, known.as_deref(), &mut file)?,
        };
        let Fetched::New(version) = fetched else {
            return Blob::from_file(url.file_name(), path.context("the server sent no file")?);
        };
        let blob = Blob::from_unnamed_file(url.file_name(), file)?;
        let Some(version) = version.filter(|_| is_code) else { return Ok(blob) };
        let path = self.cache.keep(blob)?;
        self.cache.remember(&key, &(version, &path));
        Blob::from_file(url.file_name(), path)
    }

    /// Hadoop's settings can hold an FTP server's login.
    fn with_login(&self, url: &Url) -> Result<firepot_fetch::Url> {
        let mut url: firepot_fetch::Url = url.to_string().parse()?;
        let host = url.host_str().unwrap_or_default().to_owned();
        let setting = |name| self.conf.get(&format!("fs.ftp.{name}.{host}"));
        if url.scheme() == "ftp" && url.password().is_none() {
            let escaped = |name| setting(name).map(|text| text.replace('%', "%25"));
            let user = escaped("user").filter(|_| url.username().is_empty());
            // These fail only for a URL with no host, which cannot be fetched either.
            let _ = user.map(|user| url.set_username(&user));
            let _ = url.set_password(escaped("password").as_deref());
        }
        Ok(url)
    }
}

fn read(files: &dyn FileSystem, url: &Url, known: Option<&str>, to: &mut File) -> Result<Fetched> {
    let failure = |error: io::Error| explain_failure(error, "read", url);
    let version = files.version(&url.path).map_err(failure)?;
    if known.is_some() && known == version.as_deref() {
        return Ok(Fetched::Unchanged);
    }
    let from = match files.open(&url.path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let absent = io::Error::new(error.kind(), format!("{url} does not exist"));
            return Err(absent.hint("check the path, or pass a file on this machine"));
        }
        opened => opened.map_err(failure)?,
    };
    io::copy(&mut BufReader::with_capacity(1 << 20, from), to).map_err(failure)?;
    let is_same = files.version(&url.path).map_err(failure)? == version;
    ensure!(is_same, "{url} changed while it was being read");
    Ok(Fetched::New(version))
}

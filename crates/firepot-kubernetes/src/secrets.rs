//! Whatever reaches the driver in a Secret: its credentials, the user's, Kerberos, and `--files`.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use firepot_content::read_text;
use firepot_report::{bytes, refuse};
use firepot_spark::{Language, Location, Resource};
use serde_json::json;

use crate::K;
use crate::spec::{Spec, client_path, file_name, push};

pub(crate) const FILES_VOLUME: &str = "firepot-files";
const FILES_FOLDER: &str = "/opt/firepot/files";
const CREDENTIALS_FOLDER: &str = "/mnt/secrets/spark-kubernetes-credentials";
const KEYTAB_FOLDER: &str = "/mnt/secrets/kerberos-keytab";
const TOKENS_FOLDER: &str = "/mnt/secrets/hadoop-credentials";
const LARGEST_SECRET: u64 = 1 << 20;

fn encoded(path: &Path) -> Result<String> {
    Ok(BASE64_STANDARD
        .encode(std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?))
}

impl Spec<'_> {
    fn mount_secret(&mut self, volume: &str, secret: &str, folder: &str) {
        self.mount(
            volume,
            json!({ "secret": { "secretName": secret } }),
            json!({ "mountPath": folder }),
        );
    }

    /// How the driver logs in to Kubernetes.
    pub fn add_credentials(&mut self) -> Result<()> {
        let token =
            self.get("authenticate.driver.oauthToken").map(|token| BASE64_STANDARD.encode(token));
        let mut given = vec![("oauthTokenFile", "oauth-token", token)];
        for (setting, key) in [
            ("caCertFile", "ca-cert"),
            ("clientKeyFile", "client-key"),
            ("clientCertFile", "client-cert"),
        ] {
            given.push((
                setting,
                key,
                self.file(&format!("authenticate.driver.{setting}"))?
                    .as_deref()
                    .map(encoded)
                    .transpose()?,
            ));
        }
        let mut data = Vec::new();
        for (setting, key, value) in
            given.into_iter().filter_map(|(setting, key, value)| Some((setting, key, value?)))
        {
            self.settings.derive_if_unset(
                &format!("{K}.authenticate.driver.mounted.{setting}"),
                format!("{CREDENTIALS_FOLDER}/{key}"),
            );
            data.push((key.to_owned(), value));
        }
        for (key, _) in
            self.submission.settings.iter().filter(|(key, _)| key.ends_with("oauthToken"))
        {
            self.settings.derive(key, "<present_but_redacted>");
        }
        if !data.is_empty() {
            let secret = self.add_data("Secret", self.name("kubernetes-credentials"), data);
            self.mount_secret("kubernetes-credentials", &secret, CREDENTIALS_FOLDER);
        } else if let Some(account) = self.get("authenticate.driver.serviceAccountName") {
            self.pod["spec"]["serviceAccountName"] = account.into();
        }
        Ok(())
    }

    pub fn add_secrets(&mut self) -> Result<()> {
        for (secret, folder) in self.under("driver.secrets") {
            self.mount_secret(&format!("{secret}-volume"), &secret, &folder);
        }
        for (variable, reference) in self.under("driver.secretKeyRef") {
            let Some((name, key)) = reference.split_once(':') else {
                refuse!("{K}.driver.secretKeyRef.{variable} names no key"; "write it as SECRET:KEY");
            };
            self.add_secret_variable(&variable, name, key);
        }
        Ok(())
    }

    pub fn add_secret_variable(&mut self, variable: &str, secret: &str, key: &str) {
        push(
            &mut self.container["env"],
            json!({ "name": variable, "valueFrom": { "secretKeyRef": { "name": secret, "key": key } } }),
        );
    }

    pub fn add_kerberos(&mut self) -> Result<()> {
        let krb5 = match self.file("kerberos.krb5.path")? {
            Some(path) => {
                let map = self.add_data(
                    "ConfigMap",
                    self.name("krb5-file"),
                    [(file_name(&path), read_text(&path)?)],
                );
                Some(
                    json!({ "name": map, "items": [{ "key": file_name(&path), "path": "krb5.conf" }] }),
                )
            }
            None => self.get("kerberos.krb5.configMapName").map(|name| json!({ "name": name })),
        };
        if let Some(map) = krb5 {
            self.mount(
                "krb5-file",
                json!({ "configMap": map }),
                json!({ "mountPath": "/etc/krb5.conf", "subPath": "krb5.conf" }),
            );
        }
        if let Some(keytab) =
            self.submission.settings.resources("spark.kerberos.keytab")?.pop().and_then(client_path)
        {
            let secret = self.add_data(
                "Secret",
                self.name("kerberos-keytab"),
                [(file_name(&keytab), encoded(&keytab)?)],
            );
            self.mount_secret("kerberos-keytab", &secret, KEYTAB_FOLDER);
            self.settings
                .derive("spark.kerberos.keytab", format!("{KEYTAB_FOLDER}/{}", file_name(&keytab)));
        } else if let Some((secret, key)) =
            self.get("kerberos.tokenSecret.name").zip(self.get("kerberos.tokenSecret.itemKey"))
        {
            self.mount_secret("hadoop-secret", secret, TOKENS_FOLDER);
            self.add_variable("HADOOP_TOKEN_FILE_LOCATION", &format!("{TOKENS_FOLDER}/{key}"));
        }
        Ok(())
    }

    /// Each file on this machine goes into a Secret that the driver mounts, and Spark's driver
    /// passes it on to the executors. Then the lists become settings.
    pub fn add_files(&mut self) -> Result<()> {
        let app = &self.submission.app;
        let (mut files, mut archives, mut sources) =
            (app.files.clone(), app.all_archives(), Vec::new());
        for (resource, is_archive) in files
            .iter_mut()
            .map(|file| (file, false))
            .chain(archives.iter_mut().map(|archive| (archive, true)))
        {
            let Some(blob) = resource.blob()? else { continue };
            if blob.size > LARGEST_SECRET {
                refuse!(
                    "{} is {}, and a Secret holds 1 MiB at most", blob.name, bytes(blob.size);
                    "pass a URL that the pods can read, bake it in with [platform.files], or set {K}.file.upload.path"
                );
            }
            let mut content = Vec::new();
            blob.write_to(&mut content)?;
            // Spark gives an alias to archives only, so a file is mounted under its own.
            let path = format!(
                "{}/{}",
                sources.len(),
                if is_archive { blob.name } else { resource.link_name() }
            );
            let secret = self.add_data(
                "Secret",
                self.name(&format!("file-{}", sources.len())),
                [("file".to_owned(), BASE64_STANDARD.encode(content))],
            );
            sources.push(
                json!({ "secret": { "name": secret, "items": [{ "key": "file", "path": path }] } }),
            );
            let alias = resource.alias.take().filter(|_| is_archive);
            *resource =
                Resource { location: Location::Client(Path::new(FILES_FOLDER).join(path)), alias };
        }
        if !sources.is_empty() {
            self.mount(
                FILES_VOLUME,
                json!({ "projected": { "sources": sources } }),
                json!({ "mountPath": FILES_FOLDER }),
            );
        }
        let jars = Vec::from_iter(
            app.jars.iter().chain((app.language == Language::Jvm).then_some(&app.primary)).cloned(),
        );
        for (key, list) in
            [("spark.jars", &jars), ("spark.files", &files), ("spark.archives", &archives)]
        {
            if !list.is_empty() {
                self.settings.derive(key, Resource::join(list));
            }
        }
        self.settings.derive("spark.submit.pyFiles", Resource::join(&app.py_files));
        Ok(())
    }
}

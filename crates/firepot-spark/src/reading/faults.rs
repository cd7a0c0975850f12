//! What spark-submit refuses, in the order in which it looks.

use anyhow::{Context, Result, ensure};
use firepot_report::refuse;

use crate::submission::check_resources;
use crate::{
    CommandLine, DeployMode, Environment, Location, Master, Options, Origin, Runtime, Settings,
    Submission, split_as_launcher,
};

pub(super) fn in_options(options: &Options, runtime: &Runtime) -> Result<()> {
    let switch = |name| (name, options.flag(name).is_some());
    for ((name, is_given), since) in [
        (switch("load-spark-defaults"), (4, 0)),
        (switch("driver-default-class-path"), (4, 0)),
        (("extra-properties-file", !options.extra_files.is_empty()), (4, 2)),
    ] {
        if is_given && runtime.line < since {
            refuse!("Spark {} has no --{name}", runtime.version; "leave it out, or use Spark {}.{} or later", since.0, since.1);
        }
    }
    // Reading a pipe would leave Spark nothing to read.
    if let Some(path) = options.properties_files().find(|path| !path.is_file()) {
        refuse!("there is no properties file {}", path.display(); "name an ordinary file on this machine");
    }
    if let Some(mode) =
        options.flag("deploy-mode").filter(|mode| !["client", "cluster"].contains(mode))
    {
        refuse!("unknown deploy mode `{mode}`"; "use client or cluster");
    }
    Ok(())
}

pub(super) fn in_any_command(
    settings: &Settings,
    environment: &Environment,
    runtime: &Runtime,
) -> Result<()> {
    environment.java_options_in_file()?;
    environment.java_options_in("SPARK_SUBMIT_OPTS")?;
    // The launcher does not look at the variables for these two.
    let is_client = ["spark.master", "spark.submit.deployMode"]
        .map(|key| settings.setting(key))
        .iter()
        .any(|setting| {
            setting.is_none_or(|setting| {
                matches!(setting.origin, Origin::Variable(_)) || setting.value == "client"
            })
        });
    for key in ["spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"] {
        let text = settings.get(key).unwrap_or_default();
        if runtime.line < (4, 0) && text.contains("Xmx") {
            refuse!("{key} holds `Xmx`"; "set the heap size with --driver-memory or spark.driver.memory");
        } else if is_client || runtime.line >= (4, 0) {
            split_as_launcher(text).with_context(|| format!("cannot read {key}"))?;
        }
    }
    settings.driver_java_options()?;
    settings.boolean("spark.master.rest.enabled").map(drop)
}

/// Returns the application.
pub(super) fn in_submission<'a>(
    line: &'a CommandLine,
    settings: &Settings,
    environment: &Environment,
) -> Result<&'a str> {
    let Some(primary) = &line.primary else {
        refuse!("there is no application"; "name a jar, a .py or an .R file after the options");
    };
    check_resources(settings)?;
    let principal =
        settings.get("spark.kerberos.principal").or(settings.get("spark.yarn.principal"));
    if line.options.flag("proxy-user").and(principal).is_some() {
        refuse!("--proxy-user does not go with a principal"; "log in with kinit, or leave out --proxy-user");
    }
    let url = settings.get("spark.master").unwrap_or_default();
    let is_script = [".py", ".R", ".r"].iter().any(|suffix| primary.ends_with(suffix));
    match (Master::of(settings)?, DeployMode::of(settings)?) {
        (Master::Yarn, _) if environment.hadoop_conf_folders().is_empty() => {
            refuse!("cannot find the YARN cluster: HADOOP_CONF_DIR is not set"; "set it to the folder with the cluster's core-site.xml and yarn-site.xml")
        }
        (Master::Kubernetes, _) if !is_kubernetes_url(url) => {
            refuse!("`{url}` is not a Kubernetes master"; "write it as k8s://https://HOST:PORT")
        }
        (Master::Standalone, DeployMode::Cluster) if is_script => {
            refuse!("a standalone master has no cluster mode for Python or R"; "pass --deploy-mode client")
        }
        _ => Ok(primary),
    }
}

fn is_kubernetes_url(url: &str) -> bool {
    url.strip_prefix("k8s://").is_some_and(|address| {
        let scheme = address.split_once("://").map_or("https", |(scheme, _)| scheme);
        ["http", "https"].contains(&scheme.to_lowercase().as_str())
    })
}

/// Spark may still make something of these: a class that is elsewhere, or a folder.
pub(super) fn in_files(Submission { app, master, .. }: &Submission) -> Result<()> {
    // A standalone worker reads the application's path itself.
    let primary = Some(&app.primary).filter(|_| *master != Master::Standalone);
    let lists = [&app.jars, &app.py_files, &app.files, &app.archives].into_iter().flatten();
    for resource in lists.chain(primary) {
        if let Location::Client(path) = &resource.location {
            ensure!(path.is_file(), "there is no file {}", path.display());
        }
    }
    Ok(())
}

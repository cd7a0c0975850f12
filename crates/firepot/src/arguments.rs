//! The command line's grammar and help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use firepot_pipeline::{EnvironmentRequest, ImageOptions, Request, TRAIN_COMMAND};

use crate::spark_options::SparkOptions;

/// Package an Apache Spark application, ship only what changed, and run it.
#[derive(Parser)]
#[command(version, args_override_self = true, max_term_width = 100)]
#[command(mut_subcommands = crate::examples::with_examples)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as JSON; a driver's output then goes to stderr
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build, ship and run an application, and follow it to its result
    #[command(
        after_help = "Example:\n  firepot run --master yarn --deploy-mode cluster -- --date 2027-01-01"
    )]
    Run {
        /// Return once the cluster has accepted the application
        #[arg(long)]
        detach: bool,
        /// Show the settings, uploads and working folder, and send nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        application: Application,
    },
    /// Open pyspark or spark-shell with the project's code and dependencies
    Shell(Application),
    /// Submit with exactly spark-submit's arguments, files and environment
    Submit {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<String>,
    },
    /// Package an application into the local cache
    Build {
        /// Also write files that stock spark-submit runs, and print its command
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
        #[command(flatten)]
        application: Application,
    },
    /// Report what would fail on the target; exit 1 only if the job is certain to
    #[command(
        after_help = "Example:\n  firepot check --target prod\n  firepot check --submit --master yarn --class com.example.Etl etl.jar"
    )]
    Check {
        /// Check a spark-submit command instead of a project; every later word is its own
        #[arg(long, value_name = "ARGS", num_args = 1.., allow_hyphen_values = true, conflicts_with = "path")]
        submit: Option<Vec<String>>,
        #[command(flatten)]
        application: Application,
    },
    /// Upload an application for good, without running it
    Ship {
        /// Print how stock spark-submit runs it
        #[arg(long, value_name = "FORM")]
        print: Option<Form>,
        /// Instead, offer its Spark and dependencies to all users, in spark.firepot.sharedStore
        #[arg(long, conflicts_with = "print")]
        shared: bool,
        #[command(flatten)]
        application: Application,
    },
    /// Write a Python environment, interpreter included, as an archive that runs anywhere
    #[command(
        after_help = "Example:\n  firepot env -o env.tar.gz\n  spark-submit --archives env.tar.gz#env --conf spark.pyspark.python=./env/bin/python ..."
    )]
    Env(Environment),
    /// Build a layered OCI image, with no daemon, and print its reference
    #[command(
        after_help = "Example:\n  firepot image --base apache/spark:4.1.4 --push registry.example.com/etl"
    )]
    Image {
        /// Write an OCI layout, or with .tar an archive for `docker load`, instead of pushing
        #[arg(short, long, value_name = "DIR_OR_TAR", conflicts_with_all = ["load", "push"])]
        output: Option<PathBuf>,
        /// Load the image into Docker or Podman instead of pushing
        #[arg(long, conflicts_with = "push")]
        load: bool,
        /// Stop below the application, for other projects' --base
        #[arg(long)]
        tier: Option<SharedTier>,
        #[command(flatten)]
        application: Application,
    },
    /// Train the class cache for the target's Spark and JVM now
    #[command(
        after_help = "On YARN this runs one small application, since only the nodes know their JVM.\n\nExample:\n  firepot warm --target prod"
    )]
    Warm {
        /// Train an image's cache in a pod, even if this machine can run its JVM
        #[arg(long)]
        on_cluster: bool,
        #[command(flatten)]
        application: Application,
    },
    #[command(name = TRAIN_COMMAND, hide = true)]
    Train { orders: String },
    /// Show a run's state
    Status(OneRun),
    /// Print a run's driver output
    Logs {
        /// Print the driver's stderr instead of its stdout
        #[arg(long)]
        stderr: bool,
        /// Keep printing until the run ends
        #[arg(short, long)]
        follow: bool,
        #[command(flatten)]
        run: OneRun,
    },
    /// Give the root cause of a failed run, and its fix
    #[command(
        after_help = "Example:\n  firepot explain application_1700000000000_0001\n  kubectl logs etl-driver | firepot explain -"
    )]
    Explain {
        /// The cluster's id for a run, a log file, or - for stdin
        #[arg(value_name = "RUN_OR_LOG_FILE")]
        subject: String,
        #[command(flatten)]
        cluster: Cluster,
    },
    /// End a run and delete what was staged for it
    Kill(OneRun),
    /// List your Spark runs, newest first
    List {
        /// List every run that the cluster remembers, not only live ones and the last 20
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        cluster: Cluster,
    },
    /// Write a commented firepot.toml from what the project shows
    Init {
        /// Instead, print what a cluster needs before a first run, or firepot.toml's JSON schema
        #[arg(long, value_name = "WHAT", value_parser = ["kubernetes", "schema"])]
        print: Option<String>,
        #[command(flatten)]
        project: Project,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    Rebase(crate::rebase::Command),
    #[command(flatten)]
    Inventory(crate::inventory::Command),
    #[command(flatten)]
    Housekeeping(crate::housekeeping::Command),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Form {
    /// The spark-submit command
    Args,
    /// Lines for spark-defaults.conf
    Defaults,
    /// A SparkApplication for the Kubeflow Spark operator
    Operator,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SharedTier {
    /// The OS, the JVM and Spark
    Base,
    /// Those and [platform] of firepot.toml
    Platform,
}

#[derive(Args)]
#[command(next_help_heading = "Image options")]
pub struct ImageFlags {
    /// The image to build on: a Spark image, a plain OS image, or oci:FOLDER[:TAG]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The repository to push to; without a tag, one is derived from the content
    #[arg(long, value_name = "REF")]
    push: Option<String>,
    /// linux/amd64, linux/arm64, or both with a comma
    #[arg(long, value_delimiter = ',')]
    platform: Vec<String>,
    /// Move an existing tag, or push to `latest`
    #[arg(long)]
    force: bool,
    /// Reach that repository's registry without TLS
    #[arg(long)]
    plain_http: bool,
}

#[derive(Args)]
pub struct Project {
    /// A project folder, a .jar or a .py file
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The entry point: a class, a file or package.module:function
    #[arg(long, value_name = "ENTRY")]
    main: Option<String>,
    /// The module of a Maven, sbt or Gradle build
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
}

#[derive(Args)]
pub struct Application {
    #[command(flatten)]
    project: Project,
    /// Build even if nothing has changed
    #[arg(long)]
    rebuild: bool,
    /// A [target.NAME] table of firepot.toml
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Arguments for the application
    #[arg(last = true)]
    app_args: Vec<String>,
    #[command(flatten)]
    image: ImageFlags,
    #[command(flatten)]
    spark: SparkOptions<true>,
}

#[derive(Args)]
pub struct Environment {
    /// A project folder, a script, or a requirements, conda or lock file
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The archive to write
    #[arg(short, long, value_name = "FILE.tar.gz")]
    output: PathBuf,
    /// The version of Python, such as 3.11
    #[arg(long, value_name = "VERSION")]
    python: Option<String>,
    /// linux/amd64 or linux/arm64
    #[arg(long)]
    platform: Option<String>,
    /// The oldest glibc that it must run on; by default 2.28
    #[arg(long, value_name = "VERSION")]
    glibc: Option<String>,
    /// Pack this conda or virtual environment instead of building one
    #[arg(long, value_name = "DIR", conflicts_with_all = ["python", "platform", "glibc"])]
    prefix: Option<PathBuf>,
    /// A [target.NAME] table of firepot.toml
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
}

#[derive(Args)]
pub struct Cluster {
    /// A [target.NAME] table of firepot.toml
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    #[command(flatten)]
    spark: SparkOptions<false>,
}

#[derive(Args)]
pub struct OneRun {
    /// The cluster's id for the run: YARN's application id, or NAMESPACE:POD
    pub id: String,
    #[command(flatten)]
    pub cluster: Cluster,
}

impl From<Project> for Request {
    fn from(Project { path, main, module }: Project) -> Self {
        Self { path, main, module, ..Self::default() }
    }
}

impl From<Application> for Request {
    fn from(Application { project, rebuild, target, app_args, image, spark }: Application) -> Self {
        let ImageFlags { base, push, platform: platforms, force, plain_http } = image;
        let image = ImageOptions { base, push, platforms, force, plain_http };
        Self { rebuild, target, app_args, image, options: spark.0, ..project.into() }
    }
}

impl From<Environment> for EnvironmentRequest {
    fn from(
        Environment { path, output, python, platform, glibc, prefix, target }: Environment,
    ) -> Self {
        Self { path, target, output, python, platform, glibc, prefix }
    }
}

impl From<Cluster> for Request {
    fn from(Cluster { target, spark }: Cluster) -> Self {
        Self { target, options: spark.0, ..Self::default() }
    }
}

#[test]
fn the_grammar_is_consistent() {
    <Arguments as clap::CommandFactory>::command().debug_assert();
}

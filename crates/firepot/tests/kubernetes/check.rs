//! `firepot check` against what becomes of stock spark-submit's pods.

use std::net::TcpListener;
use std::thread;
use std::time::{Duration, Instant};

use crate::common::rules::Job;
use crate::common::user::{User, eventually, lab};
use crate::team::{K8S, SPARK_4};

const NOTHING: [&str; 0] = [];
const JOB: &str =
    "import pyspark\nprint('RESULT', pyspark.SparkContext().parallelize([1], 1).count())";
/// For a busy machine.
const PATIENT: &str = "K.submission.connectionTimeout=90000 K.submission.requestTimeout=90000 \
    K.driver.connectionTimeout=90000 K.driver.requestTimeout=90000 \
    --driver-java-options=-XX:TieredStopAtLevel=1 --conf=spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1";
const OBJECTS: &str = "# Without this line kubectl takes the text for JSON.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: spark}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: idle}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: a}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: spark},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit},
 subjects: [{kind: ServiceAccount, name: spark}]}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: Container, max: {memory: 4Gi}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: share}, spec: {hard: {requests.memory: 3Gi}}}
";

/// A user with a namespace of their own, and an image like Apache's, whose user has no home.
struct Tenant {
    job: Job,
    image: String,
}

impl Tenant {
    fn new() -> Self {
        let mut user = User::of_team("4.1.4").with_plain_folder();
        user.variables.push(("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1".into()));
        let (name, folder) = (&user.name, user.folder.display());
        user.write("objects.yaml", OBJECTS).write("job.py", JOB);
        user.write("passwd", "root:x:0:0::/root:/bin/sh\nspark:x:185:0::/nonexistent:/bin/sh\n");
        user.write("repository/lab/a/1/a-1.jar", [&b"PK\x05\x06"[..], &[0; 18]].concat());
        user.write(
            "repository/ivy.xml",
            format!(
                r#"<ivysettings><settings defaultResolver="lab"/><resolvers>
                   <ibiblio name="lab" m2compatible="true" root="file:{folder}/repository"/></resolvers></ivysettings>"#
            ),
        );
        user.write(
            "firepot.toml",
            format!(
                "[platform.files]\n'/etc/passwd' = 'passwd'\n'/app/job.py' = 'job.py'\n'{folder}/repository' = 'repository'\n\
                 '/opt/spark/work-dir/a.py' = 'job.py'\n'/opt/spark/work-dir/below/b.py' = 'job.py'"
            ),
        );
        user.shell(&format!("kubectl create namespace {name}; kubectl apply --validate=false -n {name} -f objects.yaml")).ok();
        let tenant = Self { image: user.repository("spark:1"), job: Job::new(user, &[]) };
        tenant.push("1");
        eventually("the quota counts", || tenant.kubectl("get quota -o yaml").contains("used:"));
        tenant
    }

    fn push(&self, tag: &str) {
        let target = self.job.user.repository(&format!("spark:{tag}"));
        let words = ["image", "--tier=platform", "--force", "--base", SPARK_4, "--push", &target];
        self.job.user.firepot(&[&words]).ok();
    }

    fn kubectl(&self, words: &str) -> String {
        self.job.user.shell(&format!("kubectl -n {} {words}", self.job.user.name)).stdout
    }

    /// In `words`, `K.` is short for `--conf=spark.kubernetes.` and `HERE` for the user's folder.
    fn with(&mut self, words: &str) -> &Job {
        let User { name, folder, .. } = &self.job.user;
        let has_script =
            words.split(' ').any(|word| word.ends_with("job.py") && !word.contains('='));
        let words = format!(
            "--driver-memory=512m --executor-memory=512m K.namespace={name} K.container.image={} \
             K.submission.waitAppCompletion=false K.driver.pod.name=driver {words} {}",
            self.image,
            if has_script { "" } else { "local:///app/job.py" }
        );
        let words = words
            .replace("K.", "--conf=spark.kubernetes.")
            .replace("HERE", folder.to_str().unwrap());
        self.job.args = K8S.into_iter().chain(words.split_whitespace()).map(String::from).collect();
        &self.job
    }

    /// Submits with stock Spark, and waits until its client, the driver or Kubernetes says `text`.
    fn comes_to(&mut self, words: &str, text: &str) {
        let said = self.with(&format!("{PATIENT} {words}")).under_stock();
        let (began, mut news) = (Instant::now(), said.stderr);
        while !news.contains(text) {
            let may_come = said.code == Some(0) && began.elapsed() < Duration::from_secs(400);
            assert!(may_come && !news.contains("Exit Code:"), "{words}: no `{text}` in\n{news}");
            thread::sleep(Duration::from_millis(500).max(began.elapsed() / 10));
            news = self.kubectl("describe pod driver") + &self.kubectl("logs driver");
        }
        println!("{words}: {text}");
        self.kubectl("delete pods --all --grace-period=1");
    }

    /// From now on the user is that service account.
    fn log_in_as(&mut self, account: &str) {
        let token = self.kubectl(&format!("create token {account}"));
        let script = format!(
            "cp $KUBECONFIG {account}.yaml; export KUBECONFIG={account}.yaml
            kubectl config set-credentials own --token={}; kubectl config set-context lab --user=own",
            token.trim()
        );
        self.job.user.shell(&script).ok();
        self.job.user.variables.push(("KUBECONFIG", format!("{account}.yaml")));
    }

    fn log_out(&mut self) {
        self.job.user.variables.retain(|(name, _)| *name != "KUBECONFIG");
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        self.log_out();
        self.kubectl(&format!("delete namespace {} --wait=false", self.job.user.name));
    }
}

/// Options, the finding, and what stock Spark comes to with them.
type Case = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const OF_THE_NAMESPACE: [Case; 13] = [
    ("K.namespace=none", "error missing-object", r#"namespaces "none" not found"#),
    ("K.authenticate.driver.serviceAccountName=none K.authenticate.executor.serviceAccountName=none", "error missing-object,error missing-role", "error looking up service account"),
    ("K.driver.secrets.none=/mnt/a", "error missing-object", r#"secret "none" not found"#),
    ("K.driver.secretKeyRef.A=db:none", "error missing-object", "couldn't find key none"),
    ("K.driver.volumes.persistentVolumeClaim.a.options.claimName=none K.driver.volumes.persistentVolumeClaim.a.mount.path=/a", "error missing-object", r#"persistentvolumeclaim "none" not found"#),
    // This registry refuses to say whether it has the image.
    ("K.container.image=localhost:5443/a:1 K.container.image.pullSecrets=none", "warning missing-object", "FailedToRetrieveImagePullSecret"),
    ("K.authenticate.driver.serviceAccountName=idle", "error missing-role", "cannot get resource"),
    ("--driver-memory=2500m", "error pod-refused", "exceeded quota"),
    ("--driver-memory=1200m --executor-memory=1200m", "error pod-refused", "exceeded quota"),
    ("--executor-memory=3g", "error pod-refused", "maximum memory usage per Container"),
    ("K.driver.limit.cores=50m", "error pod-refused", "less than or equal to cpu limit"),
    ("K.driver.request.cores=900", "warning no-node-fits", "Insufficient cpu"),
    ("K.driver.node.selector.disk=none", "warning no-node-fits", "didn't match Pod's node affinity"),
];

#[rustfmt::skip]
const OF_THE_IMAGE: [Case; 6] = [
    ("K.container.image=localhost:5000/spark:none K.container.image.pullPolicy=Always", "error missing-image", "Failed to pull image"),
    ("local:///opt/job.py", "error not-in-image", "can't open file '/opt/job.py'"),
    ("--py-files=local:///opt/spark/work-dir/a.py", "error overwritten-in-image", "NoSuchFileException: /opt/spark/work-dir/a.py"),
    ("--packages=lab:a:1 --conf=spark.jars.ivySettings=HERE/repository/ivy.xml", "error no-ivy-home", "/nonexistent/.ivy2"),
    ("job.py", "error no-way-to-ship", "Please specify spark.kubernetes.file.upload.path"),
    ("K.file.upload.path=file://HERE/uploads job.py", "warning local-staging", "can't open file"),
];

/// Close to each of the cases above.
const BENIGN: &str = "K.driver.secrets.db=/mnt/a K.executor.secretKeyRef.A=db:user K.container.image.pullSecrets=db \
    --driver-memory=1097m --executor-memory=1097m K.driver.limit.cores=2 K.node.selector.kubernetes.io/os=linux \
    K.container.image.pullPolicy=Always --py-files=local:///opt/spark/work-dir/below/b.py --files=local:///mnt/a/user \
    --packages=lab:a:1 --conf=spark.jars.ivySettings=HERE/repository/ivy.xml --conf=spark.jars.ivy=HERE-ivy";

fn benign(tenant: &Tenant) -> String {
    // Both this machine and the pod can make a folder directly under /tmp.
    BENIGN.replace("HERE-ivy", &format!("/tmp/{}-ivy", tenant.job.user.name))
}

#[test]
fn each_mistake_is_flagged() {
    let mut tenant = Tenant::new();
    for (words, expected, _) in OF_THE_NAMESPACE.into_iter().chain(OF_THE_IMAGE) {
        assert_eq!(tenant.with(words).findings().join(","), expected, "{words}");
    }
    assert_eq!(tenant.with(&benign(&tenant)).findings(), NOTHING);
    assert_eq!(tenant.kubectl("get pods -o name"), "");

    tenant.push("latest");
    let latest = format!("K.container.image={}", tenant.job.user.repository("spark"));
    assert_eq!(tenant.with(&latest).findings(), ["warning moving-tag"]);
    assert_eq!(tenant.with(&(latest + " K.container.image.pullPolicy=Always")).findings(), NOTHING);

    tenant.log_in_as("idle");
    assert_eq!(tenant.with("").findings(), ["error missing-role"]);
    // This account may not review another's rights.
    tenant.log_out();
    tenant.log_in_as("spark");
    let as_idle = "K.authenticate.driver.serviceAccountName=idle";
    assert_eq!(tenant.with(as_idle).findings(), NOTHING);

    tenant.log_out();
    let Job { user, args } = tenant.with(as_idle);
    let args = Vec::from_iter(args.iter().map(String::as_str));
    let report = user.firepot(&[&["check", "--json", "--submit"], &args]).json();
    user.write(
        "fix.yaml",
        report["findings"][0]["fix"].as_str().unwrap().split_once('\n').unwrap().1,
    );
    user.shell("kubectl apply --validate=false -f fix.yaml").ok();
    eventually("the printed role is enough", || tenant.job.findings().is_empty());
}

/// Each part in a namespace of its own, side by side.
fn are_real(cases: &[Case]) {
    thread::scope(|scope| {
        for part in cases.chunks(3) {
            scope.spawn(move || {
                let mut tenant = Tenant::new();
                part.iter().for_each(|(words, _, text)| tenant.comes_to(words, text));
            });
        }
    });
}

#[test]
#[ignore = "slow"]
fn mistakes_about_the_namespace_are_real() {
    are_real(&OF_THE_NAMESPACE);
}

#[test]
#[ignore = "slow"]
fn mistakes_about_the_image_are_real() {
    are_real(&OF_THE_IMAGE);
}

#[test]
#[ignore = "slow"]
fn the_look_alike_runs_but_not_for_a_login_without_rights() {
    let mut tenant = Tenant::new();
    tenant.comes_to(&benign(&tenant), "RESULT 1");
    std::fs::remove_dir_all(format!("/tmp/{}-ivy", tenant.job.user.name)).unwrap();
    tenant.log_in_as("idle");
    tenant.comes_to("", "forbidden");
}

#[test]
#[ignore = "slow"]
fn a_reused_tag_runs_old_code() {
    let mut tenant = Tenant::new();
    let push = |tenant: &Tenant, text| {
        tenant.job.user.write("job.py", format!("print('{text} code')"));
        tenant.push("1");
    };
    push(&tenant, "old");
    assert_eq!(tenant.with("").findings(), NOTHING);
    tenant.comes_to("", "old code");
    push(&tenant, "new");
    assert_eq!(tenant.with("").findings(), ["warning moving-tag"]);
    tenant.comes_to("", "old code");
    tenant.comes_to("K.container.image.pullPolicy=Always", "new code");
}

#[test]
fn working_jobs_get_nothing() {
    let user = User::of_team("4.1.4");
    user.copy_example("python-weather");
    let report = user.firepot(&[&["check", "--json", "--base", SPARK_4], &K8S]).ok().json();
    assert_eq!(report["findings"], serde_json::json!([]));
    let pi = lab().join("cache/v1/entries/spark-4.1.4-scala2.13/examples/pi.py");
    let report =
        user.firepot(&[&["check", "--json", "--base", SPARK_4, pi.to_str().unwrap()], &K8S]);
    assert_eq!(report.ok().json()["findings"], serde_json::json!([]));
}

#[test]
fn silence_gives_no_finding_and_no_long_wait() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let master = format!("--master=k8s://https://{address}");
    let image = format!("--conf=spark.kubernetes.container.image={address}/spark:1");
    let job = Job::new(User::of_team("4.1.4"), &[&K8S, &[&master, &image, "local:///app/job.py"]]);
    let began = Instant::now();
    assert_eq!(job.findings(), NOTHING);
    assert!(began.elapsed() < Duration::from_secs(20));
}

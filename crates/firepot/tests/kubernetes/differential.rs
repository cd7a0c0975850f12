//! For the same arguments, firepot creates the objects that stock spark-submit does.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::Value;

use crate::common::user::{Ran, User, sparks};
use crate::team::K8S;

const TEMPLATE: &str = "apiVersion: v1
kind: Pod
metadata: {labels: {from: template}, annotations: {a: b}}
spec:
  tolerations: [{key: spot, operator: Exists}]
  containers:
    - {name: helper, image: helper}
    - {name: main, env: [{name: FIRST, value: '1'}], resources: {limits: {ephemeral-storage: 1Gi}}}
";

/// Settings under `spark.kubernetes.`, and other arguments. Between them they reach every step.
const CASES: [(&str, &[&str]); 5] = [
    ("", &["--class", "a.Main", "local:///opt/app.jar"]),
    (
        "container.image.pullPolicy=Always container.image.pullSecrets=one,two driver.limit.cores=2 driver.label.team=data
        driver.annotation.id={{APP_ID}} driver.service.label.s=1 driver.service.annotation.t=2 node.selector.disk=ssd
        scheduler.name=other driverEnv.MODE=test driver.secrets.db=/etc/db driver.secretKeyRef.PASSWORD=db:password
        driver.podTemplateFile=pod.yaml driver.podTemplateContainerName=main executor.podTemplateFile=pod.yaml
        driver.volumes.hostPath.host.mount.path=/host driver.volumes.hostPath.host.mount.readOnly=true
        driver.volumes.hostPath.host.options.path=/data driver.volumes.nfs.share.mount.path=/share
        driver.volumes.nfs.share.mount.subPath=sub driver.volumes.nfs.share.options.path=/x driver.volumes.nfs.share.options.server=nfs
        driver.volumes.emptyDir.spark-local-dir-1.mount.path=/scratch driver.volumes.emptyDir.spark-local-dir-1.options.sizeLimit=1Gi
        kerberos.krb5.path=krb5.conf kerberos.tokenSecret.name=tokens kerberos.tokenSecret.itemKey=key",
        &["--name", "2 Big Jobs!", "--driver-memory", "5g", "--jars", "local:///opt/a.jar", "--proxy-user", "other", "--conf", "spark.driver.port=7000",
          "--conf", "spark.driver.resource.gpu.amount=1", "--conf", "spark.driver.resource.gpu.vendor=example.com",
          "--class", "a.Main", "local:///opt/app.jar", "a b", "", "$HOME"],
    ),
    (
        "driver.container.image=other authenticate.driver.oauthToken=abc authenticate.driver.caCertFile=krb5.conf local.dirs.tmpfs=true
        kerberos.krb5.configMapName=krb5 hadoop.configMapName=hadoop
        driver.volumes.persistentVolumeClaim.disk.mount.path=/disk driver.volumes.persistentVolumeClaim.disk.options.claimName=OnDemand
        driver.volumes.persistentVolumeClaim.disk.options.storageClass=fast driver.volumes.persistentVolumeClaim.disk.options.sizeLimit=1Gi",
        &["--name", "a name that is far too long for the driver's Service to have", "--conf", "spark.local.dir=/one", "--conf", "spark.pyspark.python=python3.11",
          "--py-files", "local:///opt/a.zip", "--files", "local:///opt/a.txt", "local:///opt/job.py"],
    ),
    (
        "file.upload.path=file://FOLDER/up",
        &["--jars", "lib/*.jar", "--files", "krb5.conf,https://files.invalid/a.txt?v=1,ftp://files.invalid/b.txt#c", "--archives", "data.tgz#data,local:///opt/b.zip",
          "--packages", "lab:words:1", "--exclude-packages", "a:b", "--class", "a.Main", "app.jar"],
    ),
    (
        "file.upload.path=file://FOLDER/up",
        &["--jars", "lib/a.jar,http://files.invalid/c.jar", "--py-files", "helper.py,https://files.invalid/more.zip", "--packages", "lab:words:1",
          "--repositories", "file:///absent", "job.py"],
    ),
];

/// Every value in the objects of one submission, by path.
fn created(user: &User, is_stock: bool, case: usize) -> BTreeMap<String, String> {
    let (settings, rest) = CASES[case];
    // No node matches, so the pod never starts.
    let always = format!(
        "container.image=none driver.node.selector.absent=yes submission.waitAppCompletion=false driver.label.case={}{case}",
        user.name
    );
    let settings: Vec<String> = [&always, settings]
        .iter()
        .flat_map(|text| text.split_whitespace())
        .map(|pair| {
            format!("--conf=spark.kubernetes.{pair}")
                .replace("FOLDER", user.folder.to_str().unwrap())
        })
        .collect();
    let args = [&K8S[..], &Vec::from_iter(settings.iter().map(String::as_str)), rest].concat();
    let mut command = if is_stock {
        user.command(user.spark_home.join("bin/spark-submit"), &args)
    } else {
        user.firepot_command(&[&["submit"], &args])
    };
    command
        .env("SPARK_CONF_DIR", user.folder.join("conf"))
        .envs((case == 1).then_some(("HADOOP_CONF_DIR", "hadoop")));
    assert!(!Ran::of(&mut command).ok().stderr.contains("handing over"));

    let all = user.json_of("kubectl get pods,services,configmaps,secrets,persistentvolumeclaims,networkpolicies -o json");
    let all = all["items"].as_array().unwrap();
    let pod = all
        .iter()
        .find(|object| {
            object["kind"] == "Pod"
                && object["metadata"]["labels"]["case"] == format!("{}{case}", user.name)
        })
        .unwrap();
    user.shell(&format!("kubectl delete pod {}", pod["metadata"]["name"])).ok();
    let mut values = BTreeMap::new();
    for object in all.iter().filter(|object| {
        *object == pod || object["metadata"]["ownerReferences"][0]["uid"] == pod["metadata"]["uid"]
    }) {
        flatten(object, &format!("{} {}", object["kind"], object["metadata"]["name"]), &mut values);
    }
    let random =
        Regex::new(r"[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16,32}|kube-api-access-\w+").unwrap();
    // firepot finds a run's uploads again by a label and an annotation.
    let incidental = Regex::new(
        r"\.(uid|resourceVersion|creationTimestamp|status\..*|spark\.app\.submitTime|firepot-(tag|upload))$",
    )
    .unwrap();
    let uploaded = Regex::new(r"/up/(spark-upload-RANDOM|firepot-RANDOM/\d+-RANDOM/\d+)/").unwrap();
    let steady = |text: &str| {
        uploaded.replace_all(&random.replace_all(text, "RANDOM"), "/up/").replace(":///", ":/")
    };
    values
        .iter()
        .filter(|(path, _)| !incidental.is_match(path))
        .map(|(path, value)| (steady(path), steady(value)))
        .collect()
}

fn flatten(value: &Value, path: &str, out: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().for_each(|(key, inner)| flatten(inner, &format!("{path}.{key}"), out))
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                // Spark fills these lists from hash maps.
                let is_unordered =
                    [".volumes", ".volumeMounts", ".items"].iter().any(|list| path.ends_with(list));
                let name = item.get("name").or(item.get("key")).filter(|_| is_unordered);
                flatten(
                    item,
                    &format!("{path}[{}]", name.map_or(index.to_string(), Value::to_string)),
                    out,
                );
            }
        }
        Value::String(text) if path.ends_with("data.spark.properties") => {
            out.extend(
                firepot_spark::properties::parse(text)
                    .unwrap()
                    .into_iter()
                    .map(|(key, value)| (format!("{path}.{key}"), value)),
            );
        }
        other => drop(out.insert(path.to_owned(), other.to_string())),
    }
}

#[test]
fn every_feature_step() {
    let mut differences = Vec::new();
    for spark in sparks() {
        let user = User::of_team(&spark).with_plain_folder().with_own_central();
        user.publish("central", "words:1", &[], &[]);
        for name in ["app.jar", "lib/a.jar", "lib/b.jar", "data.tgz", "helper.py", "job.py"] {
            user.write(name, name);
        }
        user.write("pod.yaml", TEMPLATE)
            .write("krb5.conf", "[libdefaults]\n")
            .write("hadoop/core-site.xml", "<configuration/>");
        user.write("conf/spark-defaults.conf", "spark.from.defaults yes")
            .write("conf/metrics.properties", "# 数据")
            .write("conf/a.template", "");
        for case in 0..CASES.len() {
            let (stock, ours) = (created(&user, true, case), created(&user, false, case));
            assert!(stock.len() > 100);
            let paths = std::collections::BTreeSet::from_iter(stock.keys().chain(ours.keys()));
            let differing = paths.into_iter().filter(|path| stock.get(*path) != ours.get(*path));
            differences.extend(differing.map(|path| {
                format!(
                    "{spark} case {case}: {path}: stock {:?}, ours {:?}",
                    stock.get(path),
                    ours.get(path)
                )
            }));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

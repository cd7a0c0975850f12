//! The driver's container, command and Service.

use anyhow::{Context, Result};
use firepot_hadoop::HadoopConf;
use firepot_report::{WithHint, refuse};
use firepot_spark::Language;
use serde_json::{Value, json};

use crate::K;
use crate::spec::{Spec, push, put_all};

pub(crate) const CONTAINER: &str = "spark-kubernetes-driver";
pub(crate) const APP_ID_LABEL: &str = "spark-app-selector";

impl Spec<'_> {
    fn labels(&self) -> Result<Vec<(String, String)>> {
        let runtime = &self.submission.runtime;
        let own = [
            ("spark-version", &*runtime.version),
            (APP_ID_LABEL, &self.names.app_id),
            ("spark-app-name", &self.names.app_label),
            ("spark-role", "driver"),
        ];
        let mut labels = self.under("driver.label");
        if let Some((key, _)) =
            labels.iter().find(|(key, _)| own.iter().any(|(reserved, _)| key == reserved))
        {
            refuse!("the label `{key}` is Spark's own"; "remove {K}.driver.label.{key}");
        }
        if runtime.line >= (4, 0) {
            labels = self.with_app_id(labels);
        }
        labels.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        Ok(labels)
    }

    fn with_app_id(&self, pairs: Vec<(String, String)>) -> Vec<(String, String)> {
        let fill = |value: String| {
            value.replace("{{APP_ID}}", &self.names.app_id).replace("{{EXECUTOR_ID}}", "")
        };
        pairs.into_iter().map(|(key, value)| (key, fill(value))).collect()
    }

    /// By name. The container falls back to the executors' block manager port; the Service does not.
    fn ports(&self, of_container: bool) -> Result<Vec<(&'static str, u16)>> {
        let port = |key: &str| self.submission.settings.number::<u16>(key);
        let blocks = port("spark.driver.blockManager.port")?
            .or(port("spark.blockManager.port")?.filter(|_| of_container));
        let mut ports = vec![
            ("driver-rpc-port", port("spark.driver.port")?.unwrap_or(7078)),
            ("blockmanager", blocks.unwrap_or(7079)),
            ("spark-ui", port("spark.ui.port")?.unwrap_or(4040)),
        ];
        if self.submission.runtime.line >= (4, 1) {
            ports
                .push(("spark-connect", port("spark.connect.grpc.binding.port")?.unwrap_or(15002)));
        }
        Ok(ports)
    }

    pub fn add_basics(&mut self) -> Result<()> {
        let submission = self.submission;
        let image = self
            .get("driver.container.image")
            .or(self.get("container.image"))
            .context("no image is set for the driver");
        self.container["image"] = image
            .with_hint(format!(
                "pass --conf {K}.container.image=IMAGE, or let `firepot run` build one"
            ))?
            .into();
        self.container["name"] = self.container["name"].as_str().unwrap_or(CONTAINER).into();
        self.container["imagePullPolicy"] =
            self.get("container.image.pullPolicy").unwrap_or("IfNotPresent").into();
        if submission.runtime.line >= (4, 3) {
            self.container["securityContext"]["allowPrivilegeEscalation"] = false.into();
        }
        for (name, port) in self.ports(true)? {
            push(
                &mut self.container["ports"],
                json!({ "name": name, "containerPort": port, "protocol": "TCP" }),
            );
        }
        let named = submission.environment.get("SPARK_USER").or(submission.proxy_user.as_deref());
        let user = match named {
            Some(user) => user.to_owned(),
            None => HadoopConf::for_spark(&submission.settings, &submission.environment)?.user()?,
        };
        let own = [
            ("SPARK_USER".to_owned(), user),
            ("SPARK_APPLICATION_ID".to_owned(), self.names.app_id.clone()),
        ];
        own.into_iter()
            .chain(self.under("driverEnv"))
            .for_each(|(name, value)| self.add_variable(&name, &value));
        let address = json!({ "fieldRef": { "apiVersion": "v1", "fieldPath": "status.podIP" } });
        push(
            &mut self.container["env"],
            json!({ "name": "SPARK_DRIVER_BIND_ADDRESS", "valueFrom": address }),
        );
        self.add_resources()?;

        let name = self.get("driver.pod.name").map_or_else(|| self.name("driver"), String::from);
        self.pod["metadata"]["name"] = name.clone().into();
        let (labels, annotations) =
            (self.labels()?, self.with_app_id(self.under("driver.annotation")));
        put_all(&mut self.pod["metadata"]["labels"], labels);
        put_all(&mut self.pod["metadata"]["annotations"], annotations);
        let selectors = [self.under("node.selector"), self.under("driver.node.selector")].concat();
        put_all(&mut self.pod["spec"]["nodeSelector"], selectors);
        self.pod["spec"]["restartPolicy"] = "Never".into();
        for secret in submission.settings.list(&format!("{K}.container.image.pullSecrets")) {
            push(&mut self.pod["spec"]["imagePullSecrets"], json!({ "name": secret }));
        }
        if let Some(scheduler) = self.get("driver.scheduler.name").or(self.get("scheduler.name")) {
            self.pod["spec"]["schedulerName"] = scheduler.into();
        }
        self.set("driver.pod.name", name);
        self.set("submitInDriver", "true");
        self.settings.derive("spark.app.id", &self.names.app_id);
        Ok(())
    }

    fn add_resources(&mut self) -> Result<()> {
        let settings = &self.submission.settings;
        let usual = if self.submission.app.language == Language::Python { 0.4 } else { 0.1 };
        let factor: f64 = settings.number(&format!("{K}.memoryOverheadFactor"))?.unwrap_or(usual);
        self.set("memoryOverheadFactor", format!("{factor:?}"));
        let memory = format!("{}Mi", settings.memory("driver", factor)?.1);
        let cores =
            self.get("driver.request.cores").or(settings.get("spark.driver.cores")).unwrap_or("1");
        let mut limits = vec![("memory".to_owned(), memory.clone())];
        limits.extend(
            self.get("driver.limit.cores").map(|cores| ("cpu".to_owned(), cores.to_owned())),
        );
        for (name, amount) in settings
            .under("spark.driver.resource.")
            .filter_map(|(key, amount)| Some((key.strip_suffix(".amount")?, amount)))
        {
            let key = format!("spark.driver.resource.{name}.vendor");
            let vendor = settings
                .get(&key)
                .with_context(|| format!("the resource `{name}` has no vendor"))
                .with_hint(format!("set {key}, such as nvidia.com"))?;
            limits.push((format!("{vendor}/{name}"), amount.to_owned()));
        }
        put_all(
            &mut self.container["resources"]["requests"],
            [("cpu".to_owned(), cores.to_owned()), ("memory".to_owned(), memory)],
        );
        put_all(&mut self.container["resources"]["limits"], limits);
        Ok(())
    }

    pub fn add_service(&mut self) -> Result<()> {
        if self.settings.get("spark.driver.bindAddress").is_some() {
            refuse!("spark.driver.bindAddress is set, but a driver's address is its pod's"; "remove it");
        }
        let (name, ports) = (self.names.service(), self.ports(false)?);
        self.settings.derive("spark.driver.host", format!("{name}.{}.svc", self.namespace));
        self.settings.derive("spark.driver.port", ports[0].1.to_string());
        self.settings.derive("spark.driver.blockManager.port", ports[1].1.to_string());
        let port = |(name, port): &(&str, u16)| {
            let protocol = (*name == "spark-connect" && self.submission.runtime.line >= (4, 2))
                .then_some("grpc");
            json!({ "name": name, "port": port, "targetPort": port, "appProtocol": protocol })
        };
        let is_tunable = self.submission.runtime.line >= (3, 4);
        let tuned = |name: &str| self.get(&format!("driver.service.{name}")).filter(|_| is_tunable);
        let mut service = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": { "name": name, "labels": { APP_ID_LABEL: self.names.app_id } },
            "spec": {
                "clusterIP": "None",
                "ipFamilyPolicy": tuned("ipFamilyPolicy").unwrap_or("SingleStack"),
                "ipFamilies": Vec::from_iter(tuned("ipFamilies").unwrap_or("IPv4").split(',')),
                "ports": Vec::from_iter(ports.iter().map(port)),
            },
        });
        if is_tunable {
            put_all(&mut service["metadata"]["labels"], self.under("driver.service.label"));
        }
        put_all(&mut service["metadata"]["annotations"], self.under("driver.service.annotation"));
        put_all(&mut service["spec"]["selector"], self.labels()?);
        self.objects.push(service);
        if self.submission.runtime.line >= (4, 2) {
            self.objects.push(self.network_policy());
        }
        Ok(())
    }

    /// Executors accept connections only from this application's pods.
    fn network_policy(&self) -> Value {
        let ours = json!({ APP_ID_LABEL: self.names.app_id });
        json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": { "name": self.name("policy"), "labels": ours },
            "spec": {
                "podSelector": { "matchLabels": { APP_ID_LABEL: self.names.app_id, "spark-role": "executor" } },
                "ingress": [{ "from": [{ "podSelector": { "matchLabels": ours } }] }],
            },
        })
    }

    pub fn add_command(&mut self, is_only_listed: bool) {
        let firepot_spark::Submission { app, settings, environment, proxy_user, .. } =
            self.submission;
        let is_python = app.language == Language::Python;
        self.set("resource.type", if is_python { "python" } else { "java" });
        let class = if is_python {
            "org.apache.spark.deploy.PythonRunner"
        } else {
            app.main_class.as_deref().unwrap_or_default()
        };
        let primary =
            if is_only_listed { "spark-internal".to_owned() } else { app.primary.to_string() };
        let proxy = proxy_user.iter().flat_map(|user| ["--proxy-user", user]);
        let rest = [
            "--properties-file",
            crate::configuration::PROPERTIES_PATH,
            "--class",
            class,
            &primary,
        ];
        for word in ["driver"]
            .into_iter()
            .chain(proxy)
            .chain(rest)
            .chain(app.args.iter().map(String::as_str))
        {
            // The kubelet fills in `$(NAME)` and halves `$$`.
            let is_changed = word.contains("$(") || word.contains("$$");
            push(
                &mut self.container["args"],
                if is_changed { word.replace('$', "$$") } else { word.to_owned() }.into(),
            );
        }
        let (shared, of_driver) =
            (settings.get("spark.pyspark.python"), settings.get("spark.pyspark.driver.python"));
        let variable = environment.get("PYSPARK_PYTHON");
        let pythons = [
            ("PYSPARK_PYTHON", shared.or(variable)),
            (
                "PYSPARK_DRIVER_PYTHON",
                of_driver.or(shared).or(environment.get("PYSPARK_DRIVER_PYTHON")).or(variable),
            ),
        ];
        for (name, python) in pythons {
            python
                .filter(|_| is_python)
                .into_iter()
                .for_each(|python| self.add_variable(name, python));
        }
    }
}

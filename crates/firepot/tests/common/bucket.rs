//! A real S3 server with one bucket, `data`.

use super::servers::Server;
use super::user::{User, lab};

pub const S3_SECRET: &str = "lab-password";

pub struct Bucket {
    pub endpoint: String,
    _server: Server,
}

impl User {
    /// It listens on every address of the lab's namespace, and is known by `host`.
    pub fn bucket(&self, host: &str) -> Bucket {
        let server = Server::start(|port| {
            let args = ["server", "s3", "--certs-dir", "certs", "--address", &format!(":{port}")];
            let mut minio = self.command(lab().join("packages/minio/bin/minio"), &args);
            minio.current_dir(self.scratch.path());
            minio.envs([("MINIO_ROOT_USER", "lab"), ("MINIO_ROOT_PASSWORD", S3_SECRET)]);
            let extras = ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"];
            minio.envs(extras.map(|name| (name, "off")));
            minio
        });
        let bucket = Bucket { endpoint: format!("http://{host}:{}", server.port), _server: server };
        bucket.request(self, "", "-X PUT --retry 20 --retry-delay 1");
        bucket
    }
}

impl Bucket {
    /// With fixed keys and a region, S3A looks for neither.
    pub fn settings(&self) -> [(String, &str); 6] {
        [
            ("endpoint", &*self.endpoint),
            ("endpoint.region", "us-east-1"),
            ("path.style.access", "true"),
            ("access.key", "lab"),
            ("secret.key", S3_SECRET),
            ("aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"),
        ]
        .map(|(name, value)| (format!("spark.hadoop.fs.s3a.{name}"), value))
    }

    /// For `spark-defaults.conf`.
    pub fn properties(&self) -> String {
        self.settings().map(|(key, value)| format!("{key} {value}\n")).concat()
    }

    /// For `[conf]` in `firepot.toml`.
    pub fn toml(&self) -> String {
        self.settings().map(|(key, value)| format!("'{key}' = '{value}'\n")).concat()
    }

    pub fn put(&self, user: &User, key: &str, bytes: impl AsRef<[u8]>) {
        user.write("../upload", bytes);
        self.request(user, &format!("/{key}"), "-X PUT --data-binary @../upload");
    }

    pub fn get(&self, user: &User, key: &str) -> String {
        self.request(user, &format!("/{key}"), "")
    }

    pub fn delete(&self, user: &User, key: &str) {
        self.request(user, &format!("/{key}"), "-X DELETE");
    }

    pub fn keys(&self, user: &User) -> Vec<String> {
        let listing = self.request(user, "", "");
        let keys = listing.split("<Key>").skip(1);
        keys.map(|rest| rest.split_once("</Key>").unwrap().0.to_owned()).collect()
    }

    pub fn request(&self, user: &User, path: &str, options: &str) -> String {
        let login = format!("--aws-sigv4 aws:amz:us-east-1:s3 -u lab:{S3_SECRET}");
        let unsigned = "-H x-amz-content-sha256:UNSIGNED-PAYLOAD";
        let url = format!("{}/data{path}", self.endpoint);
        user.shell(&format!("curl -fsS {login} {unsigned} {options} '{url}'")).ok().stdout
    }
}

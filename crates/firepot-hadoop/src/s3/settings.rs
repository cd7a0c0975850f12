//! Reaching a bucket as Hadoop's S3A would, from the same `fs.s3a` keys.

use std::time::Duration;

use anyhow::Result;
use firepot_report::refuse;
use object_store::aws::{AmazonS3, AmazonS3Builder, resolve_bucket_region};
use object_store::{ClientOptions, RetryConfig};

use super::upload::NeverOverwrite;
use super::wait;
use crate::HadoopConf;

pub(super) struct BucketSettings<'a> {
    pub bucket: &'a str,
    pub conf: &'a HadoopConf,
}

impl BucketSettings<'_> {
    /// `name` is what follows `fs.s3a.`. The bucket's own setting comes first.
    pub fn get(&self, name: &str) -> Option<String> {
        let own = self.conf.get(&format!("fs.s3a.bucket.{}.{name}", self.bucket));
        own.or_else(|| self.conf.get(&format!("fs.s3a.{name}")))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.conf.environment.get(name).map(String::from)
    }

    fn switch(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    /// Some look-alikes refuse a conditional write.
    pub fn has_conditions(&self) -> bool {
        self.switch("create.conditional.enabled", true)
    }

    pub fn connect(&self) -> Result<AmazonS3> {
        if self.bucket.is_empty() || self.bucket.contains('@') {
            refuse!("the URL must name a bucket, and no login"; "write s3a://BUCKET/PATH, and set fs.s3a.access.key and fs.s3a.secret.key");
        }
        #[expect(deprecated, reason = "the other provider needs a C toolchain with CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let endpoint = self.endpoint();
        let is_plain = endpoint.as_ref().is_some_and(|(scheme, _)| scheme == "http");
        let options = self.client_options().with_allow_http(is_plain);
        let retries = RetryConfig {
            max_retries: 5,
            retry_timeout: Duration::from_secs(30),
            ..RetryConfig::default()
        };
        let builder = AmazonS3Builder::new()
            .with_bucket_name(self.bucket)
            .with_client_options(options.clone())
            .with_retry(retries)
            // Not every look-alike deletes in bulk.
            .with_disable_bulk_delete(true)
            .with_request_payer(self.switch("requester.pays.enabled", false));
        let mut builder = self.with_encryption(self.with_credentials(builder)?)?;
        if self.has_conditions() {
            builder = builder.with_http_connector(NeverOverwrite);
        }
        let host = endpoint.as_ref().map(|(_, host)| host.as_str());
        let region = match self.region(host) {
            Some(region) => region,
            None if host.is_none() => wait(resolve_bucket_region(self.bucket, &options))?,
            None => "us-east-1".to_owned(),
        };
        let in_host = self.is_bucket_in_host(host);
        if let Some((scheme, host)) = endpoint {
            let prefix = if in_host { format!("{}.", self.bucket) } else { String::new() };
            builder = builder.with_endpoint(format!("{scheme}://{prefix}{host}"));
        }
        Ok(builder.with_region(region).with_virtual_hosted_style_request(in_host).build()?)
    }

    /// Its scheme and the rest; `None` for Amazon's own choice.
    fn endpoint(&self) -> Option<(String, String)> {
        let text = self.get("endpoint").or_else(|| self.variable("AWS_ENDPOINT_URL"))?;
        let scheme = if self.switch("connection.ssl.enabled", true) { "https" } else { "http" };
        let (scheme, host) = text.split_once("://").unwrap_or((scheme, &text));
        let host = host.trim_end_matches('/');
        (host != "s3.amazonaws.com").then(|| (scheme.to_owned(), host.to_owned()))
    }

    fn region(&self, host: Option<&str>) -> Option<String> {
        let in_host = || {
            let labels = host?.split_once(".amazonaws.com")?.0.trim_end_matches(".vpce");
            Some(labels.rsplit('.').next()?.trim_start_matches("s3-").to_owned())
        };
        // With Amazon's own endpoint the bucket may be in any region, whatever the user's default.
        self.get("endpoint.region")
            .or_else(in_host)
            .or_else(|| host.and(self.variable("AWS_REGION")))
    }

    /// Amazon's clients leave it in the path where a host name could not work.
    fn is_bucket_in_host(&self, host: Option<&str>) -> bool {
        let is_address = |host: &str| {
            host.starts_with('[')
                || host
                    .split([':', '/'])
                    .next()
                    .is_some_and(|name| name.parse::<std::net::Ipv4Addr>().is_ok())
        };
        !self.switch("path.style.access", false)
            && !host.is_some_and(is_address)
            && !self.bucket.contains(['.', '_'])
    }

    fn client_options(&self) -> ClientOptions {
        // The default limit on a whole request would end a large download.
        let options = ClientOptions::new()
            .with_timeout_disabled()
            .with_read_timeout(Duration::from_secs(60))
            // Reading them takes longer than a whole submission.
            .with_no_system_certificates(
                self.endpoint().is_some_and(|(scheme, _)| scheme == "http"),
            );
        let Some(host) = self.get("proxy.host") else { return options };
        let scheme = if self.switch("proxy.ssl.enabled", false) { "https" } else { "http" };
        let port = self.get("proxy.port").map(|port| format!(":{port}")).unwrap_or_default();
        options.with_proxy_url(format!("{scheme}://{host}{port}"))
    }

    fn with_encryption(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let either = |new, old| self.get(new).or_else(|| self.get(old));
        let algorithm = either("encryption.algorithm", "server-side-encryption-algorithm");
        let key = either("encryption.key", "server-side-encryption.key");
        let by_server = |kind| {
            anyhow::Ok(builder.clone().with_config("aws_server_side_encryption".parse()?, kind))
        };
        Ok(match (algorithm.as_deref(), key) {
            (None, _) => builder,
            (Some("AES256"), _) => by_server("AES256")?,
            (Some("SSE-KMS"), None) => by_server("aws:kms")?,
            (Some("DSSE-KMS"), None) => by_server("aws:kms:dsse")?,
            (Some("SSE-KMS"), Some(key)) => builder.with_sse_kms_encryption(key),
            (Some("DSSE-KMS"), Some(key)) => builder.with_dsse_kms_encryption(key),
            (Some("SSE-C"), Some(key)) => builder.with_ssec_encryption(key),
            (Some(other), _) => {
                refuse!("firepot cannot encrypt with {other} as it is set up"; "use a bucket that the server encrypts")
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoints_are_read_as_s3a_reads_them() {
        for (endpoint, scheme, region, in_host) in [
            ("s3.eu-west-1.amazonaws.com", "https", Some("eu-west-1"), true),
            ("https://s3-us-west-2.amazonaws.com/", "https", Some("us-west-2"), true),
            ("s3.cn-north-1.amazonaws.com.cn", "https", Some("cn-north-1"), true),
            ("bucket.vpce-1a.s3.eu-west-2.vpce.amazonaws.com", "https", Some("eu-west-2"), true),
            ("http://127.0.0.1:9000", "http", None, false),
        ] {
            let mut conf = HadoopConf::default();
            conf.set("fs.s3a.endpoint", "elsewhere.example");
            conf.set("fs.s3a.bucket.jobs.endpoint", endpoint);
            let settings = BucketSettings { bucket: "jobs", conf: &conf };
            let (found, host) = settings.endpoint().unwrap();
            assert_eq!((&*found, settings.is_bucket_in_host(Some(&host))), (scheme, in_host));
            assert!(region.is_none() || settings.region(Some(&host)).as_deref() == region);
        }
    }
}

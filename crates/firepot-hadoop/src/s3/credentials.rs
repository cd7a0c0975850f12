//! S3A's credential providers, tried in the order that the settings list them.

use std::collections::HashMap;

use anyhow::Result;
use firepot_content::read_text;
use firepot_report::refuse;
use object_store::aws::AmazonS3Builder;

use super::settings::BucketSettings;

const PROVIDERS: &str = "aws.credentials.provider";
const CONTAINER_VARIABLES: [&str; 3] = [
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
];
const WEB_IDENTITY_VARIABLES: [&str; 3] =
    ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"];

#[derive(Clone, Copy)]
enum Provider {
    Settings,
    Variables,
    Profile,
    WebIdentity,
    Container,
    /// It asks the cloud's metadata address, so it is used only where the settings name it.
    Instance,
    Anonymous,
}

impl Provider {
    /// What a Java class of either of Amazon's SDKs, or of Hadoop, stands for.
    fn named(class: &str) -> Option<&'static [Self]> {
        use Provider::*;
        Some(match class.rsplit('.').next()? {
            "SimpleAWSCredentialsProvider" | "TemporaryAWSCredentialsProvider" => &[Settings],
            "EnvironmentVariableCredentialsProvider" => &[Variables],
            "ProfileCredentialsProvider" | "ProfileAWSCredentialsProvider" => &[Profile],
            "WebIdentityTokenCredentialsProvider" | "WebIdentityTokenFileCredentialsProvider" => {
                &[WebIdentity]
            }
            "ContainerCredentialsProvider" => &[Container],
            "InstanceProfileCredentialsProvider" => &[Instance],
            "IAMInstanceCredentialsProvider" | "EC2ContainerCredentialsProviderWrapper" => {
                &[Container, Instance]
            }
            "DefaultAWSCredentialsProviderChain" | "DefaultCredentialsProvider" => {
                &[Variables, WebIdentity, Profile, Container, Instance]
            }
            "AnonymousAWSCredentialsProvider" | "AnonymousCredentialsProvider" => &[Anonymous],
            _ => return None,
        })
    }
}

impl BucketSettings<'_> {
    pub(super) fn with_credentials(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let default = "SimpleAWSCredentialsProvider,EnvironmentVariableCredentialsProvider,ContainerCredentialsProvider";
        let classes = self.get(PROVIDERS).unwrap_or_else(|| default.to_owned());
        for class in classes.split(',').map(str::trim).filter(|class| !class.is_empty()) {
            let Some(providers) = Provider::named(class) else {
                refuse!("only a JVM can run the credential provider {class}"; "give this bucket another in fs.s3a.bucket.{}.{PROVIDERS}", self.bucket);
            };
            for provider in providers {
                if let Some(builder) = self.try_provider(*provider, builder.clone())? {
                    return Ok(builder);
                }
            }
        }
        refuse!(
            "there are no credentials for it";
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for a machine's own role, spark.hadoop.fs.s3a.{PROVIDERS}=org.apache.hadoop.fs.s3a.auth.IAMInstanceCredentialsProvider"
        )
    }

    fn try_provider(
        &self,
        provider: Provider,
        builder: AmazonS3Builder,
    ) -> Result<Option<AmazonS3Builder>> {
        let with_keys = |[id, secret, token]: [Option<String>; 3]| {
            let builder = builder.clone().with_access_key_id(id?).with_secret_access_key(secret?);
            Some(token.into_iter().fold(builder, AmazonS3Builder::with_token))
        };
        let with_variables = |names: [&str; 3]| {
            let mut builder = builder.clone();
            for name in names {
                if let Some(value) = self.variable(name) {
                    builder = builder.with_config(name.to_lowercase().parse()?, value);
                }
            }
            anyhow::Ok(builder)
        };
        let is_set = |name| self.variable(name).is_some();
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        Ok(match provider {
            Provider::Settings => {
                with_keys(["access.key", "secret.key", "session.token"].map(|name| self.get(name)))
            }
            Provider::Variables => with_keys(keys.map(|name| self.variable(name))),
            Provider::Profile => {
                let mut profile = self.profile();
                with_keys(keys.map(|name| profile.remove(&name.to_lowercase())))
            }
            Provider::WebIdentity => {
                let [token, role, _] = WEB_IDENTITY_VARIABLES.map(is_set);
                (token && role).then(|| with_variables(WEB_IDENTITY_VARIABLES)).transpose()?
            }
            Provider::Container => {
                let [relative, full, token] = CONTAINER_VARIABLES.map(is_set);
                (relative || full && token)
                    .then(|| with_variables(CONTAINER_VARIABLES))
                    .transpose()?
            }
            Provider::Instance => {
                let disabled = self.variable("AWS_EC2_METADATA_DISABLED");
                disabled.is_none_or(|value| !value.eq_ignore_ascii_case("true")).then_some(builder)
            }
            Provider::Anonymous => Some(builder.with_skip_signature(true)),
        })
    }

    fn profile(&self) -> HashMap<String, String> {
        let in_home = || Some(format!("{}/.aws/credentials", self.variable("HOME")?));
        let path = self.variable("AWS_SHARED_CREDENTIALS_FILE").or_else(in_home);
        let text = path.and_then(|path| read_text(path.as_ref()).ok()).unwrap_or_default();
        section(&text, &self.variable("AWS_PROFILE").unwrap_or_else(|| "default".to_owned()))
    }
}

fn section(text: &str, name: &str) -> HashMap<String, String> {
    let lines = text.lines().map(str::trim).skip_while(|line| *line != format!("[{name}]")).skip(1);
    let pairs =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (key.trim().to_lowercase(), value.trim().to_owned())).collect()
}

#[test]
fn a_profile_ends_where_the_next_begins() {
    let text =
        "[default]\r\naws_access_key_id = a\r\n\r\n[etl]\r\nAWS_ACCESS_KEY_ID=b=\r\n[z]\r\nx=y";
    assert_eq!(section(text, "etl"), [("aws_access_key_id".to_owned(), "b=".to_owned())].into());
    assert!(section(text, "missing").is_empty());
}

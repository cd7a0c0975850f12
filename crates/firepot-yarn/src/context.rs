//! The request that submits an application: its queue, size, rights and files.

use std::collections::BTreeSet;

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::Submission;

use crate::container::Container;
use crate::links::Placed;
use crate::protocol::*;

/// Everything but the tokens, and the files, which [`local_resource`] describes once they are in place.
pub(crate) fn submission_context(
    container: &Container,
    application: &NewApplication,
) -> Result<SubmissionContext> {
    let settings = &container.submission.settings;
    let (heap, total) = settings.memory("driver", 0.1)?;
    check_size("driver", total, application)?;
    let executor = settings.memory("executor", 0.1)?.1 + container.submission.executor_extras()?;
    check_size("executor", executor, application)?;
    let capability = Capability {
        mebibytes: total,
        cores: settings.positive("spark.driver.cores")?.unwrap_or(1),
    };
    let labelled =
        settings.get("spark.yarn.am.nodeLabelExpression").map(|labels| ResourceRequest {
            priority: Priority { value: 0 },
            place: "*".to_owned(),
            capability: capability.clone(),
            containers: 1,
            node_labels: labels.to_owned(),
        });
    Ok(SubmissionContext {
        id: application.id.clone(),
        name: container.submission.name().to_owned(),
        queue: settings.get("spark.yarn.queue").unwrap_or("default").to_owned(),
        kind: settings.get("spark.yarn.applicationType").unwrap_or("SPARK").to_owned(),
        tags: settings.list("spark.yarn.tags").into_iter().map(str::to_lowercase).collect(),
        priority: settings.number("spark.yarn.priority")?.map(|value| Priority { value }),
        most_attempts: settings.number("spark.yarn.maxAppAttempts")?,
        failure_validity: settings.milliseconds("spark.yarn.am.attemptFailuresValidityInterval")?,
        log_aggregation: settings.get("spark.yarn.rolledLog.includePattern").map(|pattern| {
            LogAggregation {
                rolled_include: pattern.to_owned(),
                rolled_exclude: settings
                    .get("spark.yarn.rolledLog.excludePattern")
                    .map(String::from),
            }
        }),
        capability: labelled.is_none().then_some(capability),
        master_requests: labelled.into_iter().collect(),
        master: LaunchContext {
            resources: Vec::new(),
            tokens: Vec::new(),
            environment: container
                .environment()?
                .into_iter()
                .map(|(key, value)| Pair { key, value })
                .collect(),
            command: container.command(heap)?,
            acls: vec![
                acl(1, "spark.ui.view.acls", container),
                acl(2, "spark.modify.acls", container),
            ],
        },
    })
}

pub(crate) fn local_resource(placed: &Placed) -> NamedResource {
    let authority = &placed.url.authority;
    let with_port =
        authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.unwrap_or((authority, -1));
    let host = Some(host.to_owned()).filter(|host| !host.is_empty());
    let resource = LocalResource {
        url: ResourceUrl {
            scheme: placed.url.scheme.clone(),
            host,
            port,
            path: placed.url.path.clone(),
        },
        size: placed.size as i64,
        modified: placed.modified as i64,
        kind: if placed.link.is_archive { 1 } else { 2 },
        visibility: if placed.is_public { 1 } else { 2 },
    };
    NamedResource { name: placed.link.name.clone(), resource }
}

fn check_size(role: &str, mebibytes: i64, application: &NewApplication) -> Result<()> {
    let largest = application.largest.mebibytes;
    if mebibytes > largest {
        refuse!(
            "the {role} needs {mebibytes} MiB with its overhead, but this cluster's containers hold {largest} MiB at most";
            "lower --{role}-memory"
        );
    }
    Ok(())
}

/// `users groups`, or `*` for everyone.
fn acl(access: i32, key: &str, container: &Container) -> Acl {
    let Submission { settings, environment, .. } = container.submission;
    let listed = |suffix: &str| -> BTreeSet<&str> {
        [format!("spark.admin.acls{suffix}"), format!("{key}{suffix}")]
            .iter()
            .flat_map(|key| settings.list(key))
            .collect()
    };
    let (mut users, groups) = (listed(""), listed(".groups"));
    users.extend([container.user].into_iter().chain(environment.get("USER")));
    let join = |names: BTreeSet<&str>| {
        if names.contains("*") { "*".to_owned() } else { Vec::from_iter(names).join(",") }
    };
    Acl { access, list: format!("{} {}", join(users), join(groups)) }
}

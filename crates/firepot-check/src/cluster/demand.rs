//! How much a job asks of its cluster.

use firepot_spark::{Language, Master, Submission};

use super::K;

/// The container of the `driver`, an `executor` or the `yarn.am`, in mebibytes with all overheads.
pub(super) fn mebibytes(submission: &Submission, role: &str) -> Option<i64> {
    let Submission { settings, app, master, .. } = submission;
    let is_python = app.language == Language::Python;
    let factor = match master {
        Master::Kubernetes => (settings.number(&format!("{K}.memoryOverheadFactor")).ok()?)
            .unwrap_or(
                if is_python && submission.deploy_mode == firepot_spark::DeployMode::Cluster {
                    0.4
                } else {
                    0.1
                },
            ),
        _ => 0.1,
    };
    let (_, container) = settings.memory(role, factor).ok()?;
    Some(match role {
        "yarn.am" if settings.get("spark.yarn.am.memory").is_none() => container - 512,
        "executor" => container + submission.executor_extras().ok()?,
        _ => container,
    })
}

/// The cores that a pod requests, as Kubernetes writes them.
pub(super) fn cores<'a>(Submission { settings, .. }: &'a Submission, role: &str) -> &'a str {
    let requested = settings.get(&format!("{K}.{role}.request.cores"));
    requested.or(settings.get(&format!("spark.{role}.cores"))).unwrap_or("1")
}

/// A Kubernetes quantity, such as `500m` or `2Gi`.
pub(super) fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let (letter, base) = unit.strip_suffix('i').map_or((unit, 1000f64), |letter| (letter, 1024.0));
    let power = ["m", "", "k", "M", "G", "T", "P", "E"]
        .iter()
        .position(|known| *known == letter.replace('K', "k"))?;
    Some(number.parse::<f64>().ok()? * base.powi(power as i32 - 1))
}

#[test]
fn quantities_take_both_kinds_of_unit() {
    let read = ["500m", "2", "1.5Gi", "3Ki", "2M", "1e3", "2x", ""].map(quantity);
    let expected = [0.5, 2.0, 1610612736.0, 3072.0, 2e6, 1e3].map(Some);
    assert_eq!(read[..], [&expected[..], &[None, None]].concat());
}

//! What pods have besides their image.

use std::path::Path;

use firepot_spark::Settings;

/// Whether a volume may hold the path. A pod template may mount anything.
pub(crate) fn is_mounted(path: &Path, settings: &Settings) -> bool {
    settings.under("spark.kubernetes.").any(|(key, value)| {
        key.ends_with(".podTemplateFile")
            || (key.ends_with(".mount.path") || key.contains(".secrets."))
                && path.starts_with(value)
    })
}

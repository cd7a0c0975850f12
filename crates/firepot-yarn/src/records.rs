//! The ends of a run's containers' logs.

use anyhow::Result;
use firepot_spark::{LogStream, Record, Whose};

use crate::Yarn;
use crate::driver_log::DriverLog;
use crate::protocol::{ApplicationId, AttemptId, ContainerId};
use crate::resource_manager::explain;

impl Yarn<'_> {
    /// Fails only if no log could be read.
    pub(crate) fn read_records(&self, id: &ApplicationId, whose: Whose) -> Result<Vec<Record>> {
        let containers: Vec<ContainerId> = match whose {
            Whose::Driver => {
                let attempts = self.manager.attempts(id).map_err(explain)?;
                let mut drivers =
                    Vec::from_iter(attempts.into_iter().filter_map(|one| one.container));
                // The first attempt has the cause, and the last may only have tripped over it.
                if drivers.len() > 2 {
                    drivers.drain(1..drivers.len() - 1);
                }
                drivers
            }
            Whose::Executors(names) => {
                names.iter().filter_map(|name| container(id, name)).collect()
            }
        };
        let (mut records, mut trouble) = (Vec::new(), None);
        for container in containers {
            for (stream, file) in [(LogStream::Stderr, "stderr"), (LogStream::Stdout, "stdout")] {
                let mut record = Record::new(format!("{container} {file}"));
                let last = Some(Record::BYTES as u64);
                match DriverLog::new(self, container.clone(), stream, last).read_to_end(&mut record)
                {
                    Ok(()) => records.push(record),
                    Err(error) => {
                        trouble = Some(error);
                        break;
                    }
                }
            }
        }
        trouble.filter(|_| records.is_empty()).map_or(Ok(records), Err)
    }
}

/// `None` unless `name` is a container of this application; it comes from a log.
fn container(application: &ApplicationId, name: &str) -> Option<ContainerId> {
    let epoch = name.strip_prefix("container_e").and_then(|rest| rest.split('_').next());
    let epoch: u16 = epoch.map_or(Some(0), |digits| digits.parse().ok())?;
    let mut numbers = name.rsplit('_');
    let number: u32 = numbers.next()?.parse().ok()?;
    let attempt =
        AttemptId { application: application.clone(), number: numbers.next()?.parse().ok()? };
    let id = ContainerId { attempt, number: i64::from(epoch) << 40 | i64::from(number) };
    (id.to_string() == name).then_some(id)
}

#[test]
fn only_the_applications_own_containers_are_read() {
    let application = ApplicationId::parse("application_17_0042").unwrap();
    assert!(container(&application, "container_e03_17_0042_02_000007").is_some());
    assert!(container(&application, "container_17_0042_01_000002").is_some());
    assert!(container(&application, "container_17_0043_01_000002").is_none());
}

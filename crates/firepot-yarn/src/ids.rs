//! YARN's ids as text.

use std::fmt;

use anyhow::Result;
use firepot_report::refuse;

use crate::protocol::{ApplicationId, ContainerId};

impl ApplicationId {
    pub fn parse(text: &str) -> Result<Self> {
        let numbers = text.strip_prefix("application_").and_then(|rest| rest.split_once('_'));
        match numbers.and_then(|(started, number)| started.parse().ok().zip(number.parse().ok())) {
            Some((cluster_started, number)) => Ok(Self { cluster_started, number }),
            None => {
                refuse!("`{text}` is not a YARN application id"; "ids look like application_1700000000000_0001; `firepot list` shows yours")
            }
        }
    }
}

impl fmt::Display for ApplicationId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "application_{}_{:04}", self.cluster_started, self.number)
    }
}

impl fmt::Display for ContainerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The top 24 bits count the ResourceManager's restarts.
        let (epoch, number) = (self.number >> 40, self.number & ((1 << 40) - 1));
        let epoch = if epoch > 0 { format!("e{epoch:02}_") } else { String::new() };
        let ApplicationId { cluster_started, number: application } = self.attempt.application;
        write!(
            formatter,
            "container_{epoch}{cluster_started}_{application:04}_{:02}_{number:06}",
            self.attempt.number
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::AttemptId;

    #[test]
    fn ids_are_spelt_as_yarn_spells_them() {
        let application = ApplicationId::parse("application_17_0042").unwrap();
        assert_eq!(application.to_string(), "application_17_0042");
        let container =
            ContainerId { attempt: AttemptId { application, number: 2 }, number: 3 << 40 | 1 };
        assert_eq!(container.to_string(), "container_e03_17_0042_02_000001");
        assert!(ApplicationId::parse("application_17_../x").is_err());
    }
}

//! What spark-submit says of a driver, `--status` and `--kill` included.

use anyhow::Result;
use firepot_report::scheduler::log;
use firepot_report::{Pace, quote};
use firepot_spark::{Monitor, RunStatus, Submission};

use super::Standalone;
use super::rest::{NoAnswer, Reply};
use super::runs::checked;

fn say(text: String) {
    log("RestSubmissionClient", text);
}

fn show_reply(reply: &Reply) {
    say(format!("Server responded with {}:\n{}", reply.action, reply.text));
}

fn show_state(id: &str, driver: &Reply) {
    say(format!("State of driver {id} is now {}.", driver.driver_state));
    if driver.driver_state == "RUNNING" {
        say(format!(
            "Driver is running on worker {} at {}.",
            driver.worker_id, driver.worker_host_port
        ));
    }
}

impl Monitor for Standalone<'_> {
    fn announce(&self, id: &str, _: &Submission) -> Option<RunStatus> {
        say(format!("Submission successfully created as {id}. Polling submission state..."));
        let driver = self.rest().ok().and_then(|rest| rest.status(id).ok());
        driver.iter().filter(|driver| driver.success).for_each(|driver| show_state(id, driver));
        self.created.get().into_iter().for_each(show_reply);
        // Unless it waits, spark-submit's exit code says only that the master took the driver.
        None
    }

    fn monitor(&self, id: &str, _: &Submission) -> Result<RunStatus> {
        let mut state = String::new();
        self.watch(id, &Pace::new(false), |driver| {
            if driver.driver_state != state {
                show_state(id, driver);
                state.clone_from(&driver.driver_state);
            }
        })
    }
}

impl Standalone<'_> {
    /// As under spark-submit, an unknown id is no failure.
    pub fn request_status(&self, id: &str) -> Result<()> {
        say(format!(
            "Submitting a request for the status of submission {id} in {}.",
            self.masters.url
        ));
        let reply = self.rest()?.status(checked(id)?).map_err(NoAnswer::explain)?;
        show_reply(&reply);
        // Schedulers that poll like this never let firepot see the end in any other way.
        if reply.state().has_ended() {
            self.clear_staging();
        }
        Ok(())
    }

    /// As under spark-submit, this does not wait, and an unknown id is no failure.
    pub fn request_kill(&self, id: &str) -> Result<()> {
        say(format!("Submitting a request to kill submission {id} in {}.", self.masters.url));
        let reply = self.rest()?.kill(checked(id)?).map_err(NoAnswer::explain)?;
        show_reply(&reply);
        quote(match reply.success {
            true => format!("{id} is killed successfully."),
            false => format!("Error: {}", reply.message),
        });
        Ok(())
    }
}

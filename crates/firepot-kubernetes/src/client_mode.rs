//! A driver on this machine, which creates its executors' pods itself.

use std::net::{IpAddr, ToSocketAddrs, UdpSocket};

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::{Shipment, Submission};
use firepot_store::Holder;

use crate::Kubernetes;
use crate::api::{items, text};
use crate::credentials::forward_through_driver;

const HOST_KEY: &str = "spark.driver.host";

impl Kubernetes<'_> {
    /// The driver serves whatever the store does not take.
    pub(crate) fn ready_for_driver_here(
        &self,
        submission: &mut Submission,
        conf: &HadoopConf,
    ) -> Result<Shipment> {
        forward_through_driver(submission)?;
        let Submission { settings, environment, .. } = submission;
        let is_chosen = settings.get(HOST_KEY).is_some()
            || settings.get("spark.driver.bindAddress").is_some()
            || environment
                .get("SPARK_LOCAL_IP")
                .or(environment.get("SPARK_LOCAL_HOSTNAME"))
                .is_some();
        // Spark would give the executors this machine's name, which a cluster's DNS seldom knows.
        if !is_chosen && let Some(address) = self.own_address() {
            settings.derive(HOST_KEY, address.to_string());
        }
        self.offer_code(submission, &Holder::this_process(), conf, true)
    }

    /// The address from which this machine reaches the API server or, if that is behind a local
    /// port, a node.
    fn own_address(&self) -> Option<IpAddr> {
        let of_node = || {
            let nodes = self.api.get("/api/v1/nodes?limit=1").ok()??;
            let mut addresses = items(&nodes["items"][0]["status"]["addresses"]);
            source_for(text(&addresses.find(|found| found["type"] == "InternalIP")?["address"]))
        };
        source_for(self.api.url.parse::<http::Uri>().ok()?.host()?).or_else(of_node)
    }
}

/// Connecting a UDP socket picks a route and sends nothing.
fn source_for(host: &str) -> Option<IpAddr> {
    let far = (host, 443).to_socket_addrs().ok()?.find(|address| address.is_ipv4())?;
    let socket = UdpSocket::bind("0.0.0.0:0").ok()?;
    socket.connect(far).ok()?;
    Some(socket.local_addr().ok()?.ip()).filter(|address| !address.is_loopback())
}

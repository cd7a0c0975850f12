//! The addresses in a `spark://` URL, and those that HTTP may be sent to.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::Settings;

pub(super) const REST_KEY: &str = "spark.master.rest.enabled";
pub(super) const REST_PORT_KEY: &str = "spark.master.rest.port";
const USUAL_REST_PORT: u16 = 6066;
const CONNECT_TIME: Duration = Duration::from_secs(5);

pub(super) struct Masters {
    pub url: String,
    /// Each `host:port` of the URL.
    pub named: Vec<String>,
    /// The same hosts with the REST port, if that is configured.
    configured: Vec<String>,
    /// Whether the named ports are to be tried for a submission over REST.
    pub names_rest: bool,
}

impl Masters {
    pub fn of(settings: &Settings) -> Result<Self> {
        let url = settings.get("spark.master").unwrap_or_default();
        let rest_port = settings.number::<u16>(REST_PORT_KEY)?;
        let (mut named, mut configured, mut has_rest_ports) = (Vec::new(), Vec::new(), true);
        for address in url.trim_start_matches("spark://").trim_end_matches('/').split(',') {
            let (host, port) = address.rsplit_once(':').unwrap_or_default();
            let is_host = !host.is_empty() && !host.contains(['/', '@', '?', '#', ' ']);
            let Some(port) = port.parse::<u16>().ok().filter(|_| is_host) else {
                refuse!("`{url}` is not a standalone master's URL"; "write spark://HOST:PORT, or spark://HOST:PORT,HOST:PORT for several");
            };
            named.push(address.to_owned());
            configured.extend(rest_port.map(|port| format!("{host}:{port}")));
            has_rest_ports &= port == rest_port.unwrap_or(USUAL_REST_PORT);
        }
        // Spark's client takes this for false in every version, whatever the master's default.
        let names_rest = settings.boolean(REST_KEY)?.unwrap_or(has_rest_ports);
        Ok(Self { url: url.to_owned(), named, configured, names_rest })
    }

    /// Whether anything says that there is a REST server.
    pub fn suggest_rest(&self) -> bool {
        self.names_rest || !self.configured.is_empty()
    }

    /// Where to ask about a driver.
    pub fn for_questions(&self) -> Vec<String> {
        let others = self.named.iter().filter(|address| !self.configured.contains(address));
        self.configured.iter().chain(others).cloned().collect()
    }

    /// The cluster's name in a lease, whatever the order of its masters.
    pub fn cluster(&self) -> String {
        let mut all =
            if self.configured.is_empty() { &self.named } else { &self.configured }.clone();
        all.sort();
        all.join(",")
    }

    /// Those that take a connection.
    pub fn listening(&self) -> Result<Vec<&str>> {
        let listens = |address: &&str| {
            let mut sockets = address.to_socket_addrs().into_iter().flatten();
            sockets.any(|socket| TcpStream::connect_timeout(&socket, CONNECT_TIME).is_ok())
        };
        let listening: Vec<&str> = self.named.iter().map(String::as_str).filter(listens).collect();
        if listening.is_empty() {
            refuse!("no master listens at {}", self.url; "check --master; the master's web page shows its URL");
        }
        Ok(listening)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masters(url: &str, more: &[(&str, &str)]) -> Result<Masters> {
        let mut settings = Settings::default();
        settings.derive("spark.master", url);
        more.iter().for_each(|(key, value)| settings.derive(key, *value));
        Masters::of(&settings)
    }

    #[test]
    fn no_port_is_guessed() {
        let plain = masters("spark://b:7077,[::1]:7077", &[]).unwrap();
        assert!(!plain.suggest_rest());
        assert_eq!(plain.for_questions(), ["b:7077", "[::1]:7077"]);
        let configured = masters("spark://a:7077", &[(REST_PORT_KEY, "1")]).unwrap();
        assert!(configured.suggest_rest() && !configured.names_rest);
        assert_eq!(configured.for_questions(), ["a:1", "a:7077"]);
        assert!(masters("spark://a:6066/", &[]).unwrap().names_rest);
        assert!(!masters("spark://a:6066", &[(REST_KEY, "false")]).unwrap().names_rest);
        for url in ["spark://a", "spark://a:1,", "spark://:1", "spark://a:1,spark://b:2"] {
            assert!(masters(url, &[]).is_err(), "{url}");
        }
    }
}

//! Requests to YARN's web services, which may ask for Kerberos through SPNEGO.

use std::cell::RefCell;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firepot_fetch::reqwest::StatusCode;
use firepot_fetch::reqwest::blocking::Response;
use firepot_fetch::reqwest::header::{ACCEPT, AUTHORIZATION, COOKIE, SET_COOKIE};
use firepot_fetch::{Client, Url, cluster_client};
use firepot_hadoop::HadoopConf;

pub(crate) struct Web<'a> {
    conf: &'a HadoopConf,
    client: Client,
    /// A server and its cookie, which spares each poll a handshake.
    session: RefCell<Option<(String, String)>>,
}

impl<'a> Web<'a> {
    pub fn new(conf: &'a HadoopConf, uses_tls: bool) -> Result<Self> {
        Ok(Self { conf, client: cluster_client(uses_tls)?, session: RefCell::default() })
    }

    pub fn get(&self, mut url: Url, accept: &str) -> Result<Response> {
        url.query_pairs_mut().append_pair("user.name", &self.conf.user()?);
        let proxy = self.conf.proxy_user().filter(|_| self.conf.uses_kerberos());
        url.query_pairs_mut().extend_pairs(proxy.map(|user| ("doAs", user)));
        let request = |url: &Url| self.client.get(url.clone()).header(ACCEPT, accept);
        let mut response = match &*self.session.borrow() {
            Some((server, cookie)) if server == url.authority() => {
                request(&url).header(COOKIE, cookie)
            }
            _ => request(&url),
        }
        .send()?;
        // A standby or a node may redirect, and the next server then asks again.
        for _ in 0..3 {
            if response.status() != StatusCode::UNAUTHORIZED || !self.conf.has_ticket() {
                break;
            }
            url = response.url().clone();
            let token = self.conf.spnego_token(url.host_str().unwrap_or_default())?;
            let login = format!("Negotiate {}", STANDARD.encode(token));
            response = request(&url).header(AUTHORIZATION, login).send()?;
            let cookies = response.headers().get_all(SET_COOKIE).into_iter();
            let cookie = (cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next()))
                .rfind(|cookie| cookie.starts_with("hadoop.auth="));
            let server = response.url().authority().to_owned();
            self.session.replace(cookie.map(|cookie| (server, cookie.to_owned())));
        }
        Ok(response)
    }
}

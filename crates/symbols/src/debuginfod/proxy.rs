//! Chooses a server's proxy as curl does, which other debuginfod clients use. ureq would take any scheme's proxy, and
//! pass over one that it cannot use.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// What the environment says about proxies. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Proxies {
    http: Option<Setting>,
    https: Option<Setting>,
    /// Hosts, domains and networks that are reached directly.
    exceptions: String,
}

#[derive(Clone, Debug)]
struct Setting {
    variable: String,
    value: String,
}

impl Proxies {
    /// `text` gives a variable's value, which is empty if it is not set.
    pub(crate) fn from_variables(text: impl Fn(&str) -> String) -> Self {
        let setting = |name: &str| {
            let settings =
                [name.into(), name.to_uppercase()].map(|variable| Setting { value: text(&variable), variable });
            settings.into_iter().find(|setting| !setting.value.trim().is_empty())
        };
        Self {
            http: setting("http_proxy").or_else(|| setting("all_proxy")),
            https: setting("https_proxy").or_else(|| setting("all_proxy")),
            exceptions: setting("no_proxy").map(|setting| setting.value.to_lowercase()).unwrap_or_default(),
        }
    }

    /// The server's proxy, and the variable that names it.
    pub(super) fn choose(&self, server: &Uri) -> Result<Option<(Proxy, &str)>, String> {
        let setting = if server.scheme_str() == Some("https") { &self.https } else { &self.http };
        let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let Some(Setting { variable, value }) = setting.as_ref().filter(|_| !self.is_exception(&host)) else {
            return Ok(None);
        };
        match Proxy::new(value.trim()) {
            Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
                Ok(Some((proxy, variable)))
            }
            // The value may hold a password.
            _ => Err(format!("{variable} does not name an HTTP proxy")),
        }
    }

    fn is_exception(&self, host: &str) -> bool {
        let is_in = |entry: &str| match host.parse::<IpAddr>() {
            Ok(address) => entry.parse() == Ok(address) || entry.parse::<IpNet>().is_ok_and(|it| it.contains(&address)),
            Err(_) => {
                let domain = entry.trim_start_matches('*').trim_matches('.');
                host.trim_end_matches('.')
                    .strip_suffix(domain)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
        };
        self.exceptions.split([',', ' ']).any(|entry| entry == "*" || is_in(entry))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy's host, `direct`, or the complaint.
    fn route(variables: &[(&str, &str)], server: &str) -> String {
        let text = |name: &str| variables.iter().find(|pair| pair.0 == name).map_or("", |pair| pair.1).into();
        match Proxies::from_variables(text).choose(&server.parse().unwrap()) {
            Ok(chosen) => chosen.map_or("direct".into(), |(proxy, _)| proxy.host().into()),
            Err(complaint) => complaint,
        }
    }

    #[test]
    fn each_scheme_has_its_own_proxy() {
        let routes = |variables| ["http://s", "https://s"].map(|server| route(variables, server));
        assert_eq!(routes(&[("https_proxy", "http://a:1")]), ["direct", "a"]);
        assert_eq!(routes(&[("http_proxy", "a:1"), ("https_proxy", "")]), ["a", "direct"]);
        assert_eq!(routes(&[("ALL_PROXY", "a"), ("HTTPS_PROXY", "b"), ("https_proxy", "c")]), ["a", "c"]);
    }

    #[test]
    fn exceptions_are_hosts_domains_and_networks() {
        let variables =
            [("all_proxy", "p"), ("no_proxy", "localhost, Corp.test,.dot.test,*.star.test,10.0.0.0/8,::1,")];
        for host in ["LOCALHOST:80", "corp.test", "a.corp.test.", "dot.test", "a.star.test", "10.1.2.3", "[::1]"] {
            assert_eq!(route(&variables, &format!("http://{host}")), "direct", "{host}");
        }
        for host in ["mycorp.test", "corp.test.other", "11.0.0.1", "[::2]"] {
            assert_eq!(route(&variables, &format!("http://{host}")), "p", "{host}");
        }
        assert_eq!(route(&[("all_proxy", "p"), ("NO_PROXY", "*")], "http://10.0.0.1"), "direct");
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_not_passed_over() {
        for value in ["socks5://p", "socks5h://p", "ftp://p", "http://me:secret@p p"] {
            assert_eq!(route(&[("all_proxy", value)], "http://s"), "all_proxy does not name an HTTP proxy");
            assert_eq!(route(&[("all_proxy", value), ("no_proxy", "s")], "http://s"), "direct");
        }
    }
}

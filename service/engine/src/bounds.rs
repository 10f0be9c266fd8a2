//! Where a shared service's browsers may go.

use std::{
    collections::VecDeque,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::IpNet;
use parking_lot::Mutex;
use touchline_proto::{Error, Reason, Result};
use url::{Host, Url};

const REMEMBERED_FAILURES: usize = 256;
/// Where clouds serve a machine's credentials outside the link-local ranges.
const OTHER_METADATA: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254))];

/// The operator's.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rules {
    /// Empty: all that is not denied.
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub link_local: bool,
    pub local_files: bool,
}

/// Such as `example.com`, `*.example.com:443` or `10.0.0.0/8`.
#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq)]
enum Hosts {
    Named(String),
    /// With its leading dot. Empty for all hosts.
    EndingIn(String),
    Network(IpNet),
}

/// The address that a connection really goes to.
fn canonical(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(any) if any.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(any) if any.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        other => other,
    }
}

fn is_link_local(address: IpAddr) -> bool {
    OTHER_METADATA.contains(&address)
        || match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        }
}

pub fn address_of(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "takes entries such as example.com, *.example.com, localhost:3000 or 10.0.0.0/8".to_owned();
        if let Ok(network) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self { hosts: Hosts::Network(network), port: None });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| malformed())?)),
            None => (text, None),
        };
        let below = host.strip_prefix("*.");
        let hosts = match Host::parse(below.unwrap_or(host).trim_end_matches('.')) {
            _ if host == "*" => Hosts::EndingIn(String::new()),
            Ok(Host::Domain(name)) if name.contains(['*', ',']) => return Err(malformed()),
            Ok(Host::Domain(name)) if below.is_some() => Hosts::EndingIn(format!(".{name}")),
            Ok(Host::Domain(name)) => Hosts::Named(name),
            Ok(other) => Hosts::Network(address_of(&other).filter(|_| below.is_none()).ok_or_else(malformed)?.into()),
            Err(_) => return Err(malformed()),
        };
        Ok(Self { hosts, port })
    }
}

impl Rule {
    /// `address` is one that the host has, if that is known.
    pub fn covers(&self, host: &Host, address: Option<IpAddr>, port: u16) -> bool {
        let name = if let Host::Domain(name) = host { name.trim_end_matches('.') } else { "" };
        let has_host = match &self.hosts {
            Hosts::Named(named) => named == name,
            Hosts::EndingIn(ending) => name.ends_with(ending),
            Hosts::Network(network) => address.is_some_and(|address| network.contains(&canonical(address))),
        };
        has_host && self.port.is_none_or(|own| own == port)
    }
}

impl Rules {
    /// Without lists, only link-local addresses and files are kept from a browser.
    pub fn has_lists(&self) -> bool {
        !(self.allow.is_empty() && self.deny.is_empty())
    }

    /// `address` is the one that a connection would go to. It is unknown when a proxy resolves the name.
    pub fn check(&self, host: &Host, address: Option<IpAddr>, port: u16) -> Result<()> {
        let is_in = |rules: &[Rule]| rules.iter().any(|rule| rule.covers(host, address, port));
        let why = match address {
            _ if is_in(&self.deny) => "it is in `deny`",
            Some(address) if is_link_local(canonical(address)) && !self.link_local => {
                "it is link-local, and `link_local` is not set"
            }
            _ if !self.allow.is_empty() && !is_in(&self.allow) => "it is not in `allow`",
            _ => return Ok(()),
        };
        let message = format!("this service's browsers may not go to {host}:{port}: {why} under [network]");
        Err(Error::new(Reason::PermissionDenied, message))
    }

    /// With `is_proxied`, a name that `allow` lacks may still resolve into one of its networks, where it is judged again.
    pub fn check_url(&self, url: &str, is_proxied: bool) -> Result<()> {
        let Ok(url) = Url::parse(url) else { return Ok(()) };
        let may_come_in = is_proxied && self.allow.iter().any(|rule| matches!(rule.hosts, Hosts::Network(_)));
        let is_denied = |host, port| self.deny.iter().any(|rule| rule.covers(host, None, port));
        match (url.scheme(), &destination(&url)) {
            ("view-source", _) => self.check_url(url.path(), is_proxied),
            ("file", _) if !self.local_files => {
                let cure = "its operator can set `local_files = true` under [network] in touchline.toml";
                Err(Error::new(Reason::PermissionDenied, format!("this service does not open file: URLs; {cure}")))
            }
            (_, Some((host @ Host::Domain(_), port))) if may_come_in && !is_denied(host, *port) => Ok(()),
            (_, Some((host, port))) => self.check(host, address_of(host), *port),
            _ => Ok(()),
        }
    }
}

fn destination(url: &Url) -> Option<(Host, u16)> {
    Some((url.host()?.to_owned(), url.port_or_known_default()?))
}

/// The rules, and what came of the connections that were held to them. A browser is told only that one failed.
#[derive(Default)]
pub struct Bounds {
    pub rules: Rules,
    /// Otherwise only the URLs that callers open are checked.
    is_proxied: bool,
    failures: Mutex<VecDeque<((Host, u16), Error)>>,
}

impl Bounds {
    pub fn new(rules: Rules, is_proxied: bool) -> Self {
        Self { rules, is_proxied, failures: Mutex::default() }
    }

    pub fn check_url(&self, url: &str) -> Result<()> {
        self.rules.check_url(url, self.is_proxied)
    }

    pub fn note(&self, host: Host, port: u16, failure: Option<Error>) {
        let (place, mut failures) = ((host, port), self.failures.lock());
        failures.retain(|(known, _)| *known != place);
        failure.into_iter().for_each(|failure| failures.push_front((place.clone(), failure)));
        failures.truncate(REMEMBERED_FAILURES);
    }

    /// Of the latest connection to the URL's server.
    pub fn failure_at(&self, url: &str) -> Option<Error> {
        let place = destination(&Url::parse(url).ok()?)?;
        self.failures.lock().iter().find(|(known, _)| *known == place).map(|(_, failure)| failure.clone())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rules(allow: &[&str], deny: &[&str]) -> Rules {
        let parsed = |list: &[&str]| list.iter().map(|rule| rule.parse().unwrap()).collect();
        Rules { allow: parsed(allow), deny: parsed(deny), ..Rules::default() }
    }

    #[test]
    fn link_local_addresses_and_files_are_off_however_they_are_spelt() {
        let hosts = ["169.254.7.7", "0xa9fe0707", "2851997447", "0251.0376.7.7", "[::ffff:169.254.7.7]", "[fe80::7]"];
        let files = ["file:///a", "view-source:FILE:/a"].map(str::to_owned);
        for url in hosts.map(|host| format!("http://a@{host}:81/")).into_iter().chain(files) {
            assert_eq!(rules(&["*"], &[]).check_url(&url, true).unwrap_err().reason, Reason::PermissionDenied, "{url}");
            assert_eq!(Rules { link_local: true, local_files: true, ..Rules::default() }.check_url(&url, true), Ok(()));
        }
    }

    #[test]
    fn a_name_is_judged_by_its_address_too() {
        let (rules, name) =
            (rules(&["*.shop.test", "10.0.0.0/8"], &["127.0.0.0/8"]), Host::parse("a.shop.test").unwrap());
        let is_allowed = |host, address: &str| rules.check(host, address.parse().ok(), 80).is_ok();
        assert!(is_allowed(&name, "192.0.2.1") && is_allowed(&name, "unknown"));
        assert!(["169.254.7.7", "127.0.0.1", "0.0.0.0", "::ffff:127.0.0.2"].iter().all(|it| !is_allowed(&name, it)));
        let other = Host::parse("other.test").unwrap();
        assert!(is_allowed(&other, "10.1.1.1") && !is_allowed(&other, "192.0.2.1"));
        assert_eq!(rules.check_url("http://other.test", true), Ok(()));
        assert!(rules.check_url("http://other.test", false).is_err());
        assert!(self::rules(&["10.0.0.0/8"], &["other.test"]).check_url("http://other.test", true).is_err());
    }

    #[test]
    fn a_rule_takes_whole_labels_and_its_own_port() {
        let rules = rules(&["*.Shop.test", "bücher.test:443"], &["admin.shop.test"]);
        for (url, is_allowed) in [
            ("http://A.shop.test./", true),
            ("http://shop.test/", false),
            ("http://myshop.test/", false),
            ("http://a.shop.test.other.test/", false),
            ("http://admin.shop.test./", false),
            ("wss://xn--bcher-kva.test/", true),
            ("http://bücher.test/", false),
            ("data:,a", true),
        ] {
            assert_eq!(rules.check_url(url, true).is_ok(), is_allowed, "{url}");
        }
        for mistaken in ["https://a.test", "a.test/path", "a*.test", "*.10.0.0.1", "a.test:x", "10.0.0.0/33", "a,b"] {
            assert!(mistaken.parse::<Rule>().is_err(), "{mistaken}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_rule_denies_the_url_that_it_spells(text in r"[a-zA-Zé0-9.]{1,8}(:[0-9]{1,4})?|\[::[0-9a-f]{1,3}\](:8)?") {
            if let (Ok(rule), Ok(url)) = (text.parse::<Rule>(), Url::parse(&format!("http://{text}/"))) {
                prop_assume!(destination(&url).and_then(|it| address_of(&it.0)).is_none_or(|it| !it.is_unspecified()));
                let rules = Rules { deny: vec![rule], ..Rules::default() };
                prop_assert!(rules.check_url(url.as_str(), true).is_err());
            }
        }
    }
}

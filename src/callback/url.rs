use url::{Host, Url};

use super::address::is_global;
use crate::config::{CallbackSettings, is_loopback};
use crate::protocol::{EventsError, Identity, limits};

pub const ADDRESS_NOT_ALLOWED: EventsError = EventsError::CallbackRefused {
    reason: "callback_address_not_allowed",
    problem: "must lead to a public address",
};

/// Where one caller's callbacks may be.
#[derive(Clone, Copy)]
pub enum Reach {
    Public,
    PublicOrLoopback,
    Anywhere,
}

impl Reach {
    pub fn of(identity: &Identity, settings: &CallbackSettings) -> Self {
        match (settings.allow_local, identity.is_developer()) {
            (true, _) => Self::Anywhere,
            (false, true) => Self::PublicOrLoopback,
            (false, false) => Self::Public,
        }
    }
}

/// The URL as it counts in a subscription's key. Parsing also turns every spelling of an address into one.
pub fn normalize(text: &str) -> Result<Url, EventsError> {
    let invalid = |problem: String| EventsError::invalid("delivery.url", problem);
    let url = Url::parse(text).map_err(|error| invalid(format!("is not a URL: {error}")))?;
    if url.as_str().len() > limits::CALLBACK_URL_CHARS {
        return Err(invalid(format!(
            "must be at most {} characters",
            limits::CALLBACK_URL_CHARS
        )));
    }
    Ok(url)
}

/// All that can be said of a callback without resolving its name.
pub fn parse_allowed(text: &str, reach: Reach) -> Result<Url, EventsError> {
    let url = normalize(text)?;
    let allow_local = match reach {
        Reach::Public => false,
        Reach::PublicOrLoopback => is_loopback(&url),
        Reach::Anywhere => true,
    };
    if !(url.scheme() == "https" || (allow_local && url.scheme() == "http")) {
        return Err(EventsError::CallbackRefused {
            reason: "https_required",
            problem: "must use https",
        });
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(EventsError::invalid(
            "delivery.url",
            "must not hold a user name or password",
        ));
    }
    // A literal never reaches the resolver, so this is its only check.
    let allowed = match url.host() {
        Some(Host::Ipv4(address)) => is_global(address.into()),
        Some(Host::Ipv6(address)) => is_global(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        None => false,
    };
    if allowed || allow_local {
        Ok(url)
    } else {
        Err(ADDRESS_NOT_ALLOWED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_private_address_is_refused() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 127.0.0.1. ①②⑦.0.0.1 %31%30.0.0.1 0 \
            169.254.169.254 0xa9fea9fe [::1] [::ffff:7f00:1] [64:ff9b::a00:1] localhost LOCALHOST. app.localhost";
        for host in hosts.split_whitespace() {
            assert_eq!(
                parse_allowed(&format!("https://{host}/hook"), Reach::Public),
                Err(ADDRESS_NOT_ALLOWED),
                "{host}"
            );
        }
    }

    #[test]
    fn the_developer_reaches_loopback_and_no_other_private_address() {
        let parsed = |url| parse_allowed(url, Reach::PublicOrLoopback);
        for url in [
            "http://127.0.0.1:1/",
            "http://[::1]:1/",
            "http://localhost:1/",
        ] {
            assert!(parsed(url).is_ok(), "{url}");
        }
        for url in [
            "https://10.0.0.1/",
            "https://169.254.169.254/",
            "https://0/",
        ] {
            assert_eq!(parsed(url), Err(ADDRESS_NOT_ALLOWED), "{url}");
        }
        assert!(parsed("http://agent.example/").is_err());
    }

    #[test]
    fn a_public_url_keeps_its_query() {
        let url =
            parse_allowed("HTTPS://Agent.Example:443/hook?key=a%2Fb&x", Reach::Public).unwrap();
        assert_eq!(url.as_str(), "https://agent.example/hook?key=a%2Fb&x");
    }
}

//! `[user@]host[:port]`, alone or as a list of bastions.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

/// A host as the user wrote it. `host` may be an alias from the SSH config, and has no brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub user: Option<String>,
    pub host: String,
    pub port: Option<u16>,
}

/// Why an address is malformed. It never repeats the text, which might hold a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("the host is missing; write [user@]host[:port]")]
    NoHost,
    #[error("this is a URL; leave out the scheme and write [user@]host[:port]")]
    Url,
    #[error(
        "a host has only letters, digits, dots, hyphens, underscores and plus signs, and does not \
         start with a hyphen; write [user@]host[:port]"
    )]
    Host,
    #[error("an IPv6 address goes in brackets, as in [2001:db8::1] or root@[2001:db8::1]:22")]
    Ipv6,
    #[error("the port must be a number from 1 to 65535, as in host:2222")]
    Port,
    #[error(
        "the user must be a login name with no password, space or shell punctuation, as in \
         ubuntu@host"
    )]
    User,
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text.contains("://") {
            return Err(AddressError::Url);
        }
        // Directory accounts have an `@` of their own.
        let (user, rest) = match text.rsplit_once('@') {
            Some((user, rest)) => (Some(user), rest),
            None => (None, text),
        };
        user.map(check_user).transpose()?;
        let (host, port) = split_port(rest)?;
        check_host(host)?;
        Ok(Self {
            user: user.map(str::to_owned),
            host: host.to_owned(),
            port: port.map(parse_port).transpose()?,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = &self.user {
            write!(f, "{user}@")?;
        }
        if self.host.contains(':') {
            write!(f, "[{}]", self.host)?;
        } else {
            f.write_str(&self.host)?;
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// Checks `ProxyJump` syntax: `none`, or addresses separated by commas.
pub fn validate_bastion(text: &str) -> Result<(), AddressError> {
    parse_bastions(text).map(drop)
}

pub(super) fn parse_bastions(text: &str) -> Result<Vec<Address>, AddressError> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    text.split(',')
        .map(str::trim)
        .map(|hop| hop.strip_prefix("ssh://").unwrap_or(hop).parse())
        .collect()
}

fn split_port(text: &str) -> Result<(&str, Option<&str>), AddressError> {
    if let Some(bracketed) = text.strip_prefix('[') {
        return match bracketed.split_once(']') {
            Some((host, "")) => Ok((host, None)),
            Some((host, rest)) if rest.starts_with(':') => Ok((host, Some(&rest[1..]))),
            _ => Err(AddressError::Ipv6),
        };
    }
    match text.split_once(':') {
        Some((_, port)) if port.contains(':') => Err(AddressError::Ipv6),
        Some((host, port)) => Ok((host, Some(port))),
        None => Ok((text, None)),
    }
}

pub(super) fn parse_port(text: &str) -> Result<u16, AddressError> {
    match text.parse() {
        Ok(port @ 1..) if !text.starts_with('+') => Ok(port),
        _ => Err(AddressError::Port),
    }
}

/// Hosts and users are substituted into `ProxyCommand`, so neither may mean anything to a shell.
pub(super) fn check_host(host: &str) -> Result<(), AddressError> {
    let is_name = |name: &str| {
        !name.starts_with('-')
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || ".-_+".contains(c))
    };
    if host.is_empty() {
        Err(AddressError::NoHost)
    } else if host.contains(':') {
        let (address, zone) = host.split_once('%').unwrap_or((host, ""));
        let valid = address.parse::<Ipv6Addr>().is_ok() && is_name(zone);
        valid.then_some(()).ok_or(AddressError::Ipv6)
    } else {
        is_name(host).then_some(()).ok_or(AddressError::Host)
    }
}

pub(super) fn check_user(user: &str) -> Result<(), AddressError> {
    let valid = !user.is_empty()
        && !user.starts_with('-')
        && !user.ends_with('\\')
        && user
            .chars()
            .all(|c| c.is_alphanumeric() || ".-_+@\\/=%".contains(c));
    valid.then_some(()).ok_or(AddressError::User)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_print_as_they_were_written() {
        for text in [
            "node1",
            "ubuntu@10.0.0.1:2222",
            "[::1]",
            "root@[fe80::1%eth0]:22",
            "ann@corp.example@my_alias",
            r"CORP\ann@node",
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        let address: Address = "a@b@[::1]:23".parse().unwrap();
        assert_eq!(address.user.as_deref(), Some("a@b"));
        assert_eq!((address.host.as_str(), address.port), ("::1", Some(23)));
    }

    #[test]
    fn each_mistake_has_its_own_cure() {
        use AddressError::*;
        for (text, error) in [
            ("", NoHost),
            ("root@:22", NoHost),
            ("ssh://node", Url),
            ("node one", Host),
            ("-oProxyCommand", Host),
            ("$(id)", Host),
            ("10.0.0.1/24", Host),
            ("2001:db8::1", Ipv6),
            ("[::1", Ipv6),
            ("[::1]22", Ipv6),
            ("[1:2]", Ipv6),
            ("node:", Port),
            ("node:0", Port),
            ("node:65536", Port),
            ("@node", User),
            ("root:hunter2@node", User),
        ] {
            assert_eq!(text.parse::<Address>(), Err(error), "{text}");
        }
    }

    #[test]
    fn bastions_follow_proxy_jump() {
        assert_eq!(parse_bastions("none"), Ok(vec![]));
        assert_eq!(parse_bastions("a@b:22,ssh://[::1]:23").unwrap().len(), 2);
        assert!(validate_bastion("a,,b").is_err());
    }
}

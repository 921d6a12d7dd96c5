//! The directives that this client acts on.

use std::time::Duration;

use super::words::arguments;
use crate::ssh::address::parse_port;

#[derive(Clone, Debug, PartialEq)]
pub enum Proxy {
    Jump(String),
    Command(String),
}

/// What the config says about one host, with tokens not yet expanded.
#[derive(Debug, Default)]
pub struct Options {
    pub host_name: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub identity_files: Vec<String>,
    pub certificate_files: Vec<String>,
    pub identities_only: Option<bool>,
    pub identity_agent: Option<String>,
    /// `ProxyJump` and `ProxyCommand` compete for this one place.
    pub proxy: Option<Proxy>,
    pub user_known_hosts: Option<Vec<String>>,
    pub global_known_hosts: Option<Vec<String>>,
    pub host_key_alias: Option<String>,
    pub strict_host_keys: Option<bool>,
    pub connect_timeout: Option<Duration>,
    pub tag: Option<String>,
}

impl Options {
    /// Applies one line. The first value given wins, except that key files add up.
    pub(super) fn set(&mut self, keyword: &str, rest: &str) -> Result<(), String> {
        let word = || {
            let first = arguments(rest)?.into_iter().next();
            first.ok_or(format!("{keyword} has no value"))
        };
        match keyword {
            "hostname" => first(&mut self.host_name, word()?),
            "user" => first(&mut self.user, word()?),
            "port" => first(
                &mut self.port,
                parse_port(&word()?).map_err(|e| e.to_string())?,
            ),
            "identityfile" => add(&mut self.identity_files, word()?),
            "certificatefile" => add(&mut self.certificate_files, word()?),
            "identitiesonly" => first(&mut self.identities_only, is_yes(&word()?)),
            "identityagent" => first(&mut self.identity_agent, word()?),
            "proxyjump" => first(&mut self.proxy, Proxy::Jump(word()?)),
            "proxycommand" => first(&mut self.proxy, Proxy::Command(rest.to_owned())),
            "userknownhostsfile" => first(&mut self.user_known_hosts, arguments(rest)?),
            "globalknownhostsfile" => first(&mut self.global_known_hosts, arguments(rest)?),
            "hostkeyalias" => first(&mut self.host_key_alias, word()?.to_lowercase()),
            "stricthostkeychecking" => first(&mut self.strict_host_keys, is_yes(&word()?)),
            "connecttimeout" => {
                if let Some(timeout) = parse_time(&word()?)? {
                    first(&mut self.connect_timeout, timeout);
                }
            }
            "tag" => first(&mut self.tag, word()?),
            _ => {}
        }
        Ok(())
    }
}

fn first<T>(place: &mut Option<T>, value: T) {
    place.get_or_insert(value);
}

fn add(list: &mut Vec<String>, value: String) {
    if !list.contains(&value) {
        list.push(value);
    }
}

fn is_yes(word: &str) -> bool {
    word.eq_ignore_ascii_case("yes") || word.eq_ignore_ascii_case("true")
}

fn parse_time(word: &str) -> Result<Option<Duration>, String> {
    let mut time = word.to_lowercase();
    if time == "none" {
        return Ok(None);
    }
    if time.ends_with(|c: char| c.is_ascii_digit()) {
        time.push('s');
    }
    let time = humantime::parse_duration(&time).map_err(|_| format!("{word} is not a time"))?;
    Ok(Some(time))
}

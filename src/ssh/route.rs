//! Merges address, settings and SSH config into the hops that lead to a host.

use std::path::PathBuf;
use std::time::Duration;

use russh::keys::PublicKey;

use super::address::{check_host, check_user, parse_bastions};
use super::config::{self, Options, Proxy};
use super::keys::host_public_key;
use super::workstation::{Tokens, Workstation};
use super::{Address, Error, Resolved, Settings, Target, agent};
use crate::secret::Secret;

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_JUMP_DEPTH: usize = 10;
const USUAL_KEYS: [&str; 5] = [
    "id_ed25519",
    "id_ecdsa",
    "id_rsa",
    "id_ed25519_sk",
    "id_ecdsa_sk",
];

#[derive(Debug)]
pub struct Route {
    /// Nearest first.
    pub bastions: Vec<Hop>,
    pub host: Hop,
}

/// Everything needed to log in to one machine.
#[derive(Clone, Debug)]
pub struct Hop {
    /// What messages call it.
    pub label: String,
    pub is_bastion: bool,
    pub resolved: Resolved,
    pub proxy_command: Option<String>,
    pub connect_timeout: Duration,
    pub credentials: Credentials,
    pub trust: Trust,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Credentials {
    pub private_key: Option<Secret>,
    pub private_key_file: Option<PathBuf>,
    pub certificate_file: Option<PathBuf>,
    pub passphrase: Option<Secret>,
    pub password: Option<Secret>,
    /// From the SSH config, or else the usual ones. These need not exist.
    pub identity_files: Vec<PathBuf>,
    pub certificate_files: Vec<PathBuf>,
    pub identities_only: bool,
    pub agent: agent::Location,
}

/// Where a host's key is looked up.
#[derive(Clone, Debug)]
pub struct Trust {
    pub pin: Option<PublicKey>,
    pub name: String,
    /// Set when it is part of the name in `known_hosts`.
    pub port: Option<u16>,
    pub files: Vec<PathBuf>,
    pub strict: bool,
}

impl Route {
    pub fn to(target: &Target, workstation: &Workstation) -> Result<Self, Error> {
        let planner = Planner {
            settings: &target.settings,
            workstation,
        };
        planner.route(target).map_err(|reason| Error::Settings {
            host: Address {
                user: None,
                ..target.address.clone()
            }
            .to_string(),
            reason,
        })
    }
}

struct Planner<'a> {
    settings: &'a Settings,
    workstation: &'a Workstation,
}

impl Planner<'_> {
    fn route(&self, target: &Target) -> Result<Route, String> {
        let address = Address {
            user: target.address.user.clone().or(self.settings.user.clone()),
            host: target.address.host.clone(),
            port: target.address.port.or(self.settings.port),
        };
        let (mut host, jumps) = self.hop(&address, self.settings.bastion.as_deref())?;
        let pin = target.host_key.as_deref().map(host_public_key).transpose();
        host.trust.pin = pin.map_err(|error| format!("host_key: {error}"))?;

        let mut bastions = self.bastions(&jumps, 0)?;
        for bastion in &mut bastions {
            bastion.is_bastion = true;
            bastion.label = format!("{} (the bastion for {})", bastion.label, host.label);
        }
        Ok(Route { bastions, host })
    }

    /// Only the first of a list is reached by its own config; the rest are reached through it.
    fn bastions(&self, jumps: &[Address], depth: usize) -> Result<Vec<Hop>, String> {
        let Some((first, rest)) = jumps.split_first() else {
            return Ok(Vec::new());
        };
        if depth == MAX_JUMP_DEPTH {
            let name = &first.host;
            return Err(format!(
                "ProxyJump leads in a circle; set `ProxyJump none` for {name}"
            ));
        }
        let (first, before) = self.hop(first, None)?;
        let mut hops = self.bastions(&before, depth + 1)?;
        hops.push(first);
        for address in rest {
            hops.push(self.hop(address, Some("none"))?.0);
        }
        Ok(hops)
    }

    /// One machine, and the jumps that come before it.
    fn hop(&self, address: &Address, jump: Option<&str>) -> Result<(Hop, Vec<Address>), String> {
        check_host(&address.host).map_err(|error| error.to_string())?;
        address
            .user
            .as_deref()
            .map(check_user)
            .transpose()
            .map_err(|error| error.to_string())?;
        let options = config::read(
            address,
            self.settings.config_file.as_deref(),
            self.workstation,
        )?;
        let resolved = Resolved {
            host_name: options.host_name.clone().unwrap_or_default(),
            port: options.port.unwrap_or(22),
            user: options
                .user
                .clone()
                .unwrap_or(self.workstation.user.clone()),
        };
        let tokens = Tokens {
            workstation: self.workstation,
            alias: &address.host,
            host_name: &resolved.host_name,
            key_alias: options.host_key_alias.as_deref(),
            port: resolved.port,
            user: &resolved.user,
        };
        let proxy = jump
            .map(|jump| Proxy::Jump(jump.to_owned()))
            .or(options.proxy.clone());
        let (jumps, proxy_command) = match proxy {
            Some(Proxy::Jump(list)) => {
                // A `%` in the setting can only be the zone of an IPv6 address.
                let list = if jump.is_some() {
                    list
                } else {
                    tokens.expand(&list)?
                };
                (
                    parse_bastions(&list).map_err(|error| format!("bastion: {error}"))?,
                    None,
                )
            }
            Some(Proxy::Command(line)) if !line.eq_ignore_ascii_case("none") => {
                (Vec::new(), Some(tokens.expand(&line)?))
            }
            _ => (Vec::new(), None),
        };
        let timeout = options.connect_timeout.filter(|timeout| !timeout.is_zero());
        let hop = Hop {
            label: label(&address.host, &resolved),
            is_bastion: false,
            proxy_command,
            connect_timeout: self
                .settings
                .connect_timeout
                .or(timeout)
                .unwrap_or(DEFAULT_CONNECT_TIMEOUT),
            credentials: self.credentials(&options, &tokens)?,
            trust: self.trust(&options, &tokens)?,
            resolved,
        };
        Ok((hop, jumps))
    }

    fn credentials(&self, options: &Options, tokens: &Tokens) -> Result<Credentials, String> {
        let settings = self.settings;
        let path = |file: &Option<String>| file.as_deref().map(|file| self.workstation.path(file));
        let names_a_key = settings.private_key.is_some()
            || settings.private_key_file.is_some()
            || !options.identity_files.is_empty();
        let identity_files = if names_a_key {
            paths(&options.identity_files, tokens)?
        } else {
            let usual = USUAL_KEYS.map(|name| self.workstation.home.join(".ssh").join(name));
            usual.into_iter().filter(|file| file.exists()).collect()
        };
        let agent = match (settings.agent, options.identity_agent.as_deref()) {
            (Some(false), _) | (None, Some("none")) => agent::Location::Off,
            (_, None | Some("none" | "SSH_AUTH_SOCK")) => agent::Location::usual(),
            (_, Some(socket)) => match socket.strip_prefix('$') {
                Some(name) if !name.starts_with('{') => agent::Location::from_variable(name),
                _ => agent::Location::Socket(tokens.path(socket)?),
            },
        };
        Ok(Credentials {
            private_key: settings.private_key.clone(),
            private_key_file: path(&settings.private_key_file),
            certificate_file: path(&settings.certificate_file),
            passphrase: settings.passphrase.clone(),
            password: settings.password.clone(),
            identity_files,
            certificate_files: paths(&options.certificate_files, tokens)?,
            identities_only: options.identities_only == Some(true),
            agent,
        })
    }

    fn trust(&self, options: &Options, tokens: &Tokens) -> Result<Trust, String> {
        let pair = |file: PathBuf| vec![file.clone(), format!("{}2", file.display()).into()];
        let mut files = match (&self.settings.known_hosts_file, &options.user_known_hosts) {
            (Some(file), _) => vec![self.workstation.path(file)],
            (None, Some(files)) => paths(files, tokens)?,
            (None, None) => pair(self.workstation.home.join(".ssh").join("known_hosts")),
        };
        files.extend(match &options.global_known_hosts {
            Some(files) => paths(files, tokens)?,
            None => pair(self.workstation.system_dir.join("ssh_known_hosts")),
        });
        Ok(Trust {
            pin: None,
            name: tokens.key_alias.unwrap_or(tokens.host_name).to_owned(),
            port: (tokens.key_alias.is_none() && tokens.port != 22).then_some(tokens.port),
            files,
            strict: self.settings.strict_host_keys || options.strict_host_keys == Some(true),
        })
    }
}

fn paths(files: &[String], tokens: &Tokens) -> Result<Vec<PathBuf>, String> {
    let files = files
        .iter()
        .filter(|file| !file.eq_ignore_ascii_case("none"));
    files.map(|file| tokens.path(file)).collect()
}

fn label(alias: &str, resolved: &Resolved) -> String {
    let port = Some(resolved.port).filter(|&port| port != 22);
    let real = Address {
        user: None,
        host: resolved.host_name.clone(),
        port,
    };
    if alias.eq_ignore_ascii_case(&real.host) {
        real.to_string()
    } else {
        format!("{alias} ({real})")
    }
}

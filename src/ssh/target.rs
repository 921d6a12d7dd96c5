//! What a caller says about a host and how to log in to it.

use std::time::Duration;

use super::route::Route;
use super::workstation::Workstation;
use super::{Address, Error};
use crate::secret::Secret;

/// How to log in. What is unset follows OpenSSH: its config, the agent, the usual key files.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub user: Option<String>,
    pub port: Option<u16>,
    pub private_key_file: Option<String>,
    pub private_key: Option<Secret>,
    pub passphrase: Option<Secret>,
    pub certificate_file: Option<String>,
    pub password: Option<Secret>,
    pub sudo_password: Option<Secret>,
    pub agent: Option<bool>,
    /// `ProxyJump` syntax. `none` overrides a jump or proxy in the SSH config.
    pub bastion: Option<String>,
    /// Read instead of the user's and the system's config, as by `ssh -F`.
    pub config_file: Option<String>,
    pub known_hosts_file: Option<String>,
    /// Bounds TCP, the banner and authentication together, for each hop.
    pub connect_timeout: Option<Duration>,
    /// Refuse a host whose key is neither pinned nor in `known_hosts`.
    pub strict_host_keys: bool,
}

/// A host to connect to. `address` beats `settings`, which beat the SSH config.
#[derive(Clone, Debug)]
pub struct Target {
    pub address: Address,
    pub settings: Settings,
    /// The only key the host may present.
    pub host_key: Option<String>,
}

/// Where a [`Target`] leads once the SSH config has been applied.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resolved {
    pub host_name: String,
    pub port: u16,
    pub user: String,
}

impl Target {
    /// Applies the SSH config, without using the network.
    pub fn resolve(&self) -> Result<Resolved, Error> {
        Ok(Route::to(self, &Workstation::current())?.host.resolved)
    }
}

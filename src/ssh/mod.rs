//! An SSH client that runs scripts as root, and finds its way to a host as OpenSSH would.
//!
//! A [`Target`] and the SSH config give a route: the bastions, then the host. The [`Pool`] keeps one
//! logged-in transport for each hop, and hands out [`Connection`]s that run scripts over the last.

mod address;
mod agent;
mod capture;
mod config;
mod connection;
mod error;
mod exchange;
mod identities;
mod keys;
mod known_hosts;
mod link;
mod login;
mod pattern;
mod pool;
mod route;
mod session;
mod shell;
mod target;
mod terminal;
mod transport;
mod workstation;

pub use address::{Address, AddressError, validate_bastion};
pub use connection::{Connection, Output};
pub use error::Error;
pub use keys::{HostKeyError, parse_host_key};
pub use pool::Pool;
pub use shell::quote;
pub use target::{Resolved, Settings, Target};
pub use workstation::Workstation;

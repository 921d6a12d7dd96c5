//! What differs between distributions that share this lifecycle.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Eq)]
pub struct Distribution {
    /// As in paths, units and release tags.
    pub name: &'static str,
    /// As in prose.
    pub title: &'static str,
    pub example_release: &'static str,
    pub installer_url: &'static str,
    pub base_url: &'static str,
    pub channel_url: &'static str,
}

pub static K3S: Distribution = Distribution {
    name: "k3s",
    title: "K3s",
    example_release: "v1.34.3+k3s1",
    installer_url: "https://get.k3s.io",
    base_url: "https://github.com/k3s-io/k3s/releases/download",
    channel_url: "https://update.k3s.io/v1-release/channels",
};

pub const API_PORT: u16 = 6443;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Server,
    Agent,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "server",
            Self::Agent => "agent",
        })
    }
}

/// A release's files for one architecture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assets {
    /// In Kubernetes' spelling.
    pub architecture: &'static str,
    pub program: String,
    pub images: String,
    pub checksums: String,
}

impl Distribution {
    pub fn unit(&self, role: Role) -> String {
        match role {
            Role::Server => self.name.to_owned(),
            Role::Agent => format!("{}-agent", self.name),
        }
    }

    /// `machine` is what `uname -m` prints. `None` where no release is built.
    pub fn assets(&self, machine: &str) -> Option<Assets> {
        let (architecture, suffix) = match machine {
            "x86_64" | "amd64" => ("amd64", ""),
            "aarch64" | "arm64" => ("arm64", "-arm64"),
            arm if arm.starts_with("arm") => ("arm", "-armhf"),
            _ => return None,
        };
        Some(Assets {
            architecture,
            program: format!("k3s{suffix}"),
            images: format!("k3s-airgap-images-{architecture}.tar.zst"),
            checksums: format!("sha256sum-{architecture}.txt"),
        })
    }
}

pub fn https_url(host: &str, port: u16) -> String {
    match host.parse::<IpAddr>() {
        Ok(ip) => format!("https://{}", SocketAddr::new(ip, port)),
        Err(_) => format!("https://{host}:{port}"),
    }
}

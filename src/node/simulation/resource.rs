//! The user's configuration, and one resource as a plan or the state has it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::terraform::State;
use super::world::address;
use crate::node::decide::status::{RUNNING, status};
use crate::node::distribution::{API_PORT, K3S, Role, https_url};
use crate::node::facts::Facts;
use crate::node::settings::{Flags, OnDestroy, OnDrainTimeout, OnExisting, Release};
use crate::node::wishes::{Artifacts, Cluster, Drain, Node, Source, Wishes};
use crate::ssh::Target;

pub const SETTING: &str = "kubelet-arg";

#[derive(Clone)]
pub struct Spec {
    pub role: Role,
    pub host: usize,
    pub node_name: Option<String>,
}

#[derive(Default)]
pub struct Config {
    /// By `for_each` key.
    pub nodes: BTreeMap<usize, Spec>,
    pub patch: u32,
    pub setting: u32,
}

#[derive(Clone)]
pub struct Record {
    pub spec: Spec,
    pub node: Node,
    release: Release,
    setting: Option<String>,
    pub running: bool,
    pub tainted: bool,
}

fn target(host: usize) -> Target {
    Target {
        address: address(host).parse().expect("an address"),
        settings: Default::default(),
        host_key: None,
    }
}

impl Config {
    pub fn servers(&self) -> impl Iterator<Item = (usize, usize)> {
        let servers = self
            .nodes
            .iter()
            .filter(|(_, spec)| spec.role == Role::Server);
        servers.map(|(key, spec)| (*key, spec.host))
    }

    pub fn release(&self) -> Release {
        format!("v1.34.{}+k3s1", self.patch).parse().expect("a tag")
    }

    pub fn setting(&self) -> String {
        format!("max-pods={}", 100 + self.setting)
    }

    pub fn plan(&self, key: usize, state: &State, fresh_owner: String) -> Record {
        let spec = self.nodes[&key].clone();
        let prior = state.get(&key);
        let in_place = prior.filter(|prior| prior.spec.host == spec.host);
        let others = self.servers().filter(|(other, _)| *other != key);
        // Agents take the first server's `join`.
        let (first, first_host) = self.servers().next().expect("a server");
        let (knows_ca, url) = match spec.role {
            Role::Server => (in_place, None),
            Role::Agent => (
                state.get(&first),
                Some(https_url(&address(first_host), API_PORT)),
            ),
        };
        let node = Node {
            distribution: &K3S,
            role: spec.role,
            target: target(spec.host),
            owner: prior.map_or(fresh_owner, |prior| prior.node.owner.clone()),
            name: spec
                .node_name
                .clone()
                .or(in_place.and_then(|prior| prior.node.name.clone())),
            cluster: Cluster {
                name: "ours".into(),
                url,
                has_endpoint: false,
                ca_hash: knows_ca.and_then(|record| record.node.cluster.ca_hash.clone()),
                servers: others.map(|(_, host)| target(host)).collect(),
            },
            drain: Drain {
                timeout: Duration::from_secs(30),
                on_timeout: OnDrainTimeout::Continue,
                before_upgrade: key.is_multiple_of(2),
            },
            on_destroy: OnDestroy::Uninstall,
            protected: false,
            timeout: Duration::from_secs(120),
        };
        Record {
            spec,
            node,
            release: self.release(),
            setting: Some(self.setting()),
            running: true,
            tainted: false,
        }
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (key, spec) in &self.nodes {
            let name = spec.node_name.as_deref().unwrap_or_default();
            write!(f, "{} k{key}=h{}({name}), ", spec.role, spec.host)?;
        }
        write!(f, "{}, {}", self.release(), self.setting())
    }
}

impl Record {
    pub fn absorb(&mut self, facts: &Facts) {
        if let Some(release) = facts.running_release() {
            self.release = release.clone();
        }
        self.setting = facts.config.flags.get(SETTING).map(str::to_owned);
        self.running = status(facts) == RUNNING;
        self.node.name = Some(facts.node_name());
        if self.spec.role == Role::Server {
            let marked = facts.marker.as_ref().and_then(|m| m.ca_hash.clone());
            self.node.cluster.ca_hash = marked.or(facts.ca_hash.clone());
        }
    }

    pub fn needs_work(&self, prior: &Self) -> bool {
        !prior.running
            || self.spec.host != prior.spec.host
            || self.release != prior.release
            || self.setting != prior.setting
            || self.node.cluster.ca_hash != prior.node.cluster.ca_hash
    }

    /// `servers` or `join`, a change of which restarts nothing.
    pub fn links(&self) -> (&Option<String>, Vec<&str>) {
        let Cluster { url, servers, .. } = &self.node.cluster;
        (
            url,
            servers.iter().map(|s| s.address.host.as_str()).collect(),
        )
    }

    pub fn wishes(&self) -> Wishes {
        let mut settings = Flags::default();
        settings.set(SETTING, &self.setting);
        Wishes {
            node: self.node.clone(),
            release: self.release.clone(),
            settings,
            token: None,
            registries: None,
            labels: Default::default(),
            taints: Default::default(),
            prep: Default::default(),
            gpu: None,
            artifacts: Artifacts {
                source: Source::Upload,
                ..Artifacts::default()
            },
            on_existing: OnExisting::Fail,
            server: Default::default(),
        }
    }
}

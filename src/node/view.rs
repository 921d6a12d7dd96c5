//! The cluster as a live server sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::settings::{Release, Taint};

#[derive(Clone, Debug, Default)]
pub struct View {
    pub nodes: Vec<KubeNode>,
    /// Empty unless the datastore is embedded etcd.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    Ready,
    #[default]
    NotReady,
    /// The kubelet runs, and waits for a CNI.
    NoNetwork,
    /// The cluster has given up hearing from it.
    Dead,
}

#[derive(Clone, Debug, Default)]
pub struct KubeNode {
    pub name: String,
    pub is_server: bool,
    pub release: Option<Release>,
    pub health: Health,
    /// When its kubelet last renewed its lease, in milliseconds by the node's own clock.
    pub heartbeat: Option<u64>,
    pub internal_ip: Option<IpAddr>,
    pub machine_id: String,
    pub cordoned: bool,
    pub labels: BTreeMap<String, String>,
    pub taints: BTreeSet<Taint>,
    pub gpus: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// `None` where etcd could not be asked, and the member is known only from its Node.
    pub id: Option<String>,
    /// Empty until it first starts.
    pub node_name: String,
    pub address: Option<IpAddr>,
    pub learner: bool,
    pub healthy: bool,
}

impl Member {
    pub fn describe(&self) -> String {
        match (self.node_name.as_str(), self.address) {
            ("", Some(address)) => address.to_string(),
            (name, _) => name.to_owned(),
        }
    }
}

impl View {
    pub fn node(&self, name: &str) -> Option<&KubeNode> {
        self.nodes.iter().find(|node| node.name == name)
    }

    pub fn member(&self, node_name: &str) -> Option<&Member> {
        self.members
            .iter()
            .find(|member| member.node_name == node_name)
    }
}

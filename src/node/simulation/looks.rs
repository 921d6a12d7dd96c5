//! What a look at the made-up world finds.

use std::net::{IpAddr, Ipv4Addr};

use super::world::{self, World};
use crate::node::facts::{Activity, Api, Config, Datastore, Facts, Machine, Service};
use crate::node::settings::Token;
use crate::node::view::{Health, KubeNode, Member, View};

/// For this long, in milliseconds, a dead node still looks Ready.
const GRACE: u64 = 50_000;

fn ip(host: usize) -> IpAddr {
    Ipv4Addr::new(10, 0, 0, host as u8).into()
}

impl World {
    fn kube_node(&self, name: &str, node: &world::Node) -> KubeNode {
        KubeNode {
            name: name.to_owned(),
            is_server: node.is_server,
            release: Some(node.release.clone()),
            health: match self.now > node.heard_at + GRACE {
                true => Health::Dead,
                false => Health::Ready,
            },
            heartbeat: Some(node.heard_at),
            internal_ip: Some(ip(node.host)),
            machine_id: node.host.to_string(),
            cordoned: node.cordoned,
            ..KubeNode::default()
        }
    }

    pub fn facts(&self, host: usize) -> Facts {
        let machine = &self.machines[host];
        let api = self.api(host).zip(machine.process.as_ref());
        let api = api.map_or(Api::Silent, |(cluster, process)| {
            let node = self.clusters[cluster]
                .nodes
                .get_key_value(process.node_name());
            node.map_or(Api::NoNode, |(name, node)| {
                Api::Node(self.kube_node(name, node).into())
            })
        });
        let activity = match &machine.process {
            None => Activity::Stopped,
            Some(process) if process.active => Activity::Active,
            Some(_) => Activity::Starting,
        };
        Facts {
            machine: Machine {
                hostname: format!("h{host}"),
                architecture: "x86_64".into(),
                id: host.to_string(),
                has_init: true,
                has_memory_cgroup: true,
                has_cgroup_v2: true,
                addresses: [(ip(host), String::new())].into(),
                default_ip: Some(ip(host)),
                ..Machine::default()
            },
            marker: machine.marker.clone(),
            program: machine.program.clone(),
            unit: machine.unit,
            service: Service {
                activity,
                enabled: machine.enabled,
            },
            config: Config {
                flags: machine.flags.clone(),
                ..Config::default()
            },
            datastore: machine.member.map(|_| Datastore::Etcd),
            admitted: machine.admitted,
            ca_hash: machine.cluster.map(|cluster| cluster.to_string()),
            token: machine
                .member
                .and(machine.cluster)
                .map(|cluster| Token::new(&format!("token{cluster}"))),
            api,
            ..Facts::default()
        }
    }

    pub fn view(&self, cluster: usize) -> View {
        let cluster = &self.clusters[cluster];
        let member = |member: &world::Member| Member {
            id: Some(member.id.to_string()),
            node_name: member.name.clone(),
            address: Some(ip(member.host)),
            learner: member.learner_since.is_some(),
            healthy: self.is_healthy(member),
        };
        View {
            nodes: cluster
                .nodes
                .iter()
                .map(|(name, node)| self.kube_node(name, node))
                .collect(),
            members: cluster.members.iter().map(member).collect(),
        }
    }
}

//! What the user does to the configuration between applies.

use super::resource::{Config, Spec};
use super::terraform::State;
use super::world::World;
use crate::node::distribution::Role;

pub struct User<'a> {
    pub world: &'a mut World,
    pub config: &'a mut Config,
    pub state: &'a State,
}

impl User<'_> {
    /// Its key is its host's number, which no other key has had.
    pub fn add(&mut self, role: Role) -> usize {
        let host = self.world.add_machine();
        let node_name = (self.world.rng.u8(..3) == 0).then(|| format!("n{host}"));
        self.config.nodes.insert(
            host,
            Spec {
                role,
                host,
                node_name,
            },
        );
        host
    }

    pub fn edit(&mut self) {
        let keys: Vec<usize> = self.config.nodes.keys().copied().collect();
        let key = keys[self.world.rng.usize(..keys.len())];
        let spec = self.config.nodes[&key].clone();
        let servers: Vec<usize> = self.config.servers().map(|(key, _)| key).collect();
        let may_go = self.is_tracked(key) && (spec.role == Role::Agent || self.has_heir(key));
        match self.world.rng.u8(..16) {
            0 | 1 if servers.len() < 5 => _ = self.add(Role::Server),
            2 if keys.len() < servers.len() + 2 => _ = self.add(Role::Agent),
            3..=5 if may_go => drop(self.config.nodes.remove(&key)),
            6 | 7 if may_go => {
                self.config.nodes.remove(&key);
                let new = self.add(spec.role);
                if self.world.rng.bool() {
                    self.config.nodes.insert(new, Spec { host: new, ..spec });
                }
            }
            8 if may_go => {
                self.config.nodes.remove(&key);
                let unused_key = self.world.add_machine();
                self.config.nodes.insert(unused_key, spec);
            }
            9 | 10 if may_go => {
                let host = self.world.add_machine();
                self.config.nodes.insert(key, Spec { host, ..spec });
            }
            11 => self.add_foreign(spec.role),
            12 | 13 => self.config.patch += 1,
            _ => self.config.setting += 1,
        }
    }

    /// Terraform cannot remove what a lost state no longer names, so such a host has to stay in
    /// the configuration until an apply has taken it back.
    fn is_tracked(&self, key: usize) -> bool {
        let host = self.config.nodes[&key].host;
        let machine = &self.world.machines[host];
        let clusters = || self.world.clusters.iter();
        let left_traces = clusters().flat_map(|c| &c.members).any(|m| m.host == host)
            || clusters()
                .flat_map(|c| c.nodes.values())
                .any(|n| n.host == host);
        let record = self
            .state
            .get(&key)
            .filter(|record| record.spec.host == host);
        match &machine.marker {
            _ if clusters()
                .flat_map(|c| &c.members)
                .any(|m| m.host == host && machine.member != Some(m.id)) =>
            {
                false
            }
            Some(marker) => record.is_some_and(|record| record.node.owner == marker.owner),
            None => !left_traces && !self.state.contains_key(&key),
        }
    }

    /// Whether another server that is there to stay holds the data.
    fn has_heir(&self, key: usize) -> bool {
        self.config.servers().any(|(other, host)| {
            let stays = self
                .state
                .get(&other)
                .is_some_and(|r| !r.tainted && r.spec.host == host);
            other != key
                && stays
                && self.world.votes_in(host).is_some()
                && !self.world.machines[host].foreign
        })
    }

    /// Names, by mistake, a host on which somebody runs a cluster of their own.
    fn add_foreign(&mut self, role: Role) {
        let host = self.add(role);
        let marker = self.world.machines.iter().find_map(|m| m.marker.clone());
        let machine = &mut self.world.machines[host];
        machine.foreign = true;
        machine.marker = marker.filter(|_| self.world.rng.bool());
        if let Some(marker) = &mut machine.marker {
            (marker.owner, marker.cluster) = ("stranger".into(), "theirs".into());
            (marker.role, marker.ca_hash) = (Role::Server, None);
        }
        machine.program = Some(self.config.release());
        (machine.unit, machine.enabled) = (Some(Role::Server), true);
        machine.flags.set("node-name", ["theirs"]);
        self.world.log(format_args!("h{host} is foreign"));
        self.world.start(host);
    }

    pub fn drop_foreign_hosts(&mut self) {
        let machines = &self.world.machines;
        self.config
            .nodes
            .retain(|_, spec| !machines[spec.host].foreign);
    }
}

//! What K3s does when left alone, traps included.

use super::world::{Cluster, Member, Node, Promise, World, host_at};
use crate::node::distribution::Role;

/// In milliseconds.
const EVICT_LEARNER_AFTER: u64 = 300_000;

impl World {
    /// Catches up with the clock.
    pub fn settle(&mut self) {
        self.now = self.began.elapsed().as_millis() as u64;
        for cluster in 0..self.clusters.len() {
            self.tend_learners(cluster);
        }
        for host in 0..self.machines.len() {
            match self.booted(host).and(self.machines[host].unit) {
                Some(Role::Server) => self.run_server(host),
                Some(Role::Agent) if self.machines[host].cluster.is_none() => {
                    self.machines[host].cluster = self.configured_cluster(host);
                }
                Some(Role::Agent) => {}
                None => continue,
            }
            self.run_kubelet(host);
        }
    }

    fn tend_learners(&mut self, cluster: usize) {
        let mut members = self.clusters[cluster].members.iter().enumerate();
        let learner = members.find_map(|(at, member)| Some((at, member.learner_since?)));
        let Some((at, since)) = learner.filter(|_| self.has_quorum(cluster)) else {
            return;
        };
        let healthy = self.is_healthy(&self.clusters[cluster].members[at]);
        if healthy && self.now > since + 3000 {
            self.clusters[cluster].members[at].learner_since = None;
        } else if self.now > since + EVICT_LEARNER_AFTER {
            self.clusters[cluster].members.remove(at);
        }
    }

    fn configured_cluster(&self, host: usize) -> Option<usize> {
        self.api(host_at(self.booted(host)?.flags.get("server")?))
    }

    fn run_server(&mut self, host: usize) {
        let machine = &self.machines[host];
        let process = machine.process.as_ref().expect("booted");
        if let Some((cluster, id)) = machine.cluster.zip(machine.member) {
            // A removed member exits, and at its next start sets its data aside.
            if self.clusters[cluster].members.iter().all(|m| m.id != id) {
                if process.retired {
                    self.machines[host].process = None;
                } else {
                    self.log(format_args!("h{host} finds itself removed"));
                    self.machines[host].member = None;
                    self.start(host);
                }
            }
        } else if !process.flags.has("server") {
            self.found(host);
        } else if let Some(cluster) = self.configured_cluster(host) {
            let in_the_way = |member: &Member| {
                !self.is_healthy(member)
                    || member.learner_since.is_some()
                    || member.name == process.node_name()
            };
            if !self.clusters[cluster].members.iter().any(in_the_way) {
                self.enter(host, cluster, Some(self.now));
            }
        }
    }

    fn found(&mut self, host: usize) {
        let marker = self.machines[host].marker.as_ref();
        let name = marker.map(|m| m.cluster.clone()).unwrap_or_default();
        let holds_it = |other: &&usize| {
            self.votes_in(**other)
                .is_some_and(|c| self.clusters[c].name == name)
        };
        if let Some(other) = self
            .kept
            .iter()
            .find(holds_it)
            .filter(|_| !self.machines[host].foreign)
        {
            let how = format!("h{host} founded a cluster while h{other} held one");
            self.fail(Promise::OneCluster, how);
        }
        self.clusters.push(Cluster {
            name,
            ..Cluster::default()
        });
        self.enter(host, self.clusters.len() - 1, None);
    }

    fn enter(&mut self, host: usize, cluster: usize, learner_since: Option<u64>) {
        self.log(format_args!("h{host} enters cluster {cluster}"));
        let is_foreign = |member: &Member| self.machines[member.host].foreign;
        if self.voters(cluster).any(is_foreign) {
            self.fail(Promise::ForeignUntouched, format!("h{host} joined it"));
        }
        let id = self.rng.u64(..);
        let name = self.booted(host).expect("booted").node_name().to_owned();
        self.clusters[cluster].members.push(Member {
            id,
            host,
            name,
            learner_since,
        });
        self.machines[host].cluster = Some(cluster);
        self.machines[host].member = Some(id);
    }

    /// It registers only as it starts, and never under a name that has another's password.
    fn run_kubelet(&mut self, host: usize) {
        let Some(cluster) = self.api(host) else {
            return;
        };
        let machine = &mut self.machines[host];
        let process = machine.process.as_mut().expect("booted");
        let nodes = &mut self.clusters[cluster].nodes;
        if !process.active {
            let node = nodes.entry(process.node_name().to_owned()).or_insert(Node {
                host,
                is_server: machine.unit == Some(Role::Server),
                release: process.release.clone(),
                heard_at: self.now,
                cordoned: false,
            });
            if node.host != host {
                return;
            }
            node.release = process.release.clone();
            (process.active, machine.admitted) = (true, true);
        }
        if let Some(node) = nodes
            .get_mut(process.node_name())
            .filter(|node| node.host == host)
        {
            node.heard_at = self.now;
        }
    }
}

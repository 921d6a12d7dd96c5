//! Machines and clusters, and what is true of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use fastrand::Rng;
use tokio::time::Instant;

use crate::node::distribution::Role;
use crate::node::marker::Marker;
use crate::node::settings::{Flags, Release};

/// In milliseconds, like every time here.
const LONGEST_BOOT: u64 = 6000;
/// A host that dies, or comes back, between a health check and the step that it allowed is beyond any rule.
const TOO_LATE_TO_SEE: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    OneCluster,
    Quorum,
    ForeignUntouched,
    Convergence,
}

#[derive(Default)]
pub struct Machine {
    pub died_at: Option<u64>,
    returned_at: Option<u64>,
    pub foreign: bool,
    pub marker: Option<Marker>,
    pub program: Option<Release>,
    pub unit: Option<Role>,
    pub enabled: bool,
    pub flags: Flags,
    pub process: Option<Process>,
    /// The cluster whose CA it has.
    pub cluster: Option<usize>,
    /// The etcd member whose data it has.
    pub member: Option<u64>,
    pub admitted: bool,
}

pub struct Process {
    pub boots_at: u64,
    pub release: Release,
    pub flags: Flags,
    pub active: bool,
    /// Whether systemd leaves it down once it exits.
    pub retired: bool,
}

impl Process {
    pub fn node_name(&self) -> &str {
        self.flags.get("node-name").expect("always configured")
    }
}

#[derive(Default)]
pub struct Cluster {
    pub name: String,
    pub members: Vec<Member>,
    pub nodes: BTreeMap<String, Node>,
}

pub struct Member {
    pub id: u64,
    pub host: usize,
    pub name: String,
    pub learner_since: Option<u64>,
}

pub struct Node {
    pub host: usize,
    pub is_server: bool,
    pub release: Release,
    pub heard_at: u64,
    pub cordoned: bool,
}

pub struct World {
    pub rng: Rng,
    pub machines: Vec<Machine>,
    pub clusters: Vec<Cluster>,
    /// The hosts whose data the user has not asked to be rid of.
    pub kept: BTreeSet<usize>,
    pub trace: Vec<String>,
    pub broken: Option<(Promise, String)>,
    pub now: u64,
    pub began: Instant,
}

pub fn address(host: usize) -> String {
    format!("10.0.0.{host}")
}

/// Takes an address, or a URL with one.
pub fn host_at(text: &str) -> usize {
    let last = text
        .rsplit('.')
        .next()
        .and_then(|end| end.split(':').next());
    last.and_then(|n| n.parse().ok())
        .expect("a made-up address")
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            machines: Vec::new(),
            clusters: Vec::new(),
            kept: BTreeSet::new(),
            trace: Vec::new(),
            broken: None,
            now: 0,
            began: Instant::now(),
        }
    }

    pub fn log(&mut self, event: impl Display) {
        if self.broken.is_none() {
            self.trace.push(format!("{:>5}s {event}", self.now / 1000));
        }
    }

    pub fn fail(&mut self, promise: Promise, how: String) {
        self.broken.get_or_insert((promise, how));
    }

    pub fn add_machine(&mut self) -> usize {
        self.machines.push(Machine::default());
        self.machines.len() - 1
    }

    pub fn start(&mut self, host: usize) {
        let boots_at = self.now + self.rng.u64(1000..LONGEST_BOOT);
        let machine = &mut self.machines[host];
        machine.process = machine.program.clone().map(|release| Process {
            boots_at,
            release,
            flags: machine.flags.clone(),
            active: false,
            retired: false,
        });
    }

    pub fn kill(&mut self, host: usize) {
        self.log(format_args!("FAULT h{host} dies"));
        self.machines[host].died_at.get_or_insert(self.now);
        self.machines[host].process = None;
    }

    pub fn revive(&mut self, host: usize) {
        self.log(format_args!("h{host} returns"));
        self.machines[host].died_at = None;
        self.machines[host].returned_at = Some(self.now);
        if self.machines[host].enabled {
            self.start(host);
        }
    }

    pub fn booted(&self, host: usize) -> Option<&Process> {
        let process = self.machines[host].process.as_ref();
        process.filter(|process| process.boots_at <= self.now)
    }

    pub fn is_healthy(&self, member: &Member) -> bool {
        self.machines[member.host].member == Some(member.id) && self.booted(member.host).is_some()
    }

    pub fn voters(&self, cluster: usize) -> impl Iterator<Item = &Member> {
        let members = self.clusters[cluster].members.iter();
        members.filter(|member| member.learner_since.is_none())
    }

    pub fn majority(&self, cluster: usize, counts: impl Fn(&Member) -> bool) -> bool {
        2 * self.voters(cluster).filter(|member| counts(member)).count()
            > self.voters(cluster).count()
    }

    pub fn has_quorum(&self, cluster: usize) -> bool {
        self.majority(cluster, |member| self.is_healthy(member))
    }

    /// Without a host that came back too late for anyone to see.
    pub fn has_known_quorum(&self, cluster: usize) -> bool {
        let just_back = |at| self.now < at + LONGEST_BOOT + TOO_LATE_TO_SEE;
        self.majority(cluster, |member| {
            self.is_healthy(member)
                && !self.machines[member.host]
                    .returned_at
                    .is_some_and(just_back)
        })
    }

    /// As far as anyone could have known when they decided.
    pub fn seems_to_have_quorum(&self, cluster: usize) -> bool {
        let just_died = |at| self.now < at + TOO_LATE_TO_SEE;
        self.majority(cluster, |member| {
            self.is_healthy(member) || self.machines[member.host].died_at.is_some_and(just_died)
        })
    }

    /// The cluster in which this host has a vote, whether it runs or not.
    pub fn votes_in(&self, host: usize) -> Option<usize> {
        let machine = &self.machines[host];
        let is_mine = |member: &Member| machine.member == Some(member.id);
        machine.cluster.filter(|c| self.voters(*c).any(is_mine))
    }

    /// The cluster whose API answers this host.
    pub fn api(&self, host: usize) -> Option<usize> {
        let machine = &self.machines[host];
        let cluster = match machine.unit? {
            Role::Server => self.booted(host).and(self.votes_in(host)),
            Role::Agent => self.booted(host).and(machine.cluster),
        };
        cluster.filter(|cluster| self.has_quorum(*cluster))
    }
}

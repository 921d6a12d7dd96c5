//! Switches a safety rule off from outside, by hiding from the lifecycle what the rule needs.

use crate::node::facts::Facts;
use crate::node::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blindfold {
    /// Every other host looks blank.
    PeersData,
    /// Each resource has a `Coordinator` of its own.
    OtherResources,
    /// Every etcd member looks healthy.
    DeadMembers,
    /// A foreign install looks like a blank host.
    ForeignInstalls,
    /// The marker of an earlier owner is not shown.
    EarlierOwners,
}

impl Blindfold {
    pub fn doctor_facts(self, facts: &mut Facts, owner: &str, is_peer: bool, is_foreign: bool) {
        let blank = Facts {
            host_key: facts.host_key.clone(),
            machine: facts.machine.clone(),
            ..Facts::default()
        };
        match self {
            Self::PeersData if is_peer => *facts = blank,
            Self::ForeignInstalls if is_foreign => *facts = blank,
            Self::EarlierOwners if !is_peer && facts.owner() != Some(owner) => facts.marker = None,
            _ => {}
        }
    }

    pub fn doctor_view(self, view: &mut View) {
        for member in &mut view.members {
            member.healthy |= self == Self::DeadMembers;
        }
    }
}

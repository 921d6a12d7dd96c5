//! The real lifecycle on made-up machines, under a paused clock and a seeded run of bad luck.
//!
//! `SIMULATION_SEEDS=17..18` chooses the seeds.

mod blindfold;
mod edits;
mod fake;
mod k3s;
mod looks;
mod resource;
mod scenario;
mod terraform;
mod world;

use std::ops::Range;

use self::blindfold::Blindfold;
use self::world::Promise;

const SEEDS: Range<u64> = 0..2000;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else {
        return SEEDS;
    };
    let (from, to) = text.split_once("..").expect("a range, as in 17..18");
    from.parse().expect("a seed")..to.parse().expect("a seed")
}

#[test]
fn every_promise_holds() {
    let mut failures = Vec::new();
    let mut first_trace = None;
    for seed in seeds() {
        let world = scenario::play(seed, None);
        if let Some((promise, how)) = world.broken {
            failures.push(format!("seed {seed} breaks {promise:?}: {how}"));
            first_trace.get_or_insert(world.trace.join("\n"));
        }
    }
    if let Some(trace) = first_trace {
        panic!("{trace}\n\nAbove is the first of:\n{}", failures.join("\n"));
    }
}

#[test]
fn a_seed_always_plays_the_same() {
    for seed in 0..10 {
        let trace = || scenario::play(seed, None).trace;
        assert_eq!(trace(), trace(), "seed {seed}");
    }
}

fn assert_breaks(blindfold: Blindfold, promise: Promise) {
    let broken = |seed, blindfold| scenario::play(seed, blindfold).broken.map(|(what, _)| what);
    let shows =
        |seed| broken(seed, Some(blindfold)) == Some(promise) && broken(seed, None).is_none();
    assert!(SEEDS.into_iter().any(shows), "{promise:?} held anyway");
}

#[test]
fn without_a_look_at_the_peers_there_are_two_clusters() {
    assert_breaks(Blindfold::PeersData, Promise::OneCluster);
}

#[test]
fn without_the_shared_lock_there_are_two_clusters() {
    assert_breaks(Blindfold::OtherResources, Promise::OneCluster);
}

#[test]
fn without_the_shared_lock_a_quorum_is_lost() {
    assert_breaks(Blindfold::OtherResources, Promise::Quorum);
}

#[test]
fn without_the_health_check_a_quorum_is_lost() {
    assert_breaks(Blindfold::DeadMembers, Promise::Quorum);
}

#[test]
fn without_a_look_for_installs_a_foreign_one_is_touched() {
    assert_breaks(Blindfold::ForeignInstalls, Promise::ForeignUntouched);
}

#[test]
fn without_resuming_by_marker_it_never_converges() {
    assert_breaks(Blindfold::EarlierOwners, Promise::Convergence);
}

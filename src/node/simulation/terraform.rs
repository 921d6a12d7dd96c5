//! Terraform: refresh, taint, the order of operations, and the state that each leaves.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::blindfold::Blindfold;
use super::fake::{FakeHosts, Shared};
use super::resource::{Config, Record};
use crate::node::coordinator::Coordinator;
use crate::node::decide::claim::Visit;
use crate::node::distribution::Role;
use crate::node::error::{Error, Result};
use crate::node::lifecycle::{Lifecycle, Progress};
use crate::node::settings::MaxUnavailable;

pub type State = BTreeMap<usize, Record>;

/// One run of the CLI, with its own provider process.
pub struct Apply<'a> {
    shared: &'a Shared,
    config: &'a Config,
    state: &'a RefCell<State>,
    coordinator: Coordinator,
    slots: Semaphore,
    pub interrupt: CancellationToken,
    pub errors: RefCell<Vec<String>>,
}

fn coordinator() -> Coordinator {
    Coordinator::new(MaxUnavailable::Count(1), false)
}

impl<'a> Apply<'a> {
    pub fn new(shared: &'a Shared, config: &'a Config, state: &'a RefCell<State>) -> Self {
        let parallelism = [1, 2, 10, 10][shared.world().rng.usize(..4)];
        shared
            .world()
            .log(format_args!("APPLY, {parallelism} at once, of {config}"));
        Self {
            shared,
            config,
            state,
            coordinator: coordinator(),
            slots: Semaphore::new(parallelism),
            interrupt: CancellationToken::new(),
            errors: RefCell::default(),
        }
    }

    /// Agents depend on servers, so they are destroyed before them and changed after them. A
    /// failure skips whatever depends on it.
    pub async fn run(&self) {
        self.refresh();
        let doomed = |key: &usize| {
            let tainted = self.record(*key).map(|record| record.tainted);
            tainted.is_some_and(|tainted| tainted || !self.config.nodes.contains_key(key))
        };
        let agents = self.keys(Role::Agent);
        join_all(
            agents
                .iter()
                .filter(|key| doomed(key))
                .map(|key| self.destroy(*key)),
        )
        .await;
        for keys in [self.keys(Role::Server), agents] {
            if !self.errors.borrow().is_empty() {
                return;
            }
            join_all(keys.into_iter().map(async |key| {
                if doomed(&key) {
                    self.destroy(key).await;
                }
                if !doomed(&key) && self.config.nodes.contains_key(&key) {
                    self.create_or_update(key).await;
                }
            }))
            .await;
        }
    }

    fn record(&self, key: usize) -> Option<Record> {
        self.state.borrow().get(&key).cloned()
    }

    fn keys(&self, role: Role) -> Vec<usize> {
        let state = self.state.borrow();
        let mut specs = self.config.nodes.clone();
        specs.extend(
            state
                .iter()
                .map(|(key, record)| (*key, record.spec.clone())),
        );
        let mut keys: Vec<usize> = specs
            .keys()
            .copied()
            .filter(|key| specs[key].role == role)
            .collect();
        self.shared.world().rng.shuffle(&mut keys);
        keys
    }

    fn refresh(&self) {
        let world = self.shared.settled();
        self.state.borrow_mut().retain(|_, record| {
            if world.machines[record.spec.host].died_at.is_some() {
                return true;
            }
            let facts = world.facts(record.spec.host);
            record.absorb(&facts);
            facts.owner() == Some(&record.node.owner)
        });
    }

    /// One call into the provider, once Terraform has a slot for it.
    async fn call<T>(
        &self,
        verb: &str,
        record: &Record,
        work: impl AsyncFnOnce(Lifecycle<'_>) -> Result<T>,
    ) -> (Result<T>, Progress) {
        let (host, owner) = (record.spec.host, &record.node.owner);
        let progress = Mutex::default();
        let hosts = FakeHosts {
            progress: &progress,
            shared: self.shared,
            host,
            owner,
        };
        let apart = (self.shared.blindfold == Some(Blindfold::OtherResources)).then(coordinator);
        let life = Lifecycle {
            hosts: &hosts,
            coordinator: apart.as_ref().unwrap_or(&self.coordinator),
            progress: &progress,
        };
        let work = async {
            let _slot = self.slots.acquire().await;
            let delay = self.shared.world().rng.u64(..1000);
            tokio::time::sleep(Duration::from_millis(delay)).await;
            self.shared
                .world()
                .log(format_args!("{verb} {owner} on h{host}"));
            work(life).await
        };
        let result = self.interrupt.run_until_cancelled(Box::pin(work)).await;
        let result = result.unwrap_or_else(|| Err(Error::new("Interrupted", "")));
        if let Err(Error { summary, cause, .. }) = &result {
            let error = format!(
                "{verb} on h{host} fails: {summary}: {}",
                cause.replace('\n', " ")
            );
            self.shared.world().log(&error);
            // An update that needs nothing from the host only warns.
            self.errors
                .borrow_mut()
                .extend((verb != "relink").then_some(error));
        }
        let progress: Progress = progress.into_inner().expect("unpoisoned");
        self.heed_warnings(&progress);
        (result, progress)
    }

    /// A host may return in the moment that it is removed as dead. The user then clears it away by
    /// hand, as the warning asks.
    fn heed_warnings(&self, progress: &Progress) {
        let warnings = progress.warnings.iter();
        for warning in warnings.filter(|w| w.summary == "The host was not uninstalled") {
            let name = warning
                .cause
                .split(' ')
                .next()
                .and_then(|name| name.strip_prefix('h'));
            let host: usize = name
                .and_then(|n| n.parse().ok())
                .expect("it names the host");
            let mut world = self.shared.world();
            let wanted = self.config.nodes.values().any(|spec| spec.host == host);
            if !wanted && world.machines[host].died_at.is_none() {
                world.log(format_args!("h{host} is cleared away by hand"));
                world.machines[host] = Default::default();
                for cluster in &mut world.clusters {
                    cluster.members.retain(|member| member.host != host);
                    cluster.nodes.retain(|_, node| node.host != host);
                }
            }
        }
    }

    async fn destroy(&self, key: usize) {
        let record = self.record(key).expect("in the state");
        let destroy = async |life: Lifecycle<'_>| life.destroy(record.node.clone()).await;
        if self.call("destroy", &record, destroy).await.0.is_ok() {
            self.state.borrow_mut().remove(&key);
        }
    }

    async fn create_or_update(&self, key: usize) {
        let prior = self.record(key);
        let fresh_owner = format!("k{key}-{:04x}", self.shared.world().rng.u16(..));
        let mut planned = self.config.plan(key, &self.state.borrow(), fresh_owner);
        let (verb, visit) = match &prior {
            None => ("create", Visit::Create),
            Some(prior) if planned.needs_work(prior) => ("update", Visit::Update),
            Some(prior) if planned.links() == prior.links() => return,
            Some(_) => {
                let relink = async |life: Lifecycle<'_>| life.relink(planned.node.clone()).await;
                drop(self.call("relink", &planned, relink).await);
                self.state.borrow_mut().insert(key, planned);
                return;
            }
        };
        let former = prior.as_ref().map(|prior| prior.node.clone());
        let converge =
            async |life: Lifecycle<'_>| life.converge(planned.wishes(), visit, former).await;
        let (result, progress) = self.call(verb, &planned, converge).await;
        match (result, progress.marked) {
            (Ok(facts), _) => planned.absorb(&facts),
            (Err(_), Some((_, name))) if prior.is_some() || progress.made_it => {
                planned.node.name = Some(name);
                planned.running = false;
                planned.tainted = prior.is_none();
                if let Some(prior) = prior.filter(|prior| prior.spec.role == Role::Server) {
                    planned.node.cluster.ca_hash = prior.node.cluster.ca_hash;
                }
            }
            (Err(_), _) => return,
        }
        self.state.borrow_mut().insert(key, planned);
    }
}

//! `k3s_etcd_snapshot`: one snapshot on a server, and perhaps a copy on the workstation.

mod file;
mod model;

use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;

use self::model::Model;
use super::report::Report;
use super::session::Session;
use super::timeouts::Operation;
use crate::node::error::Error;
use crate::node::lifecycle::LONGEST_LOOK;
use crate::plugin::{Context, Diagnostic, Draft, Failure, Plan, Resource};

/// Snapshots are pruned by the start of their name: these before a change, and on a schedule.
const PRUNED: [&str; 2] = ["before-change", "etcd-snapshot"];
/// A file's name tells the time to the second, so two within one would be the same file.
const BETWEEN_SNAPSHOTS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct EtcdSnapshot {
    /// A server takes one snapshot at a time.
    turn: Mutex<()>,
}

#[async_trait]
impl Resource<Session> for EtcdSnapshot {
    type Model = Model;

    fn validate(&self, context: &Context, config: &Draft) {
        if let Some(name) = config.get(Model::NAME)
            && let Some(start) = PRUNED.iter().find(|start| name.text().starts_with(**start))
        {
            context.report(Model::NAME.invalid(format!(
                "Snapshots whose name begins with {start} are pruned automatically. Choose another."
            )));
        }
        if config.given(Model::DOWNLOAD_DIR).as_deref() == Some("") {
            context.report(
                Model::DOWNLOAD_DIR.invalid("It is empty. Name a folder, or leave it out."),
            );
        }
    }

    async fn plan(
        &self,
        _: Option<&Session>,
        _: &Context,
        plan: &mut Plan<Model>,
    ) -> Result<(), Diagnostic> {
        // The `replace` annotation would let the first triggers pass.
        if plan.prior.is_some() && plan.changes(Model::TRIGGERS) {
            plan.replace_because(Model::TRIGGERS);
        }
        if plan.config.is_null(Model::DOWNLOAD_DIR) {
            plan.planned.set(Model::DOWNLOAD_PATH, None);
        } else if plan.changes(Model::DOWNLOAD_DIR) || plan.planned.is_null(Model::DOWNLOAD_PATH) {
            plan.planned.set_unknown(Model::DOWNLOAD_PATH);
        }
        Ok(())
    }

    async fn create(
        &self,
        session: &Session,
        context: &Context,
        mut model: Model,
    ) -> Result<Model, Failure<Model>> {
        let limit = Operation::Create.limit(model.timeouts.as_ref());
        let search = Report::on("join");
        let ssh = model.server_ssh.as_ref();
        let finding = async { Ok(model.join.live_server(session, ssh, &search).await) };
        let server = search.run(context, finding).await??;
        let report = Report::on(&server.target.address);
        report.hide(search.progress.into_inner().expect("unpoisoned").secrets);
        let work = async {
            let turn = self.turn.lock().await;
            model.take(session, &server, limit).await?;
            tokio::time::sleep(BETWEEN_SNAPSHOTS).await;
            drop(turn);
            model.download(session, limit).await
        };
        match report.run(context, work).await {
            Ok(()) => Ok(model),
            Err(error) => {
                let reached = model.path.is_some().then(|| model.into());
                Err(Failure { error, reached })
            }
        }
    }

    async fn read(
        &self,
        session: &Session,
        context: &Context,
        mut state: Model,
    ) -> Result<Option<Model>, Diagnostic> {
        let report = Report::on(state.host());
        match state.checksum(session, LONGEST_LOOK).await {
            Ok(None) => return Ok(None),
            Ok(found) if state.sha256.is_some() && found != state.sha256 => {
                let cause = format!(
                    "{} no longer has the checksum that it was taken with. It was left there, and a new one is planned.",
                    state.path()
                );
                context.report(report.warning(&Error::new("The snapshot is damaged", cause)));
                return Ok(None);
            }
            Ok(_) => {}
            Err(error) => context.report(report.warning(&error.cure(
                "The snapshot was not checked. If its server is gone for good, apply with -replace to take a new one.",
            ))),
        }
        if let Some(copy) = &state.download_path
            && !state.is_copy(copy).await
        {
            state.download_path = None;
        }
        Ok(Some(state))
    }

    async fn update(
        &self,
        session: &Session,
        context: &Context,
        _: Model,
        mut planned: Model,
    ) -> Result<Model, Failure<Model>> {
        if planned.download_path.is_none() {
            let limit = Operation::Update.limit(planned.timeouts.as_ref());
            let report = Report::on(planned.host());
            report
                .run(context, planned.download(session, limit))
                .await?;
        }
        Ok(planned)
    }

    async fn delete(
        &self,
        session: &Session,
        context: &Context,
        state: Model,
    ) -> Result<(), Diagnostic> {
        let limit = Operation::Delete.limit(state.timeouts.as_ref());
        let report = Report::on(state.host());
        let work = async { Ok(state.delete(session, limit).await) };
        // A lost server must not stand in the way of the next snapshot, or of a restore.
        if let Err(error) = report.run(context, work).await? {
            let left = Error::new("The snapshot was left on its server", error.cause).cure(
                format!("If that server still exists, delete {}.", state.path()),
            );
            context.report(report.warning(&left));
        }
        Ok(())
    }
}

//! Taking, checking, copying and deleting a snapshot's file.

use std::time::Duration;

use super::model::Model;
use crate::node::decide::Live;
use crate::node::error::{Error, Result};
use crate::node::facts::Datastore;
use crate::node::hosts::{Hosts, Request, Site};
use crate::node::lifecycle::within;
use crate::node::remote::file_digest;
use crate::resources::session::Session;
use crate::ssh::{Target, Workstation};

impl Model {
    fn site<'a>(&self, target: &'a Target) -> Site<'a> {
        Site {
            distribution: self.join.distribution(),
            target,
        }
    }

    /// Sets `path` as soon as there is a file, so that a later failure can still record it.
    pub(super) async fn take(
        &mut self,
        session: &Session,
        server: &Live,
        limit: Duration,
    ) -> Result<()> {
        if server.facts.datastore != Some(Datastore::Etcd) {
            let cause = "Snapshots are of embedded etcd, and this cluster runs on SQLite or an external datastore.";
            return Err(Error::new("The cluster has no embedded etcd", cause)
                .cure("Back up that datastore by its own means. A server on SQLite moves to etcd when a second one is added.")
                .about("join"));
        }
        let request = Request::Snapshot {
            name: self.name.text(),
            keep: None,
        };
        let saving = session.hosts.request(self.site(&server.target), request);
        let path = within(limit, request.action(), saving).await?;
        self.id = path.trim().rsplit('/').next().map(str::to_owned);
        self.host = Some(server.target.address.clone().into());
        self.host_key = server.facts.host_key.parse().ok();
        self.path = Some(path.trim().to_owned());
        self.sha256 = self.checksum(session, limit).await?;
        match self.sha256 {
            Some(_) => Ok(()),
            None => Err(Error::new(
                "Cannot find the snapshot",
                "The server reported that it was saved, but has no such file.",
            )
            .cure("See `etcd-snapshot ls` on the server.")),
        }
    }

    /// `None` if the server confirms that the file is gone.
    pub(super) async fn checksum(
        &self,
        session: &Session,
        limit: Duration,
    ) -> Result<Option<String>> {
        let target = self.target(session);
        let reading = session.hosts.checksum(self.site(&target), self.path());
        within(limit, "read the snapshot", reading).await
    }

    /// The file is named after the snapshot. Under a fixed name, the first snapshot of a cluster
    /// that was rebuilt by mistake would overwrite the last one of the cluster that was lost.
    pub(super) async fn download(&mut self, session: &Session, limit: Duration) -> Result<()> {
        let Some(folder) = &self.download_dir else {
            return Ok(());
        };
        // As the user spelled it, so that the state holds nothing of this workstation.
        let copy = std::path::Path::new(folder).join(self.id());
        let copy = copy.to_string_lossy().into_owned();
        if !self.is_copy(&copy).await {
            if self.checksum(session, limit).await? != self.sha256 {
                let cause = format!("{} has changed or gone since it was taken.", self.path());
                return Err(Error::new("Could not download the snapshot", cause)
                    .cure("Apply again to take a new one."));
            }
            let (target, local) = (self.target(session), Workstation::current().path(&copy));
            let copying = session
                .hosts
                .download(self.site(&target), self.path(), &local);
            within(limit, "download the snapshot", copying)
                .await
                .map_err(|error| error.about("download_dir"))?;
        }
        self.download_path = Some(copy);
        Ok(())
    }

    pub(super) async fn is_copy(&self, path: &str) -> bool {
        let found = file_digest(&Workstation::current().path(path)).await;
        found.is_ok_and(|sum| Some(sum) == self.sha256)
    }

    pub(super) async fn delete(&self, session: &Session, limit: Duration) -> Result<()> {
        if self.checksum(session, limit).await?.is_none() {
            return Ok(());
        }
        let (target, request) = (self.target(session), Request::DeleteSnapshot(self.id()));
        let deleting = session.hosts.request(self.site(&target), request);
        within(limit, request.action(), deleting).await.map(drop)
    }
}

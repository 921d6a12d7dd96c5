//! kubectl's lock: an empty `<path>.lock`, created exclusively and removed afterwards.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use super::{Error, file};

/// How long one holder may keep the lock. It names no owner, so it is never safe to break.
const HOLDER_PATIENCE: Duration = Duration::from_secs(10);
/// How long to queue behind a succession of holders.
const QUEUE_PATIENCE: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(10);

/// Held until dropped.
pub struct Lock(Vec<PathBuf>);

impl Lock {
    /// Locks the path as given, which is what kubectl does, and also the file that it links to,
    /// for writers who reach that by another name. Sorted order keeps two of us from deadlock.
    pub fn acquire(kubeconfig: &Path, cancel: &CancellationToken) -> Result<Self, Error> {
        let names = BTreeSet::from([
            file::prepare_directory(kubeconfig)?,
            file::prepare_directory(&file::link_target(kubeconfig)?)?,
        ]);
        let mut lock = Self(Vec::new());
        for name in names {
            let path = Self::path(&name);
            create_when_free(&path, cancel)?;
            lock.0.push(path);
        }
        Ok(lock)
    }

    pub fn path(kubeconfig: &Path) -> PathBuf {
        let mut path = kubeconfig.as_os_str().to_owned();
        path.push(".lock");
        path.into()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        for path in &self.0 {
            if let Err(error) = fs::remove_file(path) {
                tracing::warn!("cannot remove {}: {error}", path.display());
            }
        }
    }
}

fn create_when_free(path: &Path, cancel: &CancellationToken) -> Result<(), Error> {
    let started = Instant::now();
    let (mut holder, mut held_since) = (None, started);
    while !cancel.is_cancelled() {
        match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result.map(drop).map_err(Error::io("create", path)),
        }
        // A new timestamp means a new holder: the queue is moving.
        let stamp = fs::symlink_metadata(path)
            .and_then(|found| found.modified())
            .ok();
        if stamp != holder {
            (holder, held_since) = (stamp, Instant::now());
        }
        if held_since.elapsed() > HOLDER_PATIENCE || started.elapsed() > QUEUE_PATIENCE {
            return Err(Error::Locked(path.into()));
        }
        thread::sleep(POLL);
    }
    Err(Error::Cancelled)
}

//! kubectl's rules for which file an entry goes to.

use std::{
    env,
    ffi::OsString,
    path::{self, Path, PathBuf},
};

use super::{Error, document::Kind, file};

/// The variables that decide where kubectl looks.
pub struct Environment {
    pub kubeconfig: Option<OsString>,
    pub home: Option<PathBuf>,
}

/// A kubeconfig, and the others that kubectl merges it with.
pub struct Location {
    pub file: PathBuf,
    /// In order of precedence, and including `file`.
    pub(super) merged: Vec<PathBuf>,
}

impl Location {
    /// A file on its own, as with `kubectl --kubeconfig`.
    pub fn alone(file: PathBuf) -> Self {
        Self {
            merged: vec![file.clone()],
            file,
        }
    }
}

impl Environment {
    pub fn of_process() -> Self {
        Self {
            kubeconfig: env::var_os("KUBECONFIG"),
            home: env::home_dir(),
        }
    }

    /// Where entries called `name` belong: in `path` if given, else where kubectl would put them.
    pub fn locate(&self, path: Option<&str>, name: &str) -> Result<Location, Error> {
        if let Some(path) = path {
            // No shell stands between a Terraform configuration and us to expand the tilde.
            return Ok(Location::alone(match Path::new(path).strip_prefix("~") {
                Ok(rest) => absolute(&self.home()?.join(rest))?,
                Err(_) => absolute(Path::new(path))?,
            }));
        }
        let merged = self.search_list()?;
        if let [only] = merged.as_slice() {
            return Ok(Location::alone(only.clone()));
        }
        let mut holder = None;
        for candidate in &merged {
            let document = file::load(candidate)?;
            if Kind::ALL
                .iter()
                .any(|&kind| document.get(kind, name).is_some())
            {
                holder = Some(candidate);
                break;
            }
        }
        let file = holder
            .or_else(|| merged.iter().find(|candidate| candidate.exists()))
            .unwrap_or(&merged[merged.len() - 1])
            .clone();
        Ok(Location { file, merged })
    }

    /// A file chosen earlier, among whatever kubectl merges it with now.
    pub fn revisit(&self, file: PathBuf) -> Location {
        match self.search_list() {
            Ok(merged) if merged.contains(&file) => Location { file, merged },
            _ => Location::alone(file),
        }
    }

    /// Never empty.
    fn search_list(&self) -> Result<Vec<PathBuf>, Error> {
        let mut listed: Vec<_> = (self.kubeconfig.iter().flat_map(env::split_paths))
            .filter(|item| !item.as_os_str().is_empty())
            .collect();
        if listed.is_empty() {
            listed.push(self.home()?.join(".kube").join("config"));
        }
        listed.iter().map(|item| absolute(item)).collect()
    }

    fn home(&self) -> Result<&Path, Error> {
        self.home.as_deref().ok_or(Error::NoHome)
    }
}

/// Leaves symbolic links alone, since kubectl's lock sits beside the link.
fn absolute(path: &Path) -> Result<PathBuf, Error> {
    path::absolute(path).map_err(Error::io("resolve", path))
}

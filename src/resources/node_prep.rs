//! The `node_prep` attribute.

use crate::node::settings::{FileMode, FilePath, PackageName};
use crate::node::wishes::{Prep, PrepFile};
use crate::plugin::{Object, Parsed};

#[derive(Object, Clone, Default)]
pub(super) struct NodePrep {
    /// Packages to install with apt, dnf, yum, zypper or apk.
    packages: Option<Vec<Parsed<PackageName>>>,
    /// Files to write, after the packages.
    files: Option<Vec<File>>,
    /// Commands to run as root, after the files, each in a `sh` of its own. They run again whenever
    /// anything in `node_prep` changes, so make them safe to repeat.
    runcmd: Option<Vec<String>>,
}

#[derive(Object, Clone)]
struct File {
    /// An absolute path. Missing folders are made.
    path: Parsed<FilePath>,
    /// The file's text.
    content: String,
    /// The mode in octal. Default: `"0644"`.
    mode: Option<Parsed<FileMode>>,
}

impl NodePrep {
    pub fn to_prep(&self) -> Prep {
        let file = |file: &File| PrepFile {
            path: file.path.to_string(),
            content: file.content.clone(),
            mode: file.mode.as_ref().map_or("0644", Parsed::text).to_owned(),
        };
        Prep {
            packages: self
                .packages
                .iter()
                .flatten()
                .map(ToString::to_string)
                .collect(),
            files: self.files.iter().flatten().map(file).collect(),
            commands: self.runcmd.clone().unwrap_or_default(),
        }
    }
}

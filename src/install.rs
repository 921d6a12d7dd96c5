//! Puts this program into the local mirror that both Terraform and OpenTofu read.

use std::env::{self, consts};
use std::io;
use std::path::PathBuf;

/// No registry has this host, so the address cannot resolve to a stranger's package.
pub const SOURCE: &str = "terraform.local/local/k3s";

fn default_mirror() -> io::Result<PathBuf> {
    let folder = match env::var_os("APPDATA") {
        Some(data) if cfg!(windows) => Some(PathBuf::from(data).join("terraform.d")),
        _ => env::home_dir().map(|home| home.join(".terraform.d")),
    };
    let folder = folder.ok_or_else(|| io::Error::other("there is no home folder; pass --dir"))?;
    Ok(folder.join("plugins"))
}

/// In Go's spelling.
fn platform() -> String {
    let system = consts::OS.replace("macos", "darwin");
    let architecture = match consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        same => same,
    };
    format!("{system}_{architecture}")
}

pub fn install(mirror: Option<PathBuf>) -> io::Result<PathBuf> {
    let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    let folder = mirror
        .map_or_else(default_mirror, Ok)?
        .join(SOURCE)
        .join(version)
        .join(platform());
    let path = folder.join(format!("{name}_v{version}{}", consts::EXE_SUFFIX));
    let copy = || {
        std::fs::create_dir_all(&folder)?;
        // Renamed into place, since a running program cannot be overwritten.
        let partial = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
        std::fs::copy(env::current_exe()?, &partial)?;
        partial.persist(&path).map_err(io::Error::from)
    };
    copy()
        .map_err(|cause| io::Error::other(format!("cannot write {}: {cause}", path.display())))?;
    Ok(path)
}

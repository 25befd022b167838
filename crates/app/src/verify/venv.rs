//! A Python environment that sees the packages of the user's, and takes any installation into itself.

use std::path::Path;
use std::{fs, io};

use super::dependencies::link;

/// A longer file in `bin` is a program, and no script with a path to rewrite.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

pub fn overlay(venv: &Path, copy: &Path) -> io::Result<()> {
    if copy.join("pyvenv.cfg").exists() {
        return Ok(());
    }
    fs::create_dir_all(copy.join("bin"))?;
    fs::copy(venv.join("pyvenv.cfg"), copy.join("pyvenv.cfg"))?;
    let (old, new) = (venv.to_string_lossy(), copy.to_string_lossy());
    for entry in fs::read_dir(venv.join("bin"))? {
        let entry = entry?;
        let (path, own) = (entry.path(), copy.join("bin").join(entry.file_name()));
        let is_script = entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES);
        match fs::read_to_string(&path).ok().filter(|_| is_script) {
            Some(script) => {
                fs::write(&own, script.replace(&*old, &new))?;
                fs::set_permissions(&own, entry.metadata()?.permissions())?;
            }
            None => link(&path.canonicalize().unwrap_or(path), &own)?,
        }
    }
    for version in fs::read_dir(venv.join("lib"))? {
        let packages = Path::new("lib").join(version?.file_name()).join("site-packages");
        let line = format!(
            "import site; site.addsitedir({})\n",
            serde_json::json!(venv.join(&packages).to_string_lossy())
        );
        fs::create_dir_all(copy.join(&packages))?;
        fs::write(copy.join(&packages).join("zz-hound.pth"), line)?;
    }
    link(Path::new("lib"), &copy.join("lib64"))?;
    ["share", "etc"]
        .iter()
        .filter(|name| venv.join(name).is_dir())
        .try_for_each(|name| link(&venv.join(name), &copy.join(name)))
}

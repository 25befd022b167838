//! Runs the `hound` that lies beside this program, which then need not be a second copy of it.

use std::process::{Command, ExitCode};
use std::{env, io};

/// `first` goes before this program's own arguments.
pub fn hound(first: &[&str]) -> ExitCode {
    start(first).unwrap_or_else(|error| {
        eprintln!("error: cannot start hound, which must lie beside {}: {error}", env!("CARGO_BIN_NAME"));
        ExitCode::from(3)
    })
}

fn start(first: &[&str]) -> io::Result<ExitCode> {
    let hound =
        env::current_exe()?.canonicalize()?.with_file_name(format!("hound{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(hound);
    command.args(first).args(env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    Ok(ExitCode::from(command.status()?.code().unwrap_or(3) as u8))
}

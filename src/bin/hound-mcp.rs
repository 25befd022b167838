//! `hound mcp`, under the name that agents' configurations use.

use std::process::{Command, ExitCode};
use std::{env, io};

fn main() -> ExitCode {
    start().unwrap_or_else(|error| {
        eprintln!("error: cannot start hound, which must lie beside hound-mcp: {error}");
        ExitCode::from(3)
    })
}

fn start() -> io::Result<ExitCode> {
    let hound =
        env::current_exe()?.canonicalize()?.with_file_name(format!("hound{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(hound);
    command.arg("mcp").args(env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    Ok(ExitCode::from(command.status()?.code().unwrap_or(3) as u8))
}

//! `hound`, under its package's name.

mod alias;

fn main() -> std::process::ExitCode {
    alias::hound(&[])
}

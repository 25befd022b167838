//! Passes on what a command's background processes write after Hound has returned.
//!
//! Hound starts a second process of its own, and hands it the open outputs through a socket, together with all
//! that it knows of secrets. That process stores nothing, and ends when the last writer does.

use std::env;
use std::io::{self, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use hound_redact::{Chunk, Recipe, Redactor};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use super::content::Sniffer;
use super::filter::Filter;
use super::lane::Lane;
use super::outlet::{Outlet, Streams};
use super::pump::Pump;
use super::{Control, Echo, Relayed};
use crate::capture::process::Source;

/// The arguments that make `hound` call [`relay_late_output`].
const ARGUMENTS: [&str; 2] = ["log", "--late-output"];
/// Nothing is due at any time.
const TICK: Duration = Duration::from_secs(3600);
const SPACE: usize = rustix::cmsg_space!(ScmRights(2));

#[derive(Serialize, Deserialize)]
struct Handover {
    policy: Recipe,
    echo: Echo,
    /// In the order of the descriptors.
    lanes: Vec<OpenLane>,
    masked_pipe: bool,
}

#[derive(Serialize, Deserialize)]
struct OpenLane {
    outlet: Outlet,
    sniffer: Sniffer,
    passed_on: Vec<u8>,
    unwritten: Vec<u8>,
}

pub fn hand_over(pump: &mut Pump, echo: Echo) -> io::Result<()> {
    let mut lanes = Vec::new();
    for lane in pump.lanes.iter_mut().filter(|lane| lane.is_open()) {
        let unwritten = lane.filter.as_mut().map(Filter::suspend).unwrap_or_default();
        lane.show_ready(&mut pump.relayed);
        let passed_on = lane.recent[..lane.recent.len().saturating_sub(unwritten.len())].to_vec();
        let open = OpenLane { outlet: lane.outlet, sniffer: lane.sniffer.clone(), passed_on, unwritten };
        lanes.extend(lane.is_open().then_some(open));
    }
    if lanes.is_empty() {
        return Ok(());
    }
    // An output that nobody holds any more must close when Hound ends, or its reader would wait on.
    let unless_closed =
        |own| match lanes.iter().any(|lane| [own, Streams::Both].contains(&lane.outlet.streams)) {
            true => Stdio::inherit(),
            false => Stdio::null(),
        };
    let (mut socket, other_end) = UnixStream::pair()?;
    Command::new(env::current_exe()?)
        .args(ARGUMENTS)
        .stdin(OwnedFd::from(other_end))
        .stdout(unless_closed(Streams::Output))
        .stderr(unless_closed(Streams::Error))
        .current_dir("/")
        .process_group(0)
        .spawn()?;

    let sources = pump.lanes.iter().filter(|lane| lane.is_open()).flat_map(|lane| &lane.source);
    send_descriptors(&socket, &sources.map(AsFd::as_fd).collect::<Vec<_>>())?;
    let policy = Recipe::of(&pump.redactor.policy().clone().with_values(pump.redactor.learnt_values()));
    let handover = Handover { policy, echo, lanes, masked_pipe: pump.relayed.masked_pipe };
    socket.write_all(&serde_json::to_vec(&handover)?)
}

/// The second process. True if it was the first to change what a pipe carried.
pub fn relay_late_output() -> io::Result<bool> {
    let descriptors = receive_descriptors(io::stdin())?;
    let handover: Handover = serde_json::from_reader(BufReader::new(io::stdin()))?;
    let redactor = Redactor::new(&handover.policy.policy().map_err(io::Error::other)?.secrets_only());
    let resume = |(descriptor, open): (OwnedFd, OpenLane)| {
        let mut lane = Lane::new(Source::of_descriptor(descriptor), open.outlet, handover.echo, &redactor);
        if let Some(filter) = &mut lane.filter {
            filter.recall(&open.passed_on);
            filter.take(&Chunk::new(&open.unwritten), open.sniffer.content());
        }
        Lane { sniffer: open.sniffer, ..lane }
    };
    let lanes: Vec<_> = descriptors.into_iter().zip(handover.lanes).map(resume).collect();
    if lanes.is_empty() {
        return Err(io::Error::other("no output was handed over"));
    }
    let mut pump = Pump { lanes, redactor, recorder: None, relayed: Relayed::default() };
    pump.run(&Control::default(), TICK);
    Ok(pump.relayed.masked_pipe && !handover.masked_pipe)
}

fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    // They cannot travel without a byte.
    sendmsg(socket, &[IoSlice::new(b" ")], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive_descriptors(socket: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
    let rights = control.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors),
        _ => None,
    });
    Ok(rights.flatten().collect())
}

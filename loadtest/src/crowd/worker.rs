//! Runs a part of the crowd on a thread, or in a process that has open files of its own.
//!
//! A worker process reads its plan and then its orders as lines of JSON, and ends when its input does.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::thread;

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::messages::{Order, Update};
use super::{CrowdPlan, engine};

#[derive(Clone, Debug)]
pub enum Workers {
    Threads(u32),
    /// `command` is a program and arguments that lead to [`serve_as_worker`], such as `outcry loadtest worker`.
    Processes {
        count: u32,
        command: Vec<OsString>,
    },
}

impl Workers {
    pub(super) fn count(&self) -> u32 {
        let (Self::Threads(count) | Self::Processes { count, .. }) = self;
        *count
    }

    pub(super) fn start(
        &self,
        plan: CrowdPlan,
        mut tell: impl FnMut(Update) + Send + 'static,
    ) -> anyhow::Result<Sender<Order>> {
        let (orders, inbox) = channel();
        let Self::Processes { command, .. } = self else {
            thread::spawn(move || engine::run(plan, &inbox, &mut tell));
            return Ok(orders);
        };
        // In a group of its own, a worker outlasts Ctrl-C and can still report.
        let mut worker = Command::new(&command[0]);
        worker.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child = worker.spawn().context("cannot start a worker process")?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        thread::spawn(move || {
            write_line(&mut input, &plan)?;
            inbox.iter().try_for_each(|order| write_line(&mut input, &order))
        });
        thread::spawn(move || {
            read_lines(BufReader::new(output)).for_each(&mut tell);
            let status = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
            tell(Update::Failed(format!("a worker process ended early ({status})")));
        });
        Ok(orders)
    }
}

/// The whole life of a worker process.
pub fn serve_as_worker() -> anyhow::Result<()> {
    let plan = read_lines(io::stdin().lock()).next().context("a worker needs a plan on its standard input")?;
    let (orders, inbox) = channel();
    thread::spawn(move || read_lines(io::stdin().lock()).try_for_each(|order| orders.send(order)));
    // If nobody is listening any more, the input has ended too.
    engine::run(plan, &inbox, &mut |update| _ = write_line(&mut io::stdout(), &update));
    Ok(())
}

fn write_line(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    output.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

fn read_lines<T: DeserializeOwned>(input: impl BufRead) -> impl Iterator<Item = T> {
    input.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

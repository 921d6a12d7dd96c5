//! Satisfies a sudo that has `requiretty`.
//!
//! A terminal merges stdout with stderr, alters bytes and has no end of input. So sudo runs in one
//! session, which has the terminal, but is attached through /proc to the plain pipes of a second.

use russh::ChannelMsg;

use super::capture::Tail;
use super::exchange::Interruption;
use super::session::Session;
use super::shell;

/// Starts the root shell in `terminal`, reading and writing through `streams`.
pub async fn start(
    terminal: &mut Session,
    streams: &mut Session,
    with_password: bool,
) -> Result<(), Interruption> {
    terminal
        .writer
        .request_pty(true, "dumb", 200, 24, 0, 0, &[])
        .await?;
    terminal
        .writer
        .exec(true, shell::terminal_command(with_password))
        .await?;
    let terminal_pid = read_pid(terminal).await?;
    streams
        .writer
        .exec(true, shell::streams_command(terminal_pid))
        .await?;
    let streams_pid = read_pid(streams).await?;
    Ok(terminal
        .writer
        .data_bytes(format!("{streams_pid}\n"))
        .await?)
}

async fn read_pid(session: &mut Session) -> Result<u32, Interruption> {
    let mut printed = Tail::default();
    loop {
        match session.reader.wait().await.ok_or(Interruption::Lost)? {
            ChannelMsg::Data { data } => printed.push(&data),
            ChannelMsg::Failure => return Err(Interruption::NoTerminal),
            ChannelMsg::Close => return Err(Interruption::NeverRoot(printed.text())),
            _ => continue,
        }
        let text = printed.text();
        if let Some(pid) = text
            .lines()
            .find_map(|line| line.trim().strip_suffix(shell::PID)?.parse().ok())
        {
            return Ok(pid);
        }
    }
}

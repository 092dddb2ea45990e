//! Windows has no `sleep` or `kill`, so this test binary stands in: each program is an ignored test.

use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, DETACHED_PROCESS};

pub const HANG: &str = "windows::programs::hang";
pub const TEAR_DOWN: &str = "windows::programs::tear_down";

pub fn program(name: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", name]).stdout(Stdio::null());
    command
}

/// The lines of a `.cmd` file that run a program and exit with its status.
pub fn call_program(name: &str) -> String {
    let binary = env::current_exe().unwrap().display().to_string();
    format!("@\"{binary}\" --ignored --nocapture --exact {name} >NUL\r\n@exit %ERRORLEVEL%\r\n")
}

/// Gives its id. It holds our standard error open, and Ctrl-C does not reach it.
pub fn start_sleeper() -> u32 {
    program("windows::programs::sleep").creation_flags(DETACHED_PROCESS).spawn().unwrap().id()
}

/// So that Ctrl-C can reach it and no other test.
#[allow(unsafe_code)]
pub fn give_own_console(command: &mut Command) {
    // SAFETY: no pointer is passed. A runner may have had us ignore Ctrl-C, which a child inherits.
    unsafe { SetConsoleCtrlHandler(None, 0) };
    command.creation_flags(CREATE_NO_WINDOW);
}

pub fn press_ctrl_c(process: u32) {
    let mut keyboard = program("windows::programs::ctrl_c");
    assert!(keyboard.env("CONSOLE_OF", process.to_string()).status().unwrap().success());
}

#[test]
#[ignore = "a program for other tests to run"]
#[allow(unsafe_code)]
fn ctrl_c() {
    let process = env::var("CONSOLE_OF").unwrap().parse().unwrap();
    // SAFETY: no pointer is passed.
    unsafe {
        FreeConsole();
        assert_ne!(AttachConsole(process), 0);
        assert_ne!(SetConsoleCtrlHandler(None, 1), 0);
        assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0);
    }
}

#[test]
#[ignore = "a program for other tests to run"]
fn sleep() {
    thread::sleep(Duration::from_secs(100));
}

/// It exits on Ctrl-C as any program does on Windows. Left to Wine, its code would be 0.
#[tokio::test]
#[ignore = "a program for other tests to run"]
async fn hang() {
    let mut interrupts = tokio::signal::windows::ctrl_c().unwrap();
    eprintln!("started {}", start_sleeper());
    interrupts.recv().await;
    std::process::exit(windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT);
}

/// It uses the server after Ctrl-C.
#[tokio::test]
#[ignore = "a program for other tests to run"]
async fn tear_down() {
    let mut interrupts = tokio::signal::windows::ctrl_c().unwrap();
    eprintln!("started");
    interrupts.recv().await;
    crate::process::Client::connect(&env::var("REDIS_URL").unwrap()).expect_ok("FLUSHALL");
    std::process::exit(3);
}

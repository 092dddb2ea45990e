//! Makes mlua's Lua 5.1 behave as the one in Redis does, where no setting can, and spares the binary
//! a shared library.
//!
//! A few of Lua's files are taken from the `lua-src` crate, changed by a line or two, and compiled
//! again. They are linked first, so the linker never needs mlua's own copies of them.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::{env, fs, panic};

/// A file, a text that is in it once, and what takes its place.
const CHANGES: [(&str, &str, &str); 3] = [
    // Lua hashes at most 32 bytes of a string, so long ones that differ in an id all collide.
    ("lstring.c", "step = (l>>5)+1;", "step = 1;"),
    // The collector's sweep of the strings would wait for memory at each one.
    (
        "lgc.c",
        "case GCSsweepstring: {",
        "case GCSsweepstring: {\n#ifdef __GNUC__\n\
         __builtin_prefetch(g->strt.hash[lmod(g->sweepstrgc + 16, g->strt.size)]);\n#endif",
    ),
    // Lua refuses `[[` inside a long string or comment, for the sake of Lua 5.0's programs.
    ("llex.c", "#include \"lua.h\"", "#include \"lua.h\"\n#undef LUA_COMPAT_LSTR"),
];

/// A `long` has 32 bits on Windows, too few for a time in milliseconds.
const WINDOWS_CHANGES: [(&str, &str, &str); 3] = [
    // `string.format('%d', ...)`
    ("lstrlib.c", "#define lstrlib_c", "#define lstrlib_c\n#define LUA_USELONGLONG"),
    // `tonumber(..., 16)`
    ("lbaselib.c", "unsigned long n;", "unsigned long long n;"),
    ("lbaselib.c", "strtoul(", "strtoull("),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    link_unwinder_statically()?;
    change_lua()
}

/// Loading `libgcc_s` is a twentieth of the time to launch. The archive fits only this machine's own
/// C library, so a build with another linker or for another target is left as it is.
fn link_unwinder_statically() -> Result<(), Box<dyn Error>> {
    let is_native = env::var("TARGET")? == env::var("HOST")? && env::var("RUSTC_LINKER").is_err();
    if !is_native || !env::var("TARGET")?.ends_with("linux-gnu") {
        return Ok(());
    }
    let mut compiler = Command::new("cc");
    let answer = String::from_utf8(compiler.arg("-print-file-name=libgcc_eh.a").output()?.stdout)?;
    let archive = answer.trim();
    if Path::new(archive).is_absolute() {
        for argument in ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn change_lua() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_for_windows = env::var_os("CARGO_CFG_WINDOWS").is_some();
    let sources = match is_for_windows || cfg!(windows) {
        true => lua_sources_from_panic()?,
        false => lua_sources_from_make_rule(&out.join("stock"))?,
    };
    let mut changed = BTreeMap::new();
    for (name, old, new) in CHANGES.iter().chain(WINDOWS_CHANGES.iter().filter(|_| is_for_windows))
    {
        let text =
            changed.remove(name).map_or_else(|| fs::read_to_string(sources.join(name)), Ok)?;
        if text.matches(old).count() != 1 {
            return Err(format!("Lua's {name} does not have `{old}` exactly once").into());
        }
        changed.insert(name, text.replace(old, new));
    }
    let mut build = cc::Build::new();
    for (name, text) in changed {
        fs::write(out.join(name), text)?;
        build.file(out.join(name));
    }
    // Optimized in a debug build too, which is what an embedded server usually is.
    build.include(sources).warnings(false).opt_level(2);
    // Linkers for macOS take a symbol from the first archive that has it, and cargo-zigbuild garbles
    // their flag for a whole archive.
    if env::var("CARGO_CFG_TARGET_VENDOR")? != "apple" {
        build.link_lib_modifier("+whole-archive");
    }
    Ok(build.try_compile("lockyard_lua")?)
}

/// Microsoft's compiler writes no make rule. But `lua-src` panics at a target that it does not know,
/// and a panic names its source file. A build that remaps paths spoils that, so Unix asks the compiler.
fn lua_sources_from_panic() -> Result<PathBuf, Box<dyn Error>> {
    let (sender, files) = mpsc::channel();
    panic::set_hook(Box::new(move |panic| {
        _ = sender.send(panic.location().map(|place| PathBuf::from(place.file())));
    }));
    _ = panic::catch_unwind(|| lua_src::Build::new().target("none").build(lua_src::Lua51));
    drop(panic::take_hook());
    let file = files.try_recv().ok().flatten();
    let sources = file.and_then(|file| Some(file.parent()?.with_file_name("lua-5.1.5")));
    let why = "cannot find the sources in the lua-src crate; is --remap-path-prefix in RUSTFLAGS?";
    Ok(sources.filter(|folder| folder.is_dir()).ok_or(why)?)
}

/// `lua-src` compiles its sources but does not say where they are. The compiler does, if asked for
/// a make rule.
fn lua_sources_from_make_rule(scratch: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let flags = format!("{} -MMD -MT lua", env::var("CFLAGS").unwrap_or_default());
    #[allow(unsafe_code)]
    // SAFETY: no other thread has been started.
    unsafe {
        env::set_var("CFLAGS", flags);
    }
    // An earlier build's rules could name a folder that has gone.
    _ = fs::remove_dir_all(scratch);
    let stock = lua_src::Build::new().out_dir(scratch).opt_level("0").try_build(lua_src::Lua51)?;
    for entry in fs::read_dir(stock.lib_dir())? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with("lstring.d") {
            let rule = fs::read_to_string(path)?.replace("\\\n", "");
            let files = rule.strip_prefix("lua:").and_then(|files| files.split_once("/lstring.c"));
            let (folder, _) = files.ok_or("the compiler's make rule does not name lstring.c")?;
            let folder = folder.trim_start().replace("\\ ", " ").replace("\\#", "#");
            return Ok(folder.replace("$$", "$").into());
        }
    }
    Err("the C compiler wrote no make rule for -MMD".into())
}
